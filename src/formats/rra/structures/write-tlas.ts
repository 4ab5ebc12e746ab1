import { NONE } from "../../../model/common.ts";
import type { Instances } from "../../../model/structures.ts";
import { leafCountOf } from "../../../model/tree.ts";
import { invert } from "../../../model/vectors.ts";
import { type EncodedStructure, StructureImage, type StructureInput } from "./image.ts";
import {
  entryWord,
  GeometryType,
  HEADER_BYTES,
  Info,
  InstanceWord,
  LARGE_NODE_BYTES,
  NodeType,
  ROOT_POINTER,
  SIDE_RECORD_BYTES,
  SideWord,
  WideInstanceWord,
} from "./layout.ts";
import { placeAsBefore, placeFromScratch } from "./placement.ts";
import { reshape } from "./reshape.ts";

/** How the file names the BLAS of an instance. */
export interface BlasLinks {
  identity(instance: number): bigint;
  /** Whether the driver's pointers into that BLAS still hold. */
  keepsOffsets(instance: number): boolean;
}

/** Leaves zeros where there is no inverse. */
function writeWorldToObject(m: Float32Array, out: Float32Array, at: number): void {
  const inverse = invert(m);
  if (inverse.every(Number.isFinite)) out.set(inverse, at);
}

/** The node at word `at`, and in an eight-wide tree its record at word `side`. */
function writeInstance(
  { words, floats, tree }: StructureImage,
  { at, side, entry }: { at: number; side: number; entry: number },
  instances: Instances,
  index: number,
  blasIdentity: bigint,
): void {
  const isWide = tree.width === 8;
  const transform = instances.transform.subarray(index * 12, index * 12 + 12);
  const [mask, flags] = [instances.mask[index] << 24, instances.flags[index] << 24];
  const [id, sbt] = [instances.customIndex[index] & 0xffffff, instances.sbtOffset[index] & 0xffffff];
  const pointerAt = at + (isWide ? WideInstanceWord.blas : InstanceWord.blas);
  writeWorldToObject(transform, floats, at);
  words[pointerAt] = Number(BigInt.asUintN(32, blasIdentity >> 3n));
  words[pointerAt + 1] = Number(blasIdentity >> 35n);
  if (isWide) {
    words[at + WideInstanceWord.sbtAndMask] = sbt | mask;
    words[at + WideInstanceWord.entry] = entryWord(entry);
    words[side + SideWord.index] = index;
    words[side + SideWord.idAndFlags] = id | flags;
    words[side + SideWord.blasMetadataBytes] = HEADER_BYTES;
    floats.set(transform, side + SideWord.transform);
  } else {
    words[at + InstanceWord.idAndMask] = id | mask;
    words[at + InstanceWord.sbtAndFlags] = sbt | flags;
    words[at + InstanceWord.index] = index;
    words[at + InstanceWord.entry] = entry;
    words[at + InstanceWord.blasMetadataBytes] = HEADER_BYTES;
    floats.set(transform, at + InstanceWord.transform);
  }
}

export function encodeTlas(input: StructureInput, instances: Instances, links: BlasLinks): EncodedStructure {
  const tree = reshape(input.tree, input.width, { holds: () => false });
  const isWide = tree.width === 8;
  const leafCount = leafCountOf(tree);
  const strideBytes = LARGE_NODE_BYTES * (tree.fusedInstances ? 2 : 1);
  const before = placeAsBefore(tree, strideBytes);
  // RRA reads instances as an array, so there can be no gaps between them.
  const isDense = before && before.endOffset - before.leavesOffset === leafCount * strideBytes;
  const placement = isDense ? before : placeFromScratch(tree, () => strideBytes);

  // Instances that no ray can enter are in no leaf. They follow those that are.
  const isInLeaf = new Uint8Array(instances.count);
  for (const index of tree.itemPrimitive) isInLeaf[index] = 1;
  const unlisted = Uint32Array.from(isInLeaf.keys()).filter((index) => !isInLeaf[index]);
  const recordCount = leafCount + unlisted.length;
  const sidesOffset = placement.endOffset + unlisted.length * strideBytes;
  const pointersOffset = sidesOffset + (isWide ? recordCount * SIDE_RECORD_BYTES : 0);
  const tailBytes = pointersOffset - sidesOffset + recordCount * 4;
  const image = new StructureImage(tree, { ...placement, endOffset: sidesOffset }, tailBytes);
  image.leafTypes.fill(NodeType.instance);

  for (let record = 0; record < recordCount; record++) {
    const isLeaf = record < leafCount;
    const index = isLeaf ? tree.itemPrimitive[record] : unlisted[record - leafCount];
    const offset = isLeaf ? placement.leafOffsets[record] : placement.leavesOffset + record * strideBytes;
    const rank = (offset - placement.leavesOffset) / strideBytes;
    const places = {
      at: image.wordAt(offset),
      side: image.wordAt(sidesOffset + rank * SIDE_RECORD_BYTES),
      entry: (links.keepsOffsets(index) ? tree.itemEntry?.[record] : undefined) ?? ROOT_POINTER,
    };
    writeInstance(image, places, instances, index, links.identity(index));
    image.words[image.wordAt(pointersOffset) + rank] = isLeaf ? offset / 8 + NodeType.instance : NONE;
  }
  return image.finish(input.build, input.identity, {
    info: (tree.itemEntry ? Info.rebraided : 0) | (tree.fusedInstances ? Info.fused : 0),
    primitiveCount: recordCount,
    activeCount: leafCount,
    inputCount: instances.count,
    geometryType: GeometryType.triangles,
    geometryOffset: isWide ? sidesOffset : 0,
    pointersOffset,
    leafCount,
  });
}
