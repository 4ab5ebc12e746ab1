// Imitates the order in which a GPU writes rays, for captures made on lavapipe, which finishes a few launches at a time.

import { NONE, type Size3 } from "../../src/model/common.ts";
import { RayFlag } from "../../src/model/flags.ts";
import { type RayBatch, selectRays } from "../../src/model/rays.ts";
import { scatter } from "../../src/model/scatter.ts";

const [TILE_WIDTH, TILE_HEIGHT] = [4, 8];
const TILES_IN_FLIGHT = 200_000 / (TILE_WIDTH * TILE_HEIGHT);
const TILES_STARTED_A_TICK = 64;
const MEAN_TICKS = { shadow: 60, other: 120 };

/** Takes all rays of a dispatch. A tile's launches trace in step, and each trace takes a random time. */
export function inGpuOrder(rays: RayBatch, [width, height, depth]: Size3): RayBatch {
  const nextRay = new Int32Array(rays.count);
  const pendingRay = new Int32Array(width * height * depth).fill(-1);
  for (let ray = rays.count - 1; ray >= 0; ray--) {
    nextRay[ray] = pendingRay[rays.launch[ray]];
    pendingRay[rays.launch[ray]] = ray;
  }
  const tilesAcross = Math.ceil(width / TILE_WIDTH);
  const tileCount = tilesAcross * Math.ceil((height * depth) / TILE_HEIGHT);
  const runningLaunches = (tile: number): number[] =>
    Array.from({ length: TILE_WIDTH * TILE_HEIGHT }, (_, lane) => {
      const x = (tile % tilesAcross) * TILE_WIDTH + (lane % TILE_WIDTH);
      const y = Math.floor(tile / tilesAcross) * TILE_HEIGHT + Math.floor(lane / TILE_WIDTH);
      return x < width ? x + width * y : -1;
    }).filter((launch) => pendingRay[launch] >= 0);

  const dueTiles: number[][] = [];
  const schedule = (tile: number, tick: number): void => {
    dueTiles[tick] ??= [];
    dueTiles[tick].push(tile);
  };
  let startedCount = 0;
  for (; startedCount < Math.min(tileCount, TILES_IN_FLIGHT); startedCount++)
    schedule(startedCount, Math.floor(startedCount / TILES_STARTED_A_TICK));
  const order: number[] = [];
  for (let tick = 0; tick < dueTiles.length; tick++) {
    for (const tile of dueTiles[tick] ?? []) {
      const launches = runningLaunches(tile);
      if (launches.length === 0) {
        if (startedCount < tileCount) schedule(startedCount++, tick);
        continue;
      }
      // Those without a shadow ray wait for the others.
      const flags = Math.max(...launches.map((launch) => rays.flags[pendingRay[launch]]));
      for (const launch of launches.filter((it) => rays.flags[pendingRay[it]] === flags)) {
        order.push(pendingRay[launch]);
        pendingRay[launch] = nextRay[pendingRay[launch]];
      }
      const meanTicks = flags & RayFlag.terminateOnFirstHit ? MEAN_TICKS.shadow : MEAN_TICKS.other;
      const chance = (scatter(order.length) >>> 0) / 2 ** 32;
      schedule(tile, tick + 1 + Math.floor(-meanTicks * Math.log(1 - chance)));
    }
  }

  const placeOf = new Uint32Array(rays.count);
  for (const [place, ray] of order.entries()) placeOf[ray] = place;
  const reordered = selectRays(rays, order);
  return { ...reordered, parent: reordered.parent.map((ray) => (ray === NONE ? NONE : placeOf[ray])) };
}
