// Writes the leaves of a BLAS as packets, and reads a tree back from its image.

import { lastAtOrBelow } from "../model/collections.ts";
import { NONE } from "../model/common.ts";
import {
  type AabbGeometry,
  type Geometry,
  primitiveCount,
  type TriangleGeometry,
} from "../model/structures.ts";
import { LEAF_BIT, leafCountOf, type Tree } from "../model/tree.ts";
import { allocateImage, type BlasImage, type Image, nodeStrideBytes, writeNodes } from "./image.ts";
import {
  BOX_TESTS,
  NODE_BYTES,
  NODE_CHILDREN,
  NODE_COUNTS,
  PACKET_BOX,
  PACKET_BYTES_PER_PRIMITIVE,
  PACKET_GEOMETRY,
  PACKET_NEXT,
  PACKET_PRIMITIVE_COUNT,
  PACKET_PRIMITIVES,
  PACKET_STEPS,
  PACKET_TRIANGLE_COUNT,
  TAG_BOX,
  TAG_MASK,
  TAG_TRIANGLES,
} from "./layout.ts";
import { boundBoxes } from "./primitives.ts";

// The kernel reads the last row of the last packet as a whole vector.
const PADDING_BYTES = 16;

/** An image where it was loaded. */
export interface LoadedImage extends Omit<BlasImage, "words"> {
  words: Uint32Array;
  address: number;
}

function packetBytes(primitives: number): number {
  return PACKET_PRIMITIVES + primitives * PACKET_BYTES_PER_PRIMITIVE;
}

/** Cuts the leaves of a tree into packets: runs of up to four triangles of one geometry, and single boxes. */
class Packer {
  readonly #tree: Tree;
  readonly #geometries: readonly Geometry[];
  readonly #counts: number[];
  readonly #box = new Float32Array(6);

  constructor(tree: Tree, geometries: readonly Geometry[]) {
    this.#tree = tree;
    this.#geometries = geometries;
    this.#counts = geometries.map(primitiveCount);
  }

  /** An empty leaf has one empty packet. */
  measureBytes(): number {
    const { leafStart } = this.#tree;
    let bytes = 0;
    for (let leaf = 0; leaf < leafStart.length - 1; leaf++) {
      let first = leafStart[leaf];
      do {
        const end = this.#packetEnd(first, leafStart[leaf + 1]);
        bytes += packetBytes(this.#countPrimitives(first, end));
        first = end;
      } while (first < leafStart[leaf + 1]);
    }
    return bytes;
  }

  /** Returns the reference of each leaf. */
  write({ words, nodeBytes }: Image): Uint32Array {
    const { leafStart, itemGeometry, itemPrimitive } = this.#tree;
    const bytes = new Uint8Array(words.buffer);
    const floats = new Float32Array(words.buffer);
    const references = new Uint32Array(leafCountOf(this.#tree));
    for (let leaf = 0, at = nodeBytes; leaf < references.length; leaf++) {
      let first = leafStart[leaf];
      let previous = 0;
      do {
        const end = this.#packetEnd(first, leafStart[leaf + 1]);
        const count = this.#countPrimitives(first, end);
        let tag = TAG_TRIANGLES;
        bytes[at + PACKET_PRIMITIVE_COUNT] = count;
        for (let item = first, lane = (at + PACKET_PRIMITIVES) / 4; item < end; item++) {
          if (!this.#exists(item)) continue;
          const geometry = this.#geometries[itemGeometry[item]];
          words[(at + PACKET_GEOMETRY) / 4] = itemGeometry[item];
          words[lane] = itemPrimitive[item];
          if (geometry.kind === "triangles") {
            writeTriangle(geometry, itemPrimitive[item], floats, lane++ + count, count);
            bytes[at + PACKET_TRIANGLE_COUNT] = count;
          } else if (this.#writeBox(geometry, itemPrimitive[item], floats, (at + PACKET_BOX) / 4))
            tag = TAG_BOX;
        }
        if (first === leafStart[leaf]) {
          // However many packets a leaf takes, it is one step.
          bytes[at + PACKET_STEPS] = 1;
          references[leaf] = at + tag;
        } else bytes[previous + PACKET_NEXT] = at - previous + tag;
        previous = at;
        at += packetBytes(count);
        first = end;
      } while (first < leafStart[leaf + 1]);
    }
    return references;
  }

  #packetEnd(first: number, leafEnd: number): number {
    if (first >= leafEnd) return first;
    const { itemGeometry } = this.#tree;
    const geometry = itemGeometry[first];
    const limit = Math.min(leafEnd, first + (this.#geometries[geometry]?.kind === "triangles" ? 4 : 1));
    let end = first + 1;
    while (end < limit && itemGeometry[end] === geometry) end++;
    return end;
  }

  /** A driver's tree may have items that name no primitive. They are left out. */
  #exists(item: number): boolean {
    return this.#tree.itemPrimitive[item] < this.#counts[this.#tree.itemGeometry[item]];
  }

  #countPrimitives(first: number, end: number): number {
    let count = 0;
    for (let item = first; item < end; item++) if (this.#exists(item)) count++;
    return count;
  }

  /** Returns whether the box is active. */
  #writeBox({ boxes }: AabbGeometry, primitive: number, floats: Float32Array, at: number): boolean {
    const box = this.#box;
    boundBoxes(boxes, box, primitive);
    for (let axis = 0; axis < 3; axis++) {
      floats[at + axis] = box[axis];
      floats[at + 4 + axis] = box[3 + axis];
    }
    return !Number.isNaN(box[0]);
  }
}

function writeTriangle(
  { positions, indices }: TriangleGeometry,
  primitive: number,
  floats: Float32Array,
  at: number,
  rowLength: number,
): void {
  for (let corner = 0; corner < 3; corner++, at += rowLength) {
    const vertex = (indices ? indices[primitive * 3 + corner] : primitive * 3 + corner) * 3;
    floats[at] = positions[vertex];
    floats[at + 3 * rowLength] = positions[vertex + 1];
    floats[at + 6 * rowLength] = positions[vertex + 2];
  }
}

/** The geometries must be `placed`. */
export function packBlas(tree: Tree, geometries: readonly Geometry[]): Image {
  const packer = new Packer(tree, geometries);
  const image = allocateImage(tree, packer.measureBytes() + PADDING_BYTES);
  writeNodes(image, tree, packer.write(image));
  return image;
}

function headerByte(words: Uint32Array, packet: number, field: number): number {
  return (words[packet / 4] >>> (field * 8)) & 0xff;
}

/** Where the first packet of each leaf lies in the image, and then where the last leaf ends. */
export function leafOffsets({ words, nodeBytes, leafCount }: LoadedImage): Uint32Array {
  const offsets = new Uint32Array(leafCount + 1).fill(nodeBytes, 0, 1);
  for (let leaf = 0, at = nodeBytes; leaf < leafCount; ) {
    const isLast = headerByte(words, at, PACKET_NEXT) === 0;
    at += packetBytes(headerByte(words, at, PACKET_PRIMITIVE_COUNT));
    if (isLast) offsets[++leaf] = at;
  }
  return offsets;
}

/** The reference of a leaf, which only its parent holds, by where its first packet lies. */
export function leafReferences({ words, nodeBytes, address }: LoadedImage): Map<number, number> {
  const references = new Map<number, number>();
  for (let at = NODE_CHILDREN / 4; at < nodeBytes / 4; at += NODE_BYTES / 4) {
    for (let lane = 0; lane < 4; lane++) {
      const reference = words[at + lane] - address;
      references.set(reference - (reference & TAG_MASK), reference);
    }
  }
  return references;
}

/** The tree that rayscope built, from its image. */
export function unpackTree(image: LoadedImage): Tree {
  const { words, address, nodeBytes, width, nodeCount, leafCount, itemCount } = image;
  const offsets = leafOffsets(image);
  const leafStart = new Uint32Array(leafCount + 1);
  const itemGeometry = new Uint32Array(itemCount);
  const itemPrimitive = new Uint32Array(itemCount);
  for (let leaf = 0, item = 0, at = nodeBytes; leaf < leafCount; leafStart[++leaf] = item) {
    while (at < offsets[leaf + 1]) {
      const count = headerByte(words, at, PACKET_PRIMITIVE_COUNT);
      for (let lane = 0; lane < count; lane++, item++) {
        itemGeometry[item] = words[(at + PACKET_GEOMETRY) / 4];
        itemPrimitive[item] = words[(at + PACKET_PRIMITIVES) / 4 + lane];
      }
      at += packetBytes(count);
    }
  }

  const floats = new Float32Array(words.buffer, words.byteOffset, words.length);
  const children = new Uint32Array(nodeCount * width).fill(NONE);
  const childBounds = new Float32Array(children.length * 6);
  const strideBytes = nodeStrideBytes(image);
  for (let node = 0; node < nodeCount; node++) {
    const start = (node * strideBytes) / 4;
    for (let index = 0; index < words[start + NODE_COUNTS / 4 + BOX_TESTS]; index++) {
      const slot = node * width + index;
      const lane = start + (index >> 2) * (NODE_BYTES / 4) + (index & 3);
      const offset = words[lane + NODE_CHILDREN / 4] - address;
      children[slot] =
        offset < nodeBytes
          ? Math.floor(offset / strideBytes)
          : LEAF_BIT + lastAtOrBelow(offsets, offset, (first) => first);
      for (let axis = 0; axis < 3; axis++) {
        childBounds[slot * 6 + axis] = floats[lane + axis * 8];
        childBounds[slot * 6 + 3 + axis] = floats[lane + axis * 8 + 4];
      }
    }
  }
  return {
    provenance: "modelled",
    width,
    nodeCount,
    children,
    childBounds,
    leafStart,
    itemGeometry,
    itemPrimitive,
  };
}
