import assert from "node:assert/strict";
import { replay } from "../../../src/library/replay.ts";
import { RayFlag } from "../../../src/model/flags.ts";
import { at, hasUsualPipeline, inShadow, plain } from "./known.ts";

export const PIPELINES = [
  {
    name: "queries-in-stages",
    tracer: "pipeline",
    needsQueries: true,
    dispatches: [at("b", 2, { queries: true }), at("d", 4, { onHit: at("c") })],
  },
  { name: "libraries", tracer: "pipeline", dispatches: plain("b"), check: hasUsualPipeline },
  {
    name: "refused-link",
    mock: true,
    tracer: "pipeline",
    options: { raysOnly: true },
    dispatches: [inShadow("a"), { unrecorded: true }],
    warnings: ["pipeline-unchanged"],
  },
  {
    name: "deferred",
    mock: true,
    withoutMock: {},
    tracer: "pipeline",
    dispatches: plain("b"),
    check: hasUsualPipeline,
  },
  { name: "chained-code", tracer: "pipeline", dispatches: plain("b"), check: hasUsualPipeline },
  { name: "entry-points", tracer: "pipeline", dispatches: plain("bd") },
  {
    name: "caches",
    tracer: "query",
    dispatches: plain("bc"),
    check: ({ dispatches: [first, second] }) => assert.equal(first.pipelineHash, second.pipelineHash),
  },
  {
    name: "identifiers",
    tracer: "query",
    mock: true,
    dispatches: plain("bc"),
    check(_capture, runs) {
      assert.match(runs.plain.stderr, /The identifier was enough/);
      assert.match(runs.captured.stderr, /The identifier needed code/);
    },
  },
  // As some programs do, it leaves the extension off, which is all that validation may object to.
  {
    name: "trace-nv",
    mock: true,
    withoutMock: {},
    tracer: "pipeline",
    dispatches: plain("b"),
    invalid: /RayTracingNV|SPV_NV_ray_tracing|ACCELERATION_STRUCTURE_NV/,
  },
  ...["dxc", "slang"].flatMap((name) =>
    ["query", "pipeline"].map((tracer) => ({ name, variant: tracer, tracer, dispatches: plain("bc") })),
  ),
  { name: "binaries", mock: true, tracer: "query", dispatches: plain("b"), warnings: ["pipeline-binary"] },
  {
    name: "tracing-binaries",
    mock: true,
    unvalidated: true,
    tracer: "pipeline",
    dispatches: plain("b"),
    warnings: ["pipeline-binary"],
  },
  {
    name: "skip-flags",
    tracer: "pipeline",
    dispatches: plain("b", { queries: true, flags: RayFlag.opaque | RayFlag.skipAabbs }),
    check: async (capture) =>
      assert.deepEqual((await replay(capture)).agreement.independent, { compared: 8, agreed: 8 }),
  },
];
