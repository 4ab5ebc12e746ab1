import { type WorkOptions, withReplay } from "../library/work.ts";
import type { Capture } from "../model/capture.ts";
import { type QueryOptions, type QueryResult, runQuery } from "./sql.ts";

/** Runs SQL, and hands `use` the rows as they come. They are valid until it returns. */
export function streamQuery<Result>(
  capture: Capture,
  sql: string,
  { pool, whileLoading }: Pick<WorkOptions, "pool"> & Pick<QueryOptions, "whileLoading">,
  use: (result: QueryResult) => Promise<Result>,
): Promise<Result> {
  return withReplay(capture, { pool }, (replay) => runQuery(sql, { capture, replay, whileLoading }, use));
}
