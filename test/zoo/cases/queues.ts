import assert from "node:assert/strict";
import { at, DEPTHS, plain, traceSpans } from "./known.ts";

export const QUEUES = [
  { name: "two-submits", dispatches: [at("a", 5)] },
  { name: "submit2", dispatches: [at("a", 5), at("b")] },
  { name: "wait-before-signal", dispatches: [at("a", 6), at("b")] },
  {
    name: "always-stalled",
    options: { trigger: { submits: [[1, 1]] } },
    tracer: "query",
    dispatches: [at("b", 2, { unprinted: true })],
  },
  { name: "trailing-wait", dispatches: plain("b") },
  {
    name: "two-queues",
    mock: true,
    withoutMock: {},
    dispatches: [at("a", 5), at("b")],
    check: ({ dispatches, builds }) =>
      assert.deepEqual([builds.at(-1).queue, ...dispatches.map((it) => it.queue)], [1, 0, 1]),
  },
  {
    name: "wrapping-clock",
    mock: true,
    tracer: "pipeline",
    dispatches: plain("abc"),
    check(capture) {
      const spans = traceSpans(capture).sort((a, b) => a.dispatch - b.dispatch);
      assert.deepEqual(
        spans.map(({ startNs, durationNs }) => [startNs - spans[0].startNs, durationNs]),
        [0, 1e6, 2e6].map((startNs) => [startNs, 1e6]),
      );
    },
  },
  {
    name: "threads",
    unordered: true,
    dispatches: [..."abc"].flatMap((tlas) => [0, 1].map((round) => at(tlas, DEPTHS[tlas] * 10 + round))),
  },
  // The validation layer would make the threads take turns.
  { name: "shared-queue", mock: true, unvalidated: true, dispatches: plain("b") },
  { name: "two-devices", dispatches: [at("a", 5), ...plain("abc")] },
];
