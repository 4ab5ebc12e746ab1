import { type ByteSource, concatBytes, startsWith, viewOf } from "../../model/bytes.ts";
import { errorMessage } from "../../model/errors.ts";
import type { WarningLog } from "../../model/warnings.ts";
import {
  CHUNK_HEADER_BYTES,
  CHUNK_MAGIC,
  ChunkKind,
  type ChunkPlace,
  type Codecs,
  decodeChunkHeader,
  FILE_HEADER_BYTES,
  FILE_MAGIC,
  MAX_CHUNK_BYTES,
  TRAILER_BYTES,
} from "./chunks.ts";
import { decodeRecord } from "./records.ts";

const SEARCH_BYTES = 1 << 20;
/** Two million instances take 140 MiB and 30 million triangles 500 MiB. */
const MAX_RECORD_BYTES = 2 ** 31;

/** Finds the chunks of a file and decodes them. Damage becomes a warning, and costs only the record it hits. */
export class ChunkStore {
  readonly #source: ByteSource;
  readonly #codecs: Codecs;
  readonly #warnings: WarningLog;
  readonly #places = new Map<string, ChunkPlace[]>();

  static async open(source: ByteSource, codecs: Codecs, warnings: WarningLog): Promise<ChunkStore> {
    const store = new ChunkStore(source, codecs, warnings);
    let places = await store.#readIndex().catch(() => undefined);
    if (!places) {
      warnings.add(
        "file-damaged",
        "The file's index is missing or damaged, so its chunks were found by searching.",
      );
      places = await store.#walk(FILE_HEADER_BYTES);
    }
    for (const place of places) {
      const name = `${place.kind}:${place.key}`;
      const others = store.#places.get(name);
      if (others) others.push(place);
      else store.#places.set(name, [place]);
    }
    return store;
  }

  private constructor(source: ByteSource, codecs: Codecs, warnings: WarningLog) {
    this.#source = source;
    this.#codecs = codecs;
    this.#warnings = warnings;
  }

  placesOf(kind: ChunkKind, key: bigint): ChunkPlace[] {
    return this.#places.get(`${kind}:${key}`) ?? [];
  }

  /** The first undamaged copy of a record. `what` names it in a warning. */
  async record<Value>(kind: ChunkKind, key: bigint, what: string): Promise<Value | undefined> {
    const places = this.placesOf(kind, key);
    if (places.length === 0) this.#warnings.add("file-damaged", `The file lacks ${what}.`);
    for (const [first, { part, partCount }] of places.entries()) {
      if (part !== 0) continue;
      const value = await this.decode(
        places.slice(first, first + partCount),
        what,
        (record) => record as Value,
      );
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** Decodes the record that these chunks hold together. */
  async decode<Value>(
    places: ChunkPlace[],
    what: string,
    interpret: (record: unknown) => Value,
  ): Promise<Value | undefined> {
    try {
      return interpret(await this.#readRecord(places));
    } catch (error) {
      this.#warnings.add(
        "file-damaged",
        `Could not read ${what} at byte ${places[0].offset}: ${errorMessage(error)}.`,
      );
      return undefined;
    }
  }

  async #readRecord(places: ChunkPlace[]): Promise<unknown> {
    const plainBytes = places.reduce((sum, place) => sum + place.plainBytes, 0);
    if (plainBytes > Math.min(MAX_RECORD_BYTES, places.length * MAX_CHUNK_BYTES)) {
      throw new Error(`it claims ${plainBytes} bytes, which is over the limit`);
    }
    const pieces: Uint8Array[] = [];
    for (const place of places) {
      const stored = await this.#source.read(place.offset + CHUNK_HEADER_BYTES, place.storedBytes);
      if (this.#codecs.hash([stored]) !== place.checksum) throw new Error("its checksum is wrong");
      pieces.push(this.#codecs.zstd.decompress(stored, place.plainBytes));
    }
    return decodeRecord(pieces.length === 1 ? pieces[0] : concatBytes(pieces));
  }

  async #readIndex(): Promise<ChunkPlace[] | undefined> {
    const trailer = await this.#source.read(
      Math.max(0, this.#source.sizeBytes - TRAILER_BYTES),
      TRAILER_BYTES,
    );
    if (!startsWith(trailer.subarray(8), FILE_MAGIC)) return undefined;
    const chunks = await this.#walk(Number(viewOf(trailer).getBigUint64(0, true)));
    if (chunks[0]?.kind !== ChunkKind.index) return undefined;
    return (await this.#readRecord(chunks)) as ChunkPlace[];
  }

  /** Steps from header to header, and searches for the next one after damage. */
  async #walk(start: number): Promise<ChunkPlace[]> {
    const places: ChunkPlace[] = [];
    for (let offset = start; offset + CHUNK_HEADER_BYTES <= this.#source.sizeBytes; ) {
      const header = decodeChunkHeader(
        await this.#source.read(offset, CHUNK_HEADER_BYTES),
        this.#codecs.hash,
      );
      if (header) places.push({ ...header, offset });
      offset = header ? offset + CHUNK_HEADER_BYTES + header.storedBytes : await this.#nextHeader(offset + 1);
    }
    return places;
  }

  async #nextHeader(from: number): Promise<number> {
    const window = await this.#source.read(from, SEARCH_BYTES + CHUNK_HEADER_BYTES);
    const letter = CHUNK_MAGIC.charCodeAt(0);
    for (let at = window.indexOf(letter); at >= 0 && at < SEARCH_BYTES; at = window.indexOf(letter, at + 1)) {
      if (decodeChunkHeader(window.subarray(at), this.#codecs.hash)) return from + at;
    }
    return from + SEARCH_BYTES;
  }
}
