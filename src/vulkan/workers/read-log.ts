import { type LogContext, LogReader, type LogResult, type Shard } from "../results/laps/reader.ts";
import { readSpooled, type Spooled } from "./spooled.ts";

/** The next entries of one dispatch. All jobs of a shard must run on one thread, in their order. */
export interface LogJob {
  entries: Spooled;
  /** Tells the dispatch and its shard from others. */
  id: number;
  context: LogContext;
  shard?: Shard;
}

const unfinished = new Map<number, LogReader>();

export function readLog({ entries, id, context, shard }: LogJob): LogResult {
  const reader = unfinished.get(id) ?? new LogReader(context, shard);
  const result = reader.read(readSpooled(entries));
  if (result.clock) unfinished.delete(id);
  else unfinished.set(id, reader);
  return result;
}
