// Checks one tree of a driver. What would have made it unsafe to walk was cut when it was read, and is in `defects`.

import { NONE, type StructureIndex } from "../../model/common.ts";
import { transformBox } from "../../model/space.ts";
import type { Geometry, Instances } from "../../model/structures.ts";
import {
  boundChildren,
  DEFECT_DESCRIPTIONS,
  LEAF_BIT,
  nodesFromRoot,
  PrimitiveCoordinates,
  type Tree,
} from "../../model/tree.ts";

/** As in RADV's own validator. */
const MAX_DEPTH = 1024;
// How far a box may stick out of its parent through rounding alone, as a share of a coordinate or an extent.
const FLOAT_SLACK = 2 ** -20;
const HALF_SLACK = 2 ** -10;
const MIN_HALF = 2 ** -24;
const QUANTISED_SLACK = 2 ** -10;

const DESCRIPTIONS = {
  ...DEFECT_DESCRIPTIONS,
  "too-deep": `lies more than ${MAX_DEPTH} levels down`,
  "nan-box": "has NaN in its box, so rays miss what it holds",
  "loose-node": "has boxes that stick out of its own, so rays miss parts of them",
  "loose-primitive": "has a primitive that sticks out of its box, so rays miss part of it",
  "bad-primitive": "has a primitive with an infinite or NaN coordinate",
  "loose-instance":
    "is an instance whose box misses part of its BLAS, which may have changed since the TLAS was built",
} as const;

type FaultKind = keyof typeof DESCRIPTIONS;

/** The first place at which a tree has one kind of fault. */
export interface TreeFault {
  description: string;
  count: number;
  node: number;
  nodeOffset?: number;
  slot: number;
  /** The item concerned, for a fault in a leaf. */
  geometry?: number;
  primitive?: number;
}

/** Says what is wrong with a leaf, given its slot, or that nothing in it can be hit. */
type LeafCheck = (leaf: number, slot: number) => FaultKind | "inactive" | undefined;

function magnitude(boxes: Float32Array, at: number): number {
  return Math.max(Math.abs(boxes[at]), Math.abs(boxes[at + 3]));
}

function sticksOut(
  inner: Float32Array,
  outer: Float32Array,
  at: number,
  slack: number,
  extentSlack = 0,
): boolean {
  for (let axis = 0; axis < 3; axis++) {
    const excess = Math.max(outer[at + axis] - inner[axis], inner[3 + axis] - outer[at + 3 + axis]);
    const allowed = magnitude(inner, axis) * slack + (inner[3 + axis] - inner[axis]) * extentSlack + MIN_HALF;
    if (excess > allowed) return true;
  }
  return false;
}

function isApart(box: Float32Array, others: Float32Array, at: number): boolean {
  const slack = Math.max(magnitude(box, 0), magnitude(box, 1), magnitude(box, 2)) * FLOAT_SLACK;
  for (let axis = 0; axis < 3; axis++) {
    if (box[axis] > others[at + 3 + axis] + slack || box[3 + axis] < others[at + axis] - slack) return true;
  }
  return false;
}

function hasNaN(values: Float32Array, at: number): boolean {
  for (let plane = at; plane < at + 6; plane++) if (Number.isNaN(values[plane])) return true;
  return false;
}

function findFaults(tree: Tree, checkLeaf: LeafCheck): TreeFault[] {
  const { width, nodeCount, children, childBounds, leafStart } = tree;
  const faults = new Map<FaultKind, TreeFault>();
  const add = (kind: FaultKind, place: Omit<TreeFault, "description" | "count">): void => {
    const fault = faults.get(kind) ?? { description: DESCRIPTIONS[kind], count: 0, ...place };
    fault.count++;
    faults.set(kind, fault);
  };
  const addAt = (kind: FaultKind, slot: number): void => {
    const node = Math.floor(slot / width);
    const item = leafStart[children[slot] - LEAF_BIT];
    const leaf = { geometry: tree.itemGeometry[item], primitive: tree.itemPrimitive[item] };
    add(kind, { node, nodeOffset: tree.nodeOffsets?.[node], slot: slot % width, ...leaf });
  };
  for (const { kind, ...place } of tree.defects ?? []) add(kind, place);

  const order = nodesFromRoot(tree);
  const depths = new Uint32Array(nodeCount).fill(1, 0, 1);
  for (const node of order) {
    for (let slot = node * width; slot < (node + 1) * width && children[slot] !== NONE; slot++) {
      if (children[slot] < LEAF_BIT) depths[children[slot]] = depths[node] + 1;
      if (depths[node] === MAX_DEPTH) addAt("too-deep", slot);
    }
  }

  // Drivers keep inactive primitives in updatable trees, under boxes of any value. So leaves are judged first.
  const isActive = new Uint8Array(nodeCount);
  const inner = new Float32Array(6);
  const checkNode: LeafCheck = (node, slot) => {
    if (!isActive[node]) return "inactive";
    boundChildren(tree, node, inner);
    const slack = tree.halfNodes?.[node] ? HALF_SLACK : FLOAT_SLACK;
    return sticksOut(inner, childBounds, slot * 6, slack, width === 8 ? QUANTISED_SLACK : 0)
      ? "loose-node"
      : undefined;
  };
  for (const node of order.reverse()) {
    for (let slot = node * width; slot < (node + 1) * width && children[slot] !== NONE; slot++) {
      const child = children[slot];
      const fault = child < LEAF_BIT ? checkNode(child, slot) : checkLeaf(child - LEAF_BIT, slot);
      if (fault === "inactive") continue;
      isActive[node] = 1;
      if (hasNaN(childBounds, slot * 6)) addAt("nan-box", slot);
      else if (fault) addAt(fault, slot);
    }
  }
  return [...faults.values()];
}

/** Per geometry and primitive, in how many leaves it is, up to 2. */
function countLeaves(
  { itemGeometry, itemPrimitive }: Tree,
  { values, strides }: PrimitiveCoordinates,
): Uint8Array[] {
  const counts = values.map(({ length }, geometry) => new Uint8Array(Math.floor(length / strides[geometry])));
  for (let item = 0; item < itemPrimitive.length; item++) {
    const column = counts[itemGeometry[item]];
    if (column?.[itemPrimitive[item]] < 2) column[itemPrimitive[item]]++;
  }
  return counts;
}

export function blasFaults(tree: Tree, geometries: readonly Geometry[]): TreeFault[] {
  const { leafStart, itemGeometry, itemPrimitive, childBounds } = tree;
  const coordinates = new PrimitiveCoordinates(geometries);
  const leafCounts = countLeaves(tree, coordinates);
  const box = new Float32Array(6);
  return findFaults(tree, (leaf, slot) => {
    let isActive = false;
    for (let item = leafStart[leaf]; item < leafStart[leaf + 1]; item++) {
      const geometry = itemGeometry[item];
      const primitive = itemPrimitive[item];
      if (!coordinates.isActive(geometry, primitive)) continue;
      isActive = true;
      const stride = coordinates.strides[geometry];
      for (let lane = primitive * stride; lane < (primitive + 1) * stride; lane++) {
        if (!Number.isFinite(coordinates.values[geometry][lane])) return "bad-primitive";
      }
      coordinates.boundItems(tree, item, item + 1, box);
      // Each leaf of a split triangle covers only a part of it.
      const isSplit = leafCounts[geometry][primitive] > 1;
      if (
        isSplit ? isApart(box, childBounds, slot * 6) : sticksOut(box, childBounds, slot * 6, FLOAT_SLACK)
      ) {
        return "loose-primitive";
      }
    }
    return isActive ? undefined : "inactive";
  });
}

/** The boxes of the children of a tree's root, six floats each. */
export function topBoxes({ width, children, childBounds }: Tree): Float32Array {
  const count = children.subarray(0, width).filter((child) => child !== NONE).length;
  return childBounds.slice(0, count * 6);
}

export function tlasFaults(
  tree: Tree,
  instances: Instances,
  blasBoxes: ReadonlyMap<StructureIndex, Float32Array>,
): TreeFault[] {
  const moved = new Float32Array(6);
  return findFaults(tree, (leaf, slot) => {
    const instance = tree.itemPrimitive[tree.leafStart[leaf]];
    const boxes = blasBoxes.get(instances.blas[instance]);
    if (!boxes?.length || instances.mask[instance] === 0) return "inactive";
    // A driver may bound an instance more tightly than these boxes do, but it must reach into each of them.
    for (let at = 0; at < boxes.length && !tree.itemEntry; at += 6) {
      transformBox(boxes, at, instances.transform, instance * 12, moved);
      if (boxes[at] <= boxes[at + 3] && isApart(moved, tree.childBounds, slot * 6)) return "loose-instance";
    }
    return undefined;
  });
}
