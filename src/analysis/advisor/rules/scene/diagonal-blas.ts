import { formatShare } from "../../../../model/units.ts";
import { findAlignment } from "../../../what-if/align.ts";
import { costliestBlases, priceBlases } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { modelled, titles } from "../support/wording.ts";

const MAX_AREA_LEFT = 0.6;

export const diagonalBlas: Rule = {
  id: "diagonal-blas",
  summary: "A mesh lies diagonally in its BLAS",
  needs: ["scene", "rays"],
  yieldsTo: ["thin-triangles", "degenerate-triangles"],
  async find(context) {
    const suspects = [];
    for (const blas of costliestBlases(context)) {
      const { areaShare } = findAlignment(await context.capture.readGeometry(blas.index));
      if (areaShare <= MAX_AREA_LEFT) suspects.push({ ...blas, areaShare });
    }
    return priceBlases(context, "align", suspects, ([{ areaShare }], objects) => ({
      message:
        `The mesh of ${titles(objects)} lies across the axes. Turned onto them, the boxes of its triangles ` +
        `would have ${formatShare(areaShare, 0)} of their area.`,
      evidence: [modelled("box area when aligned", areaShare, "share")],
      fix: "Build the BLAS from the mesh in its own upright space, and put the rotation in the instance's transform.",
    }));
  },
};
