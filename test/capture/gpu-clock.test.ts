import { expect, test } from "vitest";
import { GpuClock } from "../../src/vulkan/state/gpu-clock.ts";

const NS_PER_TICK = 52n;
const TURN_TICKS = 1n << 36n;

test.each([
  ["across a wrap", [TURN_TICKS - 5n, TURN_TICKS + 5n]],
  ["for times from before a wrap that come after it", [TURN_TICKS + 5n, TURN_TICKS - 5n]],
  ["after hours without a timestamp", [7n, 3n * TURN_TICKS + 9n]],
])("a clock of 36 bits keeps distances %s", (_, ticks) => {
  const clock = new GpuClock(Number(NS_PER_TICK), 36);
  // The CPU submits the work a little before it runs.
  const times = ticks.map((it, at) =>
    clock.toNs(it % TURN_TICKS, it * NS_PER_TICK - BigInt(at) * 30_000_000n),
  );
  expect(times[1] - times[0]).toBe((ticks[1] - ticks[0]) * NS_PER_TICK);
  expect(times.every((time) => time > 0n)).toBe(true);
});

test("a clock of 64 bits is taken as it is", () => {
  expect(new GpuClock(1, 64).toNs(2n ** 63n + 1n, 0n)).toBe(2n ** 63n + 1n);
});

test("a duration may span a wrap", () => {
  expect(new GpuClock(Number(NS_PER_TICK), 36).durationNs(TURN_TICKS - 5n, 5n)).toBe(520);
});
