import { RayFlag } from "../../../../model/flags.ts";
import { RayKind } from "../../../../model/rays.ts";
import { countPrimitives } from "../../../../model/structures.ts";
import { pipelineRayFlags } from "../../../../replay/batches.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, dispatchCulprit } from "../support/wording.ts";

const MIN_SHARE_OF_DISPATCH = 0.25;
const FIXES = {
  traces: "Create its pipeline with VK_PIPELINE_CREATE_RAY_TRACING_SKIP_AABBS_BIT_KHR.",
  queries: "Add gl_RayFlagsSkipAABBEXT to the flags of its ray queries.",
};

export const missingSkipAabbsFlag: Rule = {
  id: "missing-skip-aabbs-flag",
  summary: "The scene has no procedural boxes, yet rays do not say so",
  needs: ["rays", "history", "inputs"],
  vendors: ["arm", "nvidia"],
  watch(context) {
    const { capture, versions } = context;
    const hasBoxes = versions.some((build) => countPrimitives(build, "aabbs") > 0);
    const unskippedCounts = capture.dispatches.map(() => ({ traces: 0, queries: 0 }));
    return {
      add({ dispatch, count, flags, kind }) {
        if (hasBoxes) return;
        const added = pipelineRayFlags(capture, dispatch);
        for (let row = 0; row < count; row++) {
          const isQuery = kind[row] === RayKind.query;
          if (!((flags[row] | (isQuery ? 0 : added)) & RayFlag.skipAabbs))
            unskippedCounts[dispatch][isQuery ? "queries" : "traces"]++;
        }
      },
      finish() {
        const cases = capture.dispatches.flatMap(({ rayCount }, dispatch) =>
          (["traces", "queries"] as const)
            .filter((subject) => unskippedCounts[dispatch][subject] > rayCount * MIN_SHARE_OF_DISPATCH)
            .map((subject) => ({
              object: dispatchCulprit(context, dispatch),
              subject,
              fault: "keeps the driver's code for procedural boxes, though the scene has none",
              fix: FIXES[subject],
            })),
        );
        return byFix("hint", cases);
      },
    };
  },
};
