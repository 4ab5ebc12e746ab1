// The builder, in AssemblyScript. Each thread has one with a memory of its own, all of which the host lays out.

export { buildTree, itemsAddress, workspaceBytes } from "./build";
export { collapsedChildren, collapsedItems, collapsedLeafCount, collapsedLeafStarts } from "./collapse";
export { fitTree } from "./fit";

export function heapStart(): usize {
  return __heap_base;
}
