import { sumOf } from "../../../../model/collections.ts";
import { counted } from "../../../../model/units.ts";
import type { Version } from "../support/context.ts";
import { byCost, judged, mayBeWorthPricing, pricedTogether } from "../support/pricing.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { measured, modelled, structureCulprit, titles } from "../support/wording.ts";

/** Below this, the tree's own work has not grown enough for its whole cost to count as touched. */
const BAD_DECAY = 1.5;

export const refitDecay: Rule = {
  id: "refit-decay",
  summary: "Refits have worn a tree down",
  needs: ["history", "rays"],
  async find(context) {
    const { workload } = context;
    const observations: Observation[] = [];
    const isMoved = ({ base, contentHash }: Version): boolean =>
      base !== undefined && context.versions[base].contentHash !== contentHash;
    const groups = [
      ...pricedTogether(byCost(context, context.blases.filter(isMoved))),
      ...context.tlases.filter(isMoved).map((tlas) => [tlas]),
    ];
    for (const group of groups) {
      const [{ type, updateCount = 1 }] = group;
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
          `After ${counted(updateCount, "update")}, the tree of ${titles(objects)} still has the shape of its last ` +
          "full build, and no longer suits where things are.",
        evidence: [
          measured("updates since the build", updateCount),
          ...(decay ? [modelled("work against a fresh tree", decay, "ratio")] : []),
        ],
        fix: "Rebuild it after large movements, or every few frames in turn with others. Build it in a typical pose.",
        touched: decay && decay >= BAD_DECAY ? cost?.share : 0,
      };
      observations.push(...judged(verdict, { objects, cost, saving }));
    }
    return observations;
  },
};
