import type { Capture, CaptureTables } from "../../model/capture.ts";
import { type DispatchIndex, NONE, type Provenance } from "../../model/common.ts";
import { type Dispatch, recordedLaunchCount, requireDispatch, sampledSize } from "../../model/dispatches.ts";
import { InputError } from "../../model/errors.ts";
import { Outcome, type RayBatch } from "../../model/rays.ts";
import type { CaptureReplay, Occluders } from "../../replay/index.ts";
import { checkFilter, type RayFilter, rayChooser } from "../paths/filter.ts";
import { rayTimeReader } from "../profile/ray-times.ts";
import type { TimeFilter } from "../profile/types.ts";
import { type Grid, rangeOf, rangeOfTimes } from "./grid.ts";

export const HEATMAP_METRICS = {
  rays: { title: "Rays per launch", kind: "count" },
  time: { title: "Nanoseconds that each launch adds to the pass", kind: "time" },
  steps: { title: "Traversal steps per launch", kind: "count" },
  instances: { title: "Instances entered per launch", kind: "count" },
  "any-hits": { title: "Any-hit calls per launch", kind: "count" },
  intersections: { title: "Intersection calls per launch", kind: "count" },
  "hit-distance": { title: "Hit distance of the first ray", kind: "distance" },
  "hit-instance": { title: "Instance hit by the first ray", kind: "category" },
  direction: { title: "Direction of the first ray", kind: "direction" },
  hits: { title: "Rays that hit, per launch", kind: "count" },
  occluder: { title: "Instance that blocks the first shadow ray", kind: "category" },
} as const;
export type HeatmapMetric = keyof typeof HEATMAP_METRICS;

/** One slice of a dispatch, with a cell per launch that the resolution scale kept. It can be posted to a worker. */
export interface Heatmap extends Grid {
  metric: HeatmapMetric;
  provenance: Provenance;
  dispatch: DispatchIndex;
  /** The z of its launches. */
  slice: number;
  /** Cell (x, y) is the launch (x, y) × `resolutionScale`. */
  resolutionScale: number;
}

export interface HeatmapOptions extends RayFilter {
  dispatch: DispatchIndex;
  metric: HeatmapMetric;
  slice?: number;
  /** For `time`: the part of it to show. */
  focus?: TimeFilter;
  /** It is used only where `needsReplay` says so. */
  replay: Pick<CaptureReplay, "countedRays" | "occluders">;
  onProgress?(doneRays: number, totalRays: number): void;
}

const MAX_CELLS = 2 ** 27;

export function needsReplay(dispatch: Dispatch, metric: HeatmapMetric): boolean {
  return (
    metric === "occluder" || ((metric === "steps" || metric === "instances") && !dispatch.hasDriverCounters)
  );
}

/** Folds the rays of a dispatch that the filter keeps into one value per launch. */
export async function computeHeatmap(capture: Capture, options: HeatmapOptions): Promise<Heatmap> {
  const { dispatch: index, metric, slice = 0, replay } = options;
  const dispatch = checkedDispatch(capture, index, slice);
  const { size, resolutionScale } = dispatch;
  const [width, height] = sampledSize(size, resolutionScale);
  if (!(width * height <= MAX_CELLS)) {
    throw new InputError(`dispatch ${index} is too large for a heatmap. Capture it with a resolution scale.`);
  }
  const { kind } = HEATMAP_METRICS[metric];
  const lanes = kind === "direction" ? 3 : 1;
  const values = new Float32Array(width * height * lanes).fill(Number.NaN);
  const seen = new Uint8Array(width * height);
  const hasHit = new Uint8Array(width * height);
  const modelled = needsReplay(dispatch, metric);
  const sliceLaunches = size[0] * size[1];
  checkFilter(capture, options, [index]);
  const timeOf = metric === "time" ? await rayTimeReader(capture, index, options.focus) : undefined;
  const choose = rayChooser(capture, index, {
    ...options,
    kind: options.kind ?? (metric === "occluder" ? "shadow" : undefined),
  });

  for await (const batch of modelled && metric !== "occluder"
    ? replay.countedRays(index)
    : capture.readRays(index)) {
    const occluders = metric === "occluder" ? await replay.occluders(batch) : undefined;
    const read = valueReader(batch, metric, { occluders, timeOf });
    const rows = choose?.(batch);
    for (let at = 0, count = rows?.length ?? batch.count; at < count; at++) {
      const row = rows ? rows[at] : at;
      const launch = batch.launch[row] - slice * sliceLaunches;
      if (launch < 0 || launch >= sliceLaunches) continue;
      const x = Math.floor((launch % size[0]) / resolutionScale);
      const cell = x + width * Math.floor(launch / size[0] / resolutionScale);
      if (!seen[cell]) for (let lane = 0; lane < lanes; lane++) values[cell * lanes + lane] = read(row, lane);
      else if (kind === "count" || kind === "time") values[cell] += read(row, 0);
      seen[cell] = 1;
      if (batch.outcome[row] === Outcome.hit) hasHit[cell] = 1;
    }
    options.onProgress?.(batch.firstRay + batch.count, dispatch.rayCount);
  }
  // A launch without rays traced none, unless its rays may be among those that were lost, or it lies past the limit.
  if (
    kind === "count" &&
    dispatch.lostRayCount === 0 &&
    !capture.warnings.some(({ code }) => code === "file-damaged")
  ) {
    const cellCount = recordedLaunchCount(dispatch) - (slice / resolutionScale) * seen.length;
    for (let cell = 0; cell < Math.min(cellCount, seen.length); cell++) if (!seen[cell]) values[cell] = 0;
  }
  const range =
    kind === "category" || kind === "direction"
      ? undefined
      : kind === "time"
        ? rangeOfTimes(values, hasHit)
        : rangeOf(values);
  const provenance = modelled ? "modelled" : "measured";
  return { metric, provenance, dispatch: index, slice, resolutionScale, width, height, lanes, values, range };
}

function checkedDispatch({ dispatches }: Capture, index: DispatchIndex, slice: number): Dispatch {
  if (dispatches.length === 0) throw new InputError("the capture holds no rays, so it has no heatmap.");
  const dispatch = requireDispatch(dispatches, index);
  const { size, resolutionScale } = dispatch;
  if (slice >= size[2] || slice % resolutionScale !== 0) {
    const step = resolutionScale > 1 ? ` that is a multiple of ${resolutionScale}` : "";
    throw new InputError(
      `dispatch ${index} has no slice ${slice}. Choose one from 0 to ${size[2] - 1}${step}.`,
    );
  }
  return dispatch;
}

function valueReader(
  batch: RayBatch,
  metric: HeatmapMetric,
  { occluders, timeOf }: { occluders?: Occluders; timeOf?: (batch: RayBatch, row: number) => number },
): (row: number, lane: number) => number {
  const present = (value = NONE): number => (value === NONE ? Number.NaN : value);
  const { direction } = batch;
  const directionLength = (row: number): number =>
    Math.sqrt(direction[row * 3] ** 2 + direction[row * 3 + 1] ** 2 + direction[row * 3 + 2] ** 2);
  switch (metric) {
    case "rays":
      return () => 1;
    case "time":
      return (row) => timeOf?.(batch, row) ?? Number.NaN;
    case "steps":
      return (row) => present(batch.iterations?.[row]);
    case "instances":
      return (row) => present(batch.instancesEntered?.[row]);
    case "any-hits":
      return (row) => batch.anyHitCount[row];
    case "intersections":
      return (row) => batch.intersectionCount[row];
    case "hit-distance":
      return (row) => (batch.outcome[row] === Outcome.hit ? batch.t[row] * directionLength(row) : Number.NaN);
    case "hit-instance":
      return (row) => present(batch.instance[row]);
    case "hits":
      return (row) =>
        batch.outcome[row] === Outcome.unknown ? Number.NaN : Number(batch.outcome[row] === Outcome.hit);
    case "occluder":
      return (row) => present(batch.instance[row] === NONE ? occluders?.instance[row] : batch.instance[row]);
    case "direction":
      return (row, lane) => direction[row * 3 + lane] / directionLength(row);
  }
}

/** The dispatch with most rays. Absent in a capture without any. */
export function busiestDispatch({ dispatches }: CaptureTables): DispatchIndex | undefined {
  if (dispatches.length === 0) return undefined;
  return dispatches.reduce((best, { rayCount }, at) => (rayCount > dispatches[best].rayCount ? at : best), 0);
}
