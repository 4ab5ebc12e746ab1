import { NONE } from "../../../../model/common.ts";
import { HitKind } from "../../../../model/flags.ts";
import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

const HIGHEST_REPORTED_KIND = 127;

export const invalidHitKind: Rule = {
  id: "invalid-hit-kind",
  summary: "An intersection shader reports a hit kind above 127",
  needs: ["rays"],
  watch: (context) =>
    watchFor(
      context,
      {
        severity: "error",
        fault: "an intersection shader reported a hit kind above 127",
        fix: "Report kinds from 0 to 127, and pass anything more as a hit attribute (VUID 06998).",
      },
      (batch, tally) => {
        const { hitKind, primitive } = batch;
        for (let row = 0; row < batch.count; row++) {
          if (
            hitKind[row] > HIGHEST_REPORTED_KIND &&
            hitKind[row] < HitKind.frontFacing &&
            primitive[row] !== NONE
          )
            tally.note(batch, row);
        }
      },
    ),
};
