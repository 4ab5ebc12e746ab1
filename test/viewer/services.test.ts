// The worker's services, called as the page calls them.

import { beforeAll, describe, expect, test } from "vitest";
import { info } from "../../src/library/info.ts";
import { ALL_VISIBLE } from "../../src/library/places.ts";
import { openFile } from "../../src/node/files.ts";
import { query } from "../../src/node/query.ts";
import { metricsOf } from "../../src/viewer/rays/metrics.ts";
import { COLORINGS } from "../../src/viewer/scene/colorings.ts";
import { hidingOf } from "../../src/viewer/scene/hiding.ts";
import { decodeBlasNodes } from "../../src/viewer/scene/node-names.ts";
import { SERVICES } from "../../src/viewer/worker/services.ts";
import { Session } from "../../src/viewer/worker/session.ts";
import { rayscopeJson, scratchFolder } from "../support/cli.ts";
import { EYE, MARKUP_NAME, SLIVER_COUNT, writeSquares } from "./capture.ts";

const CAPTURE = scratchFolder()("squares.rayscope");
let capture;
let call;

function callerOf(opened) {
  const opening = Session.open(opened);
  return async (name, args) => {
    const session = await opening;
    return SERVICES[name]({ session: () => session, report() {}, transfer() {} }, args);
  };
}

beforeAll(async () => {
  await writeSquares(CAPTURE, { size: [48, 16, 2] });
  capture = await openFile(CAPTURE);
  call = callerOf(capture);
});

describe("a marked rectangle", () => {
  const place = { dispatch: 0, slice: 1, region: [14, 5, 22, 9] };
  const inside = "launch_z = 1 and launch_x between 14 and 22 and launch_y between 5 and 9";

  async function rowsOf(name, sort, caller = call) {
    const request = { sheet: { name, ...place }, filter: "", sort, first: 0, count: 1000 };
    const { columns, rows } = await caller("tablePage", request);
    return rows.map(({ cells }) => Object.fromEntries(columns.map((column, at) => [column.name, cells[at]])));
  }

  test("lists the rays that SQL finds there, in the order asked for", async () => {
    const wanted = await rayscopeJson([
      "query",
      CAPTURE,
      `select ray_index, parent_index, depth, launch_x, launch_y, launch_z, outcome, blas_name, modelled_steps from rays
       where ${inside} order by modelled_steps desc, ray_index`,
    ]);
    expect(new Set(wanted.map((it) => it.blas_name))).toEqual(new Set([MARKUP_NAME, "slivers", null]));
    expect(await rowsOf("rays", "-modelled_steps")).toMatchObject(wanted);
  });

  test("sums them by launch, and names modelled columns so in a CSV file", async () => {
    const rays = await rowsOf("rays", "");
    const launches = await rowsOf("launches", "-steps");
    expect(launches.length).toBe(9 * 5);
    for (const { launch_x, launch_y, ray_count, steps } of launches) {
      const own = rays.filter((it) => it.launch_x === launch_x && it.launch_y === launch_y);
      expect([ray_count, steps]).toEqual([own.length, own.reduce((sum, it) => sum + it.modelled_steps, 0)]);
    }
    expect(launches.at(-1).hit_distance).toBeNull();
    for (const name of ["launches", "rays"]) {
      const csv = await call("tableCsv", { sheet: { name, ...place }, filter: "", sort: "" });
      expect((await csv.text()).split("\n")[0].split(",")).toContain("modelled_steps");
    }
  });

  test("keeps to the kind of ray that its heatmap counts", async () => {
    const shadows = (await rowsOf("rays", "")).filter((it) => it.ray_kind === "shadow");
    const filtered = (name, args) => call(name, { ...args, sheet: { ...args.sheet, kind: "shadow" } });
    expect(shadows.length).toBeGreaterThan(10);
    expect(await rowsOf("rays", "", filtered)).toEqual(shadows);
    expect((await rowsOf("launches", "", filtered)).map((it) => it.steps)).toEqual(
      shadows.map((it) => it.modelled_steps),
    );
  });

  test("has the same columns where no ray hit anything", async () => {
    const namesIn = async (name, region) => {
      const request = { sheet: { name, ...place, region }, filter: "", sort: "", first: 0, count: 1 };
      return (await call("tablePage", request)).columns.map((column) => column.name);
    };
    for (const name of ["launches", "rays"]) {
      const sky = await namesIn(name, [0, 0, 1, 1]);
      expect(sky).toEqual(await namesIn(name, place.region));
      expect(sky).toEqual(expect.arrayContaining(["launch_z", "instance_index"]));
    }
  });

  test("has no steps, rather than 0, where the capture lacks the TLAS", async () => {
    const dispatches = [{ ...capture.dispatches[0], tlasBuilds: [] }];
    const bare = callerOf({ ...capture, dispatches });
    expect(metricsOf(dispatches[0])[0]).toBe("rays");
    for (const name of ["launches", "rays"]) {
      expect(Object.keys((await rowsOf(name, "", bare))[0]).join()).not.toContain("steps");
    }
  });
});

const [SLIVERS, WORLD] = [1, 2];
const camera = {
  eye: EYE,
  target: [0, 0, 0],
  up: [0, 1, 0],
  verticalFovDegrees: 20,
  mirrored: false,
  orthographic: false,
};
const probe = (build, hiddenNodes) => ({
  key: { build },
  visibility: { ...ALL_VISIBLE, hiddenNodes },
  camera,
  aspect: 1,
  culling: "none",
});

describe("the colourings", () => {
  const ALL = SLIVER_COUNT + 2;
  const valuesOf = (name) => call("coloringValues", { key: { build: WORLD }, name });

  test("each give a value per instance or per primitive, and say if it is modelled", async () => {
    for (const [name, { scale, group }] of Object.entries(COLORINGS)) {
      const found = await valuesOf(name);
      expect(found.instances !== undefined || found.primitives !== undefined, name).toBe(scale !== undefined);
      expect([found.instances?.length ?? 4, found.primitives?.length ?? ALL], name).toEqual([4, ALL]);
      const needsTrees = /rays|box|tree|builder/.test(group);
      expect(found.provenance, name).toBe(needsTrees ? "modelled" : undefined);
    }
  });

  test.each([
    ["blas", [0, 1, 0, 0]],
    ["mask", [1, 2, 4, 8]],
    ["preference", [1, 1, 1, 1]],
    ["update", [0, 0, 0, 0]],
    ["never-hit", [Number.NaN, Number.NaN, Number.NaN, 2]],
    ["instance-count", [3, 1, 3, 3].map(Math.log1p)],
    ["primitive-count", [2, SLIVER_COUNT, 2, 2].map(Math.log1p)],
  ])("give the instances their %s", async (name, wanted) => {
    expect((await valuesOf(name)).instances).toEqual(Float32Array.from(wanted));
  });
});

test("a traversal counts what a ray meets", async () => {
  // One ray, through one of the two triangles of the left square. Its BLAS is a root with one leaf.
  const at = { ...camera, eye: [0.5, -0.25, 6], target: [0.5, -0.25, 0] };
  const count = async (build, counter) =>
    (await call("traverse", { ...probe(build, []), camera: at, width: 1, height: 1, counter })).values[0];
  const counters = ["instances", "triangle-tests", "triangle-hits", "triangle-misses", "box-misses"];
  expect(await Promise.all(counters.map((counter) => count(0, counter)))).toEqual([1, 2, 1, 1, 0]);
  expect(await count(SLIVERS, "triangle-hits")).toBe(1);
  expect(await count(SLIVERS, "triangle-misses")).toBeGreaterThan(10);
  expect(await count(WORLD, "box-misses")).toBeGreaterThan(await count(SLIVERS, "box-misses"));
});

describe("the tables", () => {
  const SHOWN = {
    structures: 3,
    instances: 4,
    geometries: 2,
    triangles: SLIVER_COUNT + 2,
    builds: 3,
    dispatches: 1,
    records: 4,
  };

  test.each(Object.entries(SHOWN))(
    "show the rows of SQL's %s, and no other figure",
    async (name, rowCount) => {
      const request = { sheet: { name, withCost: true }, filter: "", sort: "", first: 0, count: 1000 };
      const { columns, rows } = await call("tablePage", request);
      const wanted = await query(capture, `select ${columns.map((it) => `"${it.name}"`)} from ${name}`);
      const near = (value) => (typeof value === "number" ? expect.closeTo(value, 4) : value);
      expect(rows.length).toBe(rowCount);
      expect(rows.map(({ cells }) => cells)).toEqual(wanted.map((row) => Object.values(row).map(near)));
    },
  );

  test("have the fit of `info`, as the colourings do", async () => {
    const { tree } = (await info(capture, { full: true })).blases.find(({ name }) => name === "slivers");
    const [row] = await query(
      capture,
      "select tree_mean_fit, tree_min_fit, tree_leaf_fit from structures where name = 'slivers'",
    );
    expect(Object.values(row)).toEqual([tree.fit.mean, tree.fit.min, tree.leafFit.mean]);
    const painted = async (name) =>
      (await call("coloringValues", { key: { build: WORLD }, name })).instances[1];
    expect([await painted("mean-fit"), await painted("min-fit")]).toEqual(
      [tree.fit.mean, tree.fit.min].map(Math.fround),
    );
  });

  test("count the same hits at each level as the recorded rays do", async () => {
    const [{ hits }] = await query(capture, "select count(*) as hits from rays where blas_name = 'slivers'");
    expect(hits).toBeGreaterThan(100);
    for (const table of ["structures", "instances", "geometries", "triangles"]) {
      const sql = `select sum(modelled_hit_count) as hits from ${table} where structure_index = 1`;
      expect(await query(capture, sql), table).toEqual([{ hits }]);
    }
  });
});

describe("a hidden node of a BLAS", () => {
  test("is neither drawn nor picked, and Isolate leaves just that one", async () => {
    const key = { build: SLIVERS };
    const pick = (hiddenNodes) => call("pick", { ...probe(SLIVERS, hiddenNodes), x: 0.3, y: 0.1 });
    const place = await pick([]);
    const { blasNodes } = await call("placeFacts", { key, place });
    const selected = { instances: [], nodes: { build: SLIVERS, ...blasNodes } };
    const { hide, isolate } = hidingOf(ALL_VISIBLE, selected);
    const [without, only] = [hide, isolate].map((patch) => decodeBlasNodes(patch["hide-nodes"]));
    expect([await pick(without), await pick(only)]).toEqual([{}, place]);

    const [gone, rest] = await Promise.all(
      [without, only].map((hiddenNodes) => call("hiddenPrimitives", { key, hiddenNodes })),
    );
    expect(gone[place.primitive]).toBe(1);
    expect([...gone.map((value, at) => value + rest[at])]).toEqual(Array(SLIVER_COUNT).fill(1));
    expect(hidingOf({ ...ALL_VISIBLE, hiddenNodes: without }, selected)).toMatchObject({
      isHidden: true,
      hide: { "hide-nodes": undefined },
    });
  });

  test("costs no triangle tests in its TLAS, and has no boxes", async () => {
    const root = [{ build: SLIVERS, node: 0 }];
    const most = async (counter, hiddenNodes) =>
      (await call("traverse", { ...probe(WORLD, hiddenNodes), width: 8, height: 8, counter })).range.max;
    expect(await most("triangle-tests", [])).toBeGreaterThan(10);
    expect([await most("triangle-tests", root), await most("instances", root)]).toEqual([0, 1]);
    const boxes = { key: { build: WORLD }, instance: 1, minDepth: 1, maxDepth: 99, hiddenNodes: root };
    expect((await call("treeBoxes", boxes)).lines.length).toBe(0);
  });
});
