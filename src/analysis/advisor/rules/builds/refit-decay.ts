import { sumOf } from "../../../../model/collections.ts";
import type { Version } from "../support/context.ts";
import { judged, mayBeWorthPricing, pricedGroups, subjectOf } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { agreeing, measured, modelled, spanOf, structureCulprit, titles } from "../support/wording.ts";

export const refitDecay: Rule = {
  id: "refit-decay",
  summary: "Refits have worn a tree down",
  needs: ["history", "rays", "replay"],
  async find(context) {
    const { workload } = context;
    const observations: Observation[] = [];
    const isMoved = ({ base, contentHash }: Version): boolean =>
      base !== undefined && context.versions[base].contentHash !== contentHash;
    const groups = [
      ...pricedGroups(context, "rebuild", context.blases.filter(isMoved)),
      ...context.tlases.filter(isMoved).map((tlas) => [tlas]),
    ];
    for (const group of groups) {
      const [{ type }] = group;
      const updateCounts = group.map(({ updateCount = 1 }) => updateCount);
      const mostUpdates = updateCounts.reduce((most, count) => Math.max(most, count));
      const cost = type === "blas" ? workload.costOf(group) : undefined;
      if (type === "blas" && !mayBeWorthPricing(cost)) continue;
      const whatIf = { kind: "rebuild" as const, structures: group.map(({ structure }) => structure) };
      const saving = await workload.price(
        whatIf,
        sumOf(group, (one) => one.primitiveCount),
      );
      if (!saving) continue;
      const decay = cost && cost.share > saving.share ? cost.share / (cost.share - saving.share) : undefined;
      const objects = group.map((one) => structureCulprit(context, one));
      const verdict = {
        message:
          `After ${spanOf(updateCounts)} ${mostUpdates === 1 ? "update" : "updates"}, ${agreeing(objects, "the", "each")} tree of ${titles(objects)} still has the shape of its last ` +
          "full build, and no longer suits where things are.",
        evidence: [
          measured(agreeing(objects, "updates since the build", "most updates since a build"), mostUpdates),
          ...(decay ? [modelled("work against a fresh tree", decay, "ratio")] : []),
        ],
        fix: "Rebuild it after large movements, or every few frames in turn with others. Build it in a typical pose.",
      };
      observations.push(...judged(verdict, { objects, subject: subjectOf(objects), cost, saving }));
    }
    return observations;
  },
};
