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
import { grown } from "./tree-builder.ts";
import { type DefectKind, TreeWalk } from "./walk.ts";

export interface DecodedBlas {
  tree: Tree;
  geometries: Geometry[];
  /** What the file does not hold exactly. */
  roundedBoxCount: number;
  rotatedNodes: number[];
}

/** Puts primitives where the program had them. Those that no leaf holds stay inactive. */
class PrimitiveStore {
  readonly stride: 6 | 9;
  readonly #flags: number[] = [];
  readonly #counts: number[] = [];
  readonly #values: Float32Array[] = [];
  #room: number;

  constructor(memory: StructureMemory) {
    const { header, words } = memory;
    this.stride = header[HeaderWord.geometryType] === GeometryType.aabbs ? 6 : 9;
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

  put(
    geometry: number,
    primitive: number,
    from: Float32Array,
    at: number,
    walk: TreeWalk,
  ): DefectKind | undefined {
    if (geometry >= this.#counts.length) return "geometry-index";
    if (primitive >= this.#counts[geometry] && !this.#reserve(geometry, primitive + 1))
      return "primitive-index";
    const { stride } = this;
    const values = this.#values[geometry];
    for (let lane = 0; lane < stride; lane++) values[primitive * stride + lane] = from[at + lane];
    walk.builder.addItem(geometry, primitive);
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
  readonly #corners = new Float32Array(9);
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
    const { words, floats, isRadv } = this.#memory;
    const isBox = this.#store.stride === 6;
    const defect = walk.claim(offset, type, SMALL_NODE_BYTES);
    if (defect) return defect;
    if (isBox ? type !== NodeType.procedural : type > NodeType.secondTriangle) return "leaf-kind";
    const at = this.#memory.wordAt(offset);
    const geometry = words[at + LeafWord.geometry] & this.#geometryMask;
    if (isBox) {
      // RADV has no copy of the box but that in the parent.
      if (isRadv && walk.isUnderHalfNode) this.roundedBoxCount++;
      const word = this.#memory.producer === "amd" ? LeafWord.secondPrimitive : LeafWord.primitive;
      return this.#store.put(geometry, words[at + word], floats, at, walk);
    }
    for (let triangle = this.#pointsToEachTriangle ? type : 0; triangle <= type; triangle++) {
      this.#readCorners(at, triangle);
      const defect = this.#store.put(
        geometry,
        words[at + LeafWord.primitive + triangle],
        this.#corners,
        0,
        walk,
      );
      if (defect) return defect;
    }
    return undefined;
  }

  /** Pairing turns triangles so that they share an edge. A control byte says where the corners went. */
  #readCorners(at: number, triangle: number): void {
    const { words, floats } = this.#memory;
    let control = (words[at + LeafWord.control] >>> (triangle * 8)) & 15;
    if ((control & 3) === control >> 2 || (control & 3) === 3 || control >> 2 === 3) control = UNROTATED;
    const vertices = PAIR_VERTICES[triangle];
    const second = at + vertices[control & 3] * 3;
    const third = at + vertices[control >> 2] * 3;
    const first = at + vertices[3 - (control & 3) - (control >> 2)] * 3;
    for (let axis = 0; axis < 3; axis++) {
      this.#corners[axis] = floats[first + axis];
      this.#corners[3 + axis] = floats[second + axis];
      this.#corners[6 + axis] = floats[third + axis];
    }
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
      const defect = this.#readPrimitive(pair * 2, walk) ?? this.#readPrimitive(pair * 2 + 1, walk);
      if (defect || packet.endsRange(pair)) return defect;
      pair = (pair + 1) % packet.pairCount;
      if (pair === 0) offset += LARGE_NODE_BYTES;
    }
  }

  #readPrimitive(triangle: number, walk: TreeWalk): DefectKind | undefined {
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
      walk,
    );
  }
}

export function decodeBlas(memory: StructureMemory): DecodedBlas {
  const store = new PrimitiveStore(memory);
  const leaves = memory.isWide ? new WideLeaves(memory, store) : new NarrowLeaves(memory, store);
  const walk = new TreeWalk(memory);
  const tree = walk.run((offset, type) => leaves.read(offset, type, walk));
  const geometries = store.geometries();
  const { rotatedNodes } = walk;
  const coordinates = new PrimitiveCoordinates(geometries);
  straighten(tree, rotatedNodes, (leaf, at) =>
    coordinates.boundItems(tree, tree.leafStart[leaf], tree.leafStart[leaf + 1], tree.childBounds, at),
  );
  return { tree, geometries, roundedBoxCount: leaves.roundedBoxCount, rotatedNodes };
}
