import { sumOf } from "../../../../model/collections.ts";
import { formatShare } from "../../../../model/units.ts";
import { WORK_WEIGHTS } from "../../../traversal/work.ts";
import { byCost } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { modelled, structureCulprit, titles } from "../support/wording.ts";

// A sphere fills about half of the outline of its box, and some hits are then beaten by closer ones.
const MIN_HIT_RATE = 0.15;
const MIN_WORK = 0.02;

export const looseAabbs: Rule = {
  id: "loose-aabbs",
  summary: "Procedural boxes are entered often and seldom hit",
  needs: ["scene", "rays", "replay"],
  find(context) {
    const { workload } = context;
    const loose = byCost(context, context.blases).flatMap((blas) => {
      const { proceduralCandidates: calls = 0, finalHits = 0 } = workload.loadOf(blas.structure)?.cost ?? {};
      return finalHits < calls * MIN_HIT_RATE ? { blas, calls, finalHits } : [];
    });
    const calls = sumOf(loose, (one) => one.calls);
    const cost = workload.shareOf(calls * WORK_WEIGHTS.proceduralCandidates);
    if (!cost || cost.share < MIN_WORK) return [];
    const hitRate = sumOf(loose, (one) => one.finalHits) / calls;
    const objects = loose.map((one) => ({
      ...structureCulprit(context, one.blas),
      share: (cost.share * one.calls) / calls,
    }));
    return [
      {
        severity: "hint",
        message: `Only ${formatShare(hitRate)} of the intersection calls in ${titles(objects)} give the ray its hit.`,
        objects,
        evidence: [modelled("calls that give the hit", hitRate, "share")],
        fix: "Fit the boxes closer, cover long shapes with several small boxes, or use triangles.",
        cost,
      },
    ];
  },
};
