import { sumValues } from "../../../../model/collections.ts";
import { formatShare } from "../../../../model/units.ts";
import { findAlignment } from "../../../what-if/align.ts";
import { costliestBlases, priceBlases } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { modelled, spanOf, titles } from "../support/wording.ts";

const MAX_AREA_LEFT = 0.6;

export const diagonalBlas: Rule = {
  id: "diagonal-blas",
  summary: "A mesh lies diagonally in its BLAS",
  needs: ["scene", "rays", "replay"],
  yieldsTo: ["thin-triangles", "degenerate-triangles"],
  async find(context) {
    const suspects = [];
    for (const blas of costliestBlases(context)) {
      const { areaShare } = findAlignment(await context.capture.readGeometry(blas.index));
      if (areaShare <= MAX_AREA_LEFT) suspects.push({ ...blas, areaShare });
    }
    return priceBlases(context, "align", suspects, (group, objects) => {
      const shares = group.map(({ areaShare }) => areaShare);
      return {
        message:
          `In ${titles(objects)}, the mesh lies across the axes. Turned onto them, the boxes of its triangles ` +
          `would have ${spanOf(shares, (share) => formatShare(share, 0))} of their area.`,
        evidence: [modelled("box area when aligned", sumValues(shares) / shares.length, "share")],
        fix: "Build the BLAS from the mesh in its own upright space, and put the rotation in the instance's transform.",
        assetFix:
          "Export the mesh upright, and rotate the object instead of applying the rotation to its vertices.",
      };
    });
  },
};
