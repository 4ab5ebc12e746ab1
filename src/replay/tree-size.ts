const HEADER_BYTES = 128;
const BOX_NODE_BYTES = 128;
const ITEM_BYTES = { blas: 64, tlas: 128 } as const;

/** The modelled size of a tree in AMD's node sizes, where an 8-wide node is quantised to fit a 4-wide one. */
export function treeSizeBytes(type: keyof typeof ITEM_BYTES, nodeCount: number, itemCount: number): number {
  return HEADER_BYTES + nodeCount * BOX_NODE_BYTES + itemCount * ITEM_BYTES[type];
}
