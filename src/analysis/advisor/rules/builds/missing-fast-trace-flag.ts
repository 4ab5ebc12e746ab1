import { BuildFlag } from "../../../../model/flags.ts";
import { capitalised } from "../../../../model/names.ts";
import { priceBlases } from "../support/pricing.ts";
import type { Rule } from "../support/rule.ts";
import { agreeing, measured, spanOf, titles } from "../support/wording.ts";

export const missingFastTraceFlag: Rule = {
  id: "missing-fast-trace-flag",
  summary: "A static BLAS is not built for fast tracing",
  needs: ["history", "frames", "rays", "replay"],
  find(context) {
    const suspects = context.blases.filter(
      (blas) => !(blas.flags & BuildFlag.preferFastTrace) && context.isStatic(blas),
    );
    return priceBlases(context, "fast-trace", suspects, (group, objects) => ({
      message:
        `${capitalised(titles(objects))} stayed unchanged for ${spanOf(group.map((blas) => context.unchangedFrames(blas)))} ` +
        `frames, but ${agreeing(objects, "was", "were")} not built for fast tracing.`,
      evidence: [measured("static BLASes without the flag", group.length)],
      fix: "Build static meshes with VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR.",
    }));
  },
};
