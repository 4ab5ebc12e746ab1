import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

export const futileRays: Rule = {
  id: "futile-rays",
  summary: "Rays cannot hit anything",
  needs: ["rays"],
  watch: (context) =>
    watchFor(
      context,
      {
        severity: "hint",
        fault: "the mask is 0, the direction is zero or the range is empty, so nothing can be hit",
        fix: "Check that this is meant. Skipping the call is cheaper, unless it keeps the lanes of a wave together.",
        minShare: 0.001,
      },
      (batch, tally) => {
        const { cullMask, direction, tMin, tMax } = batch;
        for (let row = 0, at = 0; row < batch.count; row++, at += 3) {
          const isStill = direction[at] === 0 && direction[at + 1] === 0 && direction[at + 2] === 0;
          if (isStill || cullMask[row] === 0 || tMin[row] === tMax[row]) tally.note(batch, row);
        }
      },
    ),
};
