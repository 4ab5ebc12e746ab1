import { isWholeTable } from "../../../../model/dispatches.ts";
import { pipelineHints } from "../support/pipelines.ts";
import type { Rule } from "../support/rule.ts";
import { partOf } from "../support/wording.ts";

const MIN_UNUSED = 4;

export const unusedShaders: Rule = {
  id: "unused-shaders",
  summary: "Most shaders of a pipeline are in none of its binding tables",
  needs: ["tables", "shaders"],
  find: (context) =>
    pipelineHints(
      context,
      "Give each pass a pipeline with only the shaders it needs. The largest shader sets the registers and stack of all.",
      ({ groups = [] }, dispatches) => {
        const tables = dispatches.flatMap((index) =>
          Object.values(context.capture.dispatches[index].bindingTables ?? {}),
        );
        if (tables.length === 0 || !tables.every(isWholeTable)) return undefined;
        // Equal groups may have equal handles, and then a record names the first of them.
        const keyOf = (group: number): string => JSON.stringify(groups[group]);
        const used = new Set(tables.flatMap((table) => table.groups ?? []).map(keyOf));
        const unused = groups.filter((_, group) => !used.has(keyOf(group))).length;
        if (unused < Math.max(MIN_UNUSED, groups.length / 2)) return undefined;
        return `has ${partOf(unused, groups.length, "shader groups")} in no binding table of the captured dispatches`;
      },
    ),
};
