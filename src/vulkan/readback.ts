import { viewOf } from "../model/bytes.ts";
import { NONE } from "../model/common.ts";
import type { Fields } from "./fields.ts";

/** A stretch of a submit's readback: the bytes that the layer's copies and timestamps will have filled. */
export interface Region {
  offset: number;
  sizeBytes: number;
}

const NOWHERE: Region = { offset: 0, sizeBytes: 0 };
const TIMESTAMP_BYTES = 8;

/** Where one execution of a command buffer put its output. Its commands count from the start of that. */
export class Output {
  readonly #whole: Region;
  readonly #stashBytes: number;

  constructor(whole: Region = { offset: 0, sizeBytes: Number.POSITIVE_INFINITY }, stashBytes = 0) {
    this.#whole = whole;
    this.#stashBytes = stashBytes;
  }

  readRegion(fields: Fields): Region {
    return this.#locate(fields.size(), fields.size());
  }

  readTimestamp(fields: Fields): Region {
    const index = fields.u32();
    return index === NONE
      ? NOWHERE
      : this.#locate(this.#stashBytes + index * TIMESTAMP_BYTES, TIMESTAMP_BYTES);
  }

  #locate(offset: number, sizeBytes: number): Region {
    return offset + sizeBytes <= this.#whole.sizeBytes
      ? { offset: this.#whole.offset + offset, sizeBytes }
      : NOWHERE;
  }
}

export function bytesAt(readback: Uint8Array, { offset, sizeBytes }: Region): Uint8Array {
  return readback.subarray(offset, offset + sizeBytes);
}

export function viewAt(readback: Uint8Array, region: Region): DataView {
  return viewOf(bytesAt(readback, region));
}
