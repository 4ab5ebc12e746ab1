import type { InfoSection } from "./section.ts";

export const pipelinesSection: InfoSection = async () => ({ json: {}, lines: [] });
