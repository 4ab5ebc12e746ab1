import { BuildFlag } from "../../../../model/flags.ts";
import { counted } from "../../../../model/units.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

export const needlessUpdateFlag: Rule = {
  id: "needless-update-flag",
  summary: "A BLAS allows updates and never gets one",
  needs: ["history", "frames"],
  find(context) {
    const sources = new Set(
      context.versions.map(({ kind, source }) => (kind === "update" ? source : undefined)),
    );
    const cases = buildCases(context, context.blases, (blas) => {
      if (!(blas.flags & BuildFlag.allowUpdate) || !context.isStatic(blas) || sources.has(blas.index))
        return undefined;
      return {
        fault: `allows updates, which costs memory and speed, but had none in ${counted(context.unchangedFrames(blas), "frame")}`,
        fix: "If it never deforms, clear VK_BUILD_ACCELERATION_STRUCTURE_ALLOW_UPDATE_BIT_KHR.",
      };
    });
    return byFix("hint", cases);
  },
};
