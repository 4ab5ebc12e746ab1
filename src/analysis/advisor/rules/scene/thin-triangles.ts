import { sumOf } from "../../../../model/collections.ts";
import { priceBlases } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { measured, partOf, titles } from "../support/wording.ts";

const MIN_THIN_AREA = 0.25;
// A few slivers, as around a fan, are in every model, and in a small scene they would be a large share of it.
const MIN_COUNT_FOR_SHARE = 16;

export const thinTriangles: Rule = {
  id: "thin-triangles",
  summary: "Long thin triangles run diagonally through large boxes",
  needs: ["scene"],
  async find(context) {
    const suspects = [];
    for (const blas of context.blases) {
      const survey = await context.survey(blas);
      if (survey.thinAreaShare >= MIN_THIN_AREA) suspects.push({ ...blas, survey });
    }
    return priceBlases(context, "split-triangles", suspects, (group, objects) => {
      const count = sumOf(group, ({ survey }) => survey.thin.count);
      const all = sumOf(group, (blas) => blas.primitiveCount);
      const worst = group.reduce((most, { survey }) => Math.max(most, survey.worstWaste), 0);
      return {
        message:
          `In ${titles(objects)}, ${partOf(count, all, "triangles")} are slivers that lie across the axes. ` +
          "Their boxes are large and overlap, so a ray tests many to hit one.",
        evidence: [
          measured("thin triangles", count),
          measured("worst box area to triangle area", worst, "ratio"),
        ],
        fix: "Tessellate the surface into triangles about as wide as they are long, or cut the slivers along their length.",
        assetFix: "Cut the long thin triangles across, until they are about as wide as they are long.",
        touched: count >= MIN_COUNT_FOR_SHARE ? count / context.primitiveCount : 0,
      };
    });
  },
};
