import { formatCount } from "../../../../model/units.ts";
import { reachedRecords } from "../support/records.ts";
import type { Rule } from "../support/rule.ts";
import { byFix } from "../support/wording.ts";

export const tableIndexOutOfRange: Rule = {
  id: "table-index-out-of-range",
  summary: "Rays reach a record beyond the end of its binding table",
  needs: ["tables", "rays", "scene"],
  async find(context) {
    const cases = (await reachedRecords(context))
      .filter(({ table, record }) => record * table.strideBytes >= table.sizeBytes)
      .map(({ kind, table, record, dispatch, instance }) => ({
        object: instance ? { ...instance, dispatch: dispatch.dispatch, launch: dispatch.launch } : dispatch,
        subject: kind,
        fault: `sends rays to ${kind} record ${record}, but the table holds ${formatCount(Math.ceil(table.sizeBytes / table.strideBytes))}`,
        fix:
          kind === "hit"
            ? "Size the hit table for the instance's offset, plus the ray's offset, plus its stride times the geometry's index."
            : "Add the miss record, or correct the miss index of the trace call.",
      }));
    return byFix("error", cases);
  },
};
