import type { Rule } from "../support/rule.ts";
import { surveyErrors } from "../support/survey-errors.ts";

export const nanVertex: Rule = {
  id: "nan-vertex",
  summary: "A vertex or box has NaN in y or z but not in x",
  needs: ["scene"],
  find: (context) =>
    surveyErrors(context, "partlyNan", {
      fault: "with NaN in y or z but not in x, which can corrupt every box above them in the tree",
      fix: "Find the source of the NaN, often a zero weight or length in skinning. To hide a primitive, put NaN in x.",
    }),
};
