import { plain } from "./known.ts";

export const FAULTS = [
  { name: "refused-by-rewriter", tracer: "query", dispatches: plain("b"), warnings: ["shader-unchanged"] },
  {
    name: "refused-by-driver",
    tracer: "query",
    mock: true,
    dispatches: plain("b"),
    warnings: ["pipeline-unchanged"],
  },
  { name: "device-group", dispatches: plain("ab") },
  {
    name: "device-lost",
    mock: true,
    status: 1,
    dispatches: plain("b"),
    warnings: ["device-lost", "submits-unfinished", "program-failed"],
  },
];
