import { type BlasNode, isLeaf } from "../../library/places.ts";
import { LEAF_BIT } from "../../model/tree.ts";

export function nodeTitle(node: number): string {
  if (node === 0) return "Root";
  return isLeaf(node) ? `Leaf ${node - LEAF_BIT}` : `Box ${node}`;
}

/** For an address: `box-12` or `leaf-7`. */
export function encodeNode(node: number): string {
  return isLeaf(node) ? `leaf-${node - LEAF_BIT}` : `box-${node}`;
}

export function decodeNode(text: string): number | undefined {
  const [, kind, number] = /^(box|leaf)-(\d{1,9})$/.exec(text) ?? [];
  return kind === undefined ? undefined : Number(number) + (kind === "leaf" ? LEAF_BIT : 0);
}

/** For an address: `3:box-12,3:leaf-7`. */
export function encodeBlasNodes(nodes: readonly BlasNode[]): string {
  return nodes.map(({ build, node }) => `${build}:${encodeNode(node)}`).join();
}

export function decodeBlasNodes(text: string): BlasNode[] {
  return text.split(",").flatMap((item) => {
    const [, build, name = ""] = /^(\d+):(.*)$/.exec(item) ?? [];
    const node = decodeNode(name);
    return node === undefined ? [] : { build: Number(build), node };
  });
}
