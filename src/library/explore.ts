import { Scenes } from "../analysis/scene/scenes.ts";
import type { Capture } from "../model/capture.ts";
import type { DispatchIndex } from "../model/common.ts";
import type { RayBatch } from "../model/rays.ts";
import { RecentCache } from "../replay/recent-cache.ts";
import { keepTrees, type WorkOptions, withReplay } from "./work.ts";

export { createReplayServer } from "../replay/index.ts";

export interface ExploreOptions extends Pick<WorkOptions, "pool"> {
  /** The rays of the latest dispatches stay in memory, up to this many. Each takes about 70 bytes. */
  keptRayCount: number;
  /** Awaited before each batch of rays. */
  betweenBatches?(): Promise<void>;
}

export interface Exploration {
  /** Give this one to the verbs. */
  capture: Capture;
  scenes: Scenes;
  close(): void;
}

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

/** Readies a capture for many questions in a row: its rays, trees and scenes are kept between them. */
export function explore(
  opened: Capture,
  { pool, keptRayCount, betweenBatches }: ExploreOptions,
): Promise<Exploration> {
  const kept = new RecentCache<DispatchIndex, AsyncIterable<RayBatch>>(keptRayCount);
  const capture: Capture = {
    ...opened,
    async *readRays(dispatch) {
      const { rayCount } = opened.dispatches[dispatch];
      const batches =
        rayCount > keptRayCount
          ? opened.readRays(dispatch)
          : kept.get(dispatch, rayCount, () => remembered(opened.readRays(dispatch)));
      for await (const batch of batches) {
        await betweenBatches?.();
        yield batch;
      }
    },
  };
  const { close } = keepTrees(capture, { pool });
  return withReplay(capture, {}, async (replay) => ({ capture, scenes: new Scenes(capture, replay), close }));
}
