import type { Rule } from "../support/rule.ts";
import { validatorFindings } from "../support/validation.ts";

export const invalidTree: Rule = {
  id: "invalid-tree",
  summary: "A driver's tree is malformed, or its boxes miss what they should hold",
  needs: ["trees"],
  find: (context) => validatorFindings(context, "invalid-tree"),
};
