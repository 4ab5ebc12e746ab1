import { counted } from "../../../../model/units.ts";
import type { Rule } from "../support/rule.ts";
import { byFix, dispatchCulprit } from "../support/wording.ts";

const MIN_RECORDS = 16;

export const uniformHitRecords: Rule = {
  id: "uniform-hit-records",
  summary: "Every hit record carries the same data",
  needs: ["tables", "limits"],
  find(context) {
    const { dispatches, origin } = context.capture;
    const { handleSizeBytes = 0, tableAlignmentBytes = 0 } = origin.device?.limits ?? {};
    const cases = dispatches.flatMap(({ bindingTables }, index) => {
      const { groups = [], strideBytes = 0, distinctDataCount } = bindingTables?.hit ?? {};
      // Many programs pad records to the alignment of the table.
      const hasData = strideBytes > Math.max(handleSizeBytes, tableAlignmentBytes);
      if (groups.length < MIN_RECORDS || !hasData || distinctDataCount !== 1) return [];
      return {
        object: dispatchCulprit(context, index),
        fault: `has the same ${counted(strideBytes - handleSizeBytes, "byte")} after the handle in all ${counted(groups.length, "hit record")}`,
        fix: "Pass shared data by descriptor or push constant, and keep records short.",
      };
    });
    return byFix("hint", cases);
  },
};
