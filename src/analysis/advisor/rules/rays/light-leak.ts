import { NONE } from "../../../../model/common.ts";
import { Outcome } from "../../../../model/rays.ts";
import { formatShare } from "../../../../model/units.ts";
import { length, pointOnRay, subtract, type Vector, vectorAt } from "../../../../model/vectors.ts";
import { Kind } from "../../../paths/kinds.ts";
import type { TracedPaths } from "../../../paths/traced-paths.ts";
import { longestComponent } from "../../../traversal/agreement.ts";
import type { Context } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { isSamePrimitive, ONLY_OPAQUE, probe } from "../support/sampled-paths.ts";
import { type FaultyRay, faultyRay, surfaceAt } from "../support/sources.ts";
import { measured, modelled } from "../support/wording.ts";
import { reportWrongRays } from "../support/wrong-rays.ts";

/** A surface nearer than this share of the coordinates is what an offset is meant to skip: the ray's own, or a decal. */
const OWN_SURFACE = 2 ** -12;

/** The way from the surface that a ray leaves to the start of its range. */
interface Gap {
  row: number;
  from: Vector;
  span: Vector;
  /** The share of it that counts as the ray's own surface. */
  ownShare: number;
  /** Its two parts, as distances. */
  offset: number;
  tMin: number;
}

interface Leak extends FaultyRay {
  gap: Gap;
  /** To the surface that was skipped. */
  distance: number;
}

function gapOf({ rays, previous }: TracedPaths, row: number): Gap {
  const origin = vectorAt(rays.origin, row);
  const before = previous[row];
  const from = before === NONE ? origin : pointOnRay(rays, before, rays.t[before]);
  const start = pointOnRay(rays, row, rays.tMin[row]);
  const span = subtract(start, from);
  const ownShare = (OWN_SURFACE * Math.max(longestComponent(rays.origin, row), 1e-30)) / length(span);
  return {
    row,
    from,
    span,
    ownShare,
    offset: length(subtract(origin, from)),
    tMin: length(subtract(start, origin)),
  };
}

async function search(context: Context, paths: TracedPaths, rows: number[]): Promise<Leak[]> {
  const { rays, kind, previous } = paths;
  // The `tMin` of a primary ray is a near plane, and a shadow ray that was stopped later lets no light through.
  const gaps = rows
    .filter(
      (row) => kind[row] === Kind.bounce || (kind[row] === Kind.shadow && rays.outcome[row] === Outcome.miss),
    )
    .map((row) => gapOf(paths, row))
    .filter(({ ownShare }) => ownShare < 1);
  const skipped = await probe(
    context,
    rays,
    gaps.map(({ row }) => row),
    (probes, at) => {
      probes.origin.set(gaps[at].from, at * 3);
      probes.direction.set(gaps[at].span, at * 3);
      probes.tMin[at] = gaps[at].ownShare;
      probes.tMax[at] = 1;
      probes.flags[at] |= ONLY_OPAQUE;
    },
  );
  return gaps.flatMap((gap, at) => {
    const { row, span } = gap;
    const surface = surfaceAt(skipped, at, rays.tlas[row]);
    if (!surface || (previous[row] !== NONE && isSamePrimitive(rays, previous[row], skipped, at))) return [];
    return { ...faultyRay(rays, row, surface), gap, distance: skipped.t[at] * length(span) };
  });
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export const lightLeak: Rule = {
  id: "light-leak",
  summary: "Rays start beyond a nearby surface, through a large tMin or offset",
  needs: ["rays", "scene"],
  find: (context) =>
    reportWrongRays(
      context,
      (paths, rows) => search(context, paths, rows),
      ({ rays, share, areShadows, sources: { dispatches, objects, objectList, siteSentence, place } }) => {
        const tMin = median(rays.map(({ gap }) => gap.tMin));
        const offset = median(rays.map(({ gap }) => gap.offset));
        const distance = Number(Math.max(tMin, offset).toPrecision(3));
        const cause =
          tMin >= offset
            ? `their tMin skips the first ${distance} units`
            : `their origin is moved ${distance} units off the surface`;
        const which = areShadows ? "the shadow rays" : "the primary and bounce rays";
        return {
          message:
            `Light leaks through ${objectList}: ${formatShare(share)} of ${which} pass it, because ${cause}.` +
            `${siteSentence} One is at launch ${place}.`,
          objects: [...objects, ...dispatches],
          evidence: [
            modelled(`of ${which}`, share, "share"),
            measured("median distance skipped", distance, "ratio"),
            modelled("median distance to the surface", median(rays.map((ray) => ray.distance)), "ratio"),
          ],
          fix: "Keep tMin at 0, and move the origin along the geometric normal by no more than the rounding of its coordinates needs.",
        };
      },
    ),
};
