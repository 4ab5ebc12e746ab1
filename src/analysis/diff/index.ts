// What changed between two captures, and which object caused it. All of it survives `structuredClone`.

import type { Capture } from "../../model/capture.ts";
import type { ProgressListener } from "../../model/progress.ts";
import { counted } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import { compareFigures, compareTimes } from "./changes.ts";
import { comparabilityWarnings } from "./comparability.ts";
import { pairDispatches } from "./dispatch-pairs.ts";
import { FIGURES, TIMES, type TimeName } from "./figures.ts";
import type { RayChange } from "./inputs/rays.ts";
import type { Sides } from "./matching.ts";
import { compareObjects, type ObjectChange } from "./object-changes.ts";
import { compareOutcomes, type OutcomeInputs, type Outcomes } from "./outcomes/index.ts";
import { compareByName, comparePipelines, type PassChange, type PipelineChange } from "./pass-changes.ts";
import type { Profile } from "./profile.ts";
import { compareShaderTimes } from "./shader-times.ts";
import { summarizeDiff } from "./summary.ts";
import type { Diff } from "./types.ts";

export type { Change, Changes, SpreadTime, TimeChange, TimeVerdict } from "./changes.ts";
export { FIGURES, type FigureName, formatValue, TIMES, type TimeName } from "./figures.ts";
export type { OutcomeCause } from "./outcomes/index.ts";
export { type Profile, profileCapture } from "./profile.ts";
export type { Diff, ObjectChange, Outcomes, PassChange, PipelineChange, RayChange };

export function diffProfiles(before: Profile, after: Profile): Diff {
  const timeNames = Object.keys(TIMES) as TimeName[];
  const pipelines = comparePipelines(before.pipelines, after.pipelines);
  const facts = {
    before: before.conditions,
    after: after.conditions,
    figures: Object.fromEntries(
      Object.entries(FIGURES).map(([name, { unit, provenance }]) => [name, { unit, provenance }]),
    ) as Diff["figures"],
    totals: compareFigures(before.totals, after.totals),
    times: Object.fromEntries(
      timeNames.map((name) => [name, compareTimes(before.times[name], after.times[name])]),
    ),
    objects: compareObjects(before, after),
    stages: compareByName(before.stages, after.stages),
    labels: compareByName(before.labels, after.labels),
    pipelines,
    shaderTimes: compareShaderTimes({ before: before.parts, after: after.parts }, pipelines),
    warnings: comparabilityWarnings(before, after),
  };
  return { summary: summarizeDiff(facts), ...facts };
}

/** The other reasons to skip a dispatch have warnings of their own. */
const SKIPPED = {
  "different-view": "whose first rays start elsewhere or point another way. Capture both from one view.",
  "too-large": "with too many launches. Capture both with --scale.",
};

function skipWarnings({ skipped }: Outcomes): Warning[] {
  return Object.entries(SKIPPED).flatMap(([code, why]) => {
    const count = skipped.filter(({ reason }) => reason === code).length;
    const message = `The outcomes of rays were not compared in ${counted(count, "dispatch", "dispatches")} ${why}`;
    return count > 0 ? { code, message, count } : [];
  });
}

/** Adds how the arguments and the outcomes of rays differ. */
export async function withRays(
  diff: Diff,
  captures: Sides<Capture>,
  {
    onProgress,
    ...options
  }: Pick<OutcomeInputs, "replays" | "withMap" | "raysPerBand"> & { onProgress?: ProgressListener },
): Promise<Diff> {
  const pairs = pairDispatches(captures);
  if (pairs.length === 0) return diff;
  const onPair = (done: number): void => onProgress?.(done, pairs.length);
  const { objects, pipelines } = diff;
  const { outcomes, rays } = await compareOutcomes({
    ...options,
    captures,
    objects,
    pipelines,
    pairs,
    onPair,
  });
  const warnings = [...diff.warnings, ...skipWarnings(outcomes)];
  const facts = { ...diff, rays, outcomes, warnings };
  return { ...facts, summary: summarizeDiff(facts) };
}
