// Subgroup time, from logs whose every tick is known.

import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { sumOf } from "../../src/model/collections.ts";
import { RAYS_PER_BATCH } from "../../src/model/rays.ts";
import { Activity } from "../../src/model/shader-times.ts";
import {
  CALLABLE_CALLEE,
  CANDIDATE_CALLEE,
  ENDS_IN_CALL,
  ENDS_IN_SHADOW_RAY,
  ENDS_LAUNCH,
  ENDS_REORDERED,
  ENDS_SHADER,
  NARROW_CLOCK_TICKS,
  RAY_END_CALLEE,
} from "../../src/spirv/log-layout.ts";
import { PAGE_RAYS } from "../../src/vulkan/results/laps/layout.ts";
import { Log } from "../support/logs.ts";

const K = 1024;
const EXIT = { ending: ENDS_LAUNCH, ray: 0 };
const RETURN = { ending: ENDS_SHADER };

/** Traversal, closest-hit or miss, inner shaders and the launch's own, in `K`. A stretch is logged to within 0.4%. */
const inK = ({ times }) => times.map(({ ticks }) => ticks.map((value) => Math.round((value / K) * 4) / 4));

/** Four lanes trace. Three hit and one misses, after one any-hit call. */
function path(log, start = 0) {
  const at = (k) => start + k * K;
  const lanes = log.launch(4, start);
  log.trace(lanes, at(0), at(4), { probeTicks: K });
  const detail = { callee: CANDIDATE_CALLEE, shader: 7, instance: 9 };
  log.add(lanes.slice(0, 1), at(10), at(12), { ...RETURN, detail });
  log.add(lanes.slice(3), at(40), at(45), { ...RETURN, probeTicks: K });
  log.add(lanes.slice(0, 3), at(50), at(56), RETURN);
  log.add(lanes, at(59), at(63), EXIT);
  return log;
}
const PATH_TIMES = [
  [10, 2, 2, 2],
  [10, 2, 0, 2],
  [10, 2, 0, 2],
  [10, 5, 0, 2],
];

describe("a subgroup's life", () => {
  it("is divided among its rays, without the probes", () => {
    const result = path(new Log()).read();
    expect(inK(result)).toEqual(PATH_TIMES);
    expect(result.times[0]).toMatchObject({ lanes: [4, 3, 1, 4], innerShader: 7, innerInstance: 9 });
    expect(result.clock).toMatchObject({ recordingTicks: 2 * K, moveCount: 0, raylessTicks: 0 });
  });

  it.each([
    ["a clock that wraps", {}, 2 ** 32 - 42 * K],
    [
      "a narrow clock that wraps in the driver",
      { clockTicks: NARROW_CLOCK_TICKS },
      NARROW_CLOCK_TICKS - 20 * K,
    ],
    ["earlier dispatches in its submit", { entriesBefore: 1001, tokensBefore: PAGE_RAYS - 2 }, 0],
  ])("is the same with %s", (_, options, start) => {
    expect(inK(path(new Log(options), start).read())).toEqual(PATH_TIMES);
  });

  it("keeps a stretch in which a narrow clock wraps, to within 2,048 ticks", () => {
    const { times } = path(new Log({ clockTicks: NARROW_CLOCK_TICKS }), NARROW_CLOCK_TICKS - 42 * K).read();
    expect(Math.abs(times[3].ticks[Activity.shader] - 5 * K)).toBeLessThanOrEqual(2 * K);
  });

  it.each([1, 2, 5])("is the same in pieces of %i entries", (pieceEntries) => {
    expect(inK(path(new Log()).read({ pieceEntries }))).toEqual(PATH_TIMES);
  });

  it("counts no tick twice where a lane waits for another's shadow ray", () => {
    const log = new Log();
    const [lit, dark] = log.launch(2, 0);
    log.trace([lit, dark], 0, 2 * K);
    log.trace([lit], 22 * K, 25 * K, { ending: ENDS_IN_SHADOW_RAY });
    log.add([dark], 22 * K, 59 * K, EXIT);
    log.add([lit], 55 * K, 59 * K, EXIT);
    expect(inK(log.read())).toEqual([
      [10, 0, 0, 6],
      [10, 0, 0, 3],
      [30, 0, 0, 0],
    ]);
  });

  it("gives a slow branch to the lane that ran it", () => {
    const log = new Log();
    const lanes = log.launch(4, 0);
    log.trace(lanes, 0, 0);
    log.add(lanes.slice(0, 3), 0, 32 * K, { ...RETURN, work: 64 });
    log.add(lanes.slice(3), 0, 32 * K, { ...RETURN, work: 512 });
    const result = log.read();
    expect(inK(result).map((ticks) => ticks[Activity.shader])).toEqual([1, 1, 1, 29]);
    expect(result.times[3].lanes[Activity.shader]).toBe(1);
  });

  it("gives a ray that a closest-hit shader traces its own traversal", () => {
    const log = new Log();
    const lanes = log.launch(1, 0);
    log.trace(lanes, 0, K);
    log.trace(lanes, 11 * K, 13 * K, { detail: { callee: RAY_END_CALLEE, served: 1 } });
    log.add(lanes, 33 * K, 36 * K, { ...RETURN, ray: 1 });
    log.add(lanes, 37 * K, 38 * K, EXIT);
    expect(inK(log.read())).toEqual([
      [11, 5, 0, 2],
      [20, 0, 0, 0],
    ]);
  });

  it("gives a callable shader to its caller's ray, and the way there and back to the caller", () => {
    const log = new Log();
    const lanes = log.launch(1, 0);
    log.trace(lanes, 0, 0);
    log.add(lanes, 10 * K, 11 * K, { ending: ENDS_IN_CALL, ray: 0 });
    log.add(lanes, 13 * K, 18 * K, { ...RETURN, detail: { callee: CALLABLE_CALLEE, shader: 3 } });
    log.add(lanes, 20 * K, 21 * K, EXIT);
    const result = log.read();
    expect(inK(result)).toEqual([[10, 0, 5, 6]]);
    expect(result.times[0]).toMatchObject({ callableCount: 1, innerShader: 3 });
  });

  it("is the launches' own where they trace nothing, also after the others have ended", () => {
    const log = new Log();
    const [tracing, idle] = log.launch(2, 0);
    log.trace([tracing], 0, K);
    log.add([tracing], 20 * K, 21 * K, EXIT);
    log.add([idle], 0, 24 * K, EXIT);
    expect(log.read().clock.raylessTicks).toBe(3 * K);
  });

  it("is shared with the lanes that a resolution scale passes over, whose part is dropped", () => {
    const log = new Log();
    const [kept] = log.launch(1, 0);
    const [idle, ...skipped] = log.launch(4, 0, { isSkipped: true });
    log.add([idle], 0, K, EXIT);
    log.trace([kept, ...skipped], 0, 5 * K);
    log.add(skipped, 25 * K, 35 * K, RETURN);
    log.add([kept, ...skipped], 55 * K, 59 * K, EXIT);
    const result = log.read();
    expect([inK(result), result.clock.raylessTicks]).toEqual([[[10, 0, 0, 2]], 0]);
  });

  it("goes on where a reorder moves no lane, and the reorder counts for nothing", () => {
    const log = new Log();
    const [hit, missed] = log.launch(2, 0);
    log.trace([hit, missed], 0, 0);
    log.add([hit], 20 * K, 20 * K, { ending: ENDS_IN_CALL, ray: 0 });
    log.add([hit], 30 * K, 30 * K, { ending: ENDS_REORDERED, ray: 0 });
    log.add([hit, missed], 30 * K, 34 * K, EXIT);
    const result = log.read();
    expect([inK(result), result.clock.moveCount]).toEqual([Array(2).fill([10, 0, 0, 2]), 0]);
  });

  it("has no lap that is longer than its dispatch", () => {
    const log = new Log();
    const lanes = log.launch(1, 0);
    log.trace(lanes, 0, K);
    log.add(lanes, 2 ** 30, 2 ** 30 + 2 * K, EXIT);
    expect(inK(log.read({ maxTicks: 2 ** 22 }))).toEqual([[0, 0, 0, 3]]);
  });
});

describe("several subgroups", () => {
  it("stay apart if they begin at the same tick", () => {
    const result = path(path(new Log({ subgroupSize: 4 }))).read();
    expect(inK(result)).toEqual([...PATH_TIMES, ...PATH_TIMES]);
  });

  it("are told apart where each lane's entry has another thread's beside it", () => {
    const log = new Log();
    const groups = [0, 64].map((start) => ({ start, lanes: log.launch(4, start) }));
    const inTurns = (add) => {
      for (let lane = 0; lane < 4; lane++) for (const { start, lanes } of groups) add([lanes[lane]], start);
    };
    inTurns((lane, start) => log.trace(lane, start, start));
    inTurns((lane, start) => log.add(lane, start + 40 * K, start + 48 * K, RETURN));
    expect(inK(log.read()).map((ticks) => ticks[Activity.shader])).toEqual(Array(8).fill(2));
  });

  it("stay apart if, among many, two happen to run a shader in the same ticks", () => {
    const log = new Log({ subgroupSize: 4 });
    for (let start = 0; start < 100 * K; start += K) path(log, start);
    const groups = [0, K].map((start) => {
      const lanes = log.launch(2, start);
      log.trace(lanes, start, start);
      return lanes;
    });
    for (const lanes of groups) log.add(lanes.slice(0, 1), 20 * K, 24 * K, RETURN);
    for (const [index, lanes] of groups.entries()) log.add(lanes, (44 + index) * K, (44 + index) * K, EXIT);
    const result = log.read();
    expect(inK(result).slice(-4)).toEqual(
      [0, 1].flatMap(() => [
        [20, 4, 0, 0],
        [20, 0, 0, 0],
      ]),
    );
    expect(result.clock.moveCount).toBe(0);
  });

  it.each([
    ["a driver", RETURN, 2],
    ["a reorder", { ending: ENDS_REORDERED, ray: 0 }, 0],
  ])("go on as one where %s brings their lanes together", (_, ending, moveCount) => {
    const log = new Log();
    const lanes = [0, 900 * K].flatMap((start) => {
      const own = log.launch(1, start);
      log.trace(own, start, start);
      return own;
    });
    log.add(lanes, 500 * K, 500 * K, ending);
    log.add(lanes, 500 * K, 504 * K, EXIT);
    const result = log.read();
    expect([inK(result), result.clock.moveCount]).toEqual([Array(2).fill([0, 0, 0, 2]), moveCount]);
  });

  it.each([
    ["full", 100, 32, 32],
    ["smaller than reported", 100, 16, 16],
    ["too few to tell", 2, 4, 32],
  ])("show their size: %s", (_, count, laneCount, size) => {
    const log = new Log();
    for (let start = 0; start < count * K; start += K)
      log.add(log.launch(laneCount, start), start, start + 99, EXIT);
    expect(log.read().clock.subgroupSize).toBe(size);
  });

  it("name each inner shader with a chance that follows its time", () => {
    const log = new Log();
    for (let start = 0; start < 2000 * K; start += K) {
      const lanes = log.launch(1, start);
      log.trace(lanes, start, start);
      log.add(lanes, start, start + 384, { ...RETURN, detail: { callee: CANDIDATE_CALLEE, shader: 1 } });
      log.add(lanes, start + 384, start + 512, {
        ...RETURN,
        detail: { callee: CANDIDATE_CALLEE, shader: 2 },
      });
    }
    expect(log.read().times.filter(({ innerShader }) => innerShader === 1).length / 2000).toBeCloseTo(
      0.75,
      1,
    );
  });
});

describe("a long log", () => {
  it("has a page for each batch of rays", () => expect(PAGE_RAYS).toBe(RAYS_PER_BATCH));

  it.each([
    ["before its end", false],
    ["only once a slow launch has ended", true],
  ])("gives up its first page %s", (_, hasSlowLaunch) => {
    const log = new Log();
    const slow = log.launch(1, 5);
    log.trace(slow, 5, 5);
    const endSlow = () => log.add(slow, 5 + 9 * K, 5 + 9 * K, EXIT);
    if (!hasSlowLaunch) endSlow();
    for (let start = K; log.tokenCount < 2.5 * PAGE_RAYS; start += K) {
      const lanes = log.launch(32, start);
      log.trace(lanes, start, start);
      log.add(lanes, start + 32 * K, start + 32 * K, EXIT);
    }
    if (hasSlowLaunch) endSlow();
    const { pageCounts, times } = log.read({ pieceEntries: log.entryCount - 1 });
    expect(pageCounts).toEqual(hasSlowLaunch ? [0, 3] : [1, 2]);
    expect(Math.round(sumOf(times, ({ ticks }) => ticks[Activity.traversal]) / K)).toBe(log.tokenCount + 8);
  });

  it("that is cut short has times only for the rays before the first unfinished one", () => {
    const log = path(path(new Log()), 100 * K);
    const result = log.read({ entryCount: log.entryCount - 5, keptShare: 0.7 });
    expect([inK(result), result.clock.untimedRayCount]).toEqual([PATH_TIMES, 4]);
  });

  it("that is cut short keeps the times of a long launch's earlier shadow rays", () => {
    const log = new Log();
    const lanes = log.launch(2, 0);
    for (let tick = 0; tick < 100 * K; tick += K)
      log.trace(lanes, tick, tick, { ending: ENDS_IN_SHADOW_RAY });
    expect(log.read({ entryCount: 100, keptShare: 0.5 }).clock.untimedRayCount).toBe(102);
  });

  it("that is cut short gives totals for the whole", () => {
    const log = path(new Log());
    log.add(log.launch(1, 99 * K), 99 * K, 102 * K, EXIT);
    const { raylessTicks, recordingTicks } = log.read({ keptShare: 0.25 }).clock;
    expect([Math.round(raylessTicks / K), recordingTicks / K]).toEqual([12, 8]);
  });

  it("from a clock so coarse that a lane reads a tick twice gives every ray its time", () => {
    const steps = fc.array(fc.record({ lane: fc.nat(5), pause: fc.nat(1), ends: fc.boolean() }), {
      minLength: 1,
      size: "medium",
    });
    const property = fc.property(steps, (script) => {
      const log = new Log({ subgroupSize: 4 });
      const lanes = [];
      let tick = 0;
      for (const { lane, pause, ends } of script) {
        lanes[lane] ??= log.launch(1, tick);
        tick += 100 * pause;
        if (ends) log.add(lanes[lane], tick - 100, tick, EXIT);
        else log.trace(lanes[lane], tick - 100, tick);
        if (ends) lanes[lane] = undefined;
      }
      const { times } = log.read();
      expect(times.filter(({ ticks }) => ticks.every(Number.isFinite))).toHaveLength(log.tokenCount);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("that is damaged gives finite times", () => {
    const changes = fc.array(
      fc.tuple(
        fc.nat(),
        fc.oneof(
          fc.integer(),
          fc.nat(31).map((bit) => 1 << bit),
        ),
      ),
    );
    const property = fc.property(changes, (flips) => {
      const log = path(path(path(new Log({ subgroupSize: 4 })), K), 2 * K);
      for (const [at, bits] of flips) log.words[at % log.words.length] ^= bits;
      const { times, clock } = log.read({ maxTicks: 2 ** 22 });
      const all = [...times.flatMap(({ ticks }) => ticks), clock.raylessTicks, clock.recordingTicks];
      expect([times.length, all.every((ticks) => ticks >= 0 && ticks < 2 ** 30)]).toEqual([12, true]);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});
