import { expect, test } from "vitest";
import { programTimes } from "../../src/measure/program-time.ts";
import { Stage } from "../../src/model/timeline.ts";

function timeOf(durations, capturedFrame) {
  const spans = durations.map((durationNs, frame) => ({
    stage: Stage.rays,
    queue: 0,
    frame,
    startNs: frame * 1e6,
    durationNs,
    ...(frame === capturedFrame && { dispatch: 0, recording: true, durationNs: 9999 }),
  }));
  return programTimes({ timeline: { clock: "gpu", spans } }).get(0);
}

test("a pass takes what it took near the captured frame, however long another view was shown before", () => {
  expect(timeOf([...Array(100).fill(10), ...Array(8).fill(50)], 107)).toBe(50);
  const slowing = Array.from({ length: 100 }, (_, frame) => 1000 + frame);
  expect(timeOf(slowing, 80)).toBe(1079);
});

test("one slow frame does not count, and a pass that ran only while recorded has no time", () => {
  expect(timeOf([50, 50, 500, 0], 3)).toBe(50);
  expect(timeOf([50], 0)).toBeUndefined();
});
