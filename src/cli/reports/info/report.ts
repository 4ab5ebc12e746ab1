import type { Info } from "../../../library/info.ts";
import type { Capture } from "../../../model/capture.ts";
import { paragraphs } from "../../terminal/output.ts";
import { dispatchLines } from "./dispatches.ts";
import { overviewLines } from "./overview.ts";
import { pipelineLines } from "./pipelines.ts";
import { rayLines } from "./rays.ts";
import { structureLines } from "./structures.ts";
import { timingLines } from "./timing.ts";

const SHORT_TABLE_ROWS = 12;

export function infoLines(capture: Capture, info: Info, { full = false } = {}): string[] {
  const rowLimit = full ? Number.POSITIVE_INFINITY : SHORT_TABLE_ROWS;
  return paragraphs([
    overviewLines(info),
    structureLines(capture, info, rowLimit),
    dispatchLines(info, rowLimit),
    rayLines(info),
    pipelineLines(info, rowLimit, full),
    timingLines(info, rowLimit),
  ]);
}
