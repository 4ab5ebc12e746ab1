// The part of the public library that needs Node. Everything here is a promise: see docs/library.md.

export { openBudget } from "./budget.ts";
export { type CaptureOptions, type CaptureResult, captureProgram, doctor } from "./capture.ts";
export { type ExportFileOptions, exportFile } from "./export.ts";
export { openFile } from "./files.ts";
export { type GpuOptions, localGpu } from "./gpu.ts";
export { writeFileAtomically } from "./pending-file.ts";
export { query } from "./query.ts";
export { threadPool } from "./threads.ts";
export { type TraceOptions, type TraceResult, traceFile } from "./trace.ts";
