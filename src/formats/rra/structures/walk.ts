// Turns a driver's nodes into a `Tree`, trusting no pointer: what would leave the structure, or reach a node
// for the second time, is cut and recorded.

import { NONE } from "../../../model/common.ts";
import type { Tree, TreeDefect } from "../../../model/tree.ts";
import { HeaderWord, LARGE_NODE_BYTES, NodeType, SMALL_NODE_BYTES } from "./layout.ts";
import type { StructureMemory } from "./memory.ts";
import { BoxReader, UNUSED_SLOT } from "./read-boxes.ts";
import { grown, TreeBuilder } from "./tree-builder.ts";

export type DefectKind = TreeDefect["kind"];

const MAX_LISTED_DEFECTS = 32;

/** Reads the leaf behind a pointer, adds its items, and says what is wrong with it, if anything. */
type LeafReader = (offset: number, type: number) => DefectKind | undefined;

export class TreeWalk {
  readonly builder: TreeBuilder;
  /** The nodes whose child boxes are in a turned frame, parents first. */
  readonly rotatedNodes: number[] = [];
  /** Whether the node whose children are being read stores 16-bit bounds. */
  isUnderHalfNode = false;
  readonly #memory: StructureMemory;
  /** Per 64 bytes of nodes, a bit for each type of pointer that has led there. */
  readonly #claims: Uint16Array;
  readonly #defects: TreeDefect[] = [];
  #defectCount = 0;
  #parents: Uint32Array;
  #halfNodes: Uint8Array;

  constructor(memory: StructureMemory) {
    const { header } = memory;
    const placeCount = Math.max(
      0,
      Math.floor((memory.nodesEndOffset - memory.boxesOffset) / SMALL_NODE_BYTES),
    );
    const boxCount = Math.min(placeCount, header[HeaderWord.box32Count] + header[HeaderWord.box16Count]);
    const leafCount = Math.min(placeCount, header[HeaderWord.leafCount]);
    this.#memory = memory;
    this.#claims = new Uint16Array(placeCount);
    this.builder = new TreeBuilder(memory.isWide ? 8 : 4, boxCount, leafCount);
    this.#parents = new Uint32Array(boxCount + 1);
    this.#halfNodes = new Uint8Array(boxCount + 1);
  }

  /** Checks that a node is in range and not yet taken, and takes it. */
  claim(offset: number, type: number, sizeBytes: number): DefectKind | undefined {
    if (!this.#memory.holdsNode(offset, sizeBytes)) return "wild-pointer";
    const place = (offset - this.#memory.boxesOffset) >>> 6;
    if (this.#claims[place] & (1 << type)) return "shared-node";
    this.#claims[place] |= 1 << type;
    return undefined;
  }

  run(readLeaf: LeafReader): Tree {
    const { builder } = this;
    const { header, boxesOffset } = this.#memory;
    const box = new BoxReader(this.#memory);
    if (header[HeaderWord.box32Count] > 0 || header[HeaderWord.activeCount] > 0) {
      const defect = this.claim(boxesOffset, NodeType.box32, LARGE_NODE_BYTES);
      if (defect) this.#report(defect, 0, boxesOffset, 0);
      else this.#addNode(boxesOffset, NodeType.box32, NONE);
    }
    // The nodes that have been added but not read are the queue.
    for (let node = 0; node < builder.nodeCount; node++) this.#readNode(node, box, readLeaf);
    return this.#finish();
  }

  #readNode(node: number, box: BoxReader, readLeaf: LeafReader): void {
    const { builder } = this;
    const nodeOffset = builder.nodeTags[node];
    this.isUnderHalfNode = this.#halfNodes[node] === 1;
    const slotCount = box.read(nodeOffset, this.isUnderHalfNode);
    const { types, offsets, bounds, boundsAt } = box;
    if (box.isRotated) this.rotatedNodes.push(node);
    for (let slot = 0, kept = node * builder.width; slot < slotCount; slot++) {
      const type = types[slot];
      if (type === UNUSED_SLOT) continue;
      const offset = offsets[slot];
      let defect: DefectKind | undefined;
      let child = 0;
      if (type === NodeType.box32 || (type === NodeType.box16 && builder.width === 4)) {
        defect = this.claim(offset, type, type === NodeType.box16 ? SMALL_NODE_BYTES : LARGE_NODE_BYTES);
        if (!defect) child = this.#addNode(offset, type, node);
      } else {
        defect = readLeaf(offset, type);
        if (builder.hasItems) child = builder.closeLeaf(offset);
      }
      if (defect) this.#report(defect, node, nodeOffset, slot, offset);
      // 0 is the root, which is no node's child.
      if (child !== 0) builder.setChild(kept++, child, bounds, boundsAt + slot * 6);
    }
  }

  #addNode(offset: number, type: number, parent: number): number {
    const node = this.builder.addNode(offset);
    if (node === this.#parents.length) {
      this.#parents = grown(this.#parents, node * 2);
      this.#halfNodes = grown(this.#halfNodes, node * 2);
    }
    this.#parents[node] = parent;
    this.#halfNodes[node] = type === NodeType.box16 ? 1 : 0;
    return node;
  }

  #report(kind: DefectKind, node: number, nodeOffset: number, slot: number, targetOffset?: number): void {
    if (this.#defectCount++ >= MAX_LISTED_DEFECTS) return;
    let isCycle = false;
    for (let above = node; kind === "shared-node" && above !== NONE; above = this.#parents[above]) {
      isCycle ||= this.builder.nodeTags[above] === targetOffset;
    }
    this.#defects.push({ kind: isCycle ? "cycle" : kind, node, nodeOffset, slot });
  }

  #finish(): Tree {
    const { builder } = this;
    const tree = builder.finish("measured");
    if (tree.nodeCount === 0) this.rotatedNodes.length = 0;
    const halfNodes = this.#halfNodes.subarray(0, tree.nodeCount);
    return {
      ...tree,
      nodeOffsets: builder.nodeTags.subarray(0, tree.nodeCount),
      leafOffsets: builder.leafTags.subarray(0, builder.leafCount),
      ...(halfNodes.includes(1) && { halfNodes }),
      ...(this.#defectCount > 0 && { defects: this.#defects, defectCount: this.#defectCount }),
    };
  }
}
