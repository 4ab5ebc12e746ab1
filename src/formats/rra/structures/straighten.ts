import { NONE } from "../../../model/common.ts";
import { boundChildren, LEAF_BIT, type Tree } from "../../../model/tree.ts";

/**
 * A `Tree` has only boxes along the axes, so turned ones give way to those around the same contents.
 * `rotatedNodes` has parents first. `boundLeaf` writes a leaf's box to a position in `childBounds`.
 */
export function straighten(
  tree: Tree,
  rotatedNodes: readonly number[],
  boundLeaf: (leaf: number, at: number) => void,
): void {
  const { width, children, childBounds } = tree;
  for (const node of rotatedNodes.toReversed()) {
    for (let slot = node * width; slot < (node + 1) * width && children[slot] !== NONE; slot++) {
      if (children[slot] < LEAF_BIT) boundChildren(tree, children[slot], childBounds, slot * 6);
      else boundLeaf(children[slot] - LEAF_BIT, slot * 6);
    }
  }
}
