import { at, inShadow, plain, recordCounts } from "./known.ts";

export const GENERATED = [
  {
    name: "generated-dispatch",
    tracer: "query",
    dispatches: [at("a", 1, { size: [6, 2, 2], indirect: true }), at("b")],
  },
  {
    name: "generated-trace",
    tracer: "pipeline",
    dispatches: [inShadow("a", { size: [7, 5, 3], indirect: true }), inShadow("b")],
    check: recordCounts(1, 1),
  },
  { name: "execution-set", tracer: "query", dispatches: plain("b"), warnings: ["launch-unknown"] },
];
