import { inShadow, plain } from "./known.ts";

// The validation layer takes a submit that failed for one that still runs.
const REFUSING = { mock: true, unvalidated: true };

export const FAULTS = [
  { name: "refused-by-rewriter", tracer: "query", dispatches: plain("b"), warnings: ["shader-unchanged"] },
  ...[false, true].map((raysOnly) => ({
    name: "refused-raygen",
    variant: raysOnly && "rays only",
    options: { raysOnly },
    tracer: "pipeline",
    dispatches: [inShadow("a"), { unrecorded: true }, ...plain("c")],
    warnings: raysOnly ? ["shader-unchanged", "pipeline-unchanged"] : ["shader-unchanged"],
  })),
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
  { name: "no-spare-queue", mock: true, dispatches: plain("b") },
  {
    name: "refused-download",
    ...REFUSING,
    dispatches: [...plain("b"), { unrecorded: true, lostRayCount: 8 }],
    warnings: ["download-failed", "rays-lost"],
  },
  {
    name: "refused-fence",
    ...REFUSING,
    dispatches: plain("b"),
    warnings: ["download-failed", "submits-unfinished"],
  },
  { name: "tight-memory", mock: true, dispatches: plain("ba") },
];
