// Two look-ups over the latest rays of a token stream. Both are chains in flat arrays, newest first, as a Map
// would cost more than all the rest of reading a ray.

import { NONE } from "../../../model/common.ts";

export const NO_RAY = -1;
/** Bounds the work that one token can cause. */
export const MAX_CHAIN_STEPS = 256;

const powerOfTwo = (count: number): number => 2 ** Math.ceil(Math.log2(count + 1));

/** The rays that have begun and not ended, by launch id. Links hold a ray plus one, so 0 ends a chain. */
export class OpenRays {
  /** Earlier rays have been given up. */
  firstRay = 0;
  readonly #mask: number;
  readonly #heads: Uint32Array;
  readonly #links: Uint32Array;
  readonly #ids: Uint32Array;
  readonly #findsOldest: boolean;
  /** The ray before the last one found in its chain. */
  #previous = NO_RAY;

  /** At most `capacity` rays lie between `firstRay` and the newest. */
  constructor(capacity: number, findsOldest: boolean) {
    this.#mask = powerOfTwo(capacity) - 1;
    [this.#heads, this.#links, this.#ids] = [0, 1, 2].map(() => new Uint32Array(this.#mask + 1));
    this.#findsOldest = findsOldest;
  }

  add(id: number, ray: number): void {
    this.#ids[ray & this.#mask] = id;
    this.#links[ray & this.#mask] = this.#heads[id & this.#mask];
    this.#heads[id & this.#mask] = ray + 1;
  }

  find(id: number): number {
    const mask = this.#mask;
    let found = NO_RAY;
    let previous = NO_RAY;
    let ray = this.#heads[id & mask] - 1;
    for (let step = 0; ray >= this.firstRay && step < MAX_CHAIN_STEPS; step++) {
      if (this.#ids[ray & mask] === id) {
        found = ray;
        this.#previous = previous;
        if (!this.#findsOldest) break;
      }
      previous = ray;
      ray = this.#links[ray & mask] - 1;
    }
    return found;
  }

  /** Finds and removes. */
  take(id: number): number {
    const mask = this.#mask;
    const ray = this.find(id);
    if (ray === NO_RAY) return ray;
    if (this.#previous === NO_RAY) this.#heads[id & mask] = this.#links[ray & mask];
    else this.#links[this.#previous & mask] = this.#links[ray & mask];
    return ray;
  }
}

/** AMD's driver gives all rays of a wave one trace id, so it takes that and the launch to name a ray. */
export class TracedRays {
  readonly #mask: number;
  readonly #heads: Uint32Array;
  /** Per ray: its link, launch id and trace id. */
  readonly #entries: Uint32Array;
  #rayCount = 0;

  /** Remembers at least the latest `capacity` rays. */
  constructor(capacity: number) {
    this.#mask = powerOfTwo(capacity) - 1;
    this.#heads = new Uint32Array(this.#mask + 1);
    this.#entries = new Uint32Array(this.#heads.length * 3);
  }

  /** Takes every ray, in order. */
  add(launchId: number, traceId: number): void {
    const at = (this.#rayCount & this.#mask) * 3;
    const bucket = this.#bucket(launchId, traceId);
    this.#entries[at] = this.#heads[bucket];
    this.#entries[at + 1] = launchId;
    this.#entries[at + 2] = traceId;
    this.#heads[bucket] = ++this.#rayCount;
  }

  /** `NONE` where there is no such ray. */
  find(launchId: number, traceId: number): number {
    const firstRay = Math.max(0, this.#rayCount - this.#mask);
    let ray = this.#heads[this.#bucket(launchId, traceId)] - 1;
    for (let step = 0; ray >= firstRay && step < MAX_CHAIN_STEPS; step++) {
      const at = (ray & this.#mask) * 3;
      if (this.#entries[at + 1] === launchId && this.#entries[at + 2] === traceId) return ray;
      ray = this.#entries[at] - 1;
    }
    return NONE;
  }

  /** The rays of a wave stay neighbours. */
  #bucket(launchId: number, traceId: number): number {
    return (launchId + Math.imul(traceId, 0x9e3779b1)) & this.#mask;
  }
}
