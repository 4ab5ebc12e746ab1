// The parts of the viewer that need no browser.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { recoverCamera } from "../../src/analysis/scene/recover-camera.ts";
import { thinRays } from "../../src/export/thin-rays.ts";
import { axesOf, rayMaker } from "../../src/model/camera.ts";
import { createCapture } from "../../src/model/capture.ts";
import { NONE } from "../../src/model/common.ts";
import { allocateRays } from "../../src/model/rays.ts";
import { allocateInstances } from "../../src/model/structures.ts";
import { add, normalize, scale, subtract } from "../../src/model/vectors.ts";
import { openFile } from "../../src/node/files.ts";
import { METRIC_TITLES } from "../../src/viewer/rays/metrics.ts";
import { decodeCamera, encodeCamera, rolled, turned, viewProjection } from "../../src/viewer/scene/camera.ts";
import { COLORINGS, TRAVERSAL_COUNTERS } from "../../src/viewer/scene/colorings.ts";
import { buildDrawList } from "../../src/viewer/scene/draw/draw-list.ts";
import { CONTROLS, CULLINGS } from "../../src/viewer/scene/types.ts";
import { PARAMETER_NAMES } from "../../src/viewer/state/parameter-names.ts";
import { orderRows } from "../../src/viewer/tables/order.ts";
import { SHEETS } from "../../src/viewer/tables/sheets.ts";
import { Cancelled } from "../../src/viewer/worker/progress.ts";
import { SharedWork } from "../../src/viewer/worker/shared-work.ts";
import { sourceOf } from "../../src/viewer/worker/sources.ts";
import { scratchFolder } from "../support/cli.ts";
import { SIZE, writeSquares } from "./capture.ts";

const scratch = scratchFolder();

describe("recovering the camera", () => {
  const [WIDTH, HEIGHT] = [64, 40];
  const LENS = { verticalFovDegrees: 50, mirrored: false, orthographic: false };
  const CAMERA = { eye: [1003, 2, -7], target: [1000, 1, 0], up: [0, 1, 0], ...LENS };

  function recover(camera, change = (origin, direction) => [origin, direction]) {
    const through = rayMaker(camera, WIDTH / HEIGHT);
    const rays = allocateRays(WIDTH * HEIGHT);
    for (let launch = 0; launch < rays.count; launch++) {
      const x = (((launch % WIDTH) + 0.5) / WIDTH) * 2 - 1;
      const y = 1 - ((Math.floor(launch / WIDTH) + 0.5) / HEIGHT) * 2;
      const [origin, direction] = change(...through(x, y), launch);
      rays.launch[launch] = launch;
      rays.origin.set(origin, launch * 3);
      rays.direction.set(direction, launch * 3);
    }
    const readRays = async function* () {
      yield rays;
    };
    return recoverCamera(
      createCapture("rayscope", { dispatches: [{ size: [WIDTH, HEIGHT, 1] }], readRays }),
      0,
    );
  }

  function expectCamera(found, wanted) {
    const direction = ({ eye, target }) => normalize(subtract(target, eye));
    expect(found.eye).toEqual(wanted.eye.map((value) => expect.closeTo(value, 1)));
    expect(direction(found)).toEqual(direction(wanted).map((value) => expect.closeTo(value, 2)));
    expect(found.verticalFovDegrees).toBeCloseTo(wanted.verticalFovDegrees, 0);
    expect([found.up, found.mirrored]).toEqual([wanted.up, wanted.mirrored]);
  }

  test.each([
    ["as it is", CAMERA],
    ["with z up", { ...CAMERA, up: [0, 0, 1], target: [1000, 9, -8] }],
    ["with y down", { ...CAMERA, up: [0, -1, 0], mirrored: true }],
    ["in a left-handed world", { ...CAMERA, mirrored: true }],
  ])("from primary rays, %s", async (_, camera) => expectCamera(await recover(camera), camera));

  test("from shadow rays that start on what a rasteriser drew", async () => {
    const toLamp = (origin, direction, launch) => {
      const surface = add(origin, scale(direction, 6 + 2 * Math.sin(launch / 300)));
      return [surface, subtract([1000, 30, 0], surface)];
    };
    expectCamera(await recover(CAMERA, toLamp), CAMERA);
  });

  test("finds none in rays that form no picture", async () => {
    const scatter = (origin, _, launch) => [
      origin,
      [Math.sin(launch * 7), Math.sin(launch * 11), Math.cos(launch * 13)],
    ];
    expect(await recover(CAMERA, scatter)).toBeUndefined();
    expect(
      await recover(CAMERA, () => [
        [0, 0, 0],
        [Number.NaN, 0, 0],
      ]),
    ).toBeUndefined();
  });
});

describe.each([false, true])("the free camera, mirrored: %s", (mirrored) => {
  const start = {
    eye: [0, 0, 5],
    target: [0, 0, 0],
    up: [0, 1, 0],
    verticalFovDegrees: 45,
    orthographic: false,
    mirrored,
  };
  const near = (vector) => vector.map((value) => expect.closeTo(value, 5));

  test("goes over the top, where the others stop", () => {
    expect(axesOf(turned(start, 0, Math.PI, "free"))).toMatchObject({
      forward: near([0, 0, 1]),
      up: near([0, -1, 0]),
    });
    expect(axesOf(turned(start, 0, Math.PI, "fly")).forward[1]).toBeCloseTo(1, 3);
  });

  test("turns toward its own right after a roll, and keeps the roll in an address", () => {
    const leaning = decodeCamera(encodeCamera(rolled(start, 0.5)).split(",").map(Number));
    const { right, up } = axesOf(leaning);
    expect(up).toEqual(near([Math.sin(0.5) * (mirrored ? -1 : 1), Math.cos(0.5), 0]));
    expect(axesOf(turned(leaning, Math.PI / 2, 0, "free"))).toMatchObject({
      forward: near(right),
      up: near(up),
    });
  });
});

test("a selection that is over the budget does not turn the building around it into a box", () => {
  const count = 41;
  const instances = allocateInstances(count);
  instances.blas.fill(1).fill(0, 0, 1);
  const trees = Array.from({ length: count - 1 }, (_, at) => at + 1);
  const mesh = {
    instances,
    blases: [30_000, 3000].map((vertexCount) => ({ firstVertex: 0, firstPrimitive: 0, vertexCount })),
    instanceBounds: Float32Array.from([
      -50,
      0,
      -50,
      50,
      9,
      50,
      ...trees.flatMap((x) => [x, 0, 0, x + 1, 2, 1]),
    ]),
  };
  const inputs = { visible: new Uint8Array(count).fill(1), selected: trees };
  const { batches, boxCount } = buildDrawList(mesh, inputs, { eye: [0, 1, 5], mirrored: false }, 90_000);
  expect([batches[0], boxCount]).toEqual([{ first: 0, count: 1, vertexCount: 30_000 }, 21]);
});

describe("ordering a table", () => {
  const rows = [
    ["part 10", 0.1],
    ["Part 9", null],
    ["big wall", 1500],
    [null, Math.fround(0.1)],
  ];
  const column = (name, type, cell) => ({ name, type, cell });
  const sheet = {
    rowCount: rows.length,
    columns: [
      column("name", "text", (row) => rows[row][0]),
      column("area", "float", (row) => rows[row][1] && Math.fround(rows[row][1])),
      column("size_bytes", "int64", (row) => row * 1000),
      column("opaque", "boolean", (row) => row > 0),
    ],
  };

  test.each([
    ["", "name", [2, 1, 0, 3]],
    ["", "-area", [2, 0, 3, 1]],
    ["", "area", [0, 3, 2, 1]],
    ["PART", "", [0, 1]],
    ['"big w"', "", [2]],
    ['name = "part 9"', "", [1]],
    ["area=0.1 part", "", [0]],
    ["area >= 1,000", "", [2]],
    ["area >", "", [0, 1, 2, 3]],
    ["area ≥ −1 AND area == 0.1", "", [0, 3]],
    ["name\u00a0≠\u00a0“part 9”", "", [0, 2]],
    ["size_bytes > 1 KiB", "", [2, 3]],
    ["size_bytes = 1.95 KiB", "", [2]],
    ["size_bytes != 1.95 KiB", "", [0, 1, 3]],
    ["size_bytes = 2001", "", []],
    ["size_bytes > 1kb big", "", [2]],
  ])("by the filter `%s` and the order `%s`", (filter, sort, wanted) => {
    expect([...orderRows(sheet, filter, sort)]).toEqual(wanted);
  });

  test.each([
    ["area > wide", '"wide" is none'],
    ["area > 0,5", '"0,5" is none'],
    ["area > 0,125", '"0,125" is none'],
    ["opaque = 1", "true or false"],
  ])("refuses the filter `%s`", (filter, message) => {
    expect(() => orderRows(sheet, filter, "")).toThrow(message);
  });
});

test("the manual lists every parameter of an address, and each choice of the scene", () => {
  const manual = readFileSync(fromRoot("docs/viewer.md"), "utf8")
    .split("## The address")[1]
    .split("\n## ")[0];
  const quoted = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, name]) => name);
  const rows = [...manual.matchAll(/^\| (`.*?) \|(.*)/gm)].map(([, names, rest]) => [
    quoted(names),
    quoted(rest),
  ]);
  expect(rows.flatMap(([names]) => names).sort()).toEqual(Object.values(PARAMETER_NAMES).flat().sort());
  const choices = {
    color: COLORINGS,
    counter: TRAVERSAL_COUNTERS,
    controls: CONTROLS,
    cull: CULLINGS,
    metric: METRIC_TITLES,
    table: SHEETS,
  };
  for (const [name, values] of Object.entries(choices)) {
    expect(rows.find(([names]) => names.includes(name))[1], name).toEqual(Object.keys(values));
  }
});

test("an embedded capture reads as its bytes at any offset", async () => {
  const bytes = Uint8Array.from({ length: 600_001 }, (_, at) => (at * at) % 251);
  const source = sourceOf({
    name: "",
    sizeBytes: bytes.length,
    base64: new Blob([Buffer.from(bytes).toString("base64")]),
  });
  for (const [start, length] of [
    [0, 1],
    [1, 2],
    [262_140, 9],
    [5, 400_000],
    [599_999, 10],
    [700_000, 1],
  ]) {
    expect(Buffer.from(await source.read(start, length)).equals(bytes.subarray(start, start + length))).toBe(
      true,
    );
  }
});

test("shared work runs once, outlives one of its askers and ends with the last", async () => {
  const work = new SharedWork(2);
  const gone = {
    report() {
      throw new Cancelled();
    },
  };
  let runs = 0;
  const compute = async (reporter) => {
    await null;
    reporter.report({ activity: "" });
    return ++runs;
  };
  expect(await Promise.all([work.get("a", gone, compute), work.get("a", { report() {} }, compute)])).toEqual([
    1, 1,
  ]);
  await expect(work.get("b", gone, compute)).rejects.toThrow(Cancelled);
  expect(await work.get("b", { report() {} }, compute)).toBe(2);
});

test("a sample for a page keeps whole launches on a grid, with their parents, and says so", async () => {
  await writeSquares(scratch("squares.rayscope"));
  const whole = await openFile(scratch("squares.rayscope"));
  const launchesOf = async (capture) => {
    const all = [];
    for await (const { launch, parent } of capture.readRays(0)) {
      for (const [row, own] of launch.entries())
        all.push({ own, parent: parent[row] === NONE ? undefined : all[parent[row]].own });
    }
    return all;
  };
  const { capture, warnings } = thinRays(whole, 600, () => {});
  const kept = await launchesOf(capture);
  const onGrid = ({ own }) => (own % SIZE[0]) % 3 === 0 && Math.floor(own / SIZE[0]) % 3 === 0;
  expect(kept).toEqual((await launchesOf(whole)).filter(onGrid));
  expect(capture.dispatches[0]).toMatchObject({ resolutionScale: 3, rayCount: kept.length });
  expect(kept.length).toBeLessThanOrEqual(600);
  expect([warnings[0].code, capture.warnings[0].code]).toEqual(["rays-sampled", "rays-sampled"]);
  expect(thinRays(whole, 1e6, () => {})).toEqual({ capture: whole, warnings: [] });
});

test.each([false, true])(
  "the picture shows a point where its ray leaves it, orthographic: %s",
  (orthographic) => {
    const camera = {
      eye: [3, 2, 5],
      target: [0, 1, 0],
      up: [0, 1, 0],
      verticalFovDegrees: 50,
      mirrored: true,
      orthographic,
    };
    const matrix = viewProjection(camera, 1.5, [-2, -2, -2, 2, 2, 2]);
    const [origin, direction] = rayMaker(camera, 1.5)(0.4, -0.7);
    const [near, far] = [1, 5].map((t) => {
      const point = [...subtract(add(origin, scale(direction, t)), camera.eye), 1];
      const clip = [0, 1, 2, 3].map((row) =>
        point.reduce((sum, value, at) => sum + value * matrix[at * 4 + row], 0),
      );
      return scale(clip, 1 / clip[3]);
    });
    for (const [x, y] of [near, far]) expect([x, y]).toEqual([expect.closeTo(0.4), expect.closeTo(-0.7)]);
    expect([-1, near[2], far[2], 1].toSorted((a, b) => a - b)).toEqual([-1, near[2], far[2], 1]);
  },
);
