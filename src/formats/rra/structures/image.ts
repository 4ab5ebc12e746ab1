// The data of a structure chunk while it is written: metadata with parent links, header, and sections.

import { bytesOf } from "../../../model/bytes.ts";
import { NONE } from "../../../model/common.ts";
import { InputError } from "../../../model/errors.ts";
import { halfBits } from "../../../model/halves.ts";
import type { Build } from "../../../model/structures.ts";
import { boundChildren, LEAF_BIT, type Tree } from "../../../model/tree.ts";
import { formatBytes } from "../../../model/units.ts";
import {
  BUILD_FLAG_MASK,
  CHUNK_HEADER_WORDS,
  ChunkWord,
  HEADER_BYTES,
  HeaderWord,
  Info,
  LARGE_NODE_BYTES,
  Level,
  MAX_STRUCTURE_BYTES,
  MoreInfo,
  NO_ROTATION,
  NodeType,
  SMALL_NODE_BYTES,
  WAS_UPDATE,
  WideBoxWord,
  WideInstanceWord,
} from "./layout.ts";
import type { Placement } from "./placement.ts";
import { PLANE_STEPS } from "./read-boxes.ts";

const FIXED_METADATA_BYTES = 12;
/** 16.1. Below 8.0, RRA finds the leaves of a TLAS in another way. */
const BUILDER_VERSION = 0x100001;
const MIXED_HALF_POLICY = 2;
const MAX_QUANTA = 4096;

export interface StructureInput {
  build: Build;
  tree: Tree;
  /** Of the file's nodes. */
  width: 4 | 8;
  /** The address by which instances and rays name it. */
  identity: bigint;
}

export interface EncodedStructure {
  header: Uint8Array;
  data: Uint8Array;
}

/** The header fields that differ between the kinds of structure. */
type HeaderFields = Partial<Record<keyof typeof HeaderWord, number>>;

export class StructureImage {
  readonly tree: Tree;
  readonly placement: Placement;
  readonly words: Uint32Array;
  readonly floats: Float32Array;
  /** The pointer type of each leaf, to be set before `finish`. */
  readonly leafTypes: Uint8Array;
  readonly #metadataBytes: number;
  readonly #box = new Float32Array(6);

  /** `tailBytes` follow the nodes. */
  constructor(tree: Tree, placement: Placement, tailBytes: number) {
    const linkBytes = tree.width === 4 ? (placement.endOffset - HEADER_BYTES) / 16 : 0;
    this.tree = tree;
    this.placement = placement;
    this.#metadataBytes = HEADER_BYTES * (1 + Math.ceil(linkBytes / HEADER_BYTES));
    const totalBytes = this.#metadataBytes + placement.endOffset + tailBytes;
    if (totalBytes > MAX_STRUCTURE_BYTES) {
      throw new InputError(`it needs ${formatBytes(totalBytes)}, and the format allows 4 GiB. Split it.`);
    }
    this.words = new Uint32Array(totalBytes / 4);
    this.floats = new Float32Array(this.words.buffer);
    this.leafTypes = new Uint8Array(placement.leafOffsets.length);
  }

  wordAt(offset: number): number {
    return (this.#metadataBytes + offset) / 4;
  }

  /** For a reference as in `Tree.children`. */
  pointerTo(child: number): number {
    if (child >= LEAF_BIT) return this.#offsetOf(child) / 8 + this.leafTypes[child - LEAF_BIT];
    return this.#offsetOf(child) / 8 + (this.tree.halfNodes?.[child] ? NodeType.box16 : NodeType.box32);
  }

  /** Adds the box nodes and the headers. */
  finish({ flags, kind }: Build, identity: bigint, fields: HeaderFields): EncodedStructure {
    const { tree, words } = this;
    const isWide = tree.width === 8;
    if (tree.nodeCount > 0) this.#link(0, NONE);
    for (let node = 0; node < tree.nodeCount; node++) {
      // A node that the root does not lead to has no place.
      if (this.#offsetOf(node) === 0) continue;
      if (isWide) this.#writeWideBox(node);
      else this.#writeNarrowBox(node);
    }

    const box16Count = tree.halfNodes?.reduce((sum, isHalf) => sum + isHalf, 0) ?? 0;
    const buildFlags = (flags & BUILD_FLAG_MASK) | (kind === "update" ? WAS_UPDATE : 0);
    const halfPolicy = box16Count > 0 ? MIXED_HALF_POLICY : 0;
    const header: HeaderFields = {
      ...fields,
      info: (fields.info ?? 0) | (halfPolicy << Info.halfPolicyShift) | (buildFlags << Info.buildFlagsShift),
      metadataBytes: this.#metadataBytes,
      totalBytes: words.byteLength,
      boxesOffset: HEADER_BYTES,
      leavesOffset: this.placement.leavesOffset,
      box32Count: tree.nodeCount - box16Count,
      box16Count,
      builderVersion: BUILDER_VERSION,
      level: isWide ? Level.rdna4 : Level.rdna2,
      moreInfo: (kind === "compact" ? MoreInfo.compacted : 0) | (isWide ? MoreInfo.wide : 0),
    };
    for (const [name, value] of Object.entries(header)) {
      words[this.wordAt(0) + HeaderWord[name as keyof HeaderFields]] = value;
    }
    if (tree.nodeCount > 0) boundChildren(tree, 0, this.floats, this.wordAt(0) + HeaderWord.bounds);
    // RRA skips the parent links unless the metadata repeats its length.
    words[2] = this.#metadataBytes;

    const chunkHeader = new Uint32Array(CHUNK_HEADER_WORDS);
    new BigUint64Array(chunkHeader.buffer, 0, 1)[0] = identity - BigInt(this.#metadataBytes);
    chunkHeader[ChunkWord.fixedBytes] = FIXED_METADATA_BYTES;
    chunkHeader[ChunkWord.headerAt] = this.#metadataBytes;
    chunkHeader[ChunkWord.headerBytes] = HEADER_BYTES;
    chunkHeader[ChunkWord.isBlas] = (fields.info ?? 0) & Info.blas;
    return { header: bytesOf(chunkHeader), data: bytesOf(words) };
  }

  #offsetOf(child: number): number {
    const { nodeOffsets, leafOffsets } = this.placement;
    return child >= LEAF_BIT ? leafOffsets[child - LEAF_BIT] : nodeOffsets[child];
  }

  /** RRA finds the bounds of a node through its parent. Four-wide links run backwards from the header. */
  #link(child: number, parentPointer: number): void {
    const offset = this.#offsetOf(child);
    if (this.tree.width === 4) {
      this.words[this.wordAt(0) + 1 - offset / SMALL_NODE_BYTES] = parentPointer;
    } else if (child < LEAF_BIT) {
      this.words[this.wordAt(offset) + WideBoxWord.parent] = parentPointer;
    } else if (this.leafTypes[child - LEAF_BIT] === NodeType.instance) {
      this.words[this.wordAt(offset) + WideInstanceWord.parent] = parentPointer;
    }
  }

  #writeNarrowBox(node: number): void {
    const { children, childBounds, halfNodes } = this.tree;
    const at = this.wordAt(this.#offsetOf(node));
    for (let slot = 0; slot < 4; slot++) {
      const child = children[node * 4 + slot];
      this.words[at + slot] = child === NONE ? NONE : this.pointerTo(child);
      if (child === NONE) continue;
      this.#link(child, this.pointerTo(node));
      for (let plane = slot * 6; plane < slot * 6 + 6; plane++) {
        const value = childBounds[node * 24 + plane];
        if (halfNodes?.[node]) this.words[at + 4 + (plane >> 1)] |= halfBits(value) << ((plane & 1) * 16);
        else this.floats[at + 4 + plane] = value;
      }
    }
  }

  #writeWideBox(node: number): void {
    const { words, floats, tree } = this;
    const at = this.wordAt(this.#offsetOf(node));
    const children = tree.children.subarray(node * 8, node * 8 + 8).filter((child) => child !== NONE);
    const box = this.#box;
    boundChildren(tree, node, box);
    const exponents = [0, 1, 2].map((axis) =>
      Math.max(
        0,
        PLANE_STEPS.findIndex((step) => Math.fround(box[axis] + MAX_QUANTA * step) >= box[3 + axis]),
      ),
    );
    floats.set(box.subarray(0, 3), at + WideBoxWord.origin);
    words[at + WideBoxWord.shape] =
      exponents[0] | (exponents[1] << 8) | (exponents[2] << 16) | ((children.length - 1) << 28);
    words[at + WideBoxWord.rotation] = NO_ROTATION;

    for (const [slot, child] of children.entries()) {
      const kin = children.filter((other) => other >= LEAF_BIT === child >= LEAF_BIT);
      const offset = this.#offsetOf(child);
      if (child === kin[0])
        words[at + (child >= LEAF_BIT ? WideBoxWord.firstLeaf : WideBoxWord.firstBox)] = offset / 8;
      const next = kin.at(kin.indexOf(child) + 1);
      const advance = next === undefined ? 1 : (this.#offsetOf(next) - offset) / LARGE_NODE_BYTES;
      const childAt = at + WideBoxWord.children + slot * 3;
      words[childAt + 1] = 0xff << 24;
      words[childAt + 2] = ((this.pointerTo(child) & 15) << 24) | (advance << 28);
      for (let plane = 0; plane < 6; plane++) {
        const value = tree.childBounds[(node * 8 + slot) * 6 + plane];
        const quantum = quantise(value, box[plane % 3], PLANE_STEPS[exponents[plane % 3]], plane >= 3);
        words[childAt + (plane >> 1)] |= quantum << ((plane & 1) * 12);
      }
      this.#link(child, this.pointerTo(node));
    }
  }
}

/** Rounds outwards, except where the nearest plane is the value itself in 32 bits, as it is for a driver's. */
function quantise(value: number, origin: number, step: number, isMaximum: boolean): number {
  const place = (value - origin) / step;
  const isExact = Math.fround(origin + Math.round(place) * step) === value;
  const plane = isExact ? Math.round(place) : isMaximum ? Math.ceil(place) : Math.floor(place);
  return Math.max(0, Math.min(MAX_QUANTA - 1, plane - Number(isMaximum)));
}
