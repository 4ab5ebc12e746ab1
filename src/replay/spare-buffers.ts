// A million rays and their results fill over 100 MB. If each batch had new buffers, page faults and the full garbage
// collections that they set off would cost half as much as tracing.

import { RAYS_PER_BATCH } from "../model/rays.ts";
import { tableBytes } from "./table.ts";

const BUFFER_BYTES = tableBytes(RAYS_PER_BATCH);
/** For fewer, a new buffer of the right size is the smaller waste. */
const MIN_RAYS = RAYS_PER_BATCH / 16;

/** Buffers for tables that lie in no bank, between two uses. There are never more than were once in use together. */
export class SpareBuffers {
  readonly #spare: ArrayBufferLike[] = [];

  /** It has any content. */
  take(rayCount: number): ArrayBufferLike {
    if (rayCount < MIN_RAYS || rayCount > RAYS_PER_BATCH) return new ArrayBuffer(tableBytes(rayCount));
    return this.#spare.pop() ?? new ArrayBuffer(BUFFER_BYTES);
  }

  give(buffer: ArrayBufferLike): void {
    if (buffer.byteLength === BUFFER_BYTES) this.#spare.push(buffer);
  }

  clear(): void {
    this.#spare.length = 0;
  }
}
