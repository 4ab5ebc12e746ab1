import { halfValues } from "../../../model/halves.ts";
import {
  EXPONENT_BIAS,
  LARGE_NODE_BYTES,
  NO_ROTATION,
  NodeType,
  SMALL_NODE_BYTES,
  WideBoxWord,
} from "./layout.ts";
import type { StructureMemory } from "./memory.ts";

/** The step between the planes of an eight-wide node, by its exponent byte. */
export const PLANE_STEPS = Float64Array.from(
  { length: 256 },
  (_, exponent) => 2 ** (exponent - EXPONENT_BIAS),
);

/** No structure has room for a node at this offset, so it stands for all that need more than 32 bits. */
const LAST_OFFSET = 2 ** 32 - SMALL_NODE_BYTES;
const LAST_PLACE = LAST_OFFSET / SMALL_NODE_BYTES;

/** In `BoxReader.types`. */
export const UNUSED_SLOT = 0xff;

/** Decodes one box node at a time into its children's types, offsets and bounds. */
export class BoxReader {
  readonly types = new Uint8Array(8);
  readonly offsets = new Uint32Array(8);
  readonly #decoded = new Float32Array(48);
  /** The children's boxes start at `boundsAt` in this. */
  bounds: Float32Array = this.#decoded;
  boundsAt = 0;
  /** Whether the bounds are in a turned frame, and so not along the structure's axes. */
  isRotated = false;
  readonly #memory: StructureMemory;

  constructor(memory: StructureMemory) {
    this.#memory = memory;
  }

  /** Returns the number of slots. */
  read(offset: number, isHalf: boolean): number {
    const at = this.#memory.wordAt(offset);
    return this.#memory.isWide ? this.#readWide(at) : this.#readNarrow(at, isHalf);
  }

  #readNarrow(at: number, isHalf: boolean): number {
    const { words, floats } = this.#memory;
    const { types, offsets } = this;
    for (let slot = 0; slot < 4; slot++) {
      const pointer = words[at + slot] | 0;
      types[slot] = pointer === -1 ? UNUSED_SLOT : pointer & 7;
      offsets[slot] = pointer === -1 ? 0 : Math.min(pointer >>> 3, LAST_PLACE) * SMALL_NODE_BYTES;
    }
    this.bounds = isHalf ? this.#widenHalves(at + 4) : floats;
    this.boundsAt = isHalf ? 0 : at + 4;
    return 4;
  }

  #widenHalves(at: number): Float32Array {
    const { halves } = this.#memory;
    const values = halfValues();
    for (let plane = 0; plane < 24; plane++) this.#decoded[plane] = values[halves[at * 2 + plane]];
    return this.#decoded;
  }

  #readWide(at: number): number {
    const { words, floats } = this.#memory;
    const { types, offsets, bounds } = this;
    const shape = words[at + WideBoxWord.shape];
    const count = shape >>> 28 === 15 ? 0 : ((shape >>> 28) & 7) + 1;
    this.isRotated = (words[at + WideBoxWord.rotation] & NO_ROTATION) !== NO_ROTATION;
    let nextBox = (words[at + WideBoxWord.firstBox] >>> 4) * LARGE_NODE_BYTES;
    let nextLeaf = (words[at + WideBoxWord.firstLeaf] >>> 4) * LARGE_NODE_BYTES;
    for (let slot = 0, child = at + WideBoxWord.children; slot < count; slot++, child += 3) {
      const last = words[child + 2];
      const advanceBytes = (last >>> 28) * LARGE_NODE_BYTES;
      types[slot] = (last >>> 24) & 15;
      if (types[slot] === NodeType.box32) {
        offsets[slot] = Math.min(nextBox, LAST_OFFSET);
        nextBox += advanceBytes;
      } else {
        offsets[slot] = Math.min(nextLeaf, LAST_OFFSET);
        nextLeaf += advanceBytes;
      }
      // Each word holds two planes, and a maximum is stored less one.
      for (let plane = 0; plane < 6; plane++) {
        const axis = plane % 3;
        const quantum = ((words[child + (plane >> 1)] >>> ((plane & 1) * 12)) & 0xfff) + Number(plane >= 3);
        const step = PLANE_STEPS[(shape >>> (axis * 8)) & 0xff];
        bounds[slot * 6 + plane] = floats[at + WideBoxWord.origin + axis] + quantum * step;
      }
    }
    for (let slot = count - 1; slot > 0; slot--) {
      const isRepeat = types[slot - 1] === types[slot] && offsets[slot - 1] === offsets[slot];
      if (isRepeat && types[slot] === NodeType.instance) this.#joinToPrevious(slot);
    }
    return count;
  }

  /** AMD's driver can spend a node's spare slots on several boxes for one instance. A `Tree` has one around them. */
  #joinToPrevious(slot: number): void {
    const { bounds } = this;
    for (let at = slot * 6; at < slot * 6 + 3; at++) {
      bounds[at - 6] = Math.min(bounds[at - 6], bounds[at]);
      bounds[at - 3] = Math.max(bounds[at - 3], bounds[at + 3]);
    }
    this.types[slot] = UNUSED_SLOT;
  }
}
