import type { Capture } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import type { RayBatch } from "../../model/rays.ts";
import { RecentCache } from "../../replay/recent-cache.ts";
import { yieldToEventLoop } from "./job.ts";

/** Only Chromium tells the machine's memory, in GiB. A ray takes about 70 bytes. */
const MEMORY_GIB = (globalThis.navigator as { deviceMemory?: number } | undefined)?.deviceMemory ?? 4;
const KEPT_RAYS = MEMORY_GIB >= 8 ? 12_000_000 : 5_000_000;

/** Reads its source once, however many readers it has, and only as far as the furthest of them. */
function remembered(source: AsyncIterable<RayBatch>): AsyncIterable<RayBatch> {
  const iterator = source[Symbol.asyncIterator]();
  const steps: Promise<IteratorResult<RayBatch>>[] = [];
  return {
    [Symbol.asyncIterator]() {
      let at = 0;
      return { next: () => (steps[at++] ??= iterator.next()) };
    },
  };
}

/**
 * The same capture, which keeps the rays of the latest dispatches so that a click on a pixel is answered at once,
 * and lets other jobs in between batches.
 */
export function withKeptRays(capture: Capture): Capture {
  const kept = new RecentCache<DispatchIndex, AsyncIterable<RayBatch>>(KEPT_RAYS);
  return {
    ...capture,
    async *readRays(dispatch) {
      const { rayCount } = capture.dispatches[dispatch];
      const batches =
        rayCount > KEPT_RAYS
          ? capture.readRays(dispatch)
          : kept.get(dispatch, rayCount, () => remembered(capture.readRays(dispatch)));
      for await (const batch of batches) {
        await yieldToEventLoop();
        yield batch;
      }
    },
  };
}
