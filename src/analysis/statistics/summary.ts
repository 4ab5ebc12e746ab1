import type { CaptureTables } from "../../model/capture.ts";
import { sumOf } from "../../model/collections.ts";
import { residentBuilds, residentMicromaps } from "../../model/scene.ts";
import { countPrimitives } from "../../model/structures.ts";

/** Triangles and boxes are counted once per BLAS, not per instance. */
export interface Summary {
  tlasCount: number;
  blasCount: number;
  /** Absent without any. */
  micromapCount?: number;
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

export function summarize(capture: CaptureTables): Summary {
  const { dispatches } = capture;
  const builds = [...residentBuilds(capture), ...residentMicromaps(capture)].map(
    (index) => capture.builds[index],
  );
  const structures = builds.map((build) => capture.structures[build.structure]);
  const sizesKnown = structures.length > 0 && structures.every(({ sizeBytes }) => sizeBytes !== undefined);
  return {
    tlasCount: sumOf(structures, ({ type }) => Number(type === "tlas")),
    blasCount: sumOf(structures, ({ type }) => Number(type === "blas")),
    micromapCount: sumOf(structures, ({ type }) => Number(type === "micromap")) || undefined,
    instanceCount: sumOf(builds, (build) => build.instanceCount),
    triangleCount: sumOf(builds, (build) => countPrimitives(build, "triangles")),
    aabbCount: sumOf(builds, (build) => countPrimitives(build, "aabbs")),
    dispatchCount: dispatches.length,
    rayCount: sumOf(dispatches, (dispatch) => dispatch.rayCount),
    hitCount: sumOf(dispatches, (dispatch) => dispatch.hitCount),
    missCount: sumOf(dispatches, (dispatch) => dispatch.missCount),
    unknownCount: sumOf(dispatches, (dispatch) => dispatch.unknownCount),
    lostRayCount: sumOf(dispatches, (dispatch) => dispatch.lostRayCount),
    structureBytes: sizesKnown ? sumOf(structures, ({ sizeBytes = 0 }) => sizeBytes) : undefined,
  };
}
