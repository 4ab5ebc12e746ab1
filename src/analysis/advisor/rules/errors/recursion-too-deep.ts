import type { DispatchIndex } from "../../../../model/common.ts";
import { RayTally } from "../support/ray-faults.ts";
import { Recursion } from "../support/recursion.ts";
import type { Rule } from "../support/rule.ts";

export const recursionTooDeep: Rule = {
  id: "recursion-too-deep",
  summary: "Rays nest deeper than the pipeline declares",
  needs: ["rays", "shaders"],
  watch(context) {
    const recursion = new Recursion(context);
    const tally = new RayTally(context);
    const declaredIn = (dispatch: DispatchIndex): number =>
      context.pipelineOf(context.capture.dispatches[dispatch])?.maxRecursionDepth ?? Infinity;
    return {
      add(batch) {
        const declared = declaredIn(batch.dispatch);
        const levels = recursion.add(batch);
        for (let row = 0; row < batch.count; row++) if (levels[row] > declared) tally.note(batch, row);
      },
      finish() {
        const { worstDispatch } = tally;
        if (worstDispatch === undefined) return [];
        return tally.report({
          severity: "error",
          fault: `trace calls nest up to ${recursion.deepestIn([worstDispatch])} deep where the pipeline declares ${declaredIn(worstDispatch)}, which can overrun the stack and lose the device`,
          fix: "Raise maxPipelineRayRecursionDepth, counting the raygen shader's own call as 1, or loop in the raygen shader instead.",
        });
      },
    };
  },
};
