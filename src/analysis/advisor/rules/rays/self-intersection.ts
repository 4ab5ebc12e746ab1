import { NONE } from "../../../../model/common.ts";
import { HitKind, RayFlag } from "../../../../model/flags.ts";
import { Outcome, type RayBatch } from "../../../../model/rays.ts";
import { formatShare } from "../../../../model/units.ts";
import { length, pointOnRay, subtract } from "../../../../model/vectors.ts";
import type { TracedPaths } from "../../../paths/traced-paths.ts";
import { longestComponent } from "../../../traversal/agreement.ts";
import type { Context } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { isSamePrimitive, ONLY_OPAQUE, probe } from "../support/sampled-paths.ts";
import { type FaultyRay, faultyRay, surfaceAt } from "../support/sources.ts";
import { measured, modelled } from "../support/wording.ts";
import { reportWrongRays } from "../support/wrong-rays.ts";

/** A hit this near, as a share of the origin's coordinates, is within their rounding. */
const ROUNDING = 2 ** -19;
/** An origin made from a depth buffer is less exact, and can lie this far under its surface. */
const DEPTH_ROUNDING = 2 ** -16;

type Hits = Pick<RayBatch, "t" | "instance" | "geometry" | "primitive" | "hitKind">;

/** The `t` at which a ray has moved by this share of its origin's coordinates. */
function tOfShare({ origin, direction }: RayBatch, row: number, share: number): number {
  return (share * longestComponent(origin, row)) / longestComponent(direction, row);
}

/** Whether a hit is on the surface that the ray of `row` starts on. */
function isOwnSurface({ rays, previous }: TracedPaths, row: number, hits: Hits, at: number): boolean {
  const isBack = hits.hitKind[at] === HitKind.backFacing;
  if (hits.t[at] < tOfShare(rays, row, isBack ? DEPTH_ROUNDING : ROUNDING)) return true;
  // To meet the same face again is no fault of the origin: the ray heads into the surface, as for a light behind it.
  const before = previous[row];
  return (
    before !== NONE &&
    isSamePrimitive(rays, before, hits, at) &&
    Math.min(hits.hitKind[at], rays.hitKind[before]) >= HitKind.frontFacing &&
    hits.hitKind[at] !== rays.hitKind[before]
  );
}

/** Whether the range of a ray starts within rounding of the hit that it continues. */
function startsOnSurface({ rays, previous }: TracedPaths, row: number): boolean {
  const before = previous[row];
  if (before === NONE) return false;
  const gap = subtract(pointOnRay(rays, row, rays.tMin[row]), pointOnRay(rays, before, rays.t[before]));
  return length(gap) < ROUNDING * longestComponent(rays.origin, row);
}

/** Of rays whose hit no shader saw, those that only their own surface stopped. */
async function selfShadowed(context: Context, paths: TracedPaths, rows: number[]): Promise<FaultyRay[]> {
  const { rays, previous } = paths;
  // A ray that starts on a procedural surface is inside its box, so a box says nothing.
  const nearest = await probe(context, rays, rows, (probes, at) => {
    probes.flags[at] |= RayFlag.skipAabbs;
  });
  // The driver rounds otherwise than the replay, and may have hit a surface that the replay just clears.
  const suspects = [...rows.keys()].filter((at) =>
    nearest.instance[at] === NONE
      ? startsOnSurface(paths, rows[at])
      : isOwnSurface(paths, rows[at], nearest, at),
  );
  const beyond = await probe(
    context,
    rays,
    suspects.map((at) => rows[at]),
    (probes, at) => {
      probes.flags[at] |= ONLY_OPAQUE;
      const past = 2 * (nearest.t[suspects[at]] || 0) + tOfShare(probes, at, DEPTH_ROUNDING);
      probes.tMin[at] = Math.max(probes.tMin[at], past);
    },
  );
  return suspects
    .filter((_, at) => beyond.instance[at] === NONE)
    .map((at) => {
      const row = rows[at];
      const tlas = rays.tlas[row];
      return faultyRay(rays, row, surfaceAt(nearest, at, tlas) ?? surfaceAt(rays, previous[row], tlas));
    });
}

async function search(context: Context, paths: TracedPaths, rows: number[]): Promise<FaultyRay[]> {
  const { rays } = paths;
  const hits = rows.filter((row) => rays.outcome[row] === Outcome.hit);
  const seen = hits.filter((row) => !Number.isNaN(rays.t[row]) && isOwnSurface(paths, row, rays, row));
  const unseen = hits.filter((row) => Number.isNaN(rays.t[row]) && context.capture.builds[rays.tlas[row]]);
  return [
    ...seen.map((row) => faultyRay(rays, row, surfaceAt(rays, row, rays.tlas[row]))),
    ...(await selfShadowed(context, paths, unseen)),
  ];
}

export const selfIntersection: Rule = {
  id: "self-intersection",
  summary: "Rays hit the surface that they start on",
  needs: ["rays"],
  find: (context) =>
    reportWrongRays(
      context,
      (paths, rows) => search(context, paths, rows),
      ({ share, areShadows, sources: { dispatches, objects, objectList, siteSentence, place } }) => {
        const on = objectList ? ` on ${objectList}` : "";
        const fault = areShadows
          ? `Shadow acne${on}: ${formatShare(share)} of the shadow rays are stopped by the surface that they start on, and by nothing else.`
          : `Self-intersection${on}: ${formatShare(share)} of the primary and bounce rays hit the surface that they start on.`;
        return {
          message: `${fault}${siteSentence} One is at launch ${place}.`,
          objects: [...dispatches, ...objects],
          evidence: [
            areShadows
              ? modelled("of the shadow rays", share, "share")
              : measured("of those rays", share, "share"),
          ],
          fix: "Move the origin off the surface along the geometric normal, by an amount that grows with its coordinates.",
        };
      },
    ),
};
