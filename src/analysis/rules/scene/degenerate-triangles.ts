import { sumOf } from "../../../model/collections.ts";
import { partOf, priceBlases } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { measured, titles } from "../support/wording.ts";

const LEAST_SHARE_OF_BLAS = 0.05;

export const degenerateTriangles: Rule = {
  id: "degenerate-triangles",
  summary: "Many triangles have no area",
  needs: ["scene"],
  async find(context) {
    const suspects = [];
    for (const blas of context.blases) {
      const { count } = (await context.survey(blas)).degenerate;
      if (count > blas.primitiveCount * LEAST_SHARE_OF_BLAS) suspects.push({ ...blas, count });
    }
    return priceBlases(context, "drop-degenerate", suspects, (group, objects) => {
      const count = sumOf(group, (blas) => blas.count);
      const all = sumOf(group, (blas) => blas.primitiveCount);
      const touched = count / context.primitiveCount;
      return {
        message:
          `In ${titles(objects)}, ${partOf(count, all, "triangles")} have no area. ` +
          "No ray can hit them, but they are built, stored and tested.",
        evidence: [measured("degenerate triangles", count), measured("of all primitives", touched, "share")],
        fix: "Leave them out of the index buffer. If they will not come back before the next full build, NaN in the x of a vertex also removes them.",
        touched,
      };
    });
  },
};
