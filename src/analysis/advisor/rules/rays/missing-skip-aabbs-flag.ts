import { RayFlag } from "../../../../model/flags.ts";
import { countPrimitives } from "../../../../model/structures.ts";
import { pipelineRayFlags } from "../../../../replay/batches.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, dispatchCulprit } from "../support/wording.ts";

const MIN_SHARE_OF_DISPATCH = 0.25;

export const missingSkipAabbsFlag: Rule = {
  id: "missing-skip-aabbs-flag",
  summary: "The scene has no procedural boxes, yet rays do not say so",
  needs: ["rays", "history"],
  vendors: ["arm", "nvidia"],
  watch(context) {
    const { capture, versions } = context;
    const hasBoxes = versions.some((build) => countPrimitives(build, "aabbs") > 0);
    const unskippedCounts = capture.dispatches.map(() => 0);
    return {
      add({ dispatch, count, flags }) {
        if (hasBoxes || pipelineRayFlags(capture, dispatch) & RayFlag.skipAabbs) return;
        for (let row = 0; row < count; row++)
          if (!(flags[row] & RayFlag.skipAabbs)) unskippedCounts[dispatch]++;
      },
      finish() {
        const cases = capture.dispatches.flatMap(({ kind, rayCount }, dispatch) => {
          if (unskippedCounts[dispatch] <= rayCount * MIN_SHARE_OF_DISPATCH) return [];
          return {
            object: dispatchCulprit(context, dispatch),
            fault: "keeps the driver's code for procedural boxes, though the scene has none",
            fix:
              kind === "ray-tracing"
                ? "Create its pipeline with VK_PIPELINE_CREATE_RAY_TRACING_SKIP_AABBS_BIT_KHR."
                : "Add gl_RayFlagsSkipAABBEXT to the flags of its ray queries.",
          };
        });
        return byFix("hint", cases);
      },
    };
  },
};
