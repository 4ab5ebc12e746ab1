import { type ByteSink, concatBytes, viewOf } from "../../model/bytes.ts";
import { type Checksum, startChecksum } from "../../model/hashes.ts";
import { type Compress, loadCompressor } from "../zstd/compress.ts";
import {
  type Chunk,
  ENTRY_BYTES,
  EntryField,
  FILE_HEADER_BYTES,
  FileField,
  RDF_MAGIC,
  RDF_VERSION,
} from "./file.ts";

// A chunk is a run of zstd frames, which any decoder takes as one. That is what lets it be written as it comes.
const FRAME_BYTES = 4 << 20;
const MIN_COMPRESSED_BYTES = 1024;

function encodeEntry(chunk: Chunk): Uint8Array {
  const entry = new Uint8Array(ENTRY_BYTES);
  const view = viewOf(entry);
  entry.set(new TextEncoder().encode(chunk.name));
  entry[EntryField.compression] = Number(chunk.compressed);
  view.setUint32(EntryField.version, chunk.version, true);
  for (const field of ["headerOffset", "headerBytes", "dataOffset", "storedBytes"] as const) {
    view.setBigUint64(EntryField[field], BigInt(chunk[field]), true);
  }
  if (chunk.compressed) view.setBigUint64(EntryField.plainBytes, BigInt(chunk.plainBytes), true);
  return entry;
}

interface Encoding {
  compress: boolean;
  frameBytes: number;
}

export class RdfWriter {
  readonly #encoding: Encoding;
  readonly #sink: ByteSink;
  readonly #compress: Compress;
  #chunks: Chunk[] = [];
  #offset = 0;

  static async create(sink: ByteSink, encoding: Partial<Encoding> = {}): Promise<RdfWriter> {
    return new RdfWriter(sink, await loadCompressor(), {
      compress: true,
      frameBytes: FRAME_BYTES,
      ...encoding,
    });
  }

  private constructor(sink: ByteSink, compress: Compress, encoding: Encoding) {
    this.#encoding = encoding;
    this.#sink = sink;
    this.#compress = compress;
    this.#append(this.#fileHeader(0, 0));
  }

  add(name: string, version: number, data: Uint8Array, header?: Uint8Array): Chunk {
    const chunk = this.#begin(name, version, header);
    this.#addData(chunk, data, data.length >= MIN_COMPRESSED_BYTES);
    return chunk;
  }

  /** Moves chunks to the end of the index, whose order is the one that counts. */
  listInOrder(chunks: readonly Chunk[]): void {
    const moved = new Set(chunks);
    this.#chunks = [...this.#chunks.filter((chunk) => !moved.has(chunk)), ...chunks];
  }

  /** The checksum is that of the data as it is stored. */
  async addStream(
    name: string,
    version: number,
    pieces: AsyncIterable<Uint8Array>,
    header?: Uint8Array,
  ): Promise<Chunk & { checksum: bigint }> {
    const checksum = await startChecksum();
    const chunk = this.#begin(name, version, header);
    for await (const piece of pieces) this.#addData(chunk, piece, true, checksum);
    return { ...chunk, checksum: checksum.digest() };
  }

  finish(): void {
    const indexOffset = this.#offset;
    this.#append(concatBytes(this.#chunks.map(encodeEntry)));
    this.#sink.patch(0, this.#fileHeader(indexOffset, this.#offset - indexOffset));
  }

  #begin(name: string, version: number, header: Uint8Array = new Uint8Array()): Chunk {
    const place = { headerOffset: this.#offset, headerBytes: header.length };
    this.#append(header);
    const sizes = { dataOffset: this.#offset, storedBytes: 0, plainBytes: 0 };
    const chunk = { name, version, compressed: false, ...place, ...sizes };
    this.#chunks.push(chunk);
    return chunk;
  }

  #addData(chunk: Chunk, data: Uint8Array, isWorthCompressing: boolean, checksum?: Checksum): void {
    const { compress, frameBytes } = this.#encoding;
    const compressed = compress && isWorthCompressing;
    for (let at = 0; at < data.length; at += frameBytes) {
      const plain = data.subarray(at, at + frameBytes);
      const stored = compressed ? this.#compress(plain) : plain;
      this.#append(stored);
      checksum?.update(stored);
      chunk.compressed = compressed;
    }
    chunk.plainBytes += data.length;
    chunk.storedBytes = this.#offset - chunk.dataOffset;
  }

  #fileHeader(indexOffset: number, indexBytes: number): Uint8Array {
    const header = new Uint8Array(FILE_HEADER_BYTES);
    const view = viewOf(header);
    header.set(new TextEncoder().encode(RDF_MAGIC));
    view.setUint32(FileField.version, RDF_VERSION, true);
    view.setBigUint64(FileField.indexOffset, BigInt(indexOffset), true);
    view.setBigUint64(FileField.indexBytes, BigInt(indexBytes), true);
    return header;
  }

  #append(bytes: Uint8Array): void {
    this.#sink.write(bytes);
    this.#offset += bytes.length;
  }
}
