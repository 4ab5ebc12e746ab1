import { NONE } from "../model/common.ts";
import { BuildFlag } from "../model/flags.ts";
import { LEAF_BIT, type Tree } from "../model/tree.ts";
import { BUILDERS, type Builder, type TreeShape } from "./description.ts";
import type { Kernel } from "./wasm.ts";

/** Drivers spend build time as the flags ask: a Morton-order tree is quickest, a top-down search best. */
function builderFor(flags: number): Builder {
  if (flags & BuildFlag.preferFastTrace) return "sah";
  return flags & BuildFlag.preferFastBuild ? "lbvh" : "ploc";
}

export function chooseShape(flags: number, shape: TreeShape = {}): Required<TreeShape> {
  return {
    builder: shape.builder ?? builderFor(flags),
    width: shape.width ?? 4,
    leafSize: shape.leafSize ?? 4,
  };
}

/** Writes the union of the used slots of a node, or an inverted box where there is none. */
export function boundNode(tree: Tree, node: number, out: Float32Array, at: number): void {
  const { width, children, childBounds } = tree;
  for (let axis = 0; axis < 3; axis++) {
    let low = Number.POSITIVE_INFINITY;
    let high = Number.NEGATIVE_INFINITY;
    for (let slot = node * width; slot < (node + 1) * width && children[slot] !== NONE; slot++) {
      low = Math.min(low, childBounds[slot * 6 + axis]);
      high = Math.max(high, childBounds[slot * 6 + 3 + axis]);
    }
    out[at + axis] = low;
    out[at + 3 + axis] = high;
  }
}

function boundLeaf(tree: Tree, leaf: number, boxes: Float32Array, at: number): void {
  const { leafStart, itemPrimitive, childBounds } = tree;
  for (let axis = 0; axis < 3; axis++) {
    let low = Number.POSITIVE_INFINITY;
    let high = Number.NEGATIVE_INFINITY;
    for (let item = leafStart[leaf]; item < leafStart[leaf + 1]; item++) {
      const box = itemPrimitive[item] * 6;
      if (Number.isNaN(boxes[box])) continue;
      low = Math.min(low, boxes[box + axis]);
      high = Math.max(high, boxes[box + 3 + axis]);
    }
    childBounds[at + axis] = low;
    childBounds[at + 3 + axis] = high;
  }
}

/** Children are numbered above their parents, so one pass backwards fits all. */
function fitBounds(tree: Tree, boxes: Float32Array): void {
  const { children, childBounds } = tree;
  for (let slot = children.length - 1; slot >= 0; slot--) {
    const child = children[slot];
    if (child === NONE) continue;
    if (child >= LEAF_BIT) boundLeaf(tree, child - LEAF_BIT, boxes, slot * 6);
    else boundNode(tree, child, childBounds, slot * 6);
  }
}

/**
 * A tree over boxes of six floats, whose `itemPrimitive` are positions among them. With `baseBoxes`, it takes its
 * shape from those and only its bounds from `boxes`, as a refit does.
 */
export function buildTree(
  kernel: Kernel,
  shape: Required<TreeShape>,
  boxes: Float32Array,
  baseBoxes = boxes,
): Tree {
  const { exports } = kernel;
  const { builder, width, leafSize } = shape;
  const count = baseBoxes.length / 6;
  const workspace = kernel.allocate(exports.workspaceBytes(count));
  kernel.view(Float32Array, exports.itemsAddress(workspace, count), baseBoxes.length).set(baseBoxes);
  const nodeCount = exports.buildTree(workspace, count, BUILDERS.indexOf(builder), width, leafSize);
  const column = (address: number, length: number): Uint32Array =>
    kernel.view(Uint32Array, address, length).slice();
  const leafStart =
    nodeCount === 0
      ? Uint32Array.of(0)
      : column(exports.collapsedLeafStarts(), exports.collapsedLeafCount() + 1);
  const itemCount = leafStart[leafStart.length - 1];
  const tree: Tree = {
    provenance: "modelled",
    width,
    nodeCount,
    children: column(exports.collapsedChildren(), nodeCount * width),
    childBounds: new Float32Array(nodeCount * width * 6),
    leafStart,
    itemGeometry: new Uint32Array(itemCount),
    itemPrimitive: column(exports.collapsedItems(), itemCount),
  };
  kernel.free(workspace);
  fitBounds(tree, boxes);
  return tree;
}
