// Every input of a frame counts in a diff, and an object is blamed only for what is its own doing.
import { describe, expect, it } from "vitest";
import { atScale } from "../../src/analysis/diff/common-scale.ts";
import { diff } from "../../src/index.ts";
import { BuildFlag, GeometryFlag, InstanceFlag, RayFlag } from "../../src/model/flags.ts";
import { triangles } from "../replay/scenes.ts";
import { grid, moved, record, shifted, shrunk } from "../support/scenes.ts";

const CROWN = shifted(shrunk(grid(2), 0.1), 0, 0, 1);

/** Three trees on a floor. `tree` changes each instance, and `build` and `geometry` their BLAS. */
const wood = ({
  tree = (_) => ({}),
  build = {},
  geometry = GeometryFlag.opaque,
  count = 3,
  trace = {},
} = {}) =>
  record((stage) => {
    const floor = stage.blas("floor", grid(4));
    const blas = stage.blas("tree", triangles(CROWN, geometry), build);
    const trees = Array.from({ length: count }, (_, at) => count - 1 - at).map((at) => ({
      blas,
      transform: moved(at / 8, 0.3, 0),
      ...tree(at),
    }));
    return stage.show([...trees, floor], trace);
  });

const clean = await wood();
const changedObjects = ({ objects }) =>
  objects.filter(({ type, status }) => type === "blas" && status !== "same");

describe("an object's inputs", () => {
  it.each([
    [{ tree: () => ({ mask: 1 }) }, "its mask went from 0xff to 0x01"],
    [{ tree: (at) => ({ mask: at ? 0xff : 1 }) }, "the mask of 1 of its 3 instances went from 0xff to 0x01"],
    [{ tree: (at) => ({ sbtOffset: at + 1 }) }, "its table offset changed, such as from 0 to 3"],
    [{ tree: () => ({ customIndex: 7 }) }, "its custom index went from 0 to 7"],
    [
      { tree: () => ({ flags: InstanceFlag.flipFacing | 0x20 }) },
      "its instance flags went from none to flipFacing | 0x20",
    ],
    [{ tree: (at) => (at === 1 ? { transform: moved(0.7, 0.7, 0) } : {}) }, "1 of its 3 instances moved"],
    [{ count: 5 }, "its instances went from 3 to 5"],
    [{ geometry: 3 }, "its geometry flags went from opaque to opaque | noDuplicateAnyHit"],
    [
      { build: { flags: BuildFlag.preferFastTrace | BuildFlag.allowCompaction } },
      "its build flags went from preferFastTrace to allowCompaction | preferFastTrace",
    ],
  ])("%#: %j is said as: %s", async (change, text) => {
    const changed = changedObjects(await diff(clean, await wood(change)));
    expect(changed).toMatchObject([{ name: "tree", status: "changed", inputs: [{ text }] }]);
    expect(changed[0].notes).toHaveLength(1);
  });

  it("leaves the work of other rays to nobody", async () => {
    const { objects, summary, totals } = await diff(clean, await wood({ count: 8 }));
    const floor = objects.find(({ name }) => name === "floor");
    expect(floor.figures.work.delta).not.toBe(0);
    expect(floor).toMatchObject({ status: "same", ownsWork: false, impact: 0 });
    expect(summary.join(" ")).toContain(
      `frame has traversal work +${(totals.work.relative * 100).toFixed(1)}%`,
    );
    expect(summary.join(" ")).not.toContain("floor");
  });
});

it("leads with the frame's change, not with that of its largest object", async () => {
  const scene = (flags) =>
    record((stage) =>
      stage.show(
        [0, 0.5].map((x) => stage.blas(`wall at ${x}`, triangles(shifted(shrunk(grid(4), 0.5), x), flags))),
      ),
    );
  const { summary, totals, objects } = await diff(await scene(0), await scene(GeometryFlag.opaque));
  expect(objects[0].figures.work.delta / totals.work.delta).toBeCloseTo(0.5, 1);
  expect(summary[0]).toBe(
    `The frame has traversal work ${(totals.work.relative * 100).toFixed(1)}% (modelled).`,
  );
});

describe("the arguments of rays", () => {
  it.each([
    ["tMin", 0.5, "their tMin went from 0 to 0.5"],
    ["tMax", 20, "their tMax went from 1000 to 20"],
    ["cullMask", 2, "their cull mask went from 0xff to 0x02"],
    ["sbtOffset", 1, "their table offset went from 0 to 1"],
    ["sbtStride", 2, "their table stride went from 0 to 2"],
    ["missIndex", 1, "their miss index went from 0 to 1"],
    ["flags", RayFlag.opaque, "their flags went from none to opaque"],
    ["flags", RayFlag.terminateOnFirstHit, "their flags went from none to terminateOnFirstHit"],
  ])("%s of %d is said", async (column, value, text) => {
    const { rays, summary } = await diff(
      clean,
      await wood({ trace: { aim: (batch) => batch[column].fill(value) } }),
    );
    expect(rays.map((change) => change.text)).toEqual([text]);
    expect(summary.join(" ")).toContain(text);
  });

  it("takes no range that is computed for each ray for a change", async () => {
    const ranged = (start) =>
      wood({ trace: { aim: ({ tMax }) => tMax.set(tMax.map((_, row) => start + row)) } });
    expect((await diff(await ranged(10), await ranged(10.5))).rays).toEqual([]);
  });
});

describe("shaders and records", () => {
  const ADDRESS = clean.structures[0].address;
  const shaded = (capture, { code = 1n, groups = [0, 1], materials = [4, 5], address = ADDRESS } = {}) => {
    const stages = ["bark.rchit", "leaf.rchit"].map((name, at) => ({
      kind: "closest-hit",
      entryPoint: "main",
      name,
      codeHash: at ? code : 9n,
    }));
    const data = new Uint8Array(BigUint64Array.from(materials.flatMap((id) => [address, BigInt(id)])).buffer);
    const hit = { address, sizeBytes: 96, strideBytes: 48, groups, data };
    const shaderGroups = [0, 1].map((closestHit) => ({ type: "triangles", closestHit }));
    return {
      ...capture,
      pipelines: [
        { apiHash: code, kind: "ray-tracing", name: "tracer", functions: [], stages, groups: shaderGroups },
      ],
      dispatches: capture.dispatches.map((dispatch) => ({
        ...dispatch,
        pipelineHash: code,
        bindingTables: { hit },
      })),
    };
  };

  it("names the shader whose code changed", async () => {
    const { summary, pipelines } = await diff(shaded(clean), shaded(clean, { code: 2n }));
    expect(summary).toEqual(["The code of leaf.rchit changed."]);
    expect(pipelines[0].shaders.map(({ status }) => status)).toEqual(["same", "changed"]);
  });

  it("says where another offset leads", async () => {
    const offset = await wood({ tree: () => ({ sbtOffset: 1 }) });
    const [{ inputs }] = changedObjects(await diff(shaded(clean), shaded(offset)));
    expect(inputs.map(({ text }) => text)).toEqual([
      "its table offset went from 0 to 1",
      "its hit shaders went from bark.rchit to leaf.rchit",
      "its record data changed",
    ]);
  });

  it.each([
    [{ groups: [0, 0] }, ["the shaders of hit record 1 went from leaf.rchit to bark.rchit"]],
    [{ materials: [4, 6] }, ["the data of hit record 1 changed"]],
    [{ address: ADDRESS + 16n }, []],
  ])("%#: finds other records, but not other addresses", async (change, texts) => {
    const [{ status, inputs }] = (await diff(shaded(clean), shaded(clean, change))).pipelines;
    expect([status, inputs.map(({ text }) => text)]).toEqual([texts.length > 0 ? "changed" : "same", texts]);
  });
});

it.each([
  [1, 4],
  [2, 3],
])("compares scales %d and %d on the launches that both kept", async (...scales) => {
  const [before, after] = await Promise.all(scales.map((scale) => atScale(clean, scale)));
  const { totals, warnings, outcomes } = await diff(before, after);
  const kept = Math.ceil(32 / (scales[0] * scales[1])) ** 2;
  expect([totals.rayCount.before, totals.rayCount.delta, totals.work.delta]).toEqual([kept, 0, 0]);
  expect(outcomes).toMatchObject({ launchCount: kept, causes: [] });
  expect(warnings.map(({ code }) => code)).toEqual(["different-scale"]);
});
