import type { CaptureTables } from "../../../../model/capture.ts";
import { sumOf } from "../../../../model/collections.ts";
import { NONE, type Size3 } from "../../../../model/common.ts";
import { type Dispatch, launchCount } from "../../../../model/dispatches.ts";
import { RayFlag } from "../../../../model/flags.ts";
import { type RayBatch, selectRays } from "../../../../model/rays.ts";
import { scatter } from "../../../../model/scatter.ts";
import type { Context } from "./context.ts";

const MIN_SAMPLED_TILES = 16;
/** Over all dispatches. The shared sample will not do, as it tears tiles apart. */
const SAMPLED_RAYS = 65_536;

/** The rays of some whole tiles of one dispatch, such as its workgroups. */
export class TileSample {
  readonly tileSize: Size3;
  readonly #dispatchSize: Size3;
  /** One tile in so many is kept. */
  readonly #stride: number;
  readonly #batches: RayBatch[] = [];

  constructor({ dispatches }: CaptureTables, { kind, size }: Dispatch, tileSize: Size3) {
    const rayCount = sumOf(dispatches, (other) => (other.kind === kind ? other.rayCount : 0));
    const tileCount = launchCount(size) / launchCount(tileSize);
    this.tileSize = tileSize;
    this.#dispatchSize = size;
    this.#stride = Math.ceil(Math.min(rayCount / SAMPLED_RAYS, tileCount / MIN_SAMPLED_TILES)) || 1;
  }

  add(batch: RayBatch): void {
    const rows: number[] = [];
    for (let row = 0; row < batch.count; row++) {
      if (batch.flags[row] & RayFlag.terminateOnFirstHit) continue;
      if ((scatter(this.#tileOf(batch.launch[row])) >>> 0) % this.#stride === 0) rows.push(row);
    }
    this.#batches.push(selectRays(batch, rows));
  }

  /**
   * How many geometries a tile hits at once, on average over its hits. The first rays of its launches are taken to
   * run together, then the second, and so on, without shadow rays. Instances of one BLAS count as one,
   * unless they run different shaders.
   */
  async geometriesAtOnce(context: Context): Promise<Record<"all" | "first" | "later", number>> {
    const raysOfLaunch = new Map<number, number>();
    const turns = new Map<string, { isFirst: boolean; hitCount: number; geometries: Set<string> }>();
    for (const { count, launch, tlas, instance, geometry, shader } of this.#batches) {
      for (let row = 0; row < count; row++) {
        const ray = raysOfLaunch.get(launch[row]) ?? 0;
        raysOfLaunch.set(launch[row], ray + 1);
        if (instance[row] === NONE || tlas[row] === NONE) continue;
        const key = `${this.#tileOf(launch[row])} ${ray}`;
        const turn = turns.get(key) ?? { isFirst: ray === 0, hitCount: 0, geometries: new Set() };
        turns.set(key, turn);
        turn.hitCount++;
        const blas = (await context.instances(tlas[row])).blas[instance[row]];
        turn.geometries.add(`${blas} ${geometry[row]} ${shader?.[row]}`);
      }
    }
    const all = [...turns.values()];
    const mean = (some: typeof all): number =>
      sumOf(some, (turn) => turn.hitCount * turn.geometries.size) /
      (sumOf(some, (turn) => turn.hitCount) || 1);
    return {
      all: mean(all),
      first: mean(all.filter(({ isFirst }) => isFirst)),
      later: mean(all.filter(({ isFirst }) => !isFirst)),
    };
  }

  /** A tile is known by its first launch. */
  #tileOf(launch: number): number {
    const [width, height] = this.#dispatchSize;
    const tile = this.tileSize;
    const dx = (launch % width) % tile[0];
    const dy = (Math.floor(launch / width) % height) % tile[1];
    const dz = Math.floor(launch / (width * height)) % tile[2];
    return launch - dx - width * (dy + height * dz);
  }
}
