// The tracer, in AssemblyScript. Threads may share its memory, so each writes only to its workspace and its tally.

export { firstRayHitT, firstRayInstance, stepFirstRay } from "./alone";
export { setDecider } from "./decide";
export { setChildOrder } from "./nodes";
export { parkedEnd } from "./parking";
export { advance, startChunk } from "./schedule";
export { setTally } from "./tally";
export { setScene, setWorkspace } from "./workspace";
