import type { Capture } from "../model/capture.ts";
import { groupBy } from "../model/collections.ts";
import type { BuildIndex, DispatchIndex } from "../model/common.ts";
import { PipelineFlag, RayFlag } from "../model/flags.ts";
import { findPipeline } from "../model/pipelines.ts";
import { type RayBatch, RayKind, selectRays } from "../model/rays.ts";

/** The `RayFlag` bits that a dispatch's pipeline adds to its trace calls. The queries in its shaders get none. */
export function pipelineRayFlags(capture: Capture, dispatch: DispatchIndex): number {
  const { pipelineHash, kind } = capture.dispatches[dispatch];
  const flags = (kind === "ray-tracing" && findPipeline(capture.pipelines, pipelineHash)?.flags) || 0;
  return (
    (flags & PipelineFlag.skipTriangles ? RayFlag.skipTriangles : 0) |
    (flags & PipelineFlag.skipAabbs ? RayFlag.skipAabbs : 0)
  );
}

/** The same for one ray. */
export function addedRayFlags(capture: Capture, rays: RayBatch, row: number): number {
  return rays.kind[row] === RayKind.query ? 0 : pipelineRayFlags(capture, rays.dispatch);
}

/** Rays that name the same TLAS, and get the same flags from their pipeline. */
export interface BatchPart {
  tlas: BuildIndex;
  extraFlags: number;
  rays: RayBatch;
  /** Its rows in the batch; absent where it is the whole batch. */
  rows?: number[];
}

export function splitBatch(capture: Capture, batch: RayBatch): BatchPart[] {
  const { count, tlas, kind } = batch;
  if (count === 0) return [];
  const byKind = pipelineRayFlags(capture, batch.dispatch) !== 0;
  const sharedBy = (row: number) => ({ tlas: tlas[row], extraFlags: addedRayFlags(capture, batch, row) });
  let same = 0;
  while (same < count && tlas[same] === tlas[0] && (!byKind || kind[same] === kind[0])) same++;
  if (same === count) return [{ ...sharedBy(0), rays: batch }];
  const groups = groupBy(
    tlas.subarray(0, count).keys(),
    (row) => tlas[row] * 2 + Number(byKind && kind[row] === RayKind.query),
  );
  return [...groups.values()].map((rows) => ({ ...sharedBy(rows[0]), rays: selectRays(batch, rows), rows }));
}

/** `Promise.all`, but it fails only when all have ended: until then, workers may write to what the caller would free. */
export async function allEnded<Result>(jobs: readonly Promise<Result>[]): Promise<Result[]> {
  await Promise.allSettled(jobs);
  return Promise.all(jobs);
}

/** Maps in order, with up to `ahead` items under way at once. It ends only when none is. */
export async function* mapAhead<Item, Result>(
  items: AsyncIterable<Item> | Iterable<Item>,
  ahead: number,
  map: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  const underWay: Promise<Result>[] = [];
  try {
    for await (const item of items) {
      const result = map(item);
      // A failure is reported when its turn comes.
      result.catch(() => {});
      underWay.push(result);
      if (underWay.length >= ahead) yield underWay.shift() as Promise<Result>;
    }
    while (underWay.length > 0) yield underWay.shift() as Promise<Result>;
  } finally {
    await Promise.allSettled(underWay);
  }
}
