import { concatBytes, viewOf } from "../../model/bytes.ts";
import { NONE } from "../../model/common.ts";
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

// A level's worth of build inputs in one submit can be more than one array holds.
const SEGMENT_BYTES = 2 ** 31;

/** The bytes of one finished submit. */
export class Readback {
  readonly #segmentBytes: number;
  readonly #segments: Uint8Array[] = [];
  #missingBytes: number;
  #filledBytes = 0;

  constructor(sizeBytes: number, segmentBytes = SEGMENT_BYTES) {
    this.#segmentBytes = segmentBytes;
    this.#missingBytes = sizeBytes;
    for (let left = sizeBytes; left > 0; left -= segmentBytes)
      this.#segments.push(new Uint8Array(Math.min(left, segmentBytes)));
  }

  get isComplete(): boolean {
    return this.#missingBytes === 0;
  }

  append(piece: Uint8Array): void {
    let taken = 0;
    for (const part of this.#parts({ offset: this.#filledBytes, sizeBytes: piece.length })) {
      part.set(piece.subarray(taken, taken + part.length));
      taken += part.length;
    }
    this.#filledBytes += taken;
    this.#missingBytes -= taken;
  }

  /** Shares the readback's memory, unless the region crosses from one segment to the next. */
  bytes(region: Region): Uint8Array {
    const parts = this.#parts(region);
    return parts.length === 1 ? parts[0] : concatBytes(parts);
  }

  view(region: Region): DataView {
    return viewOf(this.bytes(region));
  }

  /** A timestamp or a size. Nothing where the layer could not ask for it. */
  queryResult(region: Region): bigint | undefined {
    return region.sizeBytes > 0 ? this.view(region).getBigUint64(0, true) : undefined;
  }

  #parts({ offset, sizeBytes }: Region): Uint8Array[] {
    const [end, size] = [offset + sizeBytes, this.#segmentBytes];
    const first = Math.floor(offset / size);
    return this.#segments.slice(first, Math.ceil(end / size)).map((segment, index) => {
      const start = (first + index) * size;
      return segment.subarray(Math.max(0, offset - start), end - start);
    });
  }
}
