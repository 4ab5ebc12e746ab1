import type { Version } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

export const emptyBlas: Rule = {
  id: "empty-blas",
  summary: "An instance points to a BLAS with nothing in it",
  needs: ["scene", "inputs"],
  async find(context) {
    const instanced = await context.instanced();
    const empty = new Set<Version>();
    for (const blas of context.blases) {
      const { bounds, partlyNan, inverted } = await context.survey(blas);
      if (instanced.has(blas.structure) && bounds[0] > bounds[3] && partlyNan.count + inverted.count === 0)
        empty.add(blas);
    }
    const verdict = {
      fault: "is instanced but holds no active primitive",
      fix: "If it should hold some, check the counts and addresses of its build. If not, leave its instances out.",
    };
    return byFix(
      "hint",
      buildCases(context, [...empty], () => verdict),
    );
  },
};
