import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { formatCount } from "../../../../model/units.ts";
import { WORK_WEIGHTS } from "../../../traversal/work.ts";
import { anyHitCandidates, type GeometryCandidates } from "../support/candidates.ts";
import { judged, mayBeWorthPricing, pricedTogether } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { agreeing, capitalised, modelled, structureCulprit, titles } from "../support/wording.ts";

/** Fewer accepted candidates than this do not show that a surface has no holes. */
const MIN_ACCEPTED = 32;
// At edges the replay and the driver disagree now and then, which looks like a rejection.
const MAX_STRAY_REJECTIONS = 0.0005;

function cannotReject({ shaders, hasUnknownCode }: GeometryCandidates): boolean {
  return !hasUnknownCode && [...shaders].every(({ traits }) => traits?.canIgnoreHit === false);
}

function isNeedless(candidates: GeometryCandidates): boolean {
  const { shaders, accepted, rejected } = candidates;
  if ([...shaders].some(({ traits }) => traits?.hasSideEffects)) return false;
  return (
    rejected <= accepted * MAX_STRAY_REJECTIONS && (accepted >= MIN_ACCEPTED || cannotReject(candidates))
  );
}

function reason(parts: readonly GeometryCandidates[]): string {
  if (!parts.every(cannotReject)) {
    return `rays kept every one of the ${formatCount(sumOf(parts, ({ accepted }) => accepted))} sampled candidates whose outcome is known`;
  }
  return parts.some(({ shaders }) => shaders.size > 0)
    ? "the any-hit shader cannot reject a hit"
    : "there is no any-hit shader";
}

export const needlessAnyHit: Rule = {
  id: "needless-any-hit",
  summary: "Geometry is not opaque, though no hit on it is ever rejected",
  needs: ["scene", "rays"],
  async find(context) {
    const { workload } = context;
    const needless = (await anyHitCandidates(context))
      .filter(isNeedless)
      .sort((a, b) => b.offered - a.offered);
    const parts = groupsOf(needless, ({ blas }) => blas.structure);
    const groups = pricedTogether(parts).map((some) => some.flat());
    const observations: Observation[] = [];
    for (const group of groups) {
      const offered = sumOf(group, (part) => part.offered);
      const blases = groupsOf(group, ({ blas }) => blas.structure).map(([{ blas }]) => blas);
      const objects = group.map(({ blas, geometry }) => ({ ...structureCulprit(context, blas), geometry }));
      // Where the shader accepts, traversal takes the same path without it. So the saving is just the calls.
      const calls = workload.shareOf(offered * WORK_WEIGHTS.anyHitCandidates);
      const whatIf = {
        kind: "opaque" as const,
        structures: [blases[0].structure],
        geometries: group.map(({ geometry }) => geometry),
      };
      const isPriced = blases.length === 1 && mayBeWorthPricing(calls);
      const saving = (isPriced && (await workload.price(whatIf, 0))) || calls;
      const which =
        blases[0].geometries.length > 1
          ? `Geometry ${group[0].geometry} of ${titles(objects)}`
          : capitalised(titles(objects));
      const verdict = {
        message: `${which} ${agreeing(objects, "is", "are")} not opaque, so each candidate there interrupts traversal. Yet ${reason(group)}.`,
        evidence: [
          modelled("candidates per ray", offered / (workload.experiment?.sample.rayCount ?? 1), "ratio"),
        ],
        fix: "Set VK_GEOMETRY_OPAQUE_BIT_KHR on it, unless it has holes that these rays did not see.",
        touched: calls?.share,
      };
      observations.push(...judged(verdict, { objects, cost: workload.costOf(blases), saving }));
    }
    return observations;
  },
};
