import type { Capture } from "../../../model/capture.ts";
import { paragraphs } from "../../terminal/output.ts";
import { dispatchesSection } from "./dispatches.ts";
import { overviewSection } from "./overview.ts";
import { pipelinesSection } from "./pipelines.ts";
import { structuresSection } from "./structures.ts";
import { timingSection } from "./timing.ts";

const SECTIONS = [overviewSection, structuresSection, dispatchesSection, pipelinesSection, timingSection];

const SHORT_TABLE_ROWS = 12;

export async function infoReport(
  capture: Capture,
  { full = false } = {},
): Promise<{ json: Record<string, unknown>; lines: string[] }> {
  const rowLimit = full ? Number.POSITIVE_INFINITY : SHORT_TABLE_ROWS;
  const json = {};
  const blocks: string[][] = [];
  for (const section of SECTIONS) {
    const part = await section(capture, { full, rowLimit });
    Object.assign(json, part.json);
    blocks.push(part.lines);
  }
  // Last, because reading for the sections can add to them.
  return { json: { ...json, warnings: capture.warnings }, lines: paragraphs(blocks) };
}
