// Cuts what a submit sends, a payload at a time, at the ends of its dispatches and of its files.

import { PAYLOAD_FILE_BYTES } from "../protocol/messages.ts";
import type { Spool, StoredPayload } from "../transport/spool.ts";
import type { Spooled } from "../workers/spooled.ts";

/** Some of a submit's tokens or log entries, counted from 0. */
export interface Span {
  start: number;
  end: number;
}

export interface Piece<Target> extends Span {
  target: Target;
  /** The whole blocks that hold it. */
  blocks: Spooled;
  sizeBytes: number;
}

export class Pieces<Target> {
  readonly #itemBytes: number;
  readonly #blockItems: number;
  /** Those that have yet to get all their items, the next one last. */
  #targets: (Span & { target: Target })[];
  #receivedCount = 0;

  /** Takes the spans in their order. */
  constructor(targets: (Span & { target: Target })[], itemBytes: number, blockItems = 1) {
    this.#targets = targets.filter(({ start, end }) => end > start).reverse();
    this.#itemBytes = itemBytes;
    this.#blockItems = blockItems;
  }

  /** What has not come. */
  get missing(): (Span & { target: Target })[] {
    return this.#targets.map((span) => ({ ...span, start: Math.max(span.start, this.#receivedCount) }));
  }

  cut(payload: StoredPayload, spool: Spool): Piece<Target>[] {
    const [itemBytes, blockItems] = [this.#itemBytes, this.#blockItems];
    const fileItems = PAYLOAD_FILE_BYTES / itemBytes;
    const paths = spool.filesOf(payload);
    const first = this.#receivedCount;
    this.#receivedCount += payload.sizeBytes / itemBytes;
    const pieces: Piece<Target>[] = [];
    for (let start = first, span = this.#targets.at(-1); span; span = this.#targets.at(-1)) {
      start = Math.max(start, span.start);
      if (start >= this.#receivedCount) break;
      const file = Math.floor((start - first) / fileItems);
      const end = Math.min(span.end, this.#receivedCount, first + (file + 1) * fileItems);
      const blockStart = start - (start % blockItems);
      const offset = ((blockStart - first) % fileItems) * itemBytes;
      const sizeBytes = Math.ceil((end - blockStart) / blockItems) * blockItems * itemBytes;
      const blocks = paths[file]
        ? { path: paths[file], offset, sizeBytes }
        : payload.bytes.slice(offset, offset + sizeBytes);
      pieces.push({ target: span.target, start, end, blocks, sizeBytes });
      if (end === span.end) this.#targets.pop();
      start = end;
    }
    return pieces;
  }
}
