import type { InfoSection } from "./section.ts";

export const structuresSection: InfoSection = async () => ({ json: {}, lines: [] });
