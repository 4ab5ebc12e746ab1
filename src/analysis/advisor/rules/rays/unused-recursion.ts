import { canRecurse, recursionHints } from "../support/recursion.ts";
import type { Rule } from "../support/rule.ts";

export const unusedRecursion: Rule = {
  id: "unused-recursion",
  summary: "A pipeline declares deeper recursion than its rays use",
  needs: ["rays", "shaders"],
  watch: (context) =>
    recursionHints(
      context,
      "Lower maxPipelineRayRecursionDepth to what the shaders can reach. The default stack grows with it.",
      ({ maxRecursionDepth = 0, stages = [] }, reached) => {
        const declares = `declares a recursion depth of ${maxRecursionDepth}`;
        if (!stages.some(canRecurse))
          return maxRecursionDepth > 1 && `${declares}, but only its raygen shader traces rays`;
        // Another frame may go a little deeper than this one.
        return maxRecursionDepth > reached * 2 && `${declares}, but its rays reach ${reached}`;
      },
    ),
};
