import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

export const nanRay: Rule = {
  id: "nan-ray",
  summary: "A ray's origin or direction is not finite, or its range is NaN",
  needs: ["rays"],
  watch: (context) =>
    watchFor(
      context,
      {
        severity: "error",
        fault: "the origin, direction or range is NaN or infinite",
        namesSource: true,
        fix: "Look for zero or NaN normals and tangents in what was last hit. Guard the shader's normalisations and divisions, and skip the trace where they fail: on some GPUs such a ray visits the whole tree (VUIDs 06355 and 06358).",
      },
      (batch, tally) => {
        const { origin, direction, tMin, tMax } = batch;
        for (let row = 0, at = 0; row < batch.count; row++, at += 3) {
          const sum =
            origin[at] +
            origin[at + 1] +
            origin[at + 2] +
            direction[at] +
            direction[at + 1] +
            direction[at + 2];
          if (!Number.isFinite(sum) || Number.isNaN(tMin[row]) || Number.isNaN(tMax[row]))
            tally.note(batch, row);
        }
      },
    ),
};
