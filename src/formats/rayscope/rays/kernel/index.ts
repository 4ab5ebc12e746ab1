// The loops over the rays of a batch, in AssemblyScript. ../wasm.ts says what the host sees.

import { MEMORY_BYTES } from "./memory";

export { countReturns, restoreDirections, shortenDirections } from "./directions";
export { chooseGroups, clearSorts, placeRays, refineSorts } from "./groups";
export { fillGroup, firstOf, isRepeated, joinGroup, sortLane, splitGroup, unsortLane } from "./lanes";
export { findPredecessors, predictOrigins, restoreOrigins } from "./origins";

memory.grow((MEMORY_BYTES >> 16) + 1 - memory.size());
