// The container of a .rayscope file. docs/file-format.md describes the bytes.

import { bytesOf, concatBytes, startsWith, viewOf } from "../../model/bytes.ts";
import { sumOf } from "../../model/collections.ts";
import { type ContentHasher, loadContentHasher } from "../../model/hashes.ts";
import type { Compressed } from "../../model/sink.ts";
import { type Compress, loadCompressor } from "../zstd/compress.ts";

export const FILE_MAGIC = "RAYSCOPE";
export const FORMAT_VERSION = 3;
export const FILE_HEADER_BYTES = 16;

export const CHUNK_MAGIC = "RSCK";
export const CHUNK_HEADER_BYTES = 48;

/** The last bytes of a whole file: the position of the index chunk, then the file's magic again. */
export const TRAILER_BYTES = 16;

export const ChunkKind = {
  index: 0,
  /** Only in version 1. */
  table: 1,
  geometry: 2,
  instances: 3,
  tree: 4,
  rays: 5,
  rows: 6,
  commit: 7,
  picture: 8,
} as const;
export type ChunkKind = (typeof ChunkKind)[keyof typeof ChunkKind];

/** A record larger than this is cut into several chunks, which bounds the memory of the codec. */
export const MAX_CHUNK_BYTES = 16 << 20;

/** Two million instances take 140 MiB and 30 million triangles 500 MiB. */
export const MAX_RECORD_BYTES = 2 ** 31;

export interface ChunkHeader {
  kind: number;
  /** Which rows, content hash, build, dispatch or picture. */
  key: bigint;
  /** The piece of a record, counted from 0. For rays, the batch. */
  part: number;
  partCount: number;
  storedBytes: number;
  plainBytes: number;
  checksum: bigint;
}

export interface ChunkPlace extends ChunkHeader {
  /** Of the header. */
  offset: number;
}

export interface Codecs {
  compress: Compress;
  hash: ContentHasher;
}

export async function loadCodecs(): Promise<Codecs> {
  const [compress, hash] = await Promise.all([loadCompressor(), loadContentHasher()]);
  return { compress, hash };
}

const HEADER_CHECK_AT = 44;

function headerCheck(header: Uint8Array, hash: ContentHasher): number {
  return Number(BigInt.asUintN(32, hash([header.subarray(0, HEADER_CHECK_AT)])));
}

export function encodeChunkHeader(header: ChunkHeader, hash: ContentHasher): Uint8Array {
  const view = new DataView(new ArrayBuffer(CHUNK_HEADER_BYTES));
  const bytes = bytesOf(view);
  bytes.set(new TextEncoder().encode(CHUNK_MAGIC));
  view.setUint32(4, header.kind, true);
  view.setBigUint64(8, header.key, true);
  view.setUint32(16, header.part, true);
  view.setUint32(20, header.partCount, true);
  view.setUint32(24, header.storedBytes, true);
  view.setUint32(28, header.plainBytes, true);
  view.setBigUint64(32, header.checksum, true);
  view.setUint32(HEADER_CHECK_AT, headerCheck(bytes, hash), true);
  return bytes;
}

/** Returns nothing unless the bytes start with a whole, undamaged header. */
export function decodeChunkHeader(bytes: Uint8Array, hash: ContentHasher): ChunkHeader | undefined {
  if (bytes.length < CHUNK_HEADER_BYTES || !startsWith(bytes, CHUNK_MAGIC)) return undefined;
  const view = viewOf(bytes);
  if (view.getUint32(HEADER_CHECK_AT, true) !== headerCheck(bytes, hash)) return undefined;
  return {
    kind: view.getUint32(4, true),
    key: view.getBigUint64(8, true),
    part: view.getUint32(16, true),
    partCount: view.getUint32(20, true),
    storedBytes: view.getUint32(24, true),
    plainBytes: view.getUint32(28, true),
    checksum: view.getBigUint64(32, true),
  };
}

/** Makes a zstd frame of each piece. */
export function compressChunk(pieces: readonly Uint8Array[], { compress, hash }: Codecs): Compressed {
  const bytes = concatBytes(pieces.map((piece) => compress(piece)));
  return { bytes, plainBytes: sumOf(pieces, (piece) => piece.length), checksum: hash([bytes]) };
}
