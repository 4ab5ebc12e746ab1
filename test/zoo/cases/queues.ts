import assert from "node:assert/strict";
import { at, DEPTHS, plain } from "./known.ts";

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
    name: "threads",
    unordered: true,
    dispatches: [..."abc"].flatMap((tlas) => [0, 1].map((round) => at(tlas, DEPTHS[tlas] * 10 + round))),
  },
  { name: "two-devices", dispatches: [at("a", 5), ...plain("abc")] },
];
