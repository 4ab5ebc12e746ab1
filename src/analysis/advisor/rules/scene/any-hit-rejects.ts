import { sumOf } from "../../../../model/collections.ts";
import { formatShare } from "../../../../model/units.ts";
import { WORK_WEIGHTS } from "../../../traversal/work.ts";
import { anyHitCandidates } from "../support/candidates.ts";
import type { Rule } from "../support/rule.ts";
import { geometryCulprit, modelled, titles } from "../support/wording.ts";

const MOSTLY = 0.6;
/** A few rejections on a solid surface are rays that grazed an edge. */
const MIN_REJECTED = 16;
const MIN_WORK = 0.02;

export const anyHitRejects: Rule = {
  id: "any-hit-rejects",
  summary: "Most hits on a cut-out are rejected",
  needs: ["scene", "rays", "replay"],
  async find(context) {
    const wasteful = (await anyHitCandidates(context))
      .filter(
        ({ accepted, rejected }) => rejected > (accepted + rejected) * MOSTLY && rejected >= MIN_REJECTED,
      )
      .sort((a, b) => b.rejected - a.rejected);
    const rejected = sumOf(wasteful, (part) => part.rejected);
    const cost = context.workload.shareOf(rejected * WORK_WEIGHTS.anyHitCandidates);
    if (!cost || cost.share < MIN_WORK) return [];
    const share = rejected / sumOf(wasteful, (part) => part.accepted + part.rejected);
    const objects = wasteful.map((part) => ({
      ...geometryCulprit(context, part.blas, part.geometry),
      share: (cost.share * part.rejected) / rejected,
    }));
    return [
      {
        severity: "hint",
        message: `Rays reject ${formatShare(share, 0)} of their candidates on ${titles(objects)}, each after a shader call.`,
        objects,
        evidence: [modelled("candidates rejected", share, "share")],
        fix: "Trim the mesh to the outline of the cut-out and make its solid middle an opaque geometry, or use opacity micromaps.",
        assetFix: "Trim the cards to the outline of the texture, so that less of them is transparent.",
        cost,
      },
    ];
  },
};
