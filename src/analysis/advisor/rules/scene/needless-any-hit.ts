import { groupsOf, sumOf } from "../../../../model/collections.ts";
import { capitalised } from "../../../../model/names.ts";
import { formatCount } from "../../../../model/units.ts";
import { WORK_WEIGHTS } from "../../../traversal/work.ts";
import type { Share } from "../../findings.ts";
import { anyHitCandidates, type GeometryCandidates } from "../support/candidates.ts";
import type { Context } from "../support/context.ts";
import { judged, mayBeWorthPricing } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { agreeing, geometryCulprit, modelled, titles } from "../support/wording.ts";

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
  if (parts.every(cannotReject)) {
    return parts.some(({ shaders }) => shaders.size > 0)
      ? "the any-hit shader cannot reject a hit"
      : "there is no any-hit shader";
  }
  const [accepted, rejected] = [sumOf(parts, (part) => part.accepted), sumOf(parts, (part) => part.rejected)];
  const kept = rejected === 0 ? "every one" : `all but ${formatCount(rejected)}`;
  return `rays kept ${kept} of the ${formatCount(accepted + rejected)} sampled candidates whose outcome is known`;
}

function fixOf(parts: readonly GeometryCandidates[], them: string): string {
  const clear = `Clear VK_GEOMETRY_INSTANCE_FORCE_NO_OPAQUE_BIT_KHR on the instances of ${them}`;
  const set = "VK_GEOMETRY_OPAQUE_BIT_KHR";
  const steps = !parts[0].isForced
    ? `Set ${set} on ${them}`
    : parts.every(({ isFlagged }) => isFlagged)
      ? clear
      : `${clear}, and set ${set} on the geometry`;
  return parts.every(cannotReject)
    ? `${steps}.`
    : `${steps}, unless there are holes that these rays did not see.`;
}

async function observe(context: Context, parts: GeometryCandidates[]): Promise<Observation[]> {
  const { workload } = context;
  const [{ isForced }] = parts;
  const offered = sumOf(parts, (part) => part.offered);
  const byBlas = groupsOf(parts, ({ blas }) => blas.structure);
  // Where the shader accepts, traversal takes the same path without it. So the cost is just the calls.
  const costOf = (calls: number): Share | undefined =>
    workload.shareOf(calls * WORK_WEIGHTS.anyHitCandidates);
  const objects = parts.map((part) => ({
    ...geometryCulprit(context, part.blas, part.geometry),
    share: costOf(part.offered)?.share,
  }));
  const whatIf = {
    kind: "opaque" as const,
    structures: byBlas.map(([{ blas }]) => blas.structure),
    geometriesOfEach: byBlas.map((own) => own.map(({ geometry }) => geometry)),
  };
  const cost = costOf(offered);
  const saving = mayBeWorthPricing(cost) ? await workload.price(whatIf, 0) : undefined;
  const state = isForced ? "forced by instance flags not to be opaque" : "not opaque";
  const verdict = {
    message:
      `${capitalised(titles(objects))} ${agreeing(objects, "is", "are")} ${state}, so each candidate there ` +
      `interrupts traversal. Yet ${reason(parts)}.`,
    evidence: [
      modelled("candidates per ray", offered / (workload.experiment?.sample.rayCount ?? 1), "ratio"),
    ],
    fix: fixOf(parts, agreeing(objects, "it", "them")),
    assetFix: isForced
      ? undefined
      : "Make the material opaque, unless it has holes that this view does not show.",
  };
  return judged(verdict, { objects, subject: isForced ? "forced" : undefined, cost, saving });
}

export const needlessAnyHit: Rule = {
  id: "needless-any-hit",
  summary: "Geometry is not opaque, though no hit on it is ever rejected",
  needs: ["scene", "rays", "replay"],
  async find(context) {
    const needless = (await anyHitCandidates(context))
      .filter(isNeedless)
      .sort((a, b) => b.offered - a.offered);
    // As a rule one line of the program leaves the flag off for all of them, so there is one finding for each flag.
    const observations: Observation[] = [];
    for (const alike of groupsOf(needless, ({ isForced }) => isForced)) {
      for (const parts of context.waivedApart("needless-any-hit", alike, ({ blas }) => blas))
        observations.push(...(await observe(context, parts)));
    }
    return observations;
  },
};
