import { NONE } from "../../../model/common.ts";
import { InstanceFlag } from "../../../model/flags.ts";
import { allocateInstances, type Instances } from "../../../model/structures.ts";
import { LEAF_BIT, type Tree } from "../../../model/tree.ts";
import {
  entryPointer,
  HeaderWord,
  Info,
  InstanceWord,
  LARGE_NODE_BYTES,
  NodeType,
  PointerFlag,
  SIDE_RECORD_BYTES,
  SideWord,
  WideInstanceWord,
} from "./layout.ts";
import type { StructureMemory } from "./memory.ts";
import { TreeWalk } from "./walk.ts";

export interface DecodedTlas {
  tree: Tree;
  /** `blasAddress` is as stored, and `blas` holds the length of the metadata that it has been moved by. */
  instances: Instances;
  /** Their child boxes are still in a turned frame, as only the BLASes can replace them. */
  rotatedNodes: number[];
}

/** RADV keeps the flags of a four-wide instance in the form that its traversal wants. */
function flagsFromRadv(stored: number): number {
  return (
    (stored & 0x80 ? InstanceFlag.forceOpaque : 0) |
    (stored & 0x40 ? 0 : InstanceFlag.forceNoOpaque) |
    (stored & 0x20 ? InstanceFlag.cullDisable : 0) |
    (stored & 0x10 ? InstanceFlag.flipFacing : 0)
  );
}

/** RADV turns culling off for every instance of AABBs, where it means nothing. */
function flagsFromPointer(high: number): number {
  return (
    (high & PointerFlag.forceOpaque ? InstanceFlag.forceOpaque : 0) |
    (high & PointerFlag.forceNoOpaque ? InstanceFlag.forceNoOpaque : 0) |
    (high & PointerFlag.cullDisable && !(high & PointerFlag.skipTriangles) ? InstanceFlag.cullDisable : 0) |
    (high & PointerFlag.flipFacing ? InstanceFlag.flipFacing : 0)
  );
}

/** RADV writes side records in the order in which it meets the instances, not in that of their nodes. */
function depthFirstRanks({ width, nodeCount, children, leafOffsets }: Tree): Map<number, number> {
  const ranks = new Map<number, number>();
  const stack = nodeCount > 0 ? [0] : [];
  for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
    if (next >= LEAF_BIT) ranks.set(leafOffsets?.[next - LEAF_BIT] ?? 0, ranks.size);
    else
      stack.push(
        ...children
          .slice(next * width, (next + 1) * width)
          .filter((child) => child !== NONE)
          .reverse(),
      );
  }
  return ranks;
}

/** Finds the fields of the instance whose node is at an offset. */
class InstanceRecords {
  readonly #memory: StructureMemory;
  readonly #ranks: Map<number, number> | undefined;
  readonly #sideCount: number;

  constructor(memory: StructureMemory, ranks?: Map<number, number>) {
    this.#memory = memory;
    this.#ranks = ranks;
    this.#sideCount = memory.recordsAt(memory.header[HeaderWord.geometryOffset], SIDE_RECORD_BYTES, NONE);
  }

  /** Its number in the program's array. Absent where its side record is not in the data. */
  index(offset: number): number | undefined {
    const { words, isWide } = this.#memory;
    if (!isWide) return words[this.#memory.wordAt(offset) + InstanceWord.index];
    const side = this.#sideAt(offset);
    return side === undefined ? undefined : words[side + SideWord.index];
  }

  copy(offset: number, instances: Instances, index: number): void {
    const { words, floats, isWide, producer } = this.#memory;
    const at = this.#memory.wordAt(offset);
    const side = (isWide && this.#sideAt(offset)) || 0;
    const pointerAt = at + (isWide ? WideInstanceWord.blas : InstanceWord.blas);
    const transformAt = isWide ? side + SideWord.transform : at + InstanceWord.transform;
    const id = words[isWide ? side + SideWord.idAndFlags : at + InstanceWord.idAndMask];
    const sbt = words[at + (isWide ? WideInstanceWord.sbtAndMask : InstanceWord.sbtAndFlags)];
    const flags = (isWide ? id : sbt) >>> 24;
    instances.transform.set(floats.subarray(transformAt, transformAt + 12), index * 12);
    instances.customIndex[index] = id & 0xffffff;
    instances.sbtOffset[index] = sbt & 0xffffff;
    instances.mask[index] = (isWide ? sbt : id) >>> 24;
    if (producer !== "radv") instances.flags[index] = flags;
    else instances.flags[index] = isWide ? flagsFromPointer(words[pointerAt + 1]) : flagsFromRadv(flags);
    const pointer = (BigInt(words[pointerAt + 1] & 0x1fff) << 32n) | BigInt(words[pointerAt]);
    instances.blasAddress[index] = pointer << 3n;
    instances.blas[index] =
      words[isWide ? side + SideWord.blasMetadataBytes : at + InstanceWord.blasMetadataBytes];
  }

  #sideAt(offset: number): number | undefined {
    const { header } = this.#memory;
    const rank = this.#ranks?.get(offset) ?? (offset - header[HeaderWord.leavesOffset]) / LARGE_NODE_BYTES;
    if (!Number.isInteger(rank) || rank < 0 || rank >= this.#sideCount) return undefined;
    return this.#memory.wordAt(header[HeaderWord.geometryOffset] + rank * SIDE_RECORD_BYTES);
  }
}

function walkInstances(
  memory: StructureMemory,
  walk: TreeWalk,
  indexAt: (offset: number) => number | undefined,
): Tree {
  return walk.run((offset, type) => {
    const defect = type === NodeType.instance ? walk.claim(offset, type, LARGE_NODE_BYTES) : "leaf-kind";
    if (defect) return defect;
    const index = indexAt(offset);
    if (index === undefined) return "wild-pointer";
    if (index >= memory.maxEntries) return "primitive-index";
    walk.builder.addItem(0, index);
    return undefined;
  });
}

/** rayscope also stores the instances that are in no leaf. In a driver's file, such nodes are unused memory. */
function storedOffsets(memory: StructureMemory, strideBytes: number): number[] {
  const first = memory.header[HeaderWord.leavesOffset];
  const count = memory.recordsAt(first, strideBytes, memory.header[HeaderWord.primitiveCount]);
  return Array.from({ length: count }, (_, rank) => first + rank * strideBytes);
}

export function decodeTlas(memory: StructureMemory): DecodedTlas {
  const { header, words, isWide, isRadv, producer } = memory;
  const ranks =
    isWide && isRadv ? depthFirstRanks(walkInstances(memory, new TreeWalk(memory), () => 0)) : undefined;
  const records = new InstanceRecords(memory, ranks);
  const walk = new TreeWalk(memory);
  const tree = walkInstances(memory, walk, (offset) => records.index(offset));
  const leafOffsets = tree.leafOffsets ?? new Uint32Array();
  const isFused = !isWide && (header[HeaderWord.info] & Info.fused) !== 0;
  if (isFused) tree.fusedInstances = true;
  if (header[HeaderWord.info] & Info.rebraided) {
    tree.itemEntry = leafOffsets.map((offset) =>
      isWide
        ? entryPointer(words[memory.wordAt(offset) + WideInstanceWord.entry])
        : words[memory.wordAt(offset) + InstanceWord.entry],
    );
  }

  const listedCount = isRadv ? 0 : header[HeaderWord.inputCount];
  const count = tree.itemPrimitive.reduce(
    (most, index) => Math.max(most, index + 1),
    listedCount <= memory.maxEntries ? listedCount : 0,
  );
  const instances = allocateInstances(count);
  const strideBytes = LARGE_NODE_BYTES * (isFused ? 2 : 1);
  for (const offset of producer === "rayscope" ? storedOffsets(memory, strideBytes) : leafOffsets) {
    const index = records.index(offset) ?? count;
    if (index < count) records.copy(offset, instances, index);
  }
  return { tree, instances, rotatedNodes: walk.rotatedNodes };
}
