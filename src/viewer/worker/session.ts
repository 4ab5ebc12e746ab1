import type { Heatmap } from "../../analysis/heatmap/index.ts";
import { type Exploration, explore } from "../../library/explore.ts";
import { type HeatmapOptions, heatmap } from "../../library/heatmap.ts";
import type { Scenes } from "../../library/scene.ts";
import type { Capture } from "../../model/capture.ts";
import { memoize } from "../../model/memoize.ts";
import type { WorkerPool } from "../../replay/index.ts";
import { progressOf, type Reporter, yieldToEventLoop } from "./progress.ts";
import type { Slot } from "./protocol.ts";
import { SharedWork } from "./shared-work.ts";
import type { WatchedSource } from "./sources.ts";

const KEPT_HEATMAPS = 12;
/** Only Chromium tells the machine's memory, in GiB. */
const MEMORY_GIB = (globalThis.navigator as { deviceMemory?: number } | undefined)?.deviceMemory ?? 4;
const KEPT_RAYS = MEMORY_GIB >= 8 ? 12_000_000 : 5_000_000;

export type HeatmapRequest = Omit<HeatmapOptions, "pool" | "onProgress">;

/** One call from the page. A service is a function of a job and of plain arguments. */
export interface Job extends Reporter {
  /** By default the one that the views show. Throws where no capture is open in the slot. */
  session(slot?: Slot): Session;
  /** Puts a capture in a slot, and closes what was there. */
  replace(slot: Slot, session: Session): void;
  /** Gives these arrays to the page with the result, without a copy. The worker must not use them again. */
  transfer(...arrays: ArrayBufferView[]): void;
}

/** An open capture, with the results that several views need. */
export class Session {
  readonly capture: Capture;
  readonly scenes: Scenes;
  readonly close: () => void;
  readonly source?: WatchedSource;
  readonly #heatmaps = new SharedWork<Heatmap>(KEPT_HEATMAPS);

  static async open(capture: Capture, pool?: WorkerPool, source?: WatchedSource): Promise<Session> {
    const options = { pool, keptRayCount: KEPT_RAYS, betweenBatches: yieldToEventLoop };
    return new Session(await explore(capture, options), source);
  }

  private constructor({ capture, scenes, close }: Exploration, source?: WatchedSource) {
    this.capture = capture;
    this.scenes = scenes;
    this.close = close;
    this.source = source;
  }

  heatmap(
    asker: Reporter,
    { dispatch, metric, slice, focus, kind, bounce, site }: HeatmapRequest,
  ): Promise<Heatmap> {
    const request = { dispatch, metric, slice, focus, kind, bounce, site };
    return this.#heatmaps.get(request, asker, (reporter) =>
      heatmap(this.capture, { ...request, onProgress: progressOf(reporter, "Making the heatmap") }),
    );
  }
}

/** State that a service keeps for as long as a capture is open. */
export const perSession: <State>(create: (session: Session) => State) => (session: Session) => State =
  memoize;
