import { decode } from "fast-png";
import { describe, expect, it, vi } from "vitest";
import { diffProfiles, withRays } from "../../src/analysis/diff/index.ts";
import { check, diff, outcomesPng, parseBudget } from "../../src/index.ts";
import { HitKind, RayFlag } from "../../src/model/flags.ts";
import { createReplay } from "../../src/replay/index.ts";
import { seeded } from "../replay/scenes.ts";
import { grid, record, shifted, shrunk } from "../support/scenes.ts";
import { profileOf } from "./captures.ts";

const SIDE = 48;
const ROOFED = (SIDE / 2) ** 2;

/**
 * A camera looks down from under a roof, which covers a quarter of the floor. Each launch sends a shadow ray to a light
 * of size `blur`. The outcomes are worked out here, not by replay.
 */
const yard = ({ seed = 1, blur = 0, roofMask = 0xff, lift = 1e-3, eye = 0, side = SIDE } = {}) =>
  record((stage) => {
    const roof = stage.blas("roof", shifted(shrunk(grid(1), 0.5), 0, 0, 2));
    stage.tlas([stage.blas("floor", grid(1)), { blas: roof, mask: roofMask }]);
    const dispatch = stage.recorder.beginDispatch({ size: [side, side, 1] });
    const random = seeded(seed);
    for (let launch = 0; launch < side * side; launch++) {
      const [x, y] = [launch % side, Math.floor(launch / side)].map(
        (at) => (at + 0.1 + 0.8 * random()) / side,
      );
      const ray = { launch, tlas: stage.top, tMin: 0, tMax: 9 };
      const outcome = { t: 1, instance: 0, geometry: 0, primitive: 0, hitKind: HitKind.frontFacing };
      dispatch.addRay({ ...ray, origin: [x + eye, y, 1], direction: [-eye, 0, -1], outcome });
      const [dx, dy] = [blur * (random() - 0.5), blur * (random() - 0.5)];
      const isRoofed = roofMask & 2 && [x + dx, y + dy].every((at) => at > 0 && at < 0.5);
      const isAcne = lift === 0 && launch % 2 === 0;
      dispatch.addRay({
        ...ray,
        ...{
          origin: [x, y, lift || 1e-9],
          direction: [dx, dy, 2],
          flags: RayFlag.skipClosestHit,
          cullMask: 2,
        },
        outcome: isRoofed || isAcne ? "occluded" : "miss",
      });
    }
  });

const good = await yard();
const unshaded = await yard({ roofMask: 1 });

describe("a diff of outcomes", () => {
  it("names the rays, the object and the cause, and marks each launch", async () => {
    const { outcomes, summary } = await diff(good, unshaded, { map: true });
    expect(summary[1]).toBe("Shadow rays no longer hit roof: its mask went from 0xff to 0x01.");
    expect(outcomes).toMatchObject({
      divergedLaunchCount: ROOFED,
      resampled: false,
      causes: [
        { change: "lost-hit", example: { launch: [0, 0, 0], position: 1, rays: { before: 1, after: 1 } } },
      ],
    });
    const marked = [...outcomes.map.causes].map((cause) => cause === 0);
    expect(marked).toEqual(marked.map((_, cell) => cell % SIDE < SIDE / 2 && cell < SIDE * (SIDE / 2)));
    expect(decode(outcomesPng(outcomes)).width).toBeGreaterThan(SIDE * 10);
  });

  it("says the opposite with the captures swapped", async () => {
    const [{ message }] = (await diff(unshaded, good)).outcomes.causes;
    expect(message).toBe("shadow rays now hit roof: its mask went from 0x01 to 0xff");
  });

  it("finds rays that hit the surface they start on", async () => {
    const { causes } = (await diff(good, await yard({ lift: 0 }))).outcomes;
    expect(causes).toMatchObject([
      { change: "new-self-hit", objects: [{ name: "floor" }], launchCount: 1.5 * ROOFED },
    ]);
  });

  it.each([2, 3, 4, 5])("takes other samples for no change (seed %d)", async (seed) => {
    const { outcomes } = await diff(await yard({ blur: 1 }), await yard({ blur: 1, seed }));
    expect(outcomes).toMatchObject({ resampled: true, causes: [] });
  });

  it("finds a cause among other samples", async () => {
    const { causes } = (await diff(await yard({ blur: 1 }), await yard({ blur: 1, seed: 2, roofMask: 1 })))
      .outcomes;
    expect(causes.map(({ effect }) => effect)).toEqual(["shadow rays no longer hit roof"]);
  });

  it("reads each capture's rays once, for their arguments and their outcomes", async () => {
    const before = { ...good, readRays: vi.fn(good.readRays) };
    const figures = diffProfiles(await profileOf(good), await profileOf(good));
    const { outcomes } = await withRays(figures, { before, after: good }, {});
    expect([outcomes.launchCount, before.readRays.mock.calls.length]).toEqual([SIDE ** 2, 1]);
  });

  it("gives the same in bands as at once", async () => {
    const captures = { before: good, after: unshaded };
    const replays = { before: createReplay(good), after: createReplay(unshaded) };
    const figures = diffProfiles(await profileOf(good), await profileOf(unshaded));
    const { outcomes } = await withRays(figures, captures, { replays, raysPerBand: 700 });
    expect(outcomes).toEqual((await diff(good, unshaded)).outcomes);
  });

  it.each([
    [{ eye: 0.5 }, "different-view"],
    [{ side: 16 }, "different-size"],
  ])("does not compare %j", async (change, code) => {
    const { outcomes, warnings } = await diff(good, await yard({ ...change, roofMask: 1 }), { map: true });
    expect([outcomes?.causes ?? [], warnings.map((warning) => warning.code)]).toEqual([[], [code]]);
    expect(() => outcomesPng(outcomes)).toThrow("no dispatch of one view");
  });
});

describe("a limit on diverged launches", () => {
  const verdict = async (limit, capture, baseline = good) => {
    const budget = parseBudget(JSON.stringify({ limits: { divergedLaunchCount: limit } }));
    return (await check(capture, { budget, baseline, rules: [] })).budget;
  };

  it("fails a wrong frame with its cause, and passes a right one", async () => {
    expect(await verdict("24% of total", unshaded)).toMatchObject({
      passed: false,
      limits: [{ value: ROOFED, reason: expect.stringContaining("no longer hit roof") }],
    });
    expect((await verdict("25% of total", unshaded)).passed).toBe(true);
    expect((await verdict(0, await yard({ seed: 2 }))).passed).toBe(true);
  });

  it("is never a pass where it cannot be counted", async () => {
    await expect(verdict(0, await yard({ eye: 0.5 }))).rejects.toThrow("another view");
    await expect(verdict(0, await yard({ side: 16 }))).rejects.toThrow(/divergedLaunchCount/);
    await expect(verdict(0, good, null)).rejects.toThrow("needs a baseline");
    await expect(verdict("+5%", good)).rejects.toThrow("already counts from the baseline");
  });

  const passes = (labels, { frameCount = 1, ...fields } = {}) =>
    record(async (stage) => {
      stage.tlas([stage.blas("floor", grid(1))]);
      for (let frame = 0; frame < frameCount; frame++) {
        if (frame > 0) stage.recorder.nextFrame();
        for (const label of labels)
          await stage.trace({ side: 4, label, pipelineHash: BigInt(label.length), ...fields });
      }
    });

  it("is no pass where a dispatch came or went, but for those of further frames", async () => {
    const [one, two] = [await passes(["sun"]), await passes(["sun", "lamps"])];
    await expect(verdict(0, one, two)).rejects.toThrow("dispatch 1 of the baseline has no counterpart");
    await expect(verdict(0, two, one)).rejects.toThrow("dispatch 1 of the capture has no counterpart");
    await expect(verdict(0, one, await passes(["sun", "sun"]))).rejects.toThrow("no counterpart");
    const longer = await passes(["sun"], { frameCount: 2 });
    expect((await verdict(0, longer, one)).passed).toBe(true);
    await expect(verdict(0, longer, two)).rejects.toThrow("no counterpart");
  });

  it("has a warning in the diff of a dispatch that is too large", async () => {
    const capture = await passes(["sun"], { size: [2 ** 16, 2 ** 16, 4] });
    expect((await diff(capture, capture)).warnings).toMatchObject([{ code: "too-large", count: 1 }]);
  });

  it.each([
    [{ launchLimit: 16, size: [4, 8, 1] }, "lacks rays"],
    [{ size: [2 ** 16, 2 ** 16, 4] }, "too many launches"],
  ])("is no pass for a dispatch with %j", async (fields, message) => {
    const capture = await passes(["sun"], fields);
    await expect(verdict(0, capture, capture)).rejects.toThrow(message);
  });
});
