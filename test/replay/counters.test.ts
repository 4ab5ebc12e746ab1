import { describe, expect, it } from "vitest";
import { NONE } from "../../src/model/common.ts";
import { HitKind, InstanceFlag, RayFlag } from "../../src/model/flags.ts";
import { Outcome, RAYS_PER_BATCH, selectRays } from "../../src/model/rays.ts";
import { LEAF_BIT } from "../../src/model/tree.ts";
import { threadPool } from "../../src/node/threads.ts";
import { COST_FIELDS, COUNTERS, createEngine, RESULT_COLUMNS, reshape } from "../../src/replay/index.ts";
import {
  blasOf,
  boxes,
  moved,
  randomRays,
  randomScene,
  raysOf,
  sceneOf,
  seeded,
  triangles,
  wall,
} from "./scenes.ts";

const engine = createEngine();
const sum = (values) => values.reduce((total, value) => total + value, 0);
const rowOf = (results, row) => Object.fromEntries(RESULT_COLUMNS.map((name) => [name, results[name][row]]));

async function traceWithCost(scene, rays) {
  const tally = scene.createTally({ perPrimitive: true });
  return { results: await scene.trace(rays, { tally }), cost: await tally.finish() };
}

describe("counters", () => {
  it("count a small scene as done by hand", async () => {
    const blas = { ...blasOf(triangles(wall(1), 0), triangles(wall(2))), shape: { leafSize: 1 } };
    const scene = await engine.load(sceneOf([blas], [{ transform: moved(100, 0, 0) }, {}]));
    const { results, cost } = await traceWithCost(scene, raysOf([{}]));
    // The TLAS's root and leaf, the BLAS's root, and both of its leaves: a GPU does not recheck its stack.
    expect(rowOf(results, 0)).toEqual({
      ...{
        t: 1,
        instance: 1,
        geometry: 0,
        primitive: 0,
        hitKind: HitKind.frontFacing,
        u: 0.5,
        v: 0.25,
        guided: 0,
        grazed: 0,
      },
      ...{ steps: 5, boxTests: 4, boxHits: 3, triangleTests: 2, triangleHits: 1 },
      ...{ instancesEntered: 1, anyHitCandidates: 1, proceduralCandidates: 0 },
    });
    expect(cost.tlas).toMatchObject({ steps: 2, boxTests: 2, boxHits: 1, instancesEntered: 0, finalHits: 0 });
    expect([...cost.instances.steps, ...cost.instances.finalHits]).toEqual([0, 3, 0, 1]);
    expect([...cost.blases[0].geometries.anyHitCandidates]).toEqual([1, 0]);
    expect(cost.blases[0].primitives).toEqual({
      tests: Uint32Array.of(1, 1),
      finalHits: Uint32Array.of(1, 0),
    });
  });

  it.each([3, 4, 7, 15, 16, 22])(
    "add up over rays, instances, geometries and primitives with seed %i",
    async (seed) => {
      const random = seeded(seed);
      const scene = await engine.load(randomScene(random));
      const { results, cost } = await traceWithCost(scene, randomRays(random, 5000));
      for (const name of COUNTERS) expect(cost.total[name], name).toBe(sum(results[name]));
      expect(cost.total.finalHits).toBe(results.t.filter(Number.isFinite).length);
      for (const name of COST_FIELDS) {
        expect(cost.tlas[name] + sum(cost.blases.map(({ total }) => total[name]))).toBe(cost.total[name]);
      }
      expect(cost.tlas).toMatchObject({
        triangleTests: 0,
        anyHitCandidates: 0,
        proceduralCandidates: 0,
        finalHits: 0,
      });
      for (const [position, { total, geometries, primitives }] of cost.blases.entries()) {
        for (const name of [
          "triangleTests",
          "triangleHits",
          "anyHitCandidates",
          "proceduralCandidates",
          "finalHits",
        ]) {
          expect(sum(geometries[name]), name).toBe(total[name]);
        }
        expect(sum(primitives.finalHits)).toBe(total.finalHits);
        const isBoxes = scene.description.blases[position].geometries[0]?.kind === "aabbs";
        expect(sum(primitives.tests)).toBe(isBoxes ? sum(geometries.steps) : total.triangleTests);
      }
    },
  );

  it("depend neither on the order of the rays nor on the threads", async () => {
    const random = seeded(15);
    const description = randomScene(random);
    const few = randomRays(random, 500);
    const rows = Array.from({ length: RAYS_PER_BATCH + 5000 }, () => random.below(few.count));
    const alone = await (await engine.load(description)).trace(few);
    const pooled = createEngine(threadPool(2));
    const shuffled = await (await pooled.load(description)).trace(selectRays(few, rows));
    pooled.close();
    expect(sum(alone.triangleHits)).toBeGreaterThan(0);
    for (const name of RESULT_COLUMNS) {
      expect(
        rows.every((row, at) => Object.is(alone[name][row], shuffled[name][at])),
        name,
      ).toBe(true);
    }
  });

  it.each([
    { origin: [Number.NaN, 0, 0] },
    { direction: [0, 0, 0] },
    { direction: [0, Number.POSITIVE_INFINITY, 1] },
    { tMin: 3, tMax: 2 },
    { tMax: Number.NaN },
  ])("are 0 for a ray that Vulkan forbids: %o", async (ray) => {
    const scene = await engine.load(sceneOf([blasOf(triangles(wall(1)))]));
    expect(rowOf(await scene.trace(raysOf([ray])), 0)).toMatchObject({ instance: NONE, steps: 0 });
  });
});

describe("the visits of a ray", () => {
  it.each([4, 8])("are its steps, each a child of an earlier one, in trees %i wide", async (width) => {
    const random = seeded(15);
    const scene = await engine.load(reshape({ width })(randomScene(random)));
    const rays = randomRays(random, 100);
    const results = await scene.trace(rays);
    for (let row = 0; row < rays.count; row++) {
      const visits = await scene.visits(rays, row);
      expect(visits).toHaveLength(results.steps[row]);
      expect(visits.findLast(({ hitT }) => hitT !== undefined)?.hitT ?? Number.NaN).toBe(results.t[row]);
      const reachable = new Set(["undefined 0"]);
      for (const { instance, kind, index } of visits) {
        const tree =
          instance === undefined
            ? scene.tlasTree
            : scene.blasTrees[scene.description.instances.blas[instance]];
        expect(reachable.delete(`${instance} ${kind === "leaf" ? LEAF_BIT + index : index}`)).toBe(true);
        if (kind === "node") {
          for (const child of tree.children.subarray(index * width, (index + 1) * width))
            reachable.add(`${instance} ${child}`);
        } else if (instance === undefined) {
          reachable.add(`${tree.itemPrimitive[tree.leafStart[index]]} 0`);
        }
      }
    }
  });
});

describe("the recorded outcome", () => {
  const leaves = { ...blasOf(triangles([1, 2, 3].flatMap(wall), 0)), shape: { leafSize: 1 } };
  const spheres = blasOf(boxes([1, 2, 3].flatMap((z) => [-1, -1, z, 1, 1, z + 0.9])));
  const hit = (t, primitive, more = {}) => ({
    outcome: Outcome.hit,
    t,
    instance: 0,
    geometry: 0,
    primitive,
    ...more,
  });
  const shadow = (more) => ({ outcome: Outcome.hit, flags: RayFlag.terminateOnFirstHit, ...more });

  it.each([
    [
      "rejects triangles before the hit",
      leaves,
      hit(2, 1),
      { t: 2, primitive: 1, anyHitCandidates: 2, guided: 1 },
    ],
    [
      "rejects all for a miss",
      leaves,
      { outcome: Outcome.miss },
      { instance: NONE, anyHitCandidates: 3, guided: 1 },
    ],
    ["accepts all where it is unknown", leaves, {}, { t: 1, guided: 0 }],
    [
      "is not asked about opaque triangles",
      leaves,
      hit(2, 1, { flags: RayFlag.opaque }),
      { t: 1, guided: 0 },
    ],
    [
      "ends a shadow ray at the driver's last call",
      leaves,
      shadow({ anyHitCount: 2 }),
      { t: 2, anyHitCandidates: 2 },
    ],
    ["blocks a shadow ray whose driver made more calls", leaves, shadow({ anyHitCount: 9 }), { instance: 0 }],
    [
      "gives a box its distance and kind",
      spheres,
      hit(2.5, 1, { hitKind: 7 }),
      { t: 2.5, hitKind: 7, proceduralCandidates: 2 },
    ],
    ["ends a shadow ray in a box", spheres, shadow({ intersectionCount: 3 }), { primitive: 2 }],
    ["cannot put a hit outside the ray", spheres, hit(2.5, 1, { tMax: 2.25 }), { instance: NONE }],
  ])("%s", async (_, blas, ray, expected) => {
    const scene = await engine.load(sceneOf([blas]));
    expect(rowOf(await scene.replay(raysOf([ray])), 0)).toMatchObject(expected);
  });

  it.each([
    [leaves, 2],
    [spheres, 2.5],
  ])("guides by distance in a renumbered scene", async (blas, t) => {
    const scene = await engine.load({ ...sceneOf([blas]), renumbered: true });
    expect(rowOf(await scene.replay(raysOf([hit(t, 0)])), 0)).toMatchObject({ t, primitive: 1 });
  });

  it("has a filter in its place for fresh rays", async () => {
    const scene = await engine.load(sceneOf([spheres]));
    const rays = raysOf(Array.from({ length: 5000 }, () => ({})));
    const { t } = await scene.trace(rays, {
      accept: ({ ray, primitive, t }) => primitive === ray % 3 && t + 0.5,
    });
    expect([...t]).toEqual(Array.from(t, (_, row) => 1.5 + (row % 3)));
  });
});

it.each([
  ["a ray's flags", { ray: RayFlag.noOpaque }],
  ["a pipeline's flags", { extraFlags: RayFlag.noOpaque }],
  ["an instance's flags", { instance: InstanceFlag.forceNoOpaque }],
])("the recorded outcome decides on opaque triangles where %s ask for it", async (_, flags) => {
  const scene = await createEngine().open(
    sceneOf([blasOf(triangles(wall(1)))], [{ flags: flags.instance ?? 0 }]),
  );
  const rays = raysOf([{}, { outcome: Outcome.miss, flags: flags.ray ?? 0 }]);
  expect([...(await scene.replay(rays, { extraFlags: flags.extraFlags })).t]).toEqual([1, Number.NaN]);
});
