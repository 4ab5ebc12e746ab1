import type { CaptureTables } from "../model/capture.ts";
import { residentBuilds } from "../model/scene.ts";
import { countPrimitives } from "../model/structures.ts";

/** Triangles and boxes are counted once per BLAS, not per instance. */
export interface Summary {
  tlasCount: number;
  blasCount: number;
  instanceCount: number;
  triangleCount: number;
  aabbCount: number;
  dispatchCount: number;
  rayCount: number;
  hitCount: number;
  missCount: number;
  unknownCount: number;
  lostRayCount: number;
  /** The memory of the counted structures. Absent unless each one's size is known. */
  structureBytes?: number;
}

export function sum<Item>(items: Iterable<Item>, value: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += value(item);
  return total;
}

export function summarize(capture: CaptureTables): Summary {
  const { dispatches } = capture;
  const builds = residentBuilds(capture).map((index) => capture.builds[index]);
  const structures = builds.map((build) => capture.structures[build.structure]);
  const sizesKnown = structures.length > 0 && structures.every(({ sizeBytes }) => sizeBytes !== undefined);
  return {
    tlasCount: sum(structures, ({ type }) => Number(type === "tlas")),
    blasCount: sum(structures, ({ type }) => Number(type === "blas")),
    instanceCount: sum(builds, (build) => build.instanceCount),
    triangleCount: sum(builds, (build) => countPrimitives(build, "triangles")),
    aabbCount: sum(builds, (build) => countPrimitives(build, "aabbs")),
    dispatchCount: dispatches.length,
    rayCount: sum(dispatches, (dispatch) => dispatch.rayCount),
    hitCount: sum(dispatches, (dispatch) => dispatch.hitCount),
    missCount: sum(dispatches, (dispatch) => dispatch.missCount),
    unknownCount: sum(dispatches, (dispatch) => dispatch.unknownCount),
    lostRayCount: sum(dispatches, (dispatch) => dispatch.lostRayCount),
    structureBytes: sizesKnown ? sum(structures, ({ sizeBytes = 0 }) => sizeBytes) : undefined,
  };
}
