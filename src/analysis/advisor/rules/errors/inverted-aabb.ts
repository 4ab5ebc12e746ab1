import type { Rule } from "../support/rule.ts";
import { surveyErrors } from "../support/survey-errors.ts";

export const invertedAabb: Rule = {
  id: "inverted-aabb",
  summary: "A procedural box has its minimum above its maximum",
  needs: ["scene"],
  find: (context) =>
    surveyErrors(context, "inverted", {
      fault: "whose minimum lies above their maximum",
      fix: "Order the corners of each box. To hide one, put NaN in its minimum x (VUIDs 03546 to 03548).",
    }),
};
