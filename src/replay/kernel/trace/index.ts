// The tracer, in AssemblyScript. Threads may share its memory, so each writes only to its workspace, its tally
// and its chunk of the table.

export { firstRayHitT, firstRayInstance, stepFirstRay } from "./alone";
export { setDecider } from "./decide";
export { setChildOrder } from "./nodes";
export { parkedEnd } from "./parking";
export { advance, startChunk } from "./schedule";
export { setTable } from "./table";
export { setTally } from "./tally";
export { setScene, setWorkspace } from "./workspace";
