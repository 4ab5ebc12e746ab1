import { expect, test } from "vitest";
import { chooseInstances, chooseStructures } from "../../src/analysis/what-if/choose.ts";
import { whatIf } from "../../src/analysis/what-if/index.ts";
import { BuildFlag, RayFlag } from "../../src/model/flags.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { createReplay } from "../../src/replay/index.ts";
import { seeded } from "../replay/scenes.ts";
import {
  diagonal,
  grid,
  moved,
  record,
  seeThrough,
  shifted,
  shrunk,
  slivers,
  warped,
} from "../support/scenes.ts";

const MIRRORED = [-1, 0, 0, 0.55, 0, 1, 0, 0.6, 0, 0, 1, 0.2];

const capture = await record((stage) => {
  const random = seeded(1);
  const post = shrunk(grid(3), 0.1);
  const cloth = stage.blas("cloth", grid(8).map(random), { flags: BuildFlag.allowUpdate });
  const tilted = warped(diagonal(grid(60, 3)), (x, y) => [x, y, 0.6 + (x - y) / 20]);
  const rows = [
    stage.update(cloth, shifted(grid(8), 0, 0, -1)),
    stage.blas("planks", shifted(shrunk(slivers(100), 0.5), 0, 0, 1)),
    stage.blas("posts", [...shifted(post, 0, 0, 2), ...shifted(post, 0.9, 0.9, 2)]),
    { blas: stage.blas("deck", tilted), transform: [0, 0.7, 0, 0.3, -0.7, 0, 0, 1, 0, 0, 1, 0] },
    { blas: stage.blas("wall, left", seeThrough(shrunk(grid(4), 0.4))), transform: MIRRORED },
    {
      blas: stage.blas("wall 2", [
        ...shrunk(grid(4), 0.4),
        ...Array(90).fill([0, 0, 0, 0.4, 0.4, 0, 0.4, 0.4, 0]).flat(),
      ]),
      transform: moved(0, 0.6, 0.1),
    },
  ];
  return stage.show(rows, { side: 96, aim: (rays) => rays.flags.fill(RayFlag.cullBackFacing) });
});
const replay = createReplay(capture);
const named = (kind, name) => ({ kind, ...chooseInstances(capture, name) });

test.each([
  [named("rebuild", "cloth"), "steps"],
  [named("split-triangles", "planks"), "triangleTests"],
  [named("split", "posts"), "instancesEntered"],
  [named("align", "deck"), "triangleTests"],
  [named("opaque", "wall, left"), "anyHitCandidates"],
  [named("drop-degenerate", "wall 2"), "triangleTests"],
  [named("merge", "wall*"), "instancesEntered"],
  [{ kind: "reshape", shape: { width: 8 } }, "steps"],
])("%j lowers %s and leaves the hits alone", async (change, counter) => {
  const { counters, changedRayCount } = await whatIf(capture, replay, [change]);
  expect(counters[counter].after).toBeLessThan(counters[counter].before);
  expect(changedRayCount).toBe(0);
});

test("no change changes nothing, and the baseline is the replay", async () => {
  const { counters, work, structureBytes } = await whatIf(capture, replay, []);
  const { steps } = (await replay.run()).total;
  expect(counters.steps).toEqual({ before: steps, after: steps });
  expect([work.after, structureBytes.after]).toEqual([work.before, structureBytes.before]);
});

test("dropping an instance frees its tree and changes just the rays that hit it", async () => {
  const { changedRayCount, structureBytes } = await whatIf(capture, replay, [
    { kind: "drop", instances: [1] },
  ]);
  expect(changedRayCount).toBe((await replay.run()).scenes[0].cost.instances.finalHits[1]);
  expect(structureBytes.after).toBeLessThan(structureBytes.before);
});

test("later changes find their objects after earlier ones", async () => {
  const drop = { kind: "drop", instances: [2] };
  const alone = await whatIf(capture, replay, [drop]);
  expect((await whatIf(capture, replay, [named("split", "posts"), drop])).counters).toEqual(alone.counters);
});

test("the stated error covers the full result, and shrinks with the sample", async () => {
  const change = [named("split-triangles", "planks")];
  const { work: full } = await whatIf(capture, replay, change);
  const errors = [];
  for (const rayCount of [300, 1200, 4800]) {
    const { work } = await whatIf(capture, replay, change, { sample: await replay.sample(rayCount) });
    errors.push(work.margin / work.before);
    expect(Math.abs(work.after / work.before - full.after / full.before)).toBeLessThan(errors.at(-1));
  }
  expect(errors[0] / errors[1]).toBeCloseTo(2.1, 0);
  expect(errors[2]).toBeLessThan(errors[1] / 2);
});

test.each([
  ["p*s, BLAS 0", [1, 2, 0], { instances: [], structures: [1, 2, 0] }],
  ["blas 1 - 2", [1, 2], { instances: [], structures: [1, 2] }],
  ["Instances 3–4,posts", [2, 3, 4], { instances: [3, 4], structures: [2] }],
  ["instance:5", [5], { instances: [5], structures: [] }],
  ["0,3-4", [0, 3, 4], { instances: [0, 3, 4], structures: [] }],
])("%j chooses objects for every kind of option", async (text, structures, instances) => {
  expect(await chooseStructures(capture, text)).toEqual(structures);
  expect(chooseInstances(capture, text)).toEqual(instances);
});

test("a choice of nothing says what there is", async () => {
  await expect(chooseStructures(capture, "scene")).rejects.toThrow(/no BLAS matches "scene". It has "cloth"/);
  await expect(chooseStructures(capture, "TLAS 1")).rejects.toThrow(/no BLAS matches/);
  expect(() => chooseInstances(capture, "0-99999999999")).toThrow(/from 0 to 5/);
  expect(() => chooseInstances({ ...capture, builds: [] }, "0")).toThrow("it has no instances.");
});

test("sets of instances merge into a BLAS each", async () => {
  const merge = (...instances) => ({ kind: "merge", instances });
  const together = await whatIf(capture, replay, [
    {
      ...merge(0, 1, 4, 5),
      sets: [
        [0, 1],
        [4, 5],
      ],
    },
  ]);
  const inTurn = await whatIf(capture, replay, [merge(0, 1), merge(4, 5)]);
  expect(together.counters).toEqual(inTurn.counters);
});

test("the joined parts of a model stay instanced", async () => {
  const wood = await record((stage) => {
    const parts = [0, 0.01].map((z) => stage.blas(`part ${z}`, shifted(shrunk(grid(20), 0.2), 0, 0, z)));
    return stage.show(
      [0, 0.25, 0.5, 0.75].flatMap((x) => parts.map((blas) => ({ blas, transform: moved(x, 0, 0) }))),
    );
  });
  const report = await whatIf(wood, createReplay(wood), [{ kind: "join", structures: [0, 1] }]);
  expect(report.changedRayCount).toBe(0);
  expect(report.counters.instancesEntered.after).toBeLessThan(report.counters.instancesEntered.before);
  expect(report.structureBytes.after).toBeLessThan(report.structureBytes.before * 1.2);
});

test("a shadow ray that is blocked either way does not end elsewhere", async () => {
  const panes = await record((stage) => {
    const blas = stage.blas("panes", seeThrough([2, 1].flatMap((z) => shifted(grid(1), 0, 0, z))));
    return stage.show([blas], { side: 8, aim: (rays) => rays.flags.fill(RayFlag.skipClosestHit) });
  });
  const shadows = {
    ...panes,
    async *readRays(dispatch) {
      for await (const rays of panes.readRays(dispatch)) {
        const unseen = allocateRays(rays.count);
        const anyHitCount = rays.anyHitCount.map((_, row) => 1 + (row % 2));
        yield { ...rays, anyHitCount, t: unseen.t, instance: unseen.instance, primitive: unseen.primitive };
      }
    },
  };
  const report = await whatIf(shadows, createReplay(shadows), [{ kind: "opaque", structures: [0] }]);
  expect(report.changedRayCount).toBe(0);
});
