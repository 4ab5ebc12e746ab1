import { viewOf } from "../../model/bytes.ts";
import { NONE } from "../../model/common.ts";

/** A stretch of a submit's readback: the bytes that the layer's copies and timestamps will have filled. */
export interface Region {
  offset: number;
  sizeBytes: number;
}

export const NOWHERE: Region = { offset: 0, sizeBytes: 0 };
const TIMESTAMP_BYTES = 8;

/** Where one execution of a command buffer put its output. Its commands count from the start of that. */
export class Output {
  readonly #whole: Region;
  readonly #stashBytes: number;

  constructor(whole: Region, stashBytes = 0) {
    this.#whole = whole;
    this.#stashBytes = stashBytes;
  }

  locate({ offset, sizeBytes }: Region): Region {
    return offset + sizeBytes <= this.#whole.sizeBytes
      ? { offset: this.#whole.offset + offset, sizeBytes }
      : NOWHERE;
  }

  timestamp(number: number): Region {
    if (number === NONE) return NOWHERE;
    return this.locate({ offset: this.#stashBytes + number * TIMESTAMP_BYTES, sizeBytes: TIMESTAMP_BYTES });
  }
}

/** The bytes that a finished submit, or one of its builds, left behind. */
export class Readback {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
  }

  /** As much of the region as there is. */
  bytes({ offset, sizeBytes }: Region): Uint8Array {
    return this.#bytes.subarray(offset, offset + sizeBytes);
  }

  view(region: Region): DataView {
    return viewOf(this.bytes(region));
  }

  /** A timestamp or a size. Nothing where the layer could not ask for it. */
  queryResult({ offset, sizeBytes }: Region): bigint | undefined {
    return sizeBytes > 0 ? this.#view.getBigUint64(offset, true) : undefined;
  }
}

/** Opaque bytes of the driver's, as a map key. */
export function bytesKey(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
}
