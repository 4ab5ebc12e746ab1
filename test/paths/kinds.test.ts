// Kinds of ray in each verb, on a scene whose counts are known by construction.
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { inspectRays } from "../../src/analysis/launches/inspect.ts";
import { selectLaunches } from "../../src/analysis/launches/select.ts";
import { BytesSink, check, info, parseBudget, writeCapture } from "../../src/index.ts";
import { explore } from "../../src/library/explore.ts";
import { heatmap } from "../../src/library/heatmap.ts";
import { NONE } from "../../src/model/common.ts";
import { HitKind, RayFlag } from "../../src/model/flags.ts";
import { exportFile, query } from "../../src/node/index.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { grid, record, shifted } from "../support/scenes.ts";

const scratch = scratchFolder();

/**
 * Four launches look at a floor from under a roof, which covers the first two. Each sends a shadow ray up from the
 * floor, and the first `bounceCount` a bounce ray too.
 */
const porch = (bounceCount = 3) =>
  record((stage) => {
    stage.tlas([stage.blas("floor", grid(1)), stage.blas("roof", shifted(grid(1), -0.5, 0, 2))]);
    const dispatch = stage.recorder.beginDispatch({ size: [4, 1, 1] });
    const hit = (t, instance) => ({ t, instance, geometry: 0, primitive: 0, hitKind: HitKind.frontFacing });
    for (let launch = 0; launch < 4; launch++) {
      const x = (launch + 0.5) / 4;
      const ray = { launch, tlas: stage.top, tMin: 0, tMax: 9 };
      const up = { ...ray, origin: [x, 0.05, 1e-3], direction: [0, 0, 1] };
      dispatch.addRay({ ...ray, origin: [x, 0.05, 1], direction: [0, 0, -1], outcome: hit(1, 0) });
      dispatch.addRay({ ...up, flags: RayFlag.skipClosestHit, outcome: launch < 2 ? "occluded" : "miss" });
      if (launch < bounceCount) dispatch.addRay({ ...up, outcome: launch < 2 ? hit(1.999, 1) : "miss" });
    }
  });

let capture;
beforeAll(async () => {
  capture = await porch();
  await exportFile(capture, scratch("porch.rayscope"));
});

test("SQL has each ray's kind, bounce, previous ray and occluder", async () => {
  const columns = "ray_kind, bounce, previous_index, modelled_occluder_name";
  const rows = await query(capture, `SELECT ${columns} FROM rays WHERE launch_x = 1 ORDER BY ray_index`);
  expect(rows.map(Object.values)).toEqual([
    ["primary", 0, null, null],
    ["shadow", 1, 3, "roof"],
    ["bounce", 1, 3, null],
  ]);
});

test("info counts rays by what it is asked, and reads none otherwise", async () => {
  expect((await info({ ...capture, readRays: undefined })).rayGroups).toBeUndefined();
  expect((await info(capture, { by: ["kind"] })).rayGroups).toMatchObject([
    { kind: "primary", rayCount: 4, hitCount: 4 },
    { kind: "shadow", rayCount: 4, hitCount: 2, missCount: 2 },
    { kind: "bounce", rayCount: 3, hitCount: 2 },
  ]);
  const args = [
    "info",
    scratch("porch.rayscope"),
    "--by",
    "Bounce",
    "--kind",
    "shadow, BOUNCE",
    "--bounce",
    "0-3",
  ];
  const { rayGroups } = JSON.parse((await rayscope([...args, "--json"])).stdout);
  expect(rayGroups).toEqual((await info(capture, { by: ["bounce"], kind: ["shadow", "bounce"] })).rayGroups);
  expect(rayGroups).toMatchObject([{ bounce: 1, rayCount: 7 }]);
});

test("heatmaps fold only the chosen rays", async () => {
  const values = async (options) => [...(await heatmap(capture, { dispatch: 0, ...options })).values];
  expect(await values({ metric: "rays" })).toEqual([3, 3, 3, 2]);
  expect(await values({ metric: "rays", kind: "bounce" })).toEqual([1, 1, 1, 0]);
  expect(await values({ metric: "hits", kind: "shadow", bounce: 1 })).toEqual([1, 1, 0, 0]);
  expect(await values({ metric: "hit-instance", bounce: 1, kind: "bounce" })).toEqual([
    1,
    1,
    Number.NaN,
    Number.NaN,
  ]);
  expect(await values({ metric: "occluder" })).toEqual([1, 1, Number.NaN, Number.NaN]);
  const [all, first, later] = await Promise.all(
    [undefined, 0, 1].map((bounce) => values({ metric: "steps", bounce })),
  );
  expect(first.map((steps, at) => steps + later[at])).toEqual(all);
});

test("a table of chosen rays keeps their numbers, in the library and on the command line", async () => {
  const sink = new BytesSink();
  await writeCapture(capture, ".csv", sink, { kind: "shadow" });
  await rayscope(["export", scratch("porch.rayscope"), "-o", scratch("rays.csv"), "--kind", "shadow"]);
  const text = readFileSync(scratch("rays.csv"), "utf8");
  expect(text).toBe(Buffer.from(sink.bytes()).toString());
  expect(
    text
      .trim()
      .split("\n")
      .map((line) => line.split(",")[1]),
  ).toEqual(["ray_index", "1", "4", "7", "10"]);
});

test.each([
  [{ kind: "shadows" }, 'Did you mean "shadow"?'],
  [{ bounce: -1 }, "a bounce is a whole number from 0"],
  [{ site: 0 }, "does not say which site"],
  [{ kind: "shadow", table: "builds" }, "the table builds holds no rays"],
])("the filter %j is refused", async (options, message) => {
  await expect(writeCapture(capture, ".csv", new BytesSink(), options)).rejects.toThrow(message);
});

test("a budget limits kinds and bounces, and a kind that is gone counts 0", async () => {
  const limits = async (rays, subject = capture) => {
    const budget = parseBudget(JSON.stringify({ rays }));
    const result = await check(subject, { budget, baseline: capture, rules: ["nan-ray"] });
    return result.budget.limits.map(({ name, value, status }) => [name, value, status]);
  };
  expect(
    await limits({
      shadow: { hitCount: 1 },
      "bounce *": { rayCount: 7 },
      "bounce/bounce 1": { rayCount: 3 },
    }),
  ).toEqual([
    ["shadow", 2, "broken"],
    ["bounce 1", 7, "kept"],
    ["bounce/bounce 1", 3, "kept"],
  ]);
  expect(await limits({ bounce: { rayCount: ">= -5%", work: "+0" } }, await porch(0))).toEqual([
    ["bounce", 0, "broken"],
    ["bounce", 0, "kept"],
  ]);
  await expect(limits({ shadows: { rayCount: 1 } })).rejects.toThrow('Did you mean "shadow"?');
});

test("a launch is inspected as paths, with the occluder", async () => {
  const { scenes, close } = await explore(capture, { keptRayCount: 100 });
  const { rays } = await inspectRays(
    scenes,
    await selectLaunches(capture, { dispatch: 0, launches: new Set([1]) }),
  );
  close();
  expect(rays).toMatchObject([
    { ray: 3, kind: "primary", bounce: 0, previous: undefined, occluder: undefined },
    {
      ray: 4,
      kind: "shadow",
      bounce: 1,
      previous: 3,
      occluder: { instance: 1, t: expect.closeTo(1.999), uncertain: false },
    },
    { ray: 5, kind: "bounce", bounce: 1, previous: 3, occluder: undefined },
  ]);
});

test("a hit whose geometry no shader could tell has a record only where that plays no part", async () => {
  const edit = (rays) => {
    rays.geometry.fill(NONE);
    rays.sbtOffset.fill(2);
    rays.sbtStride[0] = 1;
  };
  const unsure = await record((stage) => stage.floor({ side: 2, edit }));
  const { scenes, close } = await explore(unsure, { keptRayCount: 100 });
  const selected = await selectLaunches(unsure, { dispatch: 0, launches: new Set([0, 1]) });
  const { rays } = await inspectRays(scenes, selected);
  close();
  expect(rays.map(({ hit }) => [hit.instance, hit.geometry, hit.record])).toEqual([
    [0, undefined, undefined],
    [0, undefined, 2],
  ]);
});
