import { NONE } from "../../model/common.ts";
import type { RayBatch } from "../../model/rays.ts";

const DEEPEST = 0xfffe;

/** Counts each ray's ancestors. It keeps two bytes per ray of a dispatch, as a parent can be in any earlier batch. */
export class RayDepths {
  #dispatch = NONE;
  /** Depth plus one, so that the rays of a lost batch read as unknown. */
  #known = new Uint16Array();

  /** Batches must come in order. A ray with a lost ancestor gets `NONE`. */
  of({ dispatch, firstRay, count, parent }: RayBatch): Uint32Array {
    if (dispatch !== this.#dispatch) this.#known = new Uint16Array();
    this.#dispatch = dispatch;
    if (firstRay + count > this.#known.length) {
      const grown = new Uint16Array(Math.min(NONE, (firstRay + count) * 2));
      grown.set(this.#known);
      this.#known = grown;
    }
    const depths = new Uint32Array(count);
    for (let row = 0; row < count; row++) {
      if (parent[row] !== NONE) depths[row] = this.#known[parent[row]] || NONE;
      if (depths[row] <= DEEPEST) this.#known[firstRay + row] = depths[row] + 1;
    }
    return depths;
  }
}
