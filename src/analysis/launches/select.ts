import type { Capture } from "../../model/capture.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import type { ProgressListener } from "../../model/progress.ts";
import { type RayBatch, selectRays } from "../../model/rays.ts";

/** The rays of some launches, numbered afresh as if the dispatch had no others. */
export interface SelectedRays {
  dispatch: DispatchIndex;
  batches: RayBatch[];
  /** Per ray, its number in the whole dispatch. */
  numbers: number[];
  /** The rays beyond `maxRays`. */
  omittedCount: number;
}

export interface LaunchChoice {
  dispatch: DispatchIndex;
  launches: ReadonlySet<number>;
  maxRays?: number;
  onProgress?: ProgressListener;
}

function rowsOf({ launch, count }: RayBatch, launches: ReadonlySet<number>): number[] {
  const rows: number[] = [];
  if (launches.size === 1) {
    // A click on a pixel: the native search is many times faster than the loop below.
    const [only] = launches;
    for (let row = launch.indexOf(only); row >= 0; row = launch.indexOf(only, row + 1)) rows.push(row);
  } else for (let row = 0; row < count; row++) if (launches.has(launch[row])) rows.push(row);
  return rows;
}

export async function selectLaunches(
  capture: Capture,
  { dispatch, launches, maxRays = Number.POSITIVE_INFINITY, onProgress }: LaunchChoice,
): Promise<SelectedRays> {
  const selected: SelectedRays = { dispatch, batches: [], numbers: [], omittedCount: 0 };
  const renumbered = new Map<number, number>();
  for await (const batch of capture.readRays(dispatch)) {
    const firstRay = selected.numbers.length;
    const rows = rowsOf(batch, launches);
    selected.omittedCount += rows.splice(maxRays - firstRay).length;
    for (const row of rows)
      renumbered.set(batch.firstRay + row, selected.numbers.push(batch.firstRay + row) - 1);
    if (rows.length > 0) {
      const rays = selectRays(batch, rows);
      selected.batches.push({
        ...rays,
        firstRay,
        parent: rays.parent.map((it) => renumbered.get(it) ?? NONE),
      });
    }
    onProgress?.(batch.firstRay + batch.count, capture.dispatches[dispatch].rayCount);
  }
  return selected;
}

/** The capture with no other rays than these. */
export function withOnlyRays(capture: Capture, { dispatch, batches, numbers }: SelectedRays): Capture {
  return {
    ...capture,
    dispatches: capture.dispatches.map((it, at) =>
      at === dispatch ? { ...it, rayCount: numbers.length } : { ...it, rayCount: 0, tlasBuilds: [] },
    ),
    async *readRays(index) {
      if (index === dispatch) yield* batches;
    },
  };
}
