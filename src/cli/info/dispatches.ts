import type { InfoSection } from "./section.ts";

export const dispatchesSection: InfoSection = async () => ({ json: {}, lines: [] });
