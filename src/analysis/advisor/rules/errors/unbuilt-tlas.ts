import { NONE } from "../../../../model/common.ts";
import { watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

export const unbuiltTlas: Rule = {
  id: "unbuilt-tlas",
  summary: "Rays name no TLAS that was seen to be built",
  needs: ["rays", "history", "inputs"],
  watch: (context) =>
    watchFor(
      context,
      {
        // Not an error: the capture may have failed to follow a binding.
        severity: "warning",
        fault: "the TLAS is null, unbuilt or unknown to the capture",
        fix: "Build the TLAS before the rays, and check the descriptor or address that the shader gets (VUID 06359).",
      },
      (batch, tally) => {
        if (context.capture.dispatches[batch.dispatch].hasNullTlas) return;
        for (let row = 0; row < batch.count; row++) if (batch.tlas[row] === NONE) tally.note(batch, row);
      },
    ),
};
