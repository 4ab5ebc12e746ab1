import type { QueueIndex } from "../../model/common.ts";

/** When the GPU ran a submit that may trace. */
export interface TracingRun {
  queue: QueueIndex;
  beginNs: bigint;
  endNs: bigint;
  recorded: boolean;
}

/**
 * All queues of a device write their rays to one buffer. The layer keeps them apart by waiting, except where work waits
 * for a signal that the program has yet to send. This tells afterwards whether they did meet.
 */
export class QueueOverlaps {
  readonly #latest = new Map<string, TracingRun>();

  /** Takes runs in the order of their ends. Returns whether this one and another disturbed a recording. */
  add(run: TracingRun): boolean {
    this.#latest.set(`${run.queue} ${run.recorded}`, run);
    return [...this.#latest.values()].some(
      (other) =>
        other.queue !== run.queue &&
        (other.recorded || run.recorded) &&
        other.beginNs < run.endNs &&
        run.beginNs < other.endNs,
    );
  }
}
