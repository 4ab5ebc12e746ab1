// Reads the batches of a dispatch, and holds them to what its row says.
import * as v from "valibot";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import {
  addRayTotals,
  type Dispatch,
  emptyRayTotals,
  keepsLaunch,
  launchCount,
  type RayTotals,
} from "../../model/dispatches.ts";
import { DRIVER_COUNTERS, Outcome, RAYS_PER_BATCH, type RayBatch, RayKind } from "../../model/rays.ts";
import { counted, formatCount } from "../../model/units.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { parse, positive, shapeOf, u32 } from "../schema.ts";
import type { ChunkStore } from "./chunk-store.ts";
import { ChunkKind } from "./chunks.ts";
import { bytes, words } from "./contents.ts";
import { unpackRays } from "./ray-columns.ts";
import type { PackedLane } from "./rays/lanes.ts";

const lane = shapeOf<PackedLane>()({ firsts: words, inSteps: bytes, streams: bytes });

const packedRays = v.object({
  firstRay: u32,
  count: v.pipe(positive, v.maxValue(RAYS_PER_BATCH)),
  columns: v.record(v.string(), bytes),
  grouped: v.optional(
    v.object({
      group: bytes,
      predictors: bytes,
      isFused: v.boolean(),
      columns: v.record(v.string(), v.array(lane)),
      streams: v.array(bytes),
    }),
  ),
});

function requireValidRays({ count, firstRay, launch, kind, outcome }: RayBatch, dispatch: Dispatch): void {
  const launches = launchCount(dispatch.size);
  for (let row = 0; row < count; row++) {
    const isLaunched = launch[row] < launches && keepsLaunch(dispatch, launch[row]);
    if (!isLaunched || kind[row] > RayKind.query || outcome[row] > Outcome.hit) {
      throw new Error(`ray ${firstRay + row} has an invalid launch, kind or outcome`);
    }
  }
}

/** Returns how many parents and TLASes it removed. */
function cutBrokenLinks(
  { count, firstRay, parent, tlas }: RayBatch,
  tlasBuilds: ReadonlySet<number>,
): number {
  let cutCount = 0;
  for (let row = 0, soundTlas = NONE; row < count; row++) {
    if (parent[row] >= firstRay + row && parent[row] !== NONE) {
      parent[row] = NONE;
      cutCount++;
    }
    if (tlas[row] === soundTlas) continue;
    if (tlas[row] === NONE || tlasBuilds.has(tlas[row])) {
      soundTlas = tlas[row];
    } else {
      tlas[row] = NONE;
      cutCount++;
    }
  }
  return cutCount;
}

async function* soundBatches(
  store: ChunkStore,
  index: DispatchIndex,
  dispatch: Dispatch,
  log: WarningLog,
): AsyncIterable<RayBatch> {
  const tlasBuilds = new Set(dispatch.tlasBuilds);
  let nextRay = 0;
  for (const place of store.placesOf(ChunkKind.rays, BigInt(index))) {
    const batch = await store.decode([place], `rays of dispatch ${index}`, (record) => {
      const packed = parse(packedRays, record);
      if (packed.firstRay < nextRay || packed.firstRay + packed.count > dispatch.rayCount) {
        throw new Error(`no batch of ${packed.count} can start at ray ${packed.firstRay}`);
      }
      const rays = unpackRays(packed, index, dispatch.hasDriverCounters ? DRIVER_COUNTERS : []);
      requireValidRays(rays, dispatch);
      return rays;
    });
    if (!batch) continue;
    nextRay = batch.firstRay + batch.count;
    const cutCount = cutBrokenLinks(batch, tlasBuilds);
    if (cutCount > 0) {
      const message = `Rays of dispatch ${index} name parents or TLASes that they cannot have, which were left out.`;
      log.add("file-damaged", message, cutCount);
    }
    yield batch;
  }
}

export async function* readRays(
  store: ChunkStore,
  index: DispatchIndex,
  dispatch: Dispatch,
  log: WarningLog,
): AsyncIterable<RayBatch> {
  const totals = emptyRayTotals();
  for await (const batch of soundBatches(store, index, dispatch, log)) {
    addRayTotals(totals, batch);
    yield batch;
  }
  const missing = dispatch.rayCount - totals.rayCount;
  if (missing > 0) log.add("file-damaged", `Dispatch ${index} lacks ${formatCount(missing)} of its rays.`);
  else if ((Object.keys(totals) as (keyof RayTotals)[]).some((name) => totals[name] !== dispatch[name])) {
    log.add("file-damaged", `The totals of dispatch ${index} are not those of its rays.`);
  }
}

/**
 * Callers size their work by a dispatch's totals. Where those cannot be true, they become the totals of
 * its rays up to the first gap.
 */
export async function settleRayCount(
  store: ChunkStore,
  index: DispatchIndex,
  dispatch: Dispatch,
  log: WarningLog,
): Promise<void> {
  const { rayCount, hitCount, missCount, unknownCount } = dispatch;
  const room = store.placesOf(ChunkKind.rays, BigInt(index)).length * RAYS_PER_BATCH;
  if (rayCount <= room && rayCount === hitCount + missCount + unknownCount) return;
  const totals = emptyRayTotals();
  for await (const batch of soundBatches(store, index, dispatch, log)) {
    if (batch.firstRay !== totals.rayCount) break;
    addRayTotals(totals, batch);
  }
  Object.assign(dispatch, totals);
  const claim = `The totals of dispatch ${index}, for ${counted(rayCount, "ray")}, do not fit the file`;
  log.add("file-damaged", `${claim}. They are now those of the first ${formatCount(totals.rayCount)}.`);
}
