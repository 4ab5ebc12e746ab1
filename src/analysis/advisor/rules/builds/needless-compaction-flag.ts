import { BuildFlag } from "../../../../model/flags.ts";
import { counted } from "../../../../model/units.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

const MIN_BUILDS = 3;

export const needlessCompactionFlag: Rule = {
  id: "needless-compaction-flag",
  summary: "A structure that is rebuilt all the time allows compaction",
  needs: ["history", "frames"],
  find(context) {
    const cases = buildCases(context, [...context.blases, ...context.tlases], ({ flags, structure }) => {
      const { builds } = context.writesTo(structure);
      const isRebuiltOften = builds >= Math.max(MIN_BUILDS, context.lastFrame / 2);
      if (!(flags & BuildFlag.allowCompaction) || !isRebuiltOften) return undefined;
      return {
        fault: `allows compaction, which can slow its builds, but was built ${counted(builds, "time")} in ${counted(context.lastFrame + 1, "frame")}`,
        fix: "Clear VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_COMPACTION_BIT_KHR on what lives for a frame or two.",
      };
    });
    return byFix("hint", cases);
  },
};
