import { sumOf } from "../../../../model/collections.ts";
import { dropsCollapsedTriangles } from "../../vendors.ts";
import { priceBlases } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { measured, partOf, titles } from "../support/wording.ts";

const MIN_SHARE_OF_BLAS = 0.05;
const NEARLY_ALL = 0.9;

export const degenerateTriangles: Rule = {
  id: "degenerate-triangles",
  summary: "Many triangles have no area",
  needs: ["scene"],
  async find(context) {
    const suspects = [];
    for (const blas of context.blases) {
      const {
        degenerate: { count },
        collapsedCount,
      } = await context.survey(blas);
      const droppedCount = dropsCollapsedTriangles(context.vendor, blas.flags) ? collapsedCount : 0;
      if (count > blas.primitiveCount * MIN_SHARE_OF_BLAS) suspects.push({ ...blas, count, droppedCount });
    }
    return priceBlases(context, "drop-degenerate", suspects, (group, objects) => {
      const count = sumOf(group, (blas) => blas.count);
      const all = sumOf(group, (blas) => blas.primitiveCount);
      const touched = count / context.primitiveCount;
      const areDropped = sumOf(group, (blas) => blas.droppedCount) >= count * NEARLY_ALL;
      const effect = areDropped
        ? "NVIDIA's builder seems to drop them, so they should not slow rays there. Each build still reads them, and other drivers test rays against them."
        : `No ray can hit them, but a builder that keeps them makes rays test them.${context.vendor === "nvidia" ? "" : " NVIDIA's seems to drop them from static meshes."}`;
      return {
        message: `In ${titles(objects)}, ${partOf(count, all, "triangles")} have no area. ${effect}`,
        isGuess: areDropped,
        evidence: [measured("degenerate triangles", count), measured("of all primitives", touched, "share")],
        fix: "Leave them out of the index buffer. If they will not come back before the next full build, NaN in the x of a vertex also removes them.",
        assetFix: "Delete the faces that have no area.",
        touched,
      };
    });
  },
};
