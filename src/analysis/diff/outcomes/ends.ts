// How a ray ended, as a number that means the same in both captures.

import type { Capture } from "../../../model/capture.ts";
import { type BuildIndex, type DispatchIndex, NONE } from "../../../model/common.ts";
import { memoize } from "../../../model/memoize.ts";
import { Outcome, type RayBatch } from "../../../model/rays.ts";
import { stageNames, stagesOf } from "../../../model/sites.ts";
import { dispatchInstances } from "../../statistics/dispatch-instances.ts";
import { SIDES, type Side, type Sides } from "../matching.ts";
import type { ObjectChange } from "../object-changes.ts";
import type { PipelineChange } from "../pass-changes.ts";

/** From 0 up, an end is a position in the diff's objects. */
export const End = {
  miss: -1,
  /** A hit on something that the file does not name. */
  hit: -2,
  unknown: -3,
  /** Its origin, direction or range is not a number. */
  invalid: -4,
  /** What the first ray of a launch starts from. */
  absent: -5,
} as const;

export const isHit = (end: number): boolean => end >= 0 || end === End.hit;

export interface EndReader {
  objectOf(tlas: BuildIndex, instance: number): number;
  endOf(rays: RayBatch, row: number): number;
  /** A position in `shaderNames`, or `NONE`. */
  shaderOf(rays: RayBatch, row: number): number;
}

export interface Matches {
  objects: readonly ObjectChange[];
  pipelines: readonly PipelineChange[];
  /** Grows as shaders are met. A shader that both captures have goes by its later name. */
  shaderNames: string[];
}

/** Per structure of each side, the position of its object. */
const objectsByStructure = memoize((objects: Matches["objects"]): Sides<number[]> => {
  const positions: Sides<number[]> = { before: [], after: [] };
  for (const [at, { structures }] of objects.entries())
    for (const side of SIDES) for (const structure of structures[side]) positions[side][structure] = at;
  return positions;
});

export async function endReader(
  capture: Capture,
  side: Side,
  index: DispatchIndex,
  matches: Matches,
): Promise<EndReader> {
  const dispatch = capture.dispatches[index];
  const objects = objectsByStructure(matches.objects)[side];
  const blases: Uint32Array[] = [];
  for (const [tlas, { blas }] of await dispatchInstances(capture, index)) blases[tlas] = blas;

  const pipeline = matches.pipelines.find(({ apiHashes }) => apiHashes[side] === dispatch.pipelineHash);
  const commonNames = new Map(pipeline?.shaders?.map(({ name, names }) => [names[side], name]));
  const shaders = stageNames(stagesOf(capture, dispatch)).map((own) => {
    const name = commonNames.get(own);
    if (name === undefined) return NONE;
    return matches.shaderNames.includes(name)
      ? matches.shaderNames.indexOf(name)
      : matches.shaderNames.push(name) - 1;
  });

  const objectOf = (tlas: BuildIndex, instance: number): number =>
    objects[blases[tlas]?.[instance]] ?? End.hit;
  return {
    objectOf,
    shaderOf: ({ shader }, row) => (shader ? (shaders[shader[row]] ?? NONE) : NONE),
    endOf({ origin, direction, tMin, tMax, outcome, tlas, instance }, row) {
      let sum = 0;
      for (let at = row * 3; at < row * 3 + 3; at++) sum += origin[at] + direction[at];
      if (!Number.isFinite(sum) || Number.isNaN(tMin[row]) || Number.isNaN(tMax[row])) return End.invalid;
      if (outcome[row] === Outcome.hit) return objectOf(tlas[row], instance[row]);
      return outcome[row] === Outcome.miss ? End.miss : End.unknown;
    },
  };
}
