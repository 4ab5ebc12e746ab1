import { describe, expect, it } from "vitest";
import { BuildOrder } from "../../src/vulkan/results/build-order.ts";
import { QueueOverlaps } from "../../src/vulkan/results/queue-overlaps.ts";

// From the Vulkan specification.
const Stage = {
  top: 0x1n,
  drawIndirect: 0x2n,
  fragment: 0x80n,
  compute: 0x800n,
  transfer: 0x1000n,
  bottom: 0x2000n,
  allGraphics: 0x8000n,
  all: 0x10000n,
  rays: 0x200000n,
  build: 0x2000000n,
  ofTheFuture: 1n << 60n,
};
const WORK = ["build", "ray-tracing", "compute", "graphics"];

describe("after a build", () => {
  it.each([
    ["", []],
    ["build>rays", ["ray-tracing"]],
    ["build>build build>fragment", ["build", "graphics"]],
    ["build>allGraphics", ["graphics"]],
    ["build>drawIndirect", ["ray-tracing", "compute", "graphics"]],
    ["all>compute", ["compute"]],
    ["bottom>top", WORK],
    ["top>bottom", []],
    ["compute>all", []],
    ["build>transfer transfer>rays", ["ray-tracing"]],
    ["transfer>rays build>transfer", []],
    ["ofTheFuture>ofTheFuture", WORK],
  ])("the barriers [%s] hold back %j", (barriers, waiting) => {
    const [order, structure] = [new BuildOrder(), {}];
    order.noteBarrier(Stage.all, Stage.all);
    order.noteWrites([{ structure }]);
    for (const [, source, target] of barriers.matchAll(/(\w+)>(\w+)/g))
      order.noteBarrier(Stage[source], Stage[target]);
    expect(WORK.filter((work) => !order.racesWith(work, structure))).toEqual(waiting);
    expect(order.racesWith("build", {})).toBe(false);
  });
});

describe("two submits that trace", () => {
  const run = (queue, beginNs, endNs, recorded) => ({ queue, beginNs, endNs, recorded });

  it.each([
    ["one recorded, side by side", run(0, 0n, 5n, true), run(1, 4n, 9n, false), true],
    ["one inside a recorded one", run(0, 2n, 5n, false), run(1, 0n, 9n, true), true],
    ["one after the other", run(0, 0n, 5n, true), run(1, 5n, 9n, true), false],
    ["neither recorded", run(0, 0n, 5n, false), run(1, 4n, 9n, false), false],
    ["on one queue", run(0, 0n, 5n, true), run(0, 4n, 9n, true), false],
  ])("%s", (_, first, second, disturbed) => {
    const overlaps = new QueueOverlaps();
    expect([overlaps.add(first), overlaps.add(second)]).toEqual([false, disturbed]);
  });
});
