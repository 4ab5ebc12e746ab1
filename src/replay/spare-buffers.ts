// A million rays and their results fill over 100 MB. If each batch had new buffers, page faults and the full garbage
// collections that they set off would cost half as much as tracing.

import { RAYS_PER_BATCH } from "../model/rays.ts";

/** Enough for what the kernel reads of a ray, or for its results. */
const BYTES_PER_RAY = 64;
const BUFFER_BYTES = RAYS_PER_BATCH * BYTES_PER_RAY;
/** For fewer, a new buffer of the right size is the smaller waste. */
const MIN_RAYS = RAYS_PER_BATCH / 16;

export type Column = Float32Array | Uint32Array | Uint16Array | Uint8Array;

export interface ColumnType<Values extends Column> {
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Values;
  new (length: number): Values;
}

export type ColumnMaker = <Values extends Column>(Type: ColumnType<Values>, length: number) => Values;

/** V8 copies shared memory a byte at a time, unless both sides start at a multiple of 8. */
function aligned(bytes: number): number {
  return Math.ceil(bytes / 8) * 8;
}

/** Makes columns that lie one after another in a buffer. */
export function columnsIn(buffer: ArrayBufferLike): ColumnMaker {
  let at = 0;
  return (Type, length) => {
    const column = new Type(buffer, at, length);
    at += aligned(column.byteLength);
    return column;
  };
}

/** Buffers between two uses. There are never more than were once in use together. */
export class SpareBuffers {
  readonly #spare: ArrayBufferLike[] = [];
  readonly #Buffer: new (
    bytes: number,
  ) => ArrayBufferLike;

  /** A buffer that comes back from a worker counts as new to the garbage collector, unless it is shared. */
  constructor(areShared: boolean) {
    this.#Buffer = areShared ? SharedArrayBuffer : ArrayBuffer;
  }

  /** One for so many rays or their results. It has any content. */
  take(rayCount: number): ArrayBufferLike {
    if (rayCount < MIN_RAYS || rayCount > RAYS_PER_BATCH)
      return new ArrayBuffer(aligned(rayCount) * BYTES_PER_RAY);
    return this.#spare.pop() ?? new this.#Buffer(BUFFER_BYTES);
  }

  give(buffer: ArrayBufferLike): void {
    if (buffer.byteLength === BUFFER_BYTES) this.#spare.push(buffer);
  }

  clear(): void {
    this.#spare.length = 0;
  }
}
