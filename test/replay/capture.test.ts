import { describe, expect, it } from "vitest";
import { reportReplay } from "../../src/analysis/traversal/report.ts";
import { replayReportLines } from "../../src/cli/reports/replay.ts";
import { NONE } from "../../src/model/common.ts";
import { BuildFlag, PipelineFlag, RayFlag } from "../../src/model/flags.ts";
import { Outcome, sliceRays } from "../../src/model/rays.ts";
import { threadPool } from "../../src/node/threads.ts";
import { changeBlases, createReplay, reshape } from "../../src/replay/index.ts";
import { captureScript } from "./captures.ts";
import { moved, randomRays, randomTriangle, raysOf, seeded, triangles, wall } from "./scenes.ts";

async function distances(replay, dispatch) {
  const found = [];
  for await (const { results } of replay.replayDispatch(dispatch)) found.push(...results.t);
  return found;
}

const soup = (random, count) =>
  triangles(Array.from({ length: count }, () => randomTriangle(random, 3, 0.2)).flat());

/** One BLAS, placed twice, and two dispatches of several batches. */
function busyCapture(blasFields = {}) {
  const random = seeded(5);
  const script = captureScript();
  script.blas([soup(random, 2000), soup(random, 500)], blasFields);
  const tlas = script.tlas([{}, { transform: moved(1, 0, 0) }]);
  const rays = randomRays(random, 6000);
  rays.tlas.fill(tlas);
  script.dispatch([0, 1000, 2000, 3000, 4000].map((start) => sliceRays(rays, start, start + 1000)));
  script.dispatch([sliceRays(rays, 5000, 6000)]);
  return script.finish();
}

describe("occluders", () => {
  const shadow = { outcome: Outcome.hit, flags: RayFlag.terminateOnFirstHit | RayFlag.skipClosestHit };

  it.each(["sah", "ploc", "lbvh"])("are the nearest opaque triangles, in a tree by %s", async (builder) => {
    const script = captureScript();
    script.blas([triangles(wall(0.5), 0), triangles([7, 3, 2, 5].flatMap(wall))]);
    const tlas = script.tlas([{ transform: moved(0, 0, 20) }, {}]);
    const other = script.tlas([{ transform: moved(0, 0, 1) }]);
    const rays = raysOf([
      { tlas, outcome: Outcome.hit, t: 2 },
      { ...shadow, tlas },
      { ...shadow, tlas, outcome: Outcome.miss },
      { ...shadow, tlas: other },
      { ...shadow, tlas, tMin: 2.5 },
      { ...shadow, tlas, tMax: 1, anyHitCount: 1 },
      { ...shadow, tlas, tMax: 0.1 },
    ]);
    script.dispatch([rays]);
    const found = await createReplay(script.finish(), { shape: { builder } }).occluders(rays);
    expect([...found.t]).toEqual([Number.NaN, 2, Number.NaN, 3, 3, 0.5, Number.NaN]);
    expect([...found.instance]).toEqual([NONE, 1, NONE, 0, 1, 1, NONE]);
    expect([...found.geometry]).toEqual([NONE, 1, NONE, 1, 1, 0, NONE]);
    expect([...found.primitive]).toEqual([NONE, 2, NONE, 2, 1, 0, NONE]);
    expect([...found.uncertain]).toEqual([0, 0, 0, 0, 0, 1, 0]);
  });
});

describe("the scene of a dispatch", () => {
  it("has the BLAS versions of its moment, and shares the trees that did not change", async () => {
    const script = captureScript();
    script.blas([triangles(wall(1))]);
    script.blas([triangles(wall(9))]);
    const tlas = script.tlas([{ blas: 0 }, { blas: 1 }]);
    script.dispatch([raysOf([{ tlas }])]);
    script.blas([triangles(wall(2))], { structure: 0, kind: "update", base: 0 });
    script.dispatch([raysOf([{ tlas }])]);
    script.dispatch([raysOf([{ tlas }])]);
    const replay = createReplay(script.finish());
    expect([await distances(replay, 0), await distances(replay, 1)]).toEqual([[1], [2]]);
    const { scenes } = await replay.run();
    expect(scenes.map(({ dispatches, captured }) => [dispatches, captured.blasBuilds])).toEqual([
      [[0], [0, 1]],
      [
        [1, 2],
        [1, 3],
      ],
    ]);
    expect(scenes[1].captured.blases[0]).toBe(scenes[0].captured.blases[1]);
  });

  it("differs from ray to ray, and may be missing", async () => {
    const script = captureScript();
    script.blas([triangles(wall(1))]);
    const near = script.tlas([{ blas: NONE }, { blas: 77 }, { blas: 1 }, {}]);
    const far = script.tlas([{ transform: moved(0, 0, 4) }]);
    script.dispatch([raysOf([far, NONE, near, 0, far, 99].map((tlas) => ({ tlas })))]);
    const replay = createReplay(script.finish());
    expect(await distances(replay, 0)).toEqual([5, Number.NaN, 1, Number.NaN, 5, Number.NaN]);
    const run = await replay.run();
    expect([run.rayCount, run.total.finalHits, run.scenes.map(({ cost }) => cost.rayCount)]).toEqual([
      6,
      3,
      [2, 1],
    ]);
  });

  it("lacks what the pipeline skips", async () => {
    const script = captureScript();
    script.blas([triangles(wall(1))]);
    const tlas = script.tlas([{}]);
    script.tables.pipelines.push({
      apiHash: 7n,
      kind: "ray-tracing",
      functions: [],
      flags: PipelineFlag.skipTriangles,
    });
    script.dispatch([raysOf([{ tlas }])], { pipelineHash: 7n });
    expect(await distances(createReplay(script.finish()), 0)).toEqual([Number.NaN]);
  });

  it("shows a refitted tree as decayed, until a what-if rebuilds it", async () => {
    const random = seeded(3);
    const script = captureScript();
    script.blas([soup(random, 1000)]);
    script.blas([soup(random, 1000)], { structure: 0, kind: "update", base: 0 });
    const rays = randomRays(random, 500);
    rays.tlas.fill(script.tlas([{}]));
    rays.flags.fill(0);
    script.dispatch([rays]);
    const replay = createReplay(script.finish());
    const refitted = await replay.run();
    const rebuilt = await replay.run({ change: changeBlases((blas) => ({ ...blas, base: undefined })) });
    expect(refitted.total.steps).toBeGreaterThan(5 * rebuilt.total.steps);
    expect(refitted.total.finalHits).toBe(rebuilt.total.finalHits);
  });
});

describe("a run", () => {
  it("chooses the builder by the flags, unless told another", async () => {
    const steps = async (flags, shape) => {
      const { scenes } = await createReplay(busyCapture({ flags }), { shape }).run();
      return scenes[0].cost.blases[0].total.steps;
    };
    const byFlags = [
      await steps(BuildFlag.preferFastTrace),
      await steps(0),
      await steps(BuildFlag.preferFastBuild),
    ];
    expect(new Set(byFlags).size).toBe(3);
    expect(await steps(BuildFlag.preferFastTrace, { builder: "lbvh" })).toBe(byFlags[2]);
    expect(await steps(BuildFlag.preferFastBuild, { builder: "sah" })).toBe(byFlags[0]);
  });

  it("gives the same on worker threads, also for a what-if", async () => {
    const capture = busyCapture();
    const outcomes = [];
    for (const pool of [undefined, threadPool(3)]) {
      const replay = createReplay(capture, { pool });
      const results = [];
      const options = {
        perPrimitive: true,
        onRays: (part) => void results.push(Object.values(part.results).map((column) => column.slice?.())),
      };
      const costs = [
        await replay.run(options),
        await replay.run({ ...options, change: reshape({ width: 8 }) }),
      ];
      outcomes.push({ results, costs: costs.map(({ scenes }) => scenes[0].cost) });
      replay.close();
    }
    expect(outcomes[1]).toEqual(outcomes[0]);
    expect(outcomes[0].costs[1].total.steps).toBeLessThan(outcomes[0].costs[0].total.steps);
  });

  it("estimates the whole from a sample that is the same every time", async () => {
    const replay = createReplay(busyCapture());
    const sample = await replay.sample(1500);
    expect(await replay.sample(1500)).toEqual(sample);
    expect(sample.share).toBeCloseTo(0.25, 1);
    const progress = [];
    const part = await replay.run({ sample, onProgress: (...pair) => progress.push(pair) });
    expect(part.total.steps / sample.share / (await replay.run()).total.steps).toBeCloseTo(1, 1);
    expect(progress.at(-1)).toEqual([sample.rayCount, sample.rayCount]);
    expect((await replay.sample(10_000)).share).toBe(1);
  });

  it("can run again after a listener failed", async () => {
    const replay = createReplay(busyCapture());
    await expect(replay.run({ onRays: () => Promise.reject(new Error("stop")) })).rejects.toThrow("stop");
    expect((await replay.run()).rayCount).toBe(6000);
  });

  it("hands writers trees and counted rays", async () => {
    const replay = createReplay(busyCapture());
    expect([
      (await replay.tree(0)).itemPrimitive.length,
      (await replay.tree(1)).itemPrimitive.length,
    ]).toEqual([2500, 2]);
    let steps = 0;
    for await (const rays of replay.countedRays(1)) {
      steps += rays.iterations.reduce((sum, count) => sum + count);
      expect(await replay.visits(rays, 3)).toHaveLength(rays.iterations[3]);
    }
    expect(steps).toBe((await replay.run({ dispatches: [1] })).total.steps);
  });
});

describe("agreement", () => {
  const hit = (t, primitive) => ({ outcome: Outcome.hit, t, instance: 0, geometry: 0, primitive });
  const firstHit = { flags: RayFlag.terminateOnFirstHit };

  async function reportOf(rows) {
    const script = captureScript();
    script.blas([triangles([...wall(1), ...wall(2), ...wall(1)])], { name: "walls\x1b[2J" });
    const tlas = script.tlas([{}]);
    script.dispatch([raysOf(rows.map((row) => ({ tlas, ...row })))]);
    const capture = script.finish();
    return reportReplay(capture, createReplay(capture));
  }

  it.each([
    ["the same primitive at another distance", { ...hit(2.1, 1), tMin: 1.5 }, undefined],
    ["a coincident primitive", hit(1.000001, 7), undefined],
    ["a shadow ray that was blocked", { outcome: Outcome.hit, ...firstHit }, undefined],
    ["any first hit", { ...hit(2, 1), ...firstHit }, undefined],
    ["a miss", { outcome: Outcome.miss, tMax: 0.5 }, undefined],
    ["a first hit on nothing", { ...hit(3, 1), ...firstHit }, "absent"],
    ["a shadow ray that nothing blocks", { outcome: Outcome.hit, tMax: 0.5 }, "missed"],
    ["a hit without a TLAS", { ...hit(1, 0), tlas: NONE }, "missed"],
    ["a miss through a wall", { outcome: Outcome.miss }, "extra"],
    ["a hit behind a wall", hit(2, 1), "closer"],
    ["a hit before the wall", hit(0.5, 1), "farther"],
    ["a miss along an edge", { outcome: Outcome.miss, origin: [5, 0, 0] }, "edge"],
    ["a hit along an edge", { ...hit(1, 0), origin: [0, -10, 0] }, "edge"],
    ["a shadow ray that an edge blocked", { outcome: Outcome.hit, origin: [0, -10, 0] }, "edge"],
    ["a miss that ends on the wall", { outcome: Outcome.miss, tMax: 1.000001 }, "range"],
    ["a hit where the ray starts", { ...hit(1.000001, 0), tMin: 1 }, "range"],
  ])("judges %s", async (_, row, kind) => {
    const { agreement } = await reportOf([row]);
    expect([agreement.compared, agreement.agreed, agreement.examples[0]?.kind]).toEqual([
      1,
      kind ? 0 : 1,
      kind,
    ]);
  });

  it("passes a rejected triangle that lies right at the tolerance before the recorded hit", async () => {
    const t = Math.fround(1.00001);
    const script = captureScript();
    script.blas([triangles([...wall(1), ...wall(t)])]);
    script.dispatch([raysOf([{ tlas: script.tlas([{}]), ...hit(t, 1), flags: RayFlag.noOpaque }])]);
    const capture = script.finish();
    const { agreement } = await reportReplay(capture, createReplay(capture));
    expect(agreement).toMatchObject({ compared: 1, agreed: 1 });
  });

  it("sets guided rays and unknown outcomes apart, and warns of a low figure", async () => {
    const guided = { ...hit(2, 1), flags: RayFlag.noOpaque };
    const report = await reportOf([hit(1, 0), guided, {}, hit(2, 1), hit(2, 1)]);
    expect(report.agreement).toMatchObject({
      compared: 4,
      agreed: 2,
      independent: { compared: 3, agreed: 1 },
      notCompared: 1,
    });
    expect(report.warnings.map(({ code }) => code)).toEqual(["replay-disagrees"]);
    const text = replayReportLines(report).join("\n");
    expect(text).toMatch(/All with a known outcome +4 +2 +50.0000%/);
    expect(text).toContain("walls\\u001b[2J");
  });
});
