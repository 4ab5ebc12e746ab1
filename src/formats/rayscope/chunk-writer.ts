import { type ByteSink, bytesOf, concatBytes } from "../../model/bytes.ts";
import { errorMessage, InputError } from "../../model/errors.ts";
import type { Compressed } from "../../model/sink.ts";
import { formatBytes } from "../../model/units.ts";
import {
  ChunkKind,
  type ChunkPlace,
  type Codecs,
  compressChunk,
  encodeChunkHeader,
  FILE_MAGIC,
  FORMAT_VERSION,
  MAX_CHUNK_BYTES,
  MAX_RECORD_BYTES,
} from "./chunks.ts";
import { recordEncoder } from "./records.ts";
import { endOfValue } from "./value-counts.ts";

const MAGIC_BYTES = new TextEncoder().encode(FILE_MAGIC);
const FILE_HEADER = concatBytes([MAGIC_BYTES, bytesOf(Uint32Array.of(FORMAT_VERSION, 0))]);

/** The reader's own limits, so that nothing is written which it would refuse. */
function requireReadable(record: Uint8Array): void {
  try {
    if (record.length > MAX_RECORD_BYTES) throw new Error(`it is over ${formatBytes(MAX_RECORD_BYTES)}`);
    endOfValue(record);
  } catch (error) {
    throw new InputError(
      `A record is too large for a .rayscope file: ${errorMessage(error)}. Split the structure.`,
    );
  }
}

/** Appends chunks to a file, and keeps their places for the index. */
export class ChunkWriter {
  readonly #sink: ByteSink;
  readonly #codecs: Codecs;
  readonly #places: ChunkPlace[] = [];
  readonly #encode = recordEncoder();
  #offset = 0;

  constructor(sink: ByteSink, codecs: Codecs) {
    this.#sink = sink;
    this.#codecs = codecs;
  }

  writeRecord(kind: ChunkKind, key: bigint, value: unknown, copyCount = 1): void {
    this.writeEncoded(kind, key, this.#encode(value), copyCount);
  }

  writeEncoded(kind: ChunkKind, key: bigint, record: Uint8Array, copyCount = 1): void {
    requireReadable(record);
    const partCount = Math.ceil(record.length / MAX_CHUNK_BYTES);
    for (let copy = 0; copy < copyCount; copy++) {
      for (let part = 0; part < partCount; part++) {
        const piece = record.subarray(part * MAX_CHUNK_BYTES, (part + 1) * MAX_CHUNK_BYTES);
        this.writeChunk({ kind, key, part, partCount }, compressChunk([piece], this.#codecs));
      }
    }
  }

  writeChunk(identity: Pick<ChunkPlace, "kind" | "key" | "part" | "partCount">, content: Compressed): void {
    if (this.#offset === 0) this.#append([FILE_HEADER]);
    const { bytes, plainBytes, checksum } = content;
    const place = { ...identity, storedBytes: bytes.length, plainBytes, checksum, offset: this.#offset };
    this.#append([encodeChunkHeader(place, this.#codecs.hash), bytes]);
    this.#places.push(place);
  }

  /** Ends the file. */
  writeIndex(): void {
    const indexOffset = this.#offset;
    this.writeRecord(ChunkKind.index, 0n, this.#places);
    this.#append([bytesOf(BigUint64Array.of(BigInt(indexOffset))), MAGIC_BYTES]);
  }

  /** One write, so that a full disk leaves no half of a chunk behind. */
  #append(parts: Uint8Array[]): void {
    const bytes = concatBytes(parts);
    this.#sink.write(bytes);
    this.#offset += bytes.length;
  }
}
