import { diagonal } from "../../../../model/boxes.ts";
import { memoize } from "../../../../model/memoize.ts";
import { distance } from "../../../../model/space.ts";
import { type Geometry, triangleCorners } from "../../../../model/structures.ts";
import { spreadPicks } from "../../../what-if/primitives.ts";
import { buildWork, rewrites } from "./build-cost.ts";
import type { Context, Version } from "./context.ts";

export interface Motion {
  /** The furthest that a vertex moved, as a share of the diagonal of the mesh's box. */
  distanceShare: number;
  /** Whether every geometry kept its shape. */
  isRigid: boolean;
}

const RIGID_TOLERANCE = 1e-4;
const PROBED_CORNERS = 256;
const PROBED_REWRITES = 64;

export function sameIndices(a: Geometry, b: Geometry | undefined): boolean {
  if (a.kind === "aabbs" || b?.kind !== "triangles") return a.kind === b?.kind;
  const other = b.indices;
  return a.indices && other
    ? a.indices.length === other.length && a.indices.every((index, at) => index === other[at])
    : !a.indices && !other;
}

/** Nothing where the two are not poses of one triangle mesh. */
async function motionBetween(context: Context, before: Version, after: Version): Promise<Motion | undefined> {
  const [old, now] = await Promise.all(
    [before, after].map(({ index }) => context.capture.readGeometry(index)),
  );
  if (old.length !== now.length) return undefined;
  const size = diagonal((await context.survey(after)).bounds);
  const motion = { distanceShare: 0, isRigid: true };
  for (const [index, geometry] of now.entries()) {
    const former = old[index];
    if (geometry.kind === "aabbs" || former.kind === "aabbs" || !sameIndices(geometry, former))
      return undefined;
    const [from, to] = [triangleCorners(former), triangleCorners(geometry)];
    if (from.length !== to.length) return undefined;
    for (let at = 0; at < to.length; at += 3)
      motion.distanceShare = Math.max(motion.distanceShare, distance(from, at, to, at) / size);
    // A body is rigid if every point keeps its distances to a few others.
    const anchors = spreadPicks(to.length / 3, 4);
    const keepsDistances = (corner: number): boolean =>
      anchors.every(
        (anchor) =>
          Math.abs(distance(from, corner * 3, from, anchor * 3) - distance(to, corner * 3, to, anchor * 3)) <=
          size * RIGID_TOLERANCE,
      );
    motion.isRigid &&= spreadPicks(to.length / 3, PROBED_CORNERS).every(keepsDistances);
  }
  return Number.isFinite(motion.distanceShare) ? motion : undefined;
}

/** The costliest rewrites that gave a BLAS a new pose of the same mesh. */
export const movedMeshes = memoize(async (context: Context): Promise<(Motion & { after: Version })[]> => {
  const changed = rewrites(context).filter(
    ({ before, after }) => after.type === "blas" && before.contentHash !== after.contentHash,
  );
  const moved = [];
  for (const { before, after } of changed
    .sort((a, b) => buildWork(b.after) - buildWork(a.after))
    .slice(0, PROBED_REWRITES)) {
    const motion = await motionBetween(context, before, after);
    if (motion && motion.distanceShare > 0) moved.push({ ...motion, after });
  }
  return moved;
});
