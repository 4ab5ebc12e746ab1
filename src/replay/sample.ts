import type { Capture } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import {
  allocateRays,
  optionalColumnsOf,
  RAY_COLUMNS,
  RAYS_PER_BATCH,
  type RayBatch,
  rayColumns,
  selectRays,
} from "../model/rays.ts";
import { scatter } from "../model/scatter.ts";
import type { RaySample } from "./api.ts";

function launchHash(dispatch: number, launch: number): number {
  return scatter(launch + Math.imul(dispatch + 1, 0x9e3779b9)) >>> 0;
}

export function joinRays(parts: readonly RayBatch[], count = sumOf(parts, (part) => part.count)): RayBatch {
  const [{ dispatch, firstRay }] = parts;
  const joined = { ...allocateRays(count, optionalColumnsOf(...parts)), dispatch, firstRay };
  let row = 0;
  for (const part of parts) {
    for (const [name, values] of rayColumns(part)) joined[name]?.set(values, row * RAY_COLUMNS[name][1]);
    row += part.count;
  }
  return joined;
}

export async function sampleRays(capture: Capture, wantedCount: number): Promise<RaySample> {
  const listedCount = sumOf(capture.dispatches, ({ rayCount }) => rayCount);
  const limit = (wantedCount / listedCount) * 2 ** 32;
  const batches: RayBatch[] = [];
  let readCount = 0;
  for (const dispatch of capture.dispatches.keys()) {
    // Small parts are joined, as every batch has a fixed cost in each later replay.
    let parts: RayBatch[] = [];
    let count = 0;
    for await (const batch of capture.readRays(dispatch)) {
      readCount += batch.count;
      const rows: number[] = [];
      for (let row = 0; row < batch.count; row++)
        if (launchHash(dispatch, batch.launch[row]) < limit) rows.push(row);
      parts.push(rows.length === batch.count ? batch : selectRays(batch, rows));
      count += rows.length;
      if (count < RAYS_PER_BATCH / 4) continue;
      batches.push(parts.length === 1 ? parts[0] : joinRays(parts, count));
      parts = [];
      count = 0;
    }
    if (count > 0) batches.push(joinRays(parts, count));
  }
  const rayCount = sumOf(batches, ({ count }) => count);
  return { batches, rayCount, share: readCount === 0 ? 1 : rayCount / readCount };
}
