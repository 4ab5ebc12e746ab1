// The part of the public library that needs Node. Everything here is a promise: see docs/library.md.

export { type CaptureOptions, type CaptureResult, captureProgram } from "../vulkan/capture-program.ts";
export { openFile, writeFileAtomically } from "./files.ts";
export { threadPool } from "./replay.ts";
