import { pipelineHints } from "../support/pipelines.ts";
import { RecursionDepths } from "../support/recursion.ts";
import type { Rule } from "../support/rule.ts";

export const unusedRecursion: Rule = {
  id: "unused-recursion",
  summary: "A pipeline declares deeper recursion than its rays use",
  needs: ["rays", "shaders"],
  watch(context) {
    const recursion = new RecursionDepths();
    const deepest = new Uint8Array(context.capture.dispatches.length);
    return {
      add(batch) {
        const depths = recursion.of(batch);
        for (let row = 0; row < batch.count; row++)
          deepest[batch.dispatch] = Math.max(deepest[batch.dispatch], depths[row]);
      },
      finish: () =>
        pipelineHints(
          context,
          "Declare the depth that the shaders can reach. The default stack grows with it.",
          ({ maxRecursionDepth = 0, stages = [] }, dispatches) => {
            const used = dispatches.reduce((most, dispatch) => Math.max(most, deepest[dispatch]), 1);
            // Where a shader can recurse, another frame may go a little deeper than this one.
            const canRecurse = stages.some(
              ({ kind, traits }) => kind !== "raygen" && traits?.tracesRays !== false,
            );
            if (maxRecursionDepth <= (canRecurse ? used * 2 : 1)) return undefined;
            return `declares a recursion depth of ${maxRecursionDepth}, but ${canRecurse ? `its rays reach ${used}` : "only its raygen shader traces rays"}`;
          },
        ),
    };
  },
};
