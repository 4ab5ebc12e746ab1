import type { Geometry } from "../../../model/structures.ts";
import { PrimitiveCoordinates, type Tree } from "../../../model/tree.ts";
import {
  Compression,
  GEOMETRY_FLAGS_SHIFT,
  GEOMETRY_RECORD_WORDS,
  GeometryType,
  HeaderWord,
  Info,
  LARGE_NODE_BYTES,
  LeafWord,
  NodeType,
  PAIR_VERTICES,
  PacketBoxBit,
  pairOfType,
  SMALL_NODE_BYTES,
  typeOfPair,
  UNROTATED,
} from "./layout.ts";
import type { StructureMemory } from "./memory.ts";
import { PacketReader } from "./read-packet.ts";
import { straighten } from "./straighten.ts";
import { grown, type TreeBuilder } from "./tree-builder.ts";
import { type DefectKind, TreeWalk } from "./walk.ts";

export interface DecodedBlas {
  tree: Tree;
  geometries: Geometry[];
  /** What the file does not hold exactly. */
  roundedBoxCount: number;
  rotatedNodes: number[];
}

function copyPoint(from: Float32Array, fromAt: number, to: Float32Array, toAt: number): void {
  to[toAt] = from[fromAt];
  to[toAt + 1] = from[fromAt + 1];
  to[toAt + 2] = from[fromAt + 2];
}

/**
 * Pairing turns triangles so that they share an edge, and four control bits say where the corners went. This has their
 * words in the leaf, three for each control value of the first triangle and then of the second.
 */
const CORNER_WORDS = Uint8Array.from(
  PAIR_VERTICES.flatMap((vertices) =>
    Array.from({ length: 16 }, (_, stored) => {
      const isSound = (stored & 3) !== stored >> 2 && (stored & 3) !== 3 && stored >> 2 !== 3;
      const control = isSound ? stored : UNROTATED;
      const [second, third] = [control & 3, control >> 2];
      return [3 - second - third, second, third].map((corner) => vertices[corner] * 3);
    }).flat(),
  ),
);

/** Puts primitives where the program had them. Those that no leaf holds stay inactive. */
class PrimitiveStore {
  readonly stride: 6 | 9;
  readonly #flags: number[] = [];
  readonly #counts: number[] = [];
  readonly #values: Float32Array[] = [];
  readonly #builder: TreeBuilder;
  #room: number;

  constructor(memory: StructureMemory, builder: TreeBuilder) {
    const { header, words } = memory;
    this.stride = header[HeaderWord.geometryType] === GeometryType.aabbs ? 6 : 9;
    this.#builder = builder;
    this.#room = memory.maxEntries;
    const offset = header[HeaderWord.geometryOffset];
    const geometryCount = Math.min(
      header[HeaderWord.inputCount],
      Math.floor(words.length / GEOMETRY_RECORD_WORDS),
    );
    const recordCount = memory.recordsAt(offset, GEOMETRY_RECORD_WORDS * 4, geometryCount);
    for (let geometry = 0; geometry < geometryCount; geometry++) {
      const record =
        geometry < recordCount ? words[memory.wordAt(offset) + geometry * GEOMETRY_RECORD_WORDS] : 0;
      this.#flags.push((record >>> GEOMETRY_FLAGS_SHIFT) & 3);
      this.#counts.push(0);
      this.#values.push(new Float32Array());
      this.#reserve(geometry, record & ((1 << GEOMETRY_FLAGS_SHIFT) - 1));
    }
  }

  /** The corners are positions in `from`. A box has two. */
  put(
    geometry: number,
    primitive: number,
    from: Float32Array,
    first: number,
    second: number,
    third: number,
  ): DefectKind | undefined {
    if (geometry >= this.#counts.length) return "geometry-index";
    if (primitive >= this.#counts[geometry] && !this.#reserve(geometry, primitive + 1))
      return "primitive-index";
    const values = this.#values[geometry];
    const at = primitive * this.stride;
    copyPoint(from, first, values, at);
    copyPoint(from, second, values, at + 3);
    if (this.stride === 9) copyPoint(from, third, values, at + 6);
    this.#builder.addItem(geometry, primitive);
    return undefined;
  }

  geometries(): Geometry[] {
    return this.#flags.map((flags, geometry) => {
      const values = this.#values[geometry].subarray(0, this.#counts[geometry] * this.stride);
      return this.stride === 6
        ? { kind: "aabbs", flags, boxes: values }
        : { kind: "triangles", flags, positions: values };
    });
  }

  #reserve(geometry: number, count: number): boolean {
    const addedCount = count - this.#counts[geometry];
    if (addedCount > this.#room) return false;
    this.#room -= addedCount;
    this.#counts[geometry] = count;
    const { length } = this.#values[geometry];
    if (count * this.stride > length) {
      const longer = grown(this.#values[geometry], Math.max(count * this.stride, length * 2));
      this.#values[geometry] = longer.fill(Number.NaN, length);
    }
    return true;
  }
}

class NarrowLeaves {
  roundedBoxCount = 0;
  readonly #memory: StructureMemory;
  readonly #store: PrimitiveStore;
  readonly #geometryMask: number;
  readonly #pointsToEachTriangle: boolean;

  constructor(memory: StructureMemory, store: PrimitiveStore) {
    this.#memory = memory;
    this.#store = store;
    this.#geometryMask = memory.producer === "radv" ? 0xfffffff : 0xffffff;
    const compression = (memory.header[HeaderWord.info] >>> Info.compressionShift) & 7;
    this.#pointsToEachTriangle = compression === Compression.separate;
  }

  read(offset: number, type: number, walk: TreeWalk): DefectKind | undefined {
    const { words, floats } = this.#memory;
    const isBox = this.#store.stride === 6;
    const defect = walk.claim(offset, type, SMALL_NODE_BYTES);
    if (defect) return defect;
    if (isBox ? type !== NodeType.procedural : type > NodeType.secondTriangle) return "leaf-kind";
    const at = this.#memory.wordAt(offset);
    const geometry = words[at + LeafWord.geometry] & this.#geometryMask;
    if (isBox) {
      // RADV has no copy of the box but that in the parent.
      if (this.#memory.isRadv && walk.isUnderHalfNode) this.roundedBoxCount++;
      const word = this.#memory.producer === "amd" ? LeafWord.secondPrimitive : LeafWord.primitive;
      return this.#store.put(geometry, words[at + word], floats, at, at + 3, 0);
    }
    for (let triangle = this.#pointsToEachTriangle ? type : 0; triangle <= type; triangle++) {
      const row = (triangle * 16 + ((words[at + LeafWord.control] >>> (triangle * 8)) & 15)) * 3;
      const defect = this.#store.put(
        geometry,
        words[at + LeafWord.primitive + triangle],
        floats,
        at + CORNER_WORDS[row],
        at + CORNER_WORDS[row + 1],
        at + CORNER_WORDS[row + 2],
      );
      if (defect) return defect;
    }
    return undefined;
  }
}

class WideLeaves {
  readonly roundedBoxCount = 0;
  readonly #memory: StructureMemory;
  readonly #store: PrimitiveStore;
  readonly #packet: PacketReader;

  constructor(memory: StructureMemory, store: PrimitiveStore) {
    this.#memory = memory;
    this.#store = store;
    this.#packet = new PacketReader(memory.words);
  }

  /** A leaf is a range of pairs, which may run on into the packets that follow. */
  read(firstOffset: number, type: number, walk: TreeWalk): DefectKind | undefined {
    if (type & 4) return "leaf-kind";
    const packet = this.#packet;
    for (let offset = firstOffset, pair = pairOfType(type); ; ) {
      const misplaced = walk.claim(offset, typeOfPair(pair), LARGE_NODE_BYTES);
      // A range that runs out of the structure, or into another, lacks its end bit.
      if (misplaced) return offset === firstOffset && pair === pairOfType(type) ? misplaced : "bad-packet";
      if (!packet.open(this.#memory.wordAt(offset)) || pair >= packet.pairCount) return "bad-packet";
      const defect = this.#readPrimitive(pair * 2) ?? this.#readPrimitive(pair * 2 + 1);
      if (defect || packet.endsRange(pair)) return defect;
      pair = (pair + 1) % packet.pairCount;
      if (pair === 0) offset += LARGE_NODE_BYTES;
    }
  }

  #readPrimitive(triangle: number): DefectKind | undefined {
    const packet = this.#packet;
    if (packet.corners(triangle) === 0) return undefined;
    const isBox = packet.isProcedural(triangle);
    if (isBox !== (this.#store.stride === 6)) return "leaf-kind";
    if (isBox) packet.readBox(this.#memory.producer === "amd" ? PacketBoxBit.amd : PacketBoxBit.others);
    else if (!packet.readTriangle(triangle)) return "bad-packet";
    return this.#store.put(
      packet.geometry(triangle),
      packet.primitive(triangle),
      packet.coordinates,
      0,
      3,
      6,
    );
  }
}

export function decodeBlas(memory: StructureMemory): DecodedBlas {
  const walk = new TreeWalk(memory);
  const store = new PrimitiveStore(memory, walk.builder);
  const leaves = memory.isWide ? new WideLeaves(memory, store) : new NarrowLeaves(memory, store);
  const tree = walk.run((offset, type) => leaves.read(offset, type, walk));
  const geometries = store.geometries();
  const { rotatedNodes } = walk;
  const coordinates = new PrimitiveCoordinates(geometries);
  straighten(tree, rotatedNodes, (leaf, at) =>
    coordinates.boundItems(tree, tree.leafStart[leaf], tree.leafStart[leaf + 1], tree.childBounds, at),
  );
  return { tree, geometries, roundedBoxCount: leaves.roundedBoxCount, rotatedNodes };
}
