import { boundsOfPoints, boxAt } from "../../model/boxes.ts";
import { NONE } from "../../model/common.ts";
import { type Box, emptyBox } from "../../model/space.ts";
import { LEAF_BIT, type Tree } from "../../model/tree.ts";
import { isLeaf } from "./places.ts";

/** The used slots of a box node; none for a leaf or for what the tree does not have. */
export function slotsOf({ width, children, nodeCount }: Tree, reference: number): number[] {
  const slots: number[] = [];
  if (reference >= nodeCount) return slots;
  for (let slot = reference * width; slots.length < width && children[slot] !== NONE; slot++)
    slots.push(slot);
  return slots;
}

export function itemsOf({ leafStart }: Tree, reference: number): number[] {
  const [first, end] = isLeaf(reference) ? leafStart.subarray(reference - LEAF_BIT) : [0, 0];
  return Array.from({ length: end - first }, (_, at) => first + at);
}

/** Visits every slot under a node, level by level. That node has depth 1. */
export function walk(tree: Tree, visit: (slot: number, depth: number) => void, from = 0): void {
  let level = [from];
  for (let depth = 2; level.length > 0; depth++) {
    const next: number[] = [];
    for (const node of level) {
      for (const slot of slotsOf(tree, node)) {
        visit(slot, depth);
        if (!isLeaf(tree.children[slot])) next.push(tree.children[slot]);
      }
    }
    level = next;
  }
}

const slotTables = new WeakMap<Tree, Uint32Array>();

/** The slot that holds a node or a leaf. The root has none. */
function slotOf(tree: Tree, reference: number): number | undefined {
  const position = (child: number): number => (isLeaf(child) ? tree.nodeCount + child - LEAF_BIT : child);
  let slots = slotTables.get(tree);
  if (!slots) {
    slots = new Uint32Array(tree.nodeCount + tree.leafStart.length).fill(NONE);
    for (const [slot, child] of tree.children.entries()) if (child !== NONE) slots[position(child)] = slot;
    slotTables.set(tree, slots);
  }
  const slot = isLeaf(reference) || reference < tree.nodeCount ? slots[position(reference)] : undefined;
  return slot === NONE ? undefined : slot;
}

/** From the root down to the reference itself. */
export function pathTo(tree: Tree, reference: number): number[] {
  const path = [reference];
  for (let slot = slotOf(tree, reference); slot !== undefined; slot = slotOf(tree, path[0])) {
    path.unshift(Math.floor(slot / tree.width));
  }
  return path;
}

export function boxOf(tree: Tree, reference: number): Box | undefined {
  const slot = slotOf(tree, reference);
  if (slot !== undefined) return [...boxAt(tree.childBounds, slot)];
  return boundsOfPoints(slotsOf(tree, reference).flatMap((child) => [...boxAt(tree.childBounds, child)]));
}

/** The leaves that hold an item: several where a driver split or rebraided it. */
export function leavesWith(tree: Tree, geometry: number, primitive: number): number[] {
  const { leafStart, itemGeometry, itemPrimitive } = tree;
  const leaves: number[] = [];
  for (let leaf = 0; leaf + 1 < leafStart.length; leaf++) {
    for (let item = leafStart[leaf]; item < leafStart[leaf + 1]; item++) {
      if (itemPrimitive[item] === primitive && itemGeometry[item] === geometry) leaves.push(LEAF_BIT + leaf);
    }
  }
  return leaves;
}

/** The fewest nodes that hold all of the tree but what is under these. */
export function nodesBeside(tree: Tree, references: readonly number[]): number[] {
  const paths = references.map((reference) => pathTo(tree, reference));
  const kept = new Set(paths.flat());
  const parents = new Set(paths.flatMap((path) => path.slice(0, -1)));
  return [...parents]
    .flatMap((parent) => slotsOf(tree, parent).map((slot) => tree.children[slot]))
    .filter((child) => !kept.has(child));
}

/** The same tree, in which these nodes and all under them have empty boxes and name no primitive. */
export function withoutNodes(tree: Tree, references: readonly number[]): Tree {
  if (references.length === 0) return tree;
  const [childBounds, itemPrimitive] = [tree.childBounds.slice(), tree.itemPrimitive.slice()];
  const nothing = emptyBox();
  const empty = (slot: number): void => {
    childBounds.set(nothing, slot * 6);
    for (const item of itemsOf(tree, tree.children[slot])) itemPrimitive[item] = NONE;
  };
  for (const reference of references) {
    const slot = slotOf(tree, reference);
    if (slot !== undefined) empty(slot);
    walk(tree, empty, reference);
  }
  return { ...tree, childBounds, itemPrimitive };
}
