// The WebAssembly kernel, in AssemblyScript. It allocates nothing: the host owns all memory above `heapStart`.

export { buildTree, itemsAddress, workspaceBytes } from "./build";
export { chunkAddress } from "./chunk";
// The rest is exported only to stay out of line. A WebAssembly function is optimised between calls, never
// during one, and small functions keep their values in registers.
export {
  collapsedChildren,
  collapsedItems,
  collapsedLeafCount,
  collapsedLeafStarts,
  openNode,
} from "./collapse";
export { setDecider } from "./decide";
export { enterInstances, leaveInstances } from "./instances";
export { crossTriangle, testBoxes, testTriangles } from "./leaves";
export { testNodes, testWideNodes } from "./nodes";
export { findNeighbours } from "./ploc";
export { splitBySah } from "./sah";
export { setTally } from "./tally";
export { advance, finishRays, firstRayHitT, firstRayInstance, startChunk, stepFirstRay } from "./trace";

export function heapStart(): usize {
  return __heap_base;
}
