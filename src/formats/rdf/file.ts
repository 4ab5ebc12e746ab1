// RDF, the container of .rra files and newer .rgp files: a header, chunks of a header and data each, and an index that names them.

import { type ByteSource, decodeCString, startsWith, viewOf } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import { startChecksum } from "../../model/hashes.ts";
import { WarningLog } from "../../model/warnings.ts";
import { decompressPieces, ZstdError } from "../zstd/decompress.ts";

export const RDF_MAGIC = "AMD_RDF ";
export const RDF_VERSION = 3;
export const FILE_HEADER_BYTES = 32;
export const ENTRY_BYTES = 64;
const NAME_BYTES = 16;

export const FileField = { version: 8, indexOffset: 16, indexBytes: 24 } as const;
export const EntryField = {
  compression: 16,
  version: 20,
  headerOffset: 24,
  headerBytes: 32,
  dataOffset: 40,
  storedBytes: 48,
  plainBytes: 56,
} as const;

const PIECE_BYTES = 1 << 20;
const MAX_HEADER_BYTES = 4096;
/** Of names, notes and metadata. The notes of a million structures take 70 MiB. */
const MAX_SMALL_CHUNK_BYTES = 128 << 20;
// A claimed size is believed up to this many times the stored one. Beyond that, memory grows with the data.
const TRUSTED_EXPANSION = 16;

export interface Chunk {
  name: string;
  compressed: boolean;
  version: number;
  headerOffset: number;
  headerBytes: number;
  dataOffset: number;
  storedBytes: number;
  plainBytes: number;
}

export function isRdf(head: Uint8Array): boolean {
  return startsWith(head, RDF_MAGIC) || startsWith(head, "RTA_DATA");
}

function parseEntry(entry: Uint8Array): Chunk {
  const view = viewOf(entry);
  const size = (field: number): number => Number(view.getBigUint64(field, true));
  const compressed = entry[EntryField.compression] !== 0;
  return {
    name: decodeCString(entry.subarray(0, NAME_BYTES)),
    compressed,
    version: view.getUint32(EntryField.version, true),
    headerOffset: size(EntryField.headerOffset),
    headerBytes: size(EntryField.headerBytes),
    dataOffset: size(EntryField.dataOffset),
    storedBytes: size(EntryField.storedBytes),
    plainBytes: size(compressed ? EntryField.plainBytes : EntryField.storedBytes),
  };
}

async function readIndex(source: ByteSource, log: WarningLog): Promise<Chunk[]> {
  const header = await source.read(0, FILE_HEADER_BYTES);
  if (header.length < FILE_HEADER_BYTES)
    throw new InputError("the file ends inside its header. Copy it again.");
  const view = viewOf(header);
  const version = view.getUint32(FileField.version, true);
  if (version !== RDF_VERSION) {
    throw new InputError(
      `its container has version ${version}, and rayscope reads ${RDF_VERSION}. Update rayscope.`,
    );
  }
  const offset = Number(view.getBigUint64(FileField.indexOffset, true));
  const claimedCount = Math.floor(Number(view.getBigUint64(FileField.indexBytes, true)) / ENTRY_BYTES);
  const count = Math.min(claimedCount, Math.floor((source.sizeBytes - offset) / ENTRY_BYTES));
  if (offset < FILE_HEADER_BYTES || count <= 0) {
    throw new InputError(
      `it has no index of chunks at offset ${offset}; the file has ${source.sizeBytes} bytes. ` +
        "It was cut short, or its writer did not finish. Copy or capture it again.",
    );
  }
  if (count < claimedCount) {
    log.add(
      "file-damaged",
      `The index is cut at offset ${offset + count * ENTRY_BYTES}, so the chunks after the first ${count} are lost. ` +
        "Copy the file again.",
    );
  }
  const chunks: Chunk[] = [];
  // Entries that share their data would multiply the work that a small file can cause.
  const taken = new Set<number>();
  for (let done = 0; done < count * ENTRY_BYTES; done += PIECE_BYTES) {
    const piece = await source.read(offset + done, Math.min(PIECE_BYTES, count * ENTRY_BYTES - done));
    for (let at = 0; at + ENTRY_BYTES <= piece.length; at += ENTRY_BYTES) {
      const chunk = parseEntry(piece.subarray(at, at + ENTRY_BYTES));
      if (chunk.storedBytes > 0 && taken.has(chunk.dataOffset)) {
        log.add(
          "file-damaged",
          `The index entry at offset ${offset + done + at} repeats another and was skipped.`,
        );
      } else {
        chunks.push(chunk);
        if (chunk.storedBytes > 0) taken.add(chunk.dataOffset);
      }
    }
  }
  return chunks;
}

/** The names of a container's chunks, which tell what kind of file it is. None where it has no index. */
export async function chunkNames(source: ByteSource): Promise<Set<string>> {
  try {
    return new Set((await readIndex(source, new WarningLog())).map(({ name }) => name));
  } catch (error) {
    if (error instanceof InputError) return new Set();
    throw error;
  }
}

export class RdfFile {
  readonly chunks: readonly Chunk[];
  readonly #source: ByteSource;
  readonly #log: WarningLog;

  static async open(source: ByteSource, log: WarningLog): Promise<RdfFile> {
    return new RdfFile(source, await readIndex(source, log), log);
  }

  private constructor(source: ByteSource, chunks: Chunk[], log: WarningLog) {
    this.#source = source;
    this.chunks = chunks;
    this.#log = log;
  }

  named(...names: string[]): Chunk[] {
    return this.chunks.filter(({ name }) => names.includes(name));
  }

  header({ headerOffset, headerBytes }: Chunk): Promise<Uint8Array> {
    return this.#read(headerOffset, Math.min(headerBytes, MAX_HEADER_BYTES));
  }

  /** The data in order. Each piece may be overwritten by the next. Damage ends it early, with a warning. */
  async *pieces(chunk: Chunk, log = this.#log): AsyncIterable<Uint8Array> {
    if (chunk.storedBytes === 0) return;
    const stored = this.#storedPieces(chunk);
    let doneBytes = 0;
    try {
      for await (const piece of chunk.compressed ? decompressPieces(stored, chunk.plainBytes) : stored) {
        doneBytes += piece.length;
        yield piece;
      }
    } catch (error) {
      if (!(error instanceof ZstdError)) throw error;
    }
    if (doneBytes < chunk.plainBytes) this.#warnOfEnd(chunk, doneBytes, log);
  }

  /** Of the data as it is stored. */
  async checksum(chunk: Chunk): Promise<bigint> {
    const checksum = await startChecksum();
    for await (const piece of this.#storedPieces(chunk)) checksum.update(piece);
    return checksum.digest();
  }

  /** As much of the data as is readable, at an address that suits 32-bit views. */
  async data(chunk: Chunk, maxBytes = MAX_SMALL_CHUNK_BYTES): Promise<Uint8Array> {
    const wantedBytes = Math.min(chunk.plainBytes, maxBytes);
    if (!chunk.compressed) {
      const bytes = await this.#read(chunk.dataOffset, wantedBytes);
      if (bytes.length < chunk.plainBytes) this.#warnOfEnd(chunk, bytes.length);
      return bytes.byteOffset % 4 === 0 ? bytes : new Uint8Array(bytes);
    }
    const storedBytes = Math.min(chunk.storedBytes, this.#source.sizeBytes);
    let bytes = new Uint8Array(Math.min(wantedBytes, storedBytes * TRUSTED_EXPANSION));
    let length = 0;
    for await (const piece of this.pieces(chunk)) {
      if (length + piece.length > wantedBytes) {
        this.#warnOfEnd(chunk, length);
        break;
      }
      if (length + piece.length > bytes.length) {
        const grown = new Uint8Array(Math.min(wantedBytes, (length + piece.length) * 2));
        grown.set(bytes.subarray(0, length));
        bytes = grown;
      }
      bytes.set(piece, length);
      length += piece.length;
    }
    return bytes.subarray(0, length);
  }

  async #read(offset: number, lengthBytes: number, room?: Uint8Array): Promise<Uint8Array> {
    const available = Math.min(lengthBytes, this.#source.sizeBytes - offset);
    return available > 0 ? this.#source.read(offset, available, room) : new Uint8Array();
  }

  async *#storedPieces({ dataOffset, storedBytes }: Chunk): AsyncGenerator<Uint8Array> {
    const room = new Uint8Array(Math.min(PIECE_BYTES, storedBytes));
    for (let done = 0; done < storedBytes; done += PIECE_BYTES) {
      const piece = await this.#read(dataOffset + done, Math.min(PIECE_BYTES, storedBytes - done), room);
      if (piece.length === 0) return;
      yield piece;
    }
  }

  #warnOfEnd({ name, dataOffset, plainBytes }: Chunk, doneBytes: number, log = this.#log): void {
    log.add(
      "file-damaged",
      `The ${name} chunk at offset ${dataOffset} is cut or damaged: ${doneBytes} of its ${plainBytes} bytes ` +
        "are readable. Copy the file again.",
    );
  }
}
