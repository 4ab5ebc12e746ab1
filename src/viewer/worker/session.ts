import {
  computeHeatmap,
  type Heatmap,
  type HeatmapMetric,
  needsReplay,
} from "../../analysis/heatmap/index.ts";
import type { Capture } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { type CaptureReplay, type CaptureRun, createReplay, type WorkerPool } from "../../replay/index.ts";
import { progressOf, type Reporter } from "./job.ts";
import { withKeptRays } from "./kept-rays.ts";
import { SharedWork } from "./shared-work.ts";
import type { WatchedSource } from "./sources.ts";

const KEPT_HEATMAPS = 12;

export interface HeatmapRequest {
  dispatch: DispatchIndex;
  metric: HeatmapMetric;
  slice: number;
}

/** An open capture, with the results that several views need. */
export class Session {
  readonly capture: Capture;
  readonly replay: CaptureReplay;
  readonly source?: WatchedSource;
  readonly #heatmaps = new SharedWork<Heatmap>(KEPT_HEATMAPS);
  readonly #cost = new SharedWork<CaptureRun>(1);

  constructor(capture: Capture, pool?: WorkerPool, source?: WatchedSource) {
    this.source = source;
    this.capture = withKeptRays(capture);
    this.replay = createReplay(this.capture, { pool });
  }

  heatmap(asker: Reporter, { dispatch, metric, slice }: HeatmapRequest): Promise<Heatmap> {
    const { capture, replay } = this;
    return this.#heatmaps.get([dispatch, metric, slice], asker, (reporter) =>
      computeHeatmap(capture, {
        dispatch,
        metric,
        slice,
        countedRays: (index) => replay.countedRays(index),
        onProgress: progressOf(
          reporter,
          needsReplay(capture.dispatches[dispatch], metric) ? "Replaying rays" : "Reading rays",
        ),
      }),
    );
  }

  /** Where the work of all recorded rays went, down to each primitive. */
  cost(asker: Reporter): Promise<CaptureRun> {
    return this.#cost.get("", asker, (reporter) =>
      this.replay.run({ perPrimitive: true, onProgress: progressOf(reporter, "Replaying rays") }),
    );
  }
}

/** State that a service keeps for as long as a capture is open. */
export function perSession<State>(create: (session: Session) => State): (session: Session) => State {
  const states = new WeakMap<Session, State>();
  return (session) => {
    const state = states.get(session) ?? create(session);
    states.set(session, state);
    return state;
  };
}
