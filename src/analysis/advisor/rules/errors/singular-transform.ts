import type { Rule } from "../support/rule.ts";
import { validatorFindings } from "../support/validation.ts";

export const singularTransform: Rule = {
  id: "singular-transform",
  summary: "An instance's transform cannot be inverted",
  needs: ["scene"],
  find: (context) => validatorFindings(context, "singular-transform"),
};
