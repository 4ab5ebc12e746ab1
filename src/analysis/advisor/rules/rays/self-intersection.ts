import { longestComponent } from "../../../traversal/agreement.ts";
import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

/** A hit this near, as a share of the origin's coordinates, is within their rounding. */
const ROUNDING = 2 ** -19;

export const selfIntersection: Rule = {
  id: "self-intersection",
  summary: "Rays hit the surface that they start on",
  needs: ["rays"],
  watch: (context) =>
    watchFor(
      context,
      {
        severity: "hint",
        fault:
          "the hit lies within rounding of the origin, so it is most likely on the surface that the ray left",
        fix: "Move the origin off the surface along the geometric normal, by an amount that grows with its coordinates.",
        minShare: 0.005,
      },
      (batch, tally) => {
        const { origin, direction, t } = batch;
        for (let row = 0; row < batch.count; row++) {
          if (t[row] * longestComponent(direction, row) < ROUNDING * longestComponent(origin, row))
            tally.note(batch, row);
        }
      },
    ),
};
