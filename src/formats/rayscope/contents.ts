// Checks the geometry, instances and tree of a build against its row. Each function throws on a fault.
import * as v from "valibot";
import { NONE } from "../../model/common.ts";
import {
  type AabbGeometry,
  type Build,
  type Geometry,
  type Instances,
  primitiveCount,
  type TriangleGeometry,
} from "../../model/structures.ts";
import {
  DEFECT_DESCRIPTIONS,
  LEAF_BIT,
  leafCountOf,
  nodesFromRoot,
  type Tree,
  type TreeDefect,
} from "../../model/tree.ts";
import { parse, type Schema, shapeOf, u32, whole } from "../schema.ts";
import { provenance } from "./table-schemas.ts";

export const bytes: Schema<Uint8Array> = v.instance(Uint8Array);
export const words: Schema<Uint32Array> = v.instance(Uint32Array);
const floats: Schema<Float32Array> = v.instance(Float32Array);
const addresses: Schema<BigUint64Array> = v.instance(BigUint64Array);

const triangles = shapeOf<TriangleGeometry>()({
  kind: v.literal("triangles"),
  flags: u32,
  positions: floats,
  indices: v.optional(words),
  transform: v.optional(floats),
});

const aabbs = shapeOf<AabbGeometry>()({ kind: v.literal("aabbs"), flags: u32, boxes: floats });

const instances = shapeOf<Instances>()({
  count: whole,
  transform: floats,
  customIndex: words,
  mask: bytes,
  sbtOffset: words,
  flags: bytes,
  blasAddress: addresses,
  blas: words,
});

const defect = shapeOf<TreeDefect>()({
  kind: v.picklist(Object.keys(DEFECT_DESCRIPTIONS) as TreeDefect["kind"][]),
  node: u32,
  nodeOffset: whole,
  slot: u32,
});

const tree = shapeOf<Tree>()({
  provenance,
  width: v.picklist([4, 8]),
  nodeCount: whole,
  children: words,
  childBounds: floats,
  leafStart: words,
  itemGeometry: words,
  itemPrimitive: words,
  nodeOffsets: v.optional(words),
  leafOffsets: v.optional(words),
  halfNodes: v.optional(bytes),
  itemEntry: v.optional(words),
  fusedInstances: v.optional(v.boolean()),
  defects: v.optional(v.array(defect)),
  defectCount: v.optional(whole),
});

export const CONTENT_SCHEMAS = { triangles, aabbs, instances, tree };

function requireLength(length: number, columns: Record<string, ArrayLike<unknown> | undefined>): void {
  for (const [name, values] of Object.entries(columns)) {
    if (values && values.length !== length)
      throw new Error(`its ${name} has ${values.length} values, not ${length}`);
  }
}

export function parseGeometry(record: unknown, build: Build): Geometry[] {
  if (!Array.isArray(record)) throw new Error("it is no list");
  requireLength(build.geometries.length, { list: record });
  return build.geometries.map((info, index) => {
    const geometry = parse<Geometry>(CONTENT_SCHEMAS[info.kind], record[index]);
    if (geometry.kind === "triangles") requireLength(12, { transform: geometry.transform });
    if (primitiveCount(geometry) !== info.primitiveCount || geometry.flags !== info.flags) {
      throw new Error(`geometry ${index} is not the one that its build describes`);
    }
    return geometry;
  });
}

export function parseInstances(record: unknown, build: Build, structureCount: number): Instances {
  const parsed = parse(instances, record);
  const { count, transform, ...columns } = parsed;
  if (count !== build.instanceCount) throw new Error(`there are ${count}, not ${build.instanceCount}`);
  requireLength(count * 12, { transform });
  requireLength(count, columns);
  if (parsed.blas.some((structure) => structure >= structureCount && structure !== NONE)) {
    throw new Error("one names a structure that the file lacks");
  }
  return parsed;
}

/** The root leads to every node and leaf, and to each by one way. */
function requireTreeShape(parsed: Tree): void {
  const { width, nodeCount, children } = parsed;
  const leafCount = leafCountOf(parsed);
  const hasParent = new Uint8Array(nodeCount + leafCount).fill(1, 0, 1);
  for (let slot = 0; slot < children.length; slot++) {
    const child = children[slot];
    if (child === NONE) continue;
    const isLeaf = child >= LEAF_BIT;
    const place = isLeaf ? nodeCount + child - LEAF_BIT : child;
    const followsGap = slot % width > 0 && children[slot - 1] === NONE;
    if (followsGap || place >= (isLeaf ? hasParent.length : nodeCount) || hasParent[place]++ > 0) {
      throw new Error(`node ${Math.floor(slot / width)} has a child that cannot be its own`);
    }
  }
  const isConnected = !hasParent.includes(0) && nodesFromRoot(parsed).length === nodeCount;
  if (!isConnected || (nodeCount === 0) !== (leafCount === 0)) {
    throw new Error("its root does not lead to all of it");
  }
}

function requireItems({ leafStart, itemGeometry, itemPrimitive }: Tree, build: Build): void {
  const isRising = leafStart.every((start, leaf) =>
    leaf === 0 ? start === 0 : start >= leafStart[leaf - 1],
  );
  if (!isRising) throw new Error("its leaves are out of order");
  const counts =
    build.instanceCount > 0 ? [build.instanceCount] : build.geometries.map((info) => info.primitiveCount);
  const stray = itemPrimitive.findIndex((primitive, item) => primitive >= (counts[itemGeometry[item]] ?? 0));
  if (stray >= 0) throw new Error(`item ${stray} names something that the build lacks`);
}

export function parseTree(record: unknown, build: Build): Tree {
  const parsed = parse(tree, record);
  const { width, nodeCount, children, childBounds, leafStart, itemGeometry, itemPrimitive } = parsed;
  const { nodeOffsets, leafOffsets, halfNodes, itemEntry } = parsed;
  requireLength(nodeCount, { nodeOffsets, halfNodes });
  requireLength(nodeCount * width, { children });
  requireLength(nodeCount * width * 6, { childBounds });
  requireLength(leafCountOf(parsed), { leafOffsets });
  requireLength(leafStart.at(-1) ?? 0, { itemGeometry, itemPrimitive, itemEntry });
  requireTreeShape(parsed);
  requireItems(parsed, build);
  return parsed;
}
