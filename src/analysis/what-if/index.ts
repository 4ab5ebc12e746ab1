import type { Capture, CaptureTables } from "../../model/capture.ts";
import { structureName } from "../../model/scene.ts";
import { counted } from "../../model/units.ts";
import type { CaptureReplay, RunOptions } from "../../replay/index.ts";
import { Experiment } from "./experiment.ts";
import type { InstanceChoice, WhatIf, WhatIfReport } from "./types.ts";

export type * from "./types.ts";

export const WHAT_IF_SAMPLE_RAYS = 250_000;
const LISTED_NAMES = 3;

/** Replays the same rays against the captured scene and against a changed one. */
export async function whatIf(
  capture: Capture,
  replay: CaptureReplay,
  whatIfs: readonly WhatIf[],
  { sample, ...scope }: Pick<RunOptions, "sample" | "dispatches" | "onProgress"> = {},
): Promise<WhatIfReport> {
  return new Experiment(capture, replay, sample ?? (await replay.sample(WHAT_IF_SAMPLE_RAYS)), scope).try(
    whatIfs,
  );
}

export function describeChoice(
  tables: Pick<CaptureTables, "structures">,
  { instances = [], structures = [] }: InstanceChoice,
): string {
  const list = (names: string[], noun: string): string[] =>
    names.length > LISTED_NAMES ? [counted(names.length, noun)] : names;
  return [
    ...list(
      structures.map((structure) => `"${structureName(tables, structure)}"`),
      "structure",
    ),
    ...list(
      instances.map((instance) => `instance ${instance}`),
      "instance",
    ),
  ].join(", ");
}

const PHRASES = {
  split: ["split", "into parts"],
  merge: ["merge", "into one BLAS"],
  join: ["join", "into one BLAS for each model"],
  align: ["align", "to its principal axes"],
  "split-triangles": ["split the thin triangles of", ""],
  "drop-degenerate": ["drop the degenerate triangles of", ""],
  opaque: ["mark", "opaque"],
  drop: ["drop", ""],
  rebuild: ["rebuild", "instead of refitting"],
  "fast-trace": ["build", "for fast tracing"],
} as const;

/** Such as `mark "terrace" opaque`. */
export function describeWhatIf(tables: Pick<CaptureTables, "structures">, change: WhatIf): string {
  if (change.kind === "first-hit") return "end rays that skip the closest-hit shader at their first hit";
  if (change.kind === "reshape") {
    const { builder, width, leafSize } = change.shape;
    const ways = [
      builder && `with ${builder}`,
      width && `${width} wide`,
      leafSize && `with leaves of ${leafSize}`,
    ];
    return `build every tree ${ways.filter(Boolean).join(", ")}`;
  }
  if (change.kind === "merge" && change.sets)
    return `merge ${describeChoice(tables, change)} into ${change.sets.length} BLASes`;
  const [verb, rest] = PHRASES[change.kind];
  return `${verb} ${describeChoice(tables, change)} ${rest}`.trimEnd();
}
