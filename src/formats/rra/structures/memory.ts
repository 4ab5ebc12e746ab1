import { viewOf } from "../../../model/bytes.ts";
import { InputError } from "../../../model/errors.ts";
import type { StructureType } from "../../../model/structures.ts";
import {
  CHUNK_HEADER_WORDS,
  ChunkWord,
  GeometryType,
  HEADER_BYTES,
  HeaderWord,
  Level,
  MoreInfo,
  RADV_HEADER_BYTES,
} from "./layout.ts";

export interface ChunkHeader {
  /** Of the first byte of the data. */
  address: bigint;
  /** The place of the structure's header in the data, which is the length of its metadata. */
  headerAt: number;
  headerBytes: number;
  isBlas: boolean;
}

/** Whose conventions a structure follows. RADV passes on its own encodings, except in its files of 2022. */
export type Producer = "amd" | "radv" | "early-radv" | "rayscope";

export function isRadv(producer: Producer): boolean {
  return producer === "radv" || producer === "early-radv";
}

export interface StructurePlace extends ChunkHeader {
  producer: Producer;
  /** Entries that it may have beyond one per word. RADV stores nothing for an inactive one; others store a pointer. */
  unstoredRoom: number;
}

export function parseChunkHeader(bytes: Uint8Array): ChunkHeader {
  if (bytes.length < CHUNK_HEADER_WORDS * 4) throw new InputError("its chunk header is cut");
  const view = viewOf(bytes);
  return {
    address: view.getBigUint64(ChunkWord.address * 4, true),
    headerAt: view.getUint32(ChunkWord.headerAt * 4, true),
    headerBytes: view.getUint32(ChunkWord.headerBytes * 4, true),
    isBlas: (view.getUint32(ChunkWord.isBlas * 4, true) & 1) === 1,
  };
}

/** The data of a structure chunk, addressed by the offsets that its nodes use. */
export class StructureMemory {
  readonly producer: Producer;
  readonly type: StructureType;
  readonly isWide: boolean;
  readonly words: Uint32Array;
  readonly floats: Float32Array;
  readonly halves: Uint16Array;
  /** The words of the structure's header. */
  readonly header: Uint32Array;
  readonly boxesOffset: number;
  /** The offset at which the data ends, and that at which its nodes do. */
  readonly endOffset: number;
  readonly nodesEndOffset: number;
  /** How many primitives or instances are believed. */
  readonly maxEntries: number;
  readonly #shiftBytes: number;

  constructor(data: Uint8Array, { headerAt, headerBytes, isBlas, producer, unstoredRoom }: StructurePlace) {
    const isSized = headerBytes >= RADV_HEADER_BYTES && headerBytes % 4 === 0 && headerAt % 4 === 0;
    if (!isSized || headerAt + headerBytes > data.length)
      throw new InputError("its header lies outside its data");
    const wordCount = Math.floor(data.length / 4);
    this.producer = producer;
    this.maxEntries = wordCount + unstoredRoom;
    this.words = new Uint32Array(data.buffer, data.byteOffset, wordCount);
    this.floats = new Float32Array(data.buffer, data.byteOffset, wordCount);
    this.halves = new Uint16Array(data.buffer, data.byteOffset, wordCount * 2);
    const header = this.words.slice(headerAt / 4, (headerAt + RADV_HEADER_BYTES) / 4);
    this.header = header;

    const level = header[HeaderWord.level];
    if (level > Level.rdna3 && level !== Level.rdna4) {
      throw new InputError(`its nodes are of RT IP level ${level}, which rayscope cannot read`);
    }
    this.isWide = level === Level.rdna4 || (header[HeaderWord.moreInfo] & MoreInfo.wide) !== 0;
    // RADV 25.0 calls an empty TLAS a BLAS, but one of instances. To AMD's driver that type is compressed triangles.
    const holdsInstances = isRadv(producer) && header[HeaderWord.geometryType] === GeometryType.radvInstances;
    this.type = isBlas && !holdsInstances ? "blas" : "tlas";

    this.boxesOffset = header[HeaderWord.boxesOffset] || HEADER_BYTES;
    if (this.boxesOffset % HEADER_BYTES !== 0) throw new InputError("its nodes start at no node boundary");
    this.#shiftBytes = headerAt + headerBytes - this.boxesOffset;
    this.endOffset = wordCount * 4 - this.#shiftBytes;
    // A four-wide TLAS of AMD's has no geometry section, and early files of RADV's place neither.
    const sections = [header[HeaderWord.geometryOffset], header[HeaderWord.pointersOffset]];
    const isAfterLeaves = (offset: number): boolean =>
      offset > header[HeaderWord.leavesOffset] && producer !== "early-radv";
    this.nodesEndOffset = Math.min(this.endOffset, sections.find(isAfterLeaves) ?? this.endOffset);
  }

  get isRadv(): boolean {
    return isRadv(this.producer);
  }

  /** The position in `words` and `floats` of what lies at an offset. */
  wordAt(offset: number): number {
    return (offset + this.#shiftBytes) >>> 2;
  }

  holdsNode(offset: number, sizeBytes: number): boolean {
    return offset >= this.boxesOffset && offset + sizeBytes <= this.nodesEndOffset;
  }

  /** How many of `count` records from an offset are in the data. */
  recordsAt(offset: number, recordBytes: number, count: number): number {
    if (offset < this.boxesOffset || offset % 4 !== 0) return 0;
    return Math.max(0, Math.min(count, Math.floor((this.endOffset - offset) / recordBytes)));
  }
}
