import { sumValues } from "../../../model/collections.ts";
import { NONE } from "../../../model/common.ts";
import { InputError } from "../../../model/errors.ts";
import { GeometryFlag } from "../../../model/flags.ts";
import { type Build, type Geometry, primitiveCount } from "../../../model/structures.ts";
import { LEAF_BIT, leafCountOf, PrimitiveCoordinates, type Tree } from "../../../model/tree.ts";
import { type EncodedStructure, StructureImage, type StructureInput } from "./image.ts";
import {
  Compression,
  GEOMETRY_FLAGS_SHIFT,
  GEOMETRY_RECORD_WORDS,
  GeometryType,
  Info,
  LARGE_NODE_BYTES,
  LeafWord,
  NodeType,
  SMALL_NODE_BYTES,
  typeOfPair,
  UNROTATED,
} from "./layout.ts";
import { type Placement, placeAsBefore, placeFromScratch } from "./placement.ts";
import { reshape } from "./reshape.ts";
import { type PacketPair, writePacket } from "./write-packet.ts";

// A child moves the cursor on by at most this many packets.
const MAX_PACKETS_PER_LEAF = 15;
/** The control byte of a triangle that is stored from its first, second or third corner on. */
const CONTROL_BY_TURN = [UNROTATED, 0 | (1 << 2), 2 | (0 << 2)] as const;

class BlasEncoder {
  readonly #geometries: readonly Geometry[];
  /** The coordinates again, as bits, which tell 0 from -0. */
  readonly #bits: Uint32Array[];
  readonly #stride: number;
  readonly #counts: number[];
  readonly #primitiveCount: number;
  readonly #tree: Tree;

  constructor(source: Tree, geometries: readonly Geometry[], width: 4 | 8) {
    const coordinates = new PrimitiveCoordinates(geometries);
    if (new Set(coordinates.strides).size > 1) {
      throw new InputError(
        "it mixes triangles and AABBs, which no driver allows. Give each kind its own BLAS.",
      );
    }
    this.#geometries = geometries;
    this.#bits = coordinates.values.map(
      (values) => new Uint32Array(values.buffer, values.byteOffset, values.length),
    );
    this.#stride = coordinates.strides[0] ?? 9;
    this.#counts = geometries.map(primitiveCount);
    this.#primitiveCount = sumValues(this.#counts);
    this.#tree = reshape(source, width, {
      holds: (items) =>
        width === 8
          ? items.length <= MAX_PACKETS_PER_LEAF * this.#itemsPerPair
          : items.length === 2 && this.#findSharedEdge(source, items[0], items[1]) !== undefined,
      boundItem: (item, out) => coordinates.boundItems(source, item, item + 1, out),
    });
  }

  get #itemsPerPair(): number {
    return this.#stride === 6 ? 1 : 2;
  }

  encode(build: Build, identity: bigint): EncodedStructure & { keepsOffsets: boolean } {
    const tree = this.#tree;
    const isWide = tree.width === 8;
    const before = placeAsBefore(tree, isWide ? LARGE_NODE_BYTES : SMALL_NODE_BYTES, isWide);
    const pairCount = (leaf: number): number =>
      Math.ceil((tree.leafStart[leaf + 1] - tree.leafStart[leaf]) / this.#itemsPerPair);
    const fromScratch = (): Placement =>
      placeFromScratch(tree, (leaf) => (isWide ? pairCount(leaf) * LARGE_NODE_BYTES : SMALL_NODE_BYTES));
    const image = (before && this.#writeLeaves(before, true)) ?? this.#writeLeaves(fromScratch(), false);
    if (!image) throw new Error("a pair of triangles did not fit a packet of its own");

    const geometryOffset = image.placement.endOffset;
    const pointersOffset = geometryOffset + this.#geometries.length * GEOMETRY_RECORD_WORDS * 4;
    const activeCount = this.#writeTables(image, geometryOffset, pointersOffset);
    const leafCount = leafCountOf(tree);
    const compression =
      !isWide && tree.itemPrimitive.length > leafCount ? Compression.pairs : Compression.none;
    const splitBit = tree.itemPrimitive.length > activeCount ? Info.splitTriangles : 0;
    const encoded = image.finish(build, identity, {
      info: Info.blas | splitBit | (compression << Info.compressionShift),
      primitiveCount: this.#primitiveCount,
      activeCount,
      inputCount: this.#geometries.length,
      geometryType: this.#stride === 6 ? GeometryType.aabbs : GeometryType.triangles,
      geometryOffset,
      pointersOffset,
      leafCount,
    });
    return { ...encoded, keepsOffsets: image.placement === before };
  }

  /** Absent where the packets of the driver cannot be made again. */
  #writeLeaves(placement: Placement, sharesPackets: boolean): StructureImage | undefined {
    const tailWords = this.#geometries.length * GEOMETRY_RECORD_WORDS + this.#primitiveCount;
    const image = new StructureImage(this.#tree, placement, tailWords * 4);
    if (this.#tree.width === 8) return this.#writePackets(image, sharesPackets) ? image : undefined;
    for (let leaf = 0; leaf < placement.leafOffsets.length; leaf++) this.#writeNarrowLeaf(image, leaf);
    return image;
  }

  /** Geometry records and a pointer per primitive. Returns how many primitives are in a leaf. */
  #writeTables(image: StructureImage, geometryOffset: number, pointersOffset: number): number {
    const { leafStart, itemGeometry, itemPrimitive } = this.#tree;
    const { words } = image;
    const starts: number[] = [];
    for (let geometry = 0, start = 0; geometry < this.#counts.length; start += this.#counts[geometry++]) {
      const at = image.wordAt(geometryOffset) + geometry * GEOMETRY_RECORD_WORDS;
      words[at] = this.#counts[geometry] | (this.#geometries[geometry].flags << GEOMETRY_FLAGS_SHIFT);
      words[at + 2] = start * 4;
      starts.push(start);
    }
    const pointers = words.subarray(image.wordAt(pointersOffset)).fill(NONE);
    let activeCount = 0;
    for (let leaf = 0, item = 0; leaf < leafCountOf(this.#tree); leaf++) {
      for (; item < leafStart[leaf + 1]; item++) {
        const place = starts[itemGeometry[item]] + itemPrimitive[item];
        if (pointers[place] === NONE) activeCount++;
        pointers[place] = image.pointerTo(LEAF_BIT + leaf);
      }
    }
    return activeCount;
  }

  /**
   * A pair is stored as (v0, v1, v2) and (v1, v3, v2). Returns the corner of each triangle that must come first
   * for that, if they share an edge in that direction.
   */
  #findSharedEdge(tree: Tree, first: number, second: number): [number, number] | undefined {
    const { itemGeometry, itemPrimitive } = tree;
    if (this.#stride !== 9 || itemGeometry[first] !== itemGeometry[second]) return undefined;
    const bits = this.#bits[itemGeometry[first]];
    const isSame = (firstCorner: number, secondCorner: number): boolean => {
      const a = itemPrimitive[first] * 9 + (firstCorner % 3) * 3;
      const b = itemPrimitive[second] * 9 + (secondCorner % 3) * 3;
      return bits[a] === bits[b] && bits[a + 1] === bits[b + 1] && bits[a + 2] === bits[b + 2];
    };
    for (let a = 0; a < 3; a++) {
      for (let b = 0; b < 3; b++) if (isSame(a + 1, b) && isSame(a + 2, b + 2)) return [a, b];
    }
    return undefined;
  }

  #writeNarrowLeaf(image: StructureImage, leaf: number): void {
    const { leafStart, itemGeometry, itemPrimitive } = this.#tree;
    const { words } = image;
    const item = leafStart[leaf];
    const at = image.wordAt(image.placement.leafOffsets[leaf]);
    const geometry = itemGeometry[item];
    const copyCorner = (from: number, corner: number, vertex: number): void => {
      const start = itemPrimitive[from] * this.#stride + (corner % 3) * 3;
      for (let axis = 0; axis < 3; axis++) words[at + vertex * 3 + axis] = this.#bits[geometry][start + axis];
    };
    const turns =
      leafStart[leaf + 1] > item + 1 ? this.#findSharedEdge(this.#tree, item, item + 1) : undefined;
    const [firstTurn, secondTurn] = turns ?? [0, 0];
    for (let vertex = 0; vertex < this.#stride / 3; vertex++) copyCorner(item, firstTurn + vertex, vertex);
    words[at + LeafWord.geometry] = geometry | (this.#geometries[geometry].flags << 24);
    words[at + LeafWord.primitive] = itemPrimitive[item];
    words[at + LeafWord.control] = CONTROL_BY_TURN[firstTurn];
    image.leafTypes[leaf] = this.#stride === 6 ? NodeType.procedural : NodeType.triangle;
    if (this.#stride === 6) words[at + LeafWord.secondPrimitive] = itemPrimitive[item];
    if (!turns) return;
    copyCorner(item + 1, secondTurn + 1, 3);
    words[at + LeafWord.secondPrimitive] = itemPrimitive[item + 1];
    words[at + LeafWord.control] |= CONTROL_BY_TURN[secondTurn] << 8;
    image.leafTypes[leaf] = NodeType.secondTriangle;
  }

  #pairsOf(leaf: number): PacketPair[] {
    const { leafStart, itemGeometry, itemPrimitive } = this.#tree;
    const pairs: PacketPair[] = [];
    for (let item = leafStart[leaf]; item < leafStart[leaf + 1]; item++) {
      const geometry = itemGeometry[item];
      const primitive = itemPrimitive[item];
      if ((item - leafStart[leaf]) % this.#itemsPerPair === 0) {
        pairs.push({ primitives: [], endsRange: item + this.#itemsPerPair >= leafStart[leaf + 1] });
      }
      pairs[pairs.length - 1].primitives.push({
        geometry,
        primitive,
        isOpaque: (this.#geometries[geometry].flags & GeometryFlag.opaque) !== 0,
        coordinates: this.#bits[geometry].subarray(primitive * this.#stride, (primitive + 1) * this.#stride),
      });
    }
    return pairs;
  }

  /** Either the leaves at one offset share a packet, or each pair has its own. */
  #writePackets(image: StructureImage, sharesPackets: boolean): boolean {
    const { leafOffsets } = image.placement;
    const write = (offset: number, pairs: PacketPair[]): boolean =>
      writePacket(image.words.subarray(image.wordAt(offset), image.wordAt(offset + LARGE_NODE_BYTES)), pairs);
    if (!sharesPackets) {
      return leafOffsets.every((offset, leaf) =>
        this.#pairsOf(leaf).every((pair, index) => write(offset + index * LARGE_NODE_BYTES, [pair])),
      );
    }
    const order = leafOffsets.map((_, leaf) => leaf).sort((a, b) => leafOffsets[a] - leafOffsets[b] || a - b);
    let pairs: PacketPair[] = [];
    for (const [turn, leaf] of order.entries()) {
      image.leafTypes[leaf] = typeOfPair(pairs.length);
      pairs.push(...this.#pairsOf(leaf));
      if (leafOffsets[order[turn + 1]] === leafOffsets[leaf]) continue;
      if (!write(leafOffsets[leaf], pairs)) return false;
      pairs = [];
    }
    return true;
  }
}

export function encodeBlas(
  { build, tree, width, identity }: StructureInput,
  geometries: readonly Geometry[],
): EncodedStructure & { keepsOffsets: boolean } {
  return new BlasEncoder(tree, geometries, width).encode(build, identity);
}
