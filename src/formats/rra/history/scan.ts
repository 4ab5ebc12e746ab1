// A driver stores no totals, so opening its file passes over all tokens once. That needs no structures, and can run on
// another thread while those are decoded.

import type { ByteSource } from "../../../model/bytes.ts";
import { NONE } from "../../../model/common.ts";
import { addRayTotals, emptyRayTotals } from "../../../model/dispatches.ts";
import { type Warning, WarningLog } from "../../../model/warnings.ts";
import { type Chunk, RdfFile } from "../../rdf/file.ts";
import type { TokenTotals } from "../notes.ts";
import { type AssemblerSettings, type CountedBatch, RayAssembler } from "./assembler.ts";

/** This and `Scan` survive the way to a worker. */
export interface ScanJob {
  chunk: Chunk | undefined;
  settings: AssemblerSettings;
}

export interface Scan extends TokenTotals, Pick<RayAssembler, "faults" | "extent" | "tlasUses"> {
  warnings: Warning[];
}

/** Runs `scanFile` on another thread, with the same file. */
export type ScanThread = (jobs: ScanJob[]) => Promise<Scan[]>;

function addSteps(steps: Scan["steps"], batch: CountedBatch): void {
  const { count, iterations, instancesEntered } = batch;
  let rayCount = 0;
  let iterationSum = 0;
  let instanceSum = 0;
  for (let row = 0; row < count; row++) {
    if (iterations[row] === NONE) continue;
    rayCount++;
    iterationSum += iterations[row];
    instanceSum += instancesEntered[row];
  }
  steps.rayCount += rayCount;
  steps.iterations += iterationSum;
  steps.instancesEntered += instanceSum;
}

export async function scanTokens(file: RdfFile, { chunk, settings }: ScanJob): Promise<Scan> {
  const assembler = new RayAssembler(settings);
  const totals = { rays: emptyRayTotals(), steps: { rayCount: 0, iterations: 0, instancesEntered: 0 } };
  const log = new WarningLog();
  for await (const batch of assembler.assemble(chunk ? file.pieces(chunk, log) : [])) {
    addRayTotals(totals.rays, batch);
    addSteps(totals.steps, batch);
    assembler.recycle(batch);
  }
  const { faults, extent, tlasUses } = assembler;
  return { ...totals, faults, extent, tlasUses, warnings: log.list };
}

export async function scanFile(source: ByteSource, jobs: ScanJob[]): Promise<Scan[]> {
  const file = await RdfFile.open(source, new WarningLog());
  const scans: Scan[] = [];
  for (const job of jobs) scans.push(await scanTokens(file, job));
  return scans;
}
