import type { Capture } from "../../model/capture.ts";
import { dispatchesSection } from "./dispatches.ts";
import { overviewSection } from "./overview.ts";
import { pipelinesSection } from "./pipelines.ts";
import type { SectionOptions } from "./section.ts";
import { structuresSection } from "./structures.ts";
import { timingSection } from "./timing.ts";

const SECTIONS = [overviewSection, structuresSection, dispatchesSection, pipelinesSection, timingSection];

export async function infoReport(
  capture: Capture,
  options: SectionOptions,
): Promise<{ json: Record<string, unknown>; lines: string[] }> {
  const json = {};
  const lines: string[] = [];
  for (const section of SECTIONS) {
    const part = await section(capture, options);
    Object.assign(json, part.json);
    if (lines.length > 0 && part.lines.length > 0) lines.push("");
    for (const line of part.lines) lines.push(line);
  }
  // Last, because reading for the sections can add to them.
  return { json: { ...json, warnings: capture.warnings }, lines };
}
