import { type LogContext, LogReader, type LogResult } from "../results/laps/reader.ts";
import { readSpooled, type Spooled } from "./spooled.ts";

/** The next entries of one dispatch. All its jobs must run on one thread, in their order. */
export interface LogJob {
  entries: Spooled;
  /** Tells the dispatch from others. */
  id: number;
  context: LogContext;
}

const unfinished = new Map<number, LogReader>();

export function readLog({ entries, id, context }: LogJob): LogResult {
  const reader = unfinished.get(id) ?? new LogReader(context);
  const result = reader.read(readSpooled(entries));
  if (result.clock) unfinished.delete(id);
  else unfinished.set(id, reader);
  return result;
}
