import { NONE } from "../../../model/common.ts";
import { type RayBatch, RayKind } from "../../../model/rays.ts";

const DEEPEST = 255;

/** Follows how deeply trace calls nest. Batches must come in order. */
export class RecursionDepths {
  #dispatch = NONE;
  #depths = new Uint8Array();

  /** Per ray of the batch: 1 for a trace call of the raygen shader. A ray query adds no depth. */
  of({ dispatch, firstRay, count, parent, kind }: RayBatch): Uint8Array {
    if (dispatch !== this.#dispatch) this.#depths = new Uint8Array();
    this.#dispatch = dispatch;
    if (firstRay + count > this.#depths.length) {
      const grown = new Uint8Array((firstRay + count) * 2);
      grown.set(this.#depths);
      this.#depths = grown;
    }
    const depths = this.#depths;
    for (let row = 0; row < count; row++) {
      const above = parent[row] < firstRay + row ? depths[parent[row]] : 0;
      depths[firstRay + row] = Math.min(above + Number(kind[row] === RayKind.trace), DEEPEST);
    }
    return depths.subarray(firstRay, firstRay + count);
  }
}
