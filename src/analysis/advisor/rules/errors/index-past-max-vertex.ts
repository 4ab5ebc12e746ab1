import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

export const indexPastMaxVertex: Rule = {
  id: "index-past-max-vertex",
  summary: "A triangle names a vertex above maxVertex",
  needs: ["calls"],
  find(context) {
    const cases = buildCases(context, context.versions, ({ geometries, scratch }) => {
      const geometry = geometries.findIndex(
        ({ layout }) => (layout?.highestVertex ?? 0) > (layout?.maxVertex ?? Infinity),
      );
      if (geometry < 0 || !scratch) return undefined;
      const { highestVertex, maxVertex, indexBits } = geometries[geometry].layout ?? {};
      return {
        fault: `uses vertex ${highestVertex} in geometry ${geometry}, whose maxVertex is ${maxVertex}. A driver may drop such triangles, or read past the buffer`,
        subject: indexBits ? undefined : "unindexed",
        fix: `Set maxVertex to the highest vertex that the build reads, firstVertex included (VUID ${indexBits ? 10774 : 10775}).`,
      };
    });
    return byFix("error", cases);
  },
};
