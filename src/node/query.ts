import type { WorkOptions } from "../library/work.ts";
import type { Capture } from "../model/capture.ts";
import { streamQuery } from "./stream-query.ts";

/** The rows of a SQL statement, each by its column names. */
export function query(
  capture: Capture,
  sql: string,
  options: Pick<WorkOptions, "pool"> = {},
): Promise<Record<string, unknown>[]> {
  return streamQuery(capture, sql, options, async ({ columns, rows }) => {
    const records = [];
    for await (const chunk of rows) {
      for (const row of chunk)
        records.push(Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])));
    }
    return records;
  });
}
