import { expect, it } from "vitest";
import { Outcome } from "../../src/model/rays.ts";
import { threadPool } from "../../src/node/threads.ts";
import { createEngine, RESULT_COLUMNS } from "../../src/replay/index.ts";
import { variedScene } from "./digests.ts";
import { blasOf, IDENTITY, randomRays, raysOf, sceneOf, seeded, triangles, wall } from "./scenes.ts";

const listed = (results) => RESULT_COLUMNS.map((name) => [name, [...results[name]]]);

/** Fewer rays than a bundle are traced one by one. */
async function expectSameAsApart(scene, rows) {
  const [together, apart] = [0, 1].map(() => scene.createTally({ perPrimitive: true }));
  const whole = await scene.replay(raysOf(rows), { tally: together });
  const halves = [];
  for (const half of [rows.slice(0, 8), rows.slice(8)])
    halves.push(await scene.replay(raysOf(half), { tally: apart }));
  const joined = RESULT_COLUMNS.map((name) => [name, halves.flatMap((half) => [...half[name]])]);
  expect(JSON.stringify(listed(whole))).toBe(JSON.stringify(joined));
  const asText = (cost) =>
    JSON.stringify(cost, (_, value) => (ArrayBuffer.isView(value) ? value.join() : value));
  expect(asText(await together.finish())).toBe(asText(await apart.finish()));
  return whole;
}

/** Sixteen neighbours. Some start on the planes of boxes, run within them, or differ from the rest in any field. */
function neighbours(random) {
  const point = (size) => [0, 1, 2].map(() => random.pick([random.within(size), random.below(size * 4) / 4]));
  const [origin, target] = [point(4), point(2)];
  const direction = target.map((value, axis) =>
    random() < 0.15 ? random.pick([0, -0]) : value - origin[axis],
  );
  const [originSpread, directionSpread] = [0, 1].map(() => random.pick([0, 0, 1e-6, 0.01, 0.5]));
  const near = (vector, spread) => vector.map((value) => (spread ? value + random.within(spread) : value));
  const scale = random.pick([1, 1, 1e-30, 1e30]);
  const flags = random.pick([0, 0, 4, 0x10]);
  const oddities = [
    { tMin: random() / scale },
    { tMax: random() / scale },
    { tMax: -0 },
    { tMax: -1 },
    { tMin: Number.NaN },
    { cullMask: 1 },
    { flags: random.pick([4, 0x100, 0x200]) },
    { direction: [0, 0, 0] },
    { direction: point(1) },
    { origin: [Number.POSITIVE_INFINITY, 0, 0] },
  ];
  const oddShare = random.pick([0, 0.2]);
  return Array.from({ length: 16 }, () => ({
    origin: near(origin, originSpread),
    direction: near(direction, directionSpread).map((value) => value * scale),
    flags,
    outcome: random.pick([Outcome.unknown, Outcome.miss]),
    ...(random() < oddShare && random.pick(oddities)),
  }));
}

/** A bundle enters these without transforming its rays. */
function withIdentities(scene) {
  for (let row = 0; row < scene.instances.count; row += 2) scene.instances.transform.set(IDENTITY, row * 12);
  return scene;
}

it.each([
  ["any instances", (scene) => scene],
  ["identity instances", withIdentities],
])("gives each ray of a bundle the hit and the counts that it has alone, in %s", async (_, adapt) => {
  const engine = createEngine();
  let steps = 0;
  for (let seed = 0; seed < 20; seed++) {
    const scene = await engine.load(adapt(variedScene(seed, { leafSize: 1 + (seed % 4) })));
    const random = seeded(seed);
    for (let turn = 0; turn < 30; turn++) {
      for (const count of (await expectSameAsApart(scene, neighbours(random))).steps) steps += count;
    }
    scene.release();
  }
  expect(steps).toBeGreaterThan(50_000);
});

it("enters a box just behind it with those rays of a bundle whose distance to it rounds to 0", async () => {
  const behind = -(2 ** -149);
  const scene = await createEngine().load(
    sceneOf([blasOf(triangles([-1, -1, behind, 2, -1, behind, -1, 2, -1]))]),
  );
  const rows = Array.from({ length: 16 }, (_, lane) => ({ direction: [0, 0, lane % 2 ? 4 : 1] }));
  const { triangleTests } = await expectSameAsApart(scene, rows);
  expect([...triangleTests.subarray(0, 2)]).toEqual([0, 1]);
});

it("bounds the ranges of a bundle's rays where the tMin of one is NaN", async () => {
  const walls = [1, 2, 3, 4].map((z) => blasOf(triangles(wall(z))));
  const scene = await createEngine().load(sceneOf(walls));
  for (const [usual, odd] of [
    [9, 0],
    [0, 9],
  ]) {
    const tMinOf = (lane) => (lane === 0 ? Number.NaN : lane === 4 ? odd : usual);
    const { t } = await expectSameAsApart(
      scene,
      Array.from({ length: 16 }, (_, lane) => ({ tMin: tMinOf(lane) })),
    );
    expect(t[4]).toBe(odd ? Number.NaN : 1);
  }
});

it.each([1, 2])("leaves nothing of recycled results in later ones, on %d threads", async (threads) => {
  const engine = createEngine(threadPool(threads));
  const scene = await engine.open(variedScene(3, {}));
  const random = seeded(1);
  for (const count of [9001, 4099, 100]) {
    const rays = randomRays(random, count);
    const results = await scene.replay(rays, { willRecycle: true });
    expect(JSON.stringify(listed(results))).toBe(JSON.stringify(listed(await scene.replay(rays))));
    for (const name of RESULT_COLUMNS) results[name].fill(0xab);
    scene.recycle(results);
  }
  engine.close();
});
