// Names for the parts of a scene, and which of them are visible. Nothing here reads a capture.

import type { BuildIndex, DispatchIndex } from "../../model/common.ts";
import { LEAF_BIT } from "../../model/tree.ts";

/** A TLAS as a dispatch saw it, or a BLAS, which is shown as the only instance of a scene. */
export interface SceneKey {
  build: BuildIndex;
  dispatch?: DispatchIndex;
}

/**
 * Something in a scene. A node is in the BLAS of the instance, or without an instance in the TLAS. It is a box node's
 * number, or `LEAF_BIT` plus a leaf's. The root is 0.
 */
export interface Place {
  instance?: number;
  node?: number;
  geometry?: number;
  primitive?: number;
}

/** What is drawn, picked and traced. */
export interface Visibility {
  mask: number;
  hidden: readonly number[];
  /** Where there are any, only these. */
  isolated: readonly number[];
  hiddenNodes: readonly BlasNode[];
}

export const ALL_VISIBLE: Visibility = { mask: 0xff, hidden: [], isolated: [], hiddenNodes: [] };

/** Whether the user hid anything by hand. */
export function hidesParts({ hidden, isolated, hiddenNodes }: Visibility): boolean {
  return hidden.length + isolated.length + hiddenNodes.length > 0;
}

export function visibleInstances(masks: Uint8Array, { mask, hidden, isolated }: Visibility): Uint8Array {
  const visible = masks.map((own) => Number(isolated.length === 0 && (own & mask) !== 0));
  for (const instance of isolated) visible[instance] = 1;
  for (const instance of hidden) visible[instance] = 0;
  return visible;
}

/** A node of a BLAS, in every instance of it. */
export interface BlasNode {
  build: BuildIndex;
  node: number;
}

export function isLeaf(node: number): boolean {
  return node >= LEAF_BIT;
}

export function nodesOfBuild(nodes: readonly BlasNode[], build: BuildIndex | undefined): number[] {
  return nodes.flatMap((it) => (it.build === build ? it.node : []));
}

export type Culling = "none" | "back" | "front";
