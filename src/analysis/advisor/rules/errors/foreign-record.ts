import { FOREIGN_RECORD } from "../../../../model/dispatches.ts";
import { groupAt, reachedRecords } from "../support/records.ts";
import type { Rule } from "../support/rule.ts";
import { byFix } from "../support/wording.ts";

export const foreignRecord: Rule = {
  id: "foreign-record",
  summary: "Rays reach a record that holds no handle of the bound pipeline",
  needs: ["tables", "rays", "scene"],
  async find(context) {
    const cases = (await reachedRecords(context))
      .filter(({ table, record }) => groupAt(table, record) === FOREIGN_RECORD)
      .map(({ kind, record, dispatch }) => ({
        object: dispatch,
        fault: `reaches ${kind} record ${record}, which holds no handle of its pipeline`,
        fix: "Fill the table from the pipeline that is bound, again whenever it is recreated, and at the stride that the trace call names.",
      }));
    return byFix("error", cases);
  },
};
