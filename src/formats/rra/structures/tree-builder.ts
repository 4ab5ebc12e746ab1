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
    this.children = new Uint32Array(this.nodeTags.length * width);
    this.childBounds = new Float32Array(this.children.length * 6);
    this.leafTags = new Uint32Array(expectedLeaves + 1);
    this.#leafStart = new Uint32Array(this.leafTags.length + 1);
    this.#itemGeometry = new Uint32Array(expectedLeaves + 1);
    this.#itemPrimitive = new Uint32Array(expectedLeaves + 1);
  }

  /** Returns the reference to a new node without children. It may replace the arrays. */
  addNode(tag: number): number {
    const { width, nodeCount } = this;
    if (nodeCount === this.nodeTags.length) {
      this.nodeTags = grown(this.nodeTags, nodeCount * 2);
      this.children = grown(this.children, nodeCount * 2 * width);
      this.childBounds = grown(this.childBounds, nodeCount * 12 * width);
    }
    this.nodeTags[nodeCount] = tag;
    for (let slot = nodeCount * width; slot < (nodeCount + 1) * width; slot++) this.children[slot] = NONE;
    return this.nodeCount++;
  }

  addItem(geometry: number, primitive: number): void {
    if (this.itemCount === this.#itemGeometry.length) {
      this.#itemGeometry = grown(this.#itemGeometry, this.itemCount * 2);
      this.#itemPrimitive = grown(this.#itemPrimitive, this.itemCount * 2);
    }
    this.#itemGeometry[this.itemCount] = geometry;
    this.#itemPrimitive[this.itemCount++] = primitive;
  }

  /** Returns the reference to a leaf of the items added since the last one, or `NONE` if there are none. */
  closeLeaf(tag: number): number {
    const { leafCount } = this;
    if (this.#leafStart[leafCount] === this.itemCount) return NONE;
    if (leafCount === this.leafTags.length) {
      this.leafTags = grown(this.leafTags, leafCount * 2);
      this.#leafStart = grown(this.#leafStart, leafCount * 2 + 1);
    }
    this.leafTags[leafCount] = tag;
    this.#leafStart[++this.leafCount] = this.itemCount;
    return LEAF_BIT + leafCount;
  }

  setChild(slot: number, reference: number, bounds: Float32Array, from: number): void {
    this.children[slot] = reference;
    for (let plane = 0; plane < 6; plane++) this.childBounds[slot * 6 + plane] = bounds[from + plane];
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
}
