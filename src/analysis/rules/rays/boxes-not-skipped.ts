import { RayFlag } from "../../../model/flags.ts";
import { countPrimitives } from "../../../model/structures.ts";
import { pipelineRayFlags } from "../../../replay/batches.ts";
import { type RayFault, watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

export const boxesNotSkipped: Rule = {
  id: "boxes-not-skipped",
  summary: "The scene has no procedural boxes, yet rays do not say so",
  needs: ["rays", "history", "vendor"],
  watch(context) {
    const hasBoxes = context.versions.some((build) => countPrimitives(build, "aabbs") > 0);
    const applies = !hasBoxes && (context.vendor === "nvidia" || context.vendor === "arm");
    const fault: RayFault = {
      severity: "hint",
      fault: "traversal is ready for procedural boxes, though the scene has none",
      fix: "Create the pipeline with VK_PIPELINE_CREATE_RAY_TRACING_SKIP_AABBS_BIT_KHR, or give queries gl_RayFlagsSkipAABBEXT, so that the driver can leave that code out.",
      leastShare: 0.25,
    };
    return watchFor(context, fault, (batch, tally) => {
      if (!applies || pipelineRayFlags(context.capture, batch.dispatch) & RayFlag.skipAabbs) return;
      for (let row = 0; row < batch.count; row++)
        if (!(batch.flags[row] & RayFlag.skipAabbs)) tally.note(batch, row);
    });
  },
};
