import type { Capture } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import { NONE } from "../model/common.ts";
import {
  addRayTotals,
  type Dispatch,
  emptyRayTotals,
  keepsLaunch,
  launchCount,
  sampledSize,
} from "../model/dispatches.ts";
import type { ProgressListener } from "../model/progress.ts";
import { type RayBatch, selectRays } from "../model/rays.ts";
import { TimeSums } from "../model/time-sums.ts";
import { formatCount } from "../model/units.ts";
import type { Warning } from "../model/warnings.ts";

/** The coarser scale that keeps at most about `maxRays`, or as few as one launch has. */
function scaleFor({ size, resolutionScale, rayCount }: Dispatch, maxRays: number): number {
  const launchesAt = (scale: number): number => launchCount(sampledSize(size, scale));
  const maxLaunches = Math.max(1, (launchesAt(resolutionScale) * maxRays) / rayCount);
  let scale = resolutionScale;
  while (launchesAt(scale) > maxLaunches) scale += resolutionScale;
  return scale;
}

/** The most rays per dispatch that fit the total. Small dispatches stay whole. */
function fairShare(dispatches: readonly Dispatch[], maxRays: number): number {
  const counts = dispatches.map(({ rayCount }) => rayCount).sort((a, b) => a - b);
  let left = maxRays;
  for (const [done, count] of counts.entries()) {
    if (count > left / (counts.length - done)) return left / (counts.length - done);
    left -= count;
  }
  return Number.POSITIVE_INFINITY;
}

/** Numbers the kept rays from scratch, and counts them into `thinned`. */
async function* keepGrid(
  batches: AsyncIterable<RayBatch>,
  thinned: Dispatch,
  onBatch: (count: number) => void,
): AsyncIterable<RayBatch> {
  const numbers = new Map<number, number>();
  const times = new TimeSums({ byObject: false });
  const steps = thinned.steps && { ...thinned.steps, rayCount: 0, iterations: 0, instancesEntered: 0 };
  Object.assign(thinned, emptyRayTotals(), steps && { steps });
  for await (const batch of batches) {
    const firstRay = numbers.size;
    const rows: number[] = [];
    for (let row = 0; row < batch.count; row++) {
      if (!keepsLaunch(thinned, batch.launch[row])) continue;
      numbers.set(batch.firstRay + row, firstRay + rows.length);
      rows.push(row);
      if (!steps || (batch.iterations?.[row] ?? NONE) === NONE) continue;
      steps.rayCount++;
      steps.iterations += batch.iterations?.[row] ?? 0;
      steps.instancesEntered += batch.instancesEntered?.[row] ?? 0;
    }
    const kept = selectRays(batch, rows);
    addRayTotals(thinned, kept);
    times.add(kept);
    onBatch(batch.count);
    yield { ...kept, firstRay, parent: kept.parent.map((parent) => numbers.get(parent) ?? NONE) };
  }
  if (thinned.clock) thinned.clock.sums = times.plain();
}

/**
 * The capture as a coarser resolution scale would have recorded it: whole launches on a grid. The counts and
 * shader times of a dispatch are true once its rays have been read.
 */
export function thinRays(
  capture: Capture,
  maxRays: number,
  onProgress: ProgressListener,
): { capture: Capture; warnings: Warning[] } {
  const share = fairShare(capture.dispatches, maxRays);
  const dispatches = capture.dispatches.map((dispatch) => {
    const resolutionScale = dispatch.rayCount > share ? scaleFor(dispatch, share) : dispatch.resolutionScale;
    if (resolutionScale === dispatch.resolutionScale) return dispatch;
    const keptShare =
      launchCount(sampledSize(dispatch.size, resolutionScale)) /
      launchCount(sampledSize(dispatch.size, dispatch.resolutionScale));
    const { lostRayCount, clock } = dispatch;
    return {
      ...dispatch,
      resolutionScale,
      lostRayCount: Math.ceil(lostRayCount * keptShare),
      ...(clock && { clock: { ...clock, raylessTicks: Math.round(clock.raylessTicks * keptShare) } }),
    };
  });
  const changed = capture.dispatches.filter((dispatch, at) => dispatch !== dispatches[at]);
  if (changed.length === 0) return { capture, warnings: [] };

  const coarsest = dispatches.reduce((most, { resolutionScale }) => Math.max(most, resolutionScale), 1);
  const message =
    `The page holds a sample of the ${formatCount(sumOf(capture.dispatches, (it) => it.rayCount))} rays: as few as 1 ` +
    `launch in ${coarsest} along each axis. Its ray counts are those of the sample. For all rays, open the ` +
    "capture with `rayscope view`.";
  const warnings = [{ code: "rays-sampled", message }];
  const totalRays = sumOf(changed, (it) => it.rayCount);
  let doneRays = 0;
  const onBatch = (count: number): void => {
    doneRays += count;
    onProgress(doneRays, totalRays);
  };
  const thinned: Capture = {
    ...capture,
    dispatches,
    // Damage that is met while the rays are read belongs in the page too.
    get warnings() {
      return [...warnings, ...capture.warnings];
    },
    readRays: (at) =>
      dispatches[at] === capture.dispatches[at]
        ? capture.readRays(at)
        : keepGrid(capture.readRays(at), dispatches[at], onBatch),
  };
  return { capture: thinned, warnings };
}
