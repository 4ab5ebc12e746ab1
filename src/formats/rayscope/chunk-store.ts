import * as v from "valibot";
import { type ByteSource, concatBytes, startsWith, viewOf } from "../../model/bytes.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { errorMessage } from "../../model/errors.ts";
import { type ContentHasher, loadContentHasher } from "../../model/hashes.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { parse, shapeOf, u32, whole } from "../schema.ts";
import { canHold, decompress } from "../zstd/decompress.ts";
import {
  CHUNK_HEADER_BYTES,
  CHUNK_MAGIC,
  ChunkKind,
  type ChunkPlace,
  decodeChunkHeader,
  FILE_HEADER_BYTES,
  FILE_MAGIC,
  MAX_CHUNK_BYTES,
  MAX_RECORD_BYTES,
  TRAILER_BYTES,
} from "./chunks.ts";
import { decodeRecord } from "./records.ts";

const SEARCH_BYTES = 1 << 16;

const chunkIndex = v.array(
  shapeOf<ChunkPlace>()({
    kind: u32,
    key: v.bigint(),
    part: u32,
    partCount: u32,
    storedBytes: u32,
    plainBytes: u32,
    checksum: v.bigint(),
    offset: whole,
  }),
);

function endOf({ offset, storedBytes }: ChunkPlace): number {
  return offset + CHUNK_HEADER_BYTES + storedBytes;
}

function isPlausible({ storedBytes, plainBytes }: ChunkPlace): boolean {
  return plainBytes <= MAX_CHUNK_BYTES && canHold(storedBytes, plainBytes);
}

/** The runs of chunks that each start with a part 0. */
function copiesIn(places: readonly ChunkPlace[]): ChunkPlace[][] {
  const copies: ChunkPlace[][] = [];
  for (const place of places) {
    if (place.part === 0 || copies.length === 0) copies.push([]);
    copies[copies.length - 1].push(place);
  }
  return copies;
}

/** Finds the chunks of a file and decodes them. Damage becomes a warning, and costs only the record it hits. */
export class ChunkStore {
  readonly #source: ByteSource;
  readonly #hash: ContentHasher;
  readonly #warnings: WarningLog;
  #places = new Map<string, ChunkPlace[]>();
  /** Whether the chunks had to be found by searching. */
  lacksIndex = false;

  static async open(source: ByteSource, warnings: WarningLog): Promise<ChunkStore> {
    const store = new ChunkStore(source, await loadContentHasher(), warnings);
    const indexed = await store.#readIndex().catch(() => undefined);
    store.lacksIndex = !indexed;
    const places = indexed ?? (await store.#walk(FILE_HEADER_BYTES));
    store.#places = groupBy(places, ({ kind, key }) => `${kind}:${key}`);
    return store;
  }

  private constructor(source: ByteSource, hash: ContentHasher, warnings: WarningLog) {
    this.#source = source;
    this.#hash = hash;
    this.#warnings = warnings;
  }

  placesOf(kind: ChunkKind, key: bigint): ChunkPlace[] {
    return this.#places.get(`${kind}:${key}`) ?? [];
  }

  /** Forgets the chunks from a position on, as no commit vouches for them. */
  endAt(offset: number): void {
    for (const [name, places] of this.#places) {
      this.#places.set(
        name,
        places.filter((place) => place.offset < offset),
      );
    }
  }

  /** The copies of a record, the last written first. */
  copiesOf(kind: ChunkKind, key: bigint): ChunkPlace[][] {
    return copiesIn(this.placesOf(kind, key)).reverse();
  }

  /** An upper bound on the size of a record, known without reading it. */
  plainBytes(kind: ChunkKind, key: bigint): number {
    return Math.min(
      MAX_RECORD_BYTES,
      sumOf(this.placesOf(kind, key), (place) => place.plainBytes),
    );
  }

  /** The last copy of a record that is undamaged, and that `interpret` does not throw on. `what` names it in a warning. */
  async record<Value>(
    kind: ChunkKind,
    key: bigint,
    what: string,
    interpret: (record: unknown) => Value,
    decodeBytes: (bytes: Uint8Array) => unknown = decodeRecord,
  ): Promise<Value | undefined> {
    const copies = this.copiesOf(kind, key);
    if (copies.length === 0) this.#warnings.add("file-damaged", `The file lacks ${what}.`);
    for (const copy of copies) {
      const value = await this.decode(copy, what, interpret, decodeBytes);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** Decodes the record that these chunks hold together. */
  async decode<Value>(
    places: ChunkPlace[],
    what: string,
    interpret: (record: unknown) => Value,
    decodeBytes: (bytes: Uint8Array) => unknown = decodeRecord,
  ): Promise<Value | undefined> {
    try {
      return interpret(decodeBytes(await this.#readRecord(places)));
    } catch (error) {
      this.#warnings.add(
        "file-damaged",
        `Could not read ${what} at byte ${places[0].offset}: ${errorMessage(error)}.`,
      );
      return undefined;
    }
  }

  async #readRecord(places: ChunkPlace[]): Promise<Uint8Array> {
    const plainBytes = sumOf(places, (place) => place.plainBytes);
    if (plainBytes > MAX_RECORD_BYTES)
      throw new Error(`it claims ${plainBytes} bytes, which is over the limit`);
    if (places.length < places[0].partCount) throw new Error("a part of it is missing");
    const pieces: Uint8Array[] = [];
    for (const place of places) {
      const stored = await this.#source.read(place.offset + CHUNK_HEADER_BYTES, place.storedBytes);
      if (this.#hash([stored]) !== place.checksum) throw new Error("its checksum is wrong");
      pieces.push(decompress(stored, place.plainBytes));
    }
    return pieces.length === 1 ? pieces[0] : concatBytes(pieces);
  }

  async #readIndex(): Promise<ChunkPlace[] | undefined> {
    const trailer = await this.#source.read(
      Math.max(0, this.#source.sizeBytes - TRAILER_BYTES),
      TRAILER_BYTES,
    );
    if (!startsWith(trailer.subarray(8), FILE_MAGIC)) return undefined;
    const indexOffset = Number(viewOf(trailer).getBigUint64(0, true));
    const [chunks] = copiesIn(await this.#walk(indexOffset));
    if (chunks?.[0].kind !== ChunkKind.index) return undefined;
    const places = parse(chunkIndex, decodeRecord(await this.#readRecord(chunks)));
    // Chunks that shared their bytes would multiply the work that a small file can cause.
    const isSound = places.every(
      (place, index) => isPlausible(place) && endOf(place) <= (places[index + 1]?.offset ?? indexOffset),
    );
    return isSound ? places : undefined;
  }

  /** Steps from header to header, and searches for the next one after damage. */
  async #walk(start: number): Promise<ChunkPlace[]> {
    const places: ChunkPlace[] = [];
    for (let offset = start; offset + CHUNK_HEADER_BYTES <= this.#source.sizeBytes; ) {
      const header = decodeChunkHeader(await this.#source.read(offset, CHUNK_HEADER_BYTES), this.#hash);
      const place = header && { ...header, offset };
      if (place && isPlausible(place) && endOf(place) <= this.#source.sizeBytes) {
        places.push(place);
        offset = endOf(place);
      } else {
        offset = await this.#nextHeader(offset + 1);
      }
    }
    return places;
  }

  async #nextHeader(from: number): Promise<number> {
    const window = await this.#source.read(from, SEARCH_BYTES + CHUNK_HEADER_BYTES);
    const letter = CHUNK_MAGIC.charCodeAt(0);
    for (let at = window.indexOf(letter); at >= 0 && at < SEARCH_BYTES; at = window.indexOf(letter, at + 1)) {
      if (decodeChunkHeader(window.subarray(at), this.#hash)) return from + at;
    }
    return from + SEARCH_BYTES;
  }
}
