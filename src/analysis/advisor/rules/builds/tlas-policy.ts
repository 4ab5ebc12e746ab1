import { BuildFlag } from "../../../../model/flags.ts";
import { counted } from "../../../../model/units.ts";
import { FRAMES_TO_PROVE_STATIC } from "../support/context.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

const MIN_INSTANCES = 16;

export const tlasPolicy: Rule = {
  id: "tlas-policy",
  summary: "The TLAS is built against the vendor's advice",
  needs: ["scene"],
  vendors: ["arm", "nvidia"],
  yieldsTo: ["refit-decay"],
  find(context) {
    const tlases = context.tlases.filter(({ instanceCount }) => instanceCount >= MIN_INSTANCES);
    const cases = buildCases(context, tlases, ({ flags, structure }) => {
      const { builds, updates } = context.writesTo(structure);
      if (context.vendor === "nvidia" && (updates > builds || !(flags & BuildFlag.preferFastTrace))) {
        return {
          fault: updates > builds ? "is mostly updated rather than rebuilt" : "is not built for fast tracing",
          fix: "On NVIDIA GPUs, rebuild the TLAS in each frame that changes it, and prefer fast tracing.",
        };
      }
      if (
        context.vendor === "arm" &&
        builds > FRAMES_TO_PROVE_STATIC &&
        updates === 0 &&
        !(flags & BuildFlag.preferFastBuild)
      ) {
        return {
          fault: `had ${counted(builds, "full build")}, none of them fast, and no update`,
          fix: "On Arm GPUs, prefer fast builds for the TLAS, and update it while its instances only move.",
        };
      }
      return undefined;
    });
    return byFix("hint", cases);
  },
};
