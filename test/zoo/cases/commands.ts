import assert from "node:assert/strict";
import { dispatchStatistics } from "../../../src/analysis/statistics/dispatches.ts";
import { formatCount } from "../../../src/model/units.ts";
import { at, hasUsualPipeline, plain, traceSpans } from "./known.ts";

const INDIRECT_TRACE = [at("b", 2, { size: [7, 5, 3], indirect: true })];

export const COMMANDS = [
  { name: "query-indirect", tracer: "query", dispatches: [at("b", 2, { size: [6, 2, 2], indirect: true })] },
  { name: "query-base", tracer: "query", dispatches: [at("b", 2, { size: [4, 4, 2], first: [0, 3, 1] })] },
  { name: "trace-indirect", tracer: "pipeline", dispatches: INDIRECT_TRACE, check: hasUsualPipeline },
  { name: "trace-indirect2", tracer: "pipeline", dispatches: INDIRECT_TRACE, check: hasUsualPipeline },
  ...[undefined, "pipeline"].map((tracer) => ({
    name: "empty-launch",
    variant: tracer,
    tracer,
    dispatches: plain("b"),
    check: (capture) => assert.equal(traceSpans(capture).length, 1),
  })),
  {
    name: "huge-launch",
    mock: true,
    withoutMock: {},
    tracer: "pipeline",
    dispatches: [at("a", 1, { size: [2 ** 15, 2 ** 15, 1], tracingSize: [4, 2, 1] })],
    warnings: ["launches-unrecorded"],
    check(capture) {
      assert.ok(traceSpans(capture)[0].durationNs > 0);
      const [{ launchLimit, raysPerLaunch }] = dispatchStatistics(capture);
      assert.equal(raysPerLaunch, 8 / launchLimit);
      assert.ok(
        capture.warnings.some(({ message }) => message.includes(`first ${formatCount(launchLimit)} `)),
      );
    },
  },
  {
    name: "secondary",
    dispatches: [at("b"), at("a", 5, { label: "outer" }), at("c", 3, { label: "outer" }), at("d")],
    check(capture) {
      assert.equal(traceSpans(capture).length, 4);
      for (const dispatch of capture.dispatches.filter(({ kind }) => kind === "ray-tracing"))
        hasUsualPipeline({ ...capture, dispatches: [dispatch] });
    },
  },
  { name: "secondary-twice", dispatches: [at("a", 5, { unprinted: true }), at("a", 6)] },
  { name: "reused", dispatches: [at("a", 5), at("a", 6), at("b")] },
  { name: "simultaneous-use", dispatches: [at("a", 1, { unprinted: true }), at("a", 5), at("a", 5)] },
  { name: "rebuilt-between", dispatches: [at("a", 1), at("a", 5)] },
];
