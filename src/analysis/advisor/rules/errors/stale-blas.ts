import type { Rule } from "../support/rule.ts";
import { validatorFindings } from "../support/validation.ts";

export const staleBlas: Rule = {
  id: "stale-blas",
  summary: "An instance points to a freed or unknown address, a TLAS or an unbuilt BLAS",
  needs: ["scene"],
  find: (context) => validatorFindings(context, "stale-blas"),
};
