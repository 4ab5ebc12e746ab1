import { RayFlag } from "../../../../model/flags.ts";
import { findPipeline } from "../../../../model/pipelines.ts";
import { RayKind } from "../../../../model/rays.ts";
import { type RayFault, watchFor } from "../support/ray-faults.ts";
import type { Rule } from "../support/rule.ts";

const ENDS = RayFlag.skipClosestHit | RayFlag.terminateOnFirstHit;

export const missingFirstHitFlag: Rule = {
  id: "missing-first-hit-flag",
  summary: "Visibility rays search on for the closest hit",
  needs: ["rays", "scene"],
  watch(context) {
    const fault: RayFault = {
      severity: "hint",
      fault: "the closest-hit shader is skipped, yet traversal goes on after the first hit",
      fix: "If the ray only asks whether anything is in the way, add gl_RayFlagsTerminateOnFirstHitEXT.",
      minShare: 0.01,
    };
    const { add, finish } = watchFor(context, fault, (batch, tally) => {
      for (let row = 0; row < batch.count; row++) {
        if ((batch.flags[row] & ENDS) === RayFlag.skipClosestHit && batch.kind[row] === RayKind.trace)
          tally.note(batch, row);
      }
    });
    return {
      add,
      async finish() {
        const [found] = await finish();
        if (!found) return [];
        const saving = await context.workload.price({ kind: "first-hit" }, 0);
        // An any-hit shader that writes something may be looking for the closest hit itself.
        const isGuess = found.objects.some(({ pipelineHash }) =>
          findPipeline(context.capture.pipelines, pipelineHash)?.stages?.some(
            ({ kind, traits }) => kind === "any-hit" && traits?.hasSideEffects,
          ),
        );
        return [{ ...found, saving, isGuess: isGuess || undefined }];
      },
    };
  },
};
