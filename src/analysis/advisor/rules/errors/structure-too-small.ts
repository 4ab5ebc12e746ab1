import { counted, formatCount } from "../../../../model/units.ts";
import type { Rule } from "../support/rule.ts";
import { buildCases, byFix } from "../support/wording.ts";

export const structureTooSmall: Rule = {
  id: "structure-too-small",
  summary: "A structure is smaller than its build needs",
  needs: ["calls", "sizes"],
  find(context) {
    // An update of a compacted structure rightly has less room than the driver asks for a build.
    const cases = buildCases(context, context.versions, ({ kind, structure, requiredBytes = 0 }) => {
      const { sizeBytes = Infinity } = context.capture.structures[structure];
      if (kind !== "build" || sizeBytes >= requiredBytes) return undefined;
      return {
        fault: `has ${counted(sizeBytes, "byte")}, but the driver asks for ${formatCount(requiredBytes)} to build it`,
        fix: "Query the sizes with the flags and the largest counts that will be built, and create it that large (VUID 10126).",
      };
    });
    return byFix("error", cases);
  },
};
