import type { InfoSection } from "./section.ts";

export const timingSection: InfoSection = async () => ({ json: {}, lines: [] });
