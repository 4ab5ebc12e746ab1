// The sample as paths, and fresh rays that ask the scene what lies along them.

import { groupsOf } from "../../../../model/collections.ts";
import { RayFlag } from "../../../../model/flags.ts";
import { memoize } from "../../../../model/memoize.ts";
import { Outcome, type RayBatch, selectRays } from "../../../../model/rays.ts";
import { missedResults, type RayResults } from "../../../../replay/index.ts";
import { type TracedPaths, tracePaths } from "../../../paths/traced-paths.ts";
import type { Context } from "./context.ts";

/** For a file with rays and no scene, in which the workload draws no sample. */
const SAMPLE_RAYS = 40_000;

/** Surfaces that stop a ray whatever the program's shaders say. */
export const ONLY_OPAQUE = RayFlag.cullNoOpaque | RayFlag.skipAabbs;

export const sampledPaths = memoize(async (context: Context): Promise<TracedPaths[]> => {
  const sample = context.workload.experiment?.sample ?? (await context.replay.sample(SAMPLE_RAYS));
  return groupsOf(sample.batches, ({ dispatch }) => dispatch).map((batches) => tracePaths(batches));
});

type Hits = Pick<RayResults, "t" | "instance" | "geometry" | "primitive" | "hitKind">;

/** The nearest hits of copies of some rays, in the order of `rows`. `aim` changes each copy before it is traced. */
export async function probe(
  context: Context,
  rays: RayBatch,
  rows: readonly number[],
  aim: (probes: RayBatch, at: number) => void,
): Promise<Hits> {
  const hits = missedResults(rows.length);
  if (rows.length === 0) return hits;
  const probes = selectRays(rays, rows);
  probes.outcome.fill(Outcome.unknown);
  for (let at = 0; at < rows.length; at++) {
    // Rays of several TLASes come back in parts.
    probes.launch[at] = at;
    probes.flags[at] &= ~RayFlag.terminateOnFirstHit;
    aim(probes, at);
  }
  await context.replay.run({
    dispatches: [rays.dispatch],
    sample: { batches: [probes], rayCount: probes.count, share: 1 },
    onRays({ rays: { launch }, results }) {
      for (const name of ["t", "instance", "geometry", "primitive", "hitKind"] as const)
        for (const [row, at] of launch.entries()) hits[name][at] = results[name][row];
    },
  });
  return hits;
}

type Primitives = Pick<RayBatch, "instance" | "geometry" | "primitive">;

export function isSamePrimitive(a: Primitives, aRow: number, b: Primitives, bRow: number): boolean {
  return (
    a.primitive[aRow] === b.primitive[bRow] &&
    a.instance[aRow] === b.instance[bRow] &&
    a.geometry[aRow] === b.geometry[bRow]
  );
}
