import { NONE, type Provenance } from "../../../model/common.ts";
import { LEAF_BIT, type Tree } from "../../../model/tree.ts";

type Column = Uint32Array | Float32Array | Uint8Array | BigUint64Array;

/** A longer copy, filled up with zeros. */
export function grown<Values extends Column>(values: Values, length: number): Values {
  const longer = new (values.constructor as new (length: number) => Values)(length);
  longer.set(values as never);
  return longer;
}

/** Assembles a tree from the top down. Nodes and leaves are numbered in the order in which they are added. */
export class TreeBuilder {
  readonly width: 4 | 8;
  nodeCount = 0;
  leafCount = 0;
  itemCount = 0;
  children: Uint32Array;
  childBounds: Float32Array;
  /** Per node and per leaf, a number that the caller wants back, such as where it came from. */
  nodeTags: Uint32Array;
  leafTags: Uint32Array;
  #leafStart: Uint32Array;
  #itemGeometry: Uint32Array;
  #itemPrimitive: Uint32Array;

  constructor(width: 4 | 8, expectedNodes: number, expectedLeaves: number) {
    this.width = width;
    this.nodeTags = new Uint32Array(expectedNodes + 1);
    this.children = new Uint32Array(this.nodeTags.length * width).fill(NONE);
    this.childBounds = new Float32Array(this.children.length * 6);
    this.leafTags = new Uint32Array(expectedLeaves + 1);
    this.#leafStart = new Uint32Array(this.leafTags.length + 1);
    this.#itemGeometry = new Uint32Array(expectedLeaves + 1);
    this.#itemPrimitive = new Uint32Array(expectedLeaves + 1);
  }

  /** Returns the reference to a new node without children. It may replace the arrays. */
  addNode(tag: number): number {
    if (this.nodeCount === this.nodeTags.length) this.#growNodes();
    this.nodeTags[this.nodeCount] = tag;
    return this.nodeCount++;
  }

  addItem(geometry: number, primitive: number): void {
    if (this.itemCount === this.#itemGeometry.length) this.#growItems();
    this.#itemGeometry[this.itemCount] = geometry;
    this.#itemPrimitive[this.itemCount++] = primitive;
  }

  /** Whether items have been added since the last leaf. */
  get hasItems(): boolean {
    return this.#leafStart[this.leafCount] !== this.itemCount;
  }

  /** Returns the reference to a leaf of those items. It is signed, as V8 allocates a number of 32 bits. */
  closeLeaf(tag: number): number {
    const { leafCount } = this;
    if (leafCount === this.leafTags.length) this.#growLeaves();
    this.leafTags[leafCount] = tag;
    this.#leafStart[++this.leafCount] = this.itemCount;
    return LEAF_BIT | leafCount;
  }

  setChild(slot: number, reference: number, bounds: Float32Array, from: number): void {
    const { childBounds } = this;
    const at = slot * 6;
    this.children[slot] = reference;
    childBounds[at] = bounds[from];
    childBounds[at + 1] = bounds[from + 1];
    childBounds[at + 2] = bounds[from + 2];
    childBounds[at + 3] = bounds[from + 3];
    childBounds[at + 4] = bounds[from + 4];
    childBounds[at + 5] = bounds[from + 5];
  }

  /** A tree without leaves has no nodes either. */
  finish(provenance: Provenance): Tree {
    const { width } = this;
    const nodeCount = this.leafCount === 0 ? 0 : this.nodeCount;
    return {
      provenance,
      width,
      nodeCount,
      children: this.children.subarray(0, nodeCount * width),
      childBounds: this.childBounds.subarray(0, nodeCount * width * 6),
      leafStart: this.#leafStart.subarray(0, this.leafCount + 1),
      itemGeometry: this.#itemGeometry.subarray(0, this.itemCount),
      itemPrimitive: this.#itemPrimitive.subarray(0, this.itemCount),
    };
  }

  #growNodes(): void {
    const { length } = this.children;
    this.nodeTags = grown(this.nodeTags, this.nodeCount * 2);
    this.children = grown(this.children, length * 2).fill(NONE, length);
    this.childBounds = grown(this.childBounds, length * 12);
  }

  #growLeaves(): void {
    this.leafTags = grown(this.leafTags, this.leafCount * 2);
    this.#leafStart = grown(this.#leafStart, this.leafCount * 2 + 1);
  }

  #growItems(): void {
    this.#itemGeometry = grown(this.#itemGeometry, this.itemCount * 2);
    this.#itemPrimitive = grown(this.#itemPrimitive, this.itemCount * 2);
  }
}
