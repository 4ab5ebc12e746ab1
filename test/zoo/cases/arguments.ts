import { plain } from "./known.ts";

// The validation layer objects to structures that it does not know.
const WITH_UNKNOWN = { unvalidated: true, mock: true, tracer: "pipeline" };

export const ARGUMENTS = [
  { name: "null-arguments", dispatches: plain("b") },
  { name: "null-tlas", dispatches: [{ missesAll: true }, ...plain("b")] },
  { name: "null-tlas-in-buffer", dispatches: [{ missesAll: true }, ...plain("c")] },
  {
    name: "null-tlas-unasked",
    unvalidated: true,
    dispatches: [{ missesAll: true }, ...plain("b")],
    warnings: ["tlas-unknown"],
    faults: [/^unbuilt-tlas/],
  },
  { name: "unknown-structures", ...WITH_UNKNOWN, dispatches: plain("c") },
  {
    name: "hidden-feedback",
    ...WITH_UNKNOWN,
    dispatches: [{ unrecorded: true }, ...plain("b")],
    warnings: ["unknown-structure", "pipeline-unchanged"],
  },
];
