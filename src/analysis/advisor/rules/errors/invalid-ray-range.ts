import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

export const invalidRayRange: Rule = {
  id: "invalid-ray-range",
  summary: "A ray's range is negative or reversed",
  needs: ["rays"],
  watch: (context) =>
    watchFor(
      context,
      {
        severity: "error",
        fault: "tMin is negative or above tMax",
        namesSource: true,
        fix: "Keep 0 ≤ tMin ≤ tMax. Taking an offset off the distance to a very near light is the usual cause (VUIDs 06356 and 06357).",
      },
      (batch, tally) => {
        const { tMin, tMax } = batch;
        for (let row = 0; row < batch.count; row++)
          if (tMin[row] < 0 || tMin[row] > tMax[row]) tally.note(batch, row);
      },
    ),
};
