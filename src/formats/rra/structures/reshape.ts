// Fits a tree to the nodes of a file: leaves that hold more than a node can get a box of their own.

import { NONE } from "../../../model/common.ts";
import { LEAF_BIT, leafCountOf, type Tree } from "../../../model/tree.ts";
import { TreeBuilder } from "./tree-builder.ts";

export interface LeafRules {
  /** Whether one leaf can hold these items, given as positions in the tree's item columns. */
  holds(items: readonly number[]): boolean;
  /** Writes the box round one item. Without it, an item has the box of its leaf. */
  boundItem?(item: number, out: Float32Array): void;
}

function range(first: number, end: number): number[] {
  const numbers: number[] = [];
  for (let number = first; number < end; number++) numbers.push(number);
  return numbers;
}

function itemsOf({ leafStart }: Tree, leaf: number): number[] {
  return range(leafStart[leaf], leafStart[leaf + 1]);
}

function fits(tree: Tree, width: number, rules: LeafRules): boolean {
  if (tree.width !== width) return false;
  for (let leaf = 0; leaf < leafCountOf(tree); leaf++) {
    const count = tree.leafStart[leaf + 1] - tree.leafStart[leaf];
    if (count === 0 || (count > 1 && !rules.holds(itemsOf(tree, leaf)))) return false;
  }
  return true;
}

/** At most `count` runs of nearly equal length. */
function divide(values: readonly number[], count: number): number[][] {
  const length = Math.ceil(values.length / count);
  return range(0, Math.ceil(values.length / length)).map((run) =>
    values.slice(run * length, (run + 1) * length),
  );
}

class Reshaper {
  readonly #tree: Tree;
  readonly #rules: LeafRules;
  readonly #builder: TreeBuilder;
  readonly #box = new Float32Array(6);
  readonly #part = new Float32Array(6);

  constructor(tree: Tree, width: 4 | 8, rules: LeafRules) {
    this.#tree = tree;
    this.#rules = rules;
    this.#builder = new TreeBuilder(width, tree.nodeCount, tree.itemPrimitive.length);
  }

  run(): Tree {
    const { width, children, nodeCount, provenance } = this.#tree;
    const builder = this.#builder;
    if (nodeCount > 0) builder.addNode(0);
    // A node's tag is the one that it copies. Those that are new are filled as they are added.
    for (let node = 0; node < builder.nodeCount; node++) {
      const source = builder.nodeTags[node];
      if (source === NONE) continue;
      this.#fillWithSlots(
        node,
        range(source * width, (source + 1) * width).filter((slot) => children[slot] !== NONE),
      );
    }
    return builder.finish(provenance);
  }

  #fillWithSlots(node: number, slots: readonly number[]): void {
    const { children, childBounds } = this.#tree;
    const builder = this.#builder;
    let next = node * builder.width;
    for (const run of slots.length > 0 ? divide(slots, builder.width) : []) {
      const [slot] = run;
      let child: number;
      if (run.length > 1) {
        child = builder.addNode(NONE);
        this.#fillWithSlots(child, run);
      } else if (children[slot] < LEAF_BIT) {
        child = builder.addNode(children[slot]);
      } else {
        child = this.#addItems(itemsOf(this.#tree, children[slot] - LEAF_BIT), slot);
      }
      this.#bound(run, (part, out) => out.set(childBounds.subarray(part * 6, part * 6 + 6)));
      if (child !== NONE) builder.setChild(next++, child, this.#box, 0);
    }
  }

  /** Returns a leaf, or a node over several. */
  #addItems(items: readonly number[], slot: number): number {
    const { itemGeometry, itemPrimitive, childBounds } = this.#tree;
    const builder = this.#builder;
    if (items.length <= 1 || this.#rules.holds(items)) {
      for (const item of items) builder.addItem(itemGeometry[item], itemPrimitive[item]);
      return builder.hasItems ? builder.closeLeaf(0) : NONE;
    }
    const { boundItem = (_item, out) => out.set(childBounds.subarray(slot * 6, slot * 6 + 6)) } = this.#rules;
    const node = builder.addNode(NONE);
    const groups = items.length > builder.width ? divide(items, builder.width) : this.#pairUp(items);
    for (const [index, group] of groups.entries()) {
      const child = this.#addItems(group, slot);
      this.#bound(group, boundItem);
      builder.setChild(node * builder.width + index, child, this.#box, 0);
    }
    return node;
  }

  #pairUp(items: readonly number[]): number[][] {
    const groups: number[][] = [];
    for (const item of items) {
      const partner = groups.find((group) => group.length === 1 && this.#rules.holds([group[0], item]));
      if (partner) partner.push(item);
      else groups.push([item]);
    }
    return groups;
  }

  #bound(parts: readonly number[], boundPart: (part: number, out: Float32Array) => void): void {
    const box = this.#box;
    boundPart(parts[0], box);
    for (const part of parts.slice(1)) {
      boundPart(part, this.#part);
      for (let axis = 0; axis < 3; axis++) {
        box[axis] = Math.min(box[axis], this.#part[axis]);
        box[3 + axis] = Math.max(box[3 + axis], this.#part[3 + axis]);
      }
    }
  }
}

/** The tree itself where it fits, as a driver's does. */
export function reshape(tree: Tree, width: 4 | 8, rules: LeafRules): Tree {
  return fits(tree, width, rules) ? tree : new Reshaper(tree, width, rules).run();
}
