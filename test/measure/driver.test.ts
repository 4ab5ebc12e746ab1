// What reaches the driver, and what comes back. No test here judges a time.
import { expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { chooseChanges, measure } from "../../src/library/measure.ts";
import { listDevices } from "../../src/measure/devices.ts";
import { requests } from "../../src/measure/protocol.ts";
import { withRunner } from "../../src/measure/runner.ts";
import { NONE } from "../../src/model/common.ts";
import { BuildFlag, InstanceFlag, RayFlag } from "../../src/model/flags.ts";
import { Outcome } from "../../src/model/rays.ts";
import { openFile } from "../../src/node/files.ts";
import {
  boxes,
  grid,
  moved,
  record,
  seeThrough,
  shifted,
  shrunk,
  slivers,
  triangles,
  warped,
} from "../support/scenes.ts";
import { describeWithVulkan } from "../support/vulkan.ts";
import { checkedGpu, traceOnce } from "./support.ts";

const REFITTED = BuildFlag.allowUpdate;
const COMPACTED = BuildFlag.allowCompaction | BuildFlag.preferFastTrace;

/** A floor under a refitted sheet, a compacted one of slivers, a cut-out and a procedural box. */
function yard(options = {}) {
  return record(async (stage) => {
    const floor = stage.blas("floor", [...grid(4), ...Array(9).fill(0.5)]);
    const sheet = shifted(shrunk(grid(2), 0.25), 0, 0, 1);
    const banner = stage.update(stage.blas("banner", sheet, { flags: REFITTED }), shifted(sheet, 0.7));
    const mosaic = stage.compact(
      stage.blas("mosaic", shifted(shrunk(slivers(16), 0.5), 0, 0.5, 1), { flags: COMPACTED }),
    );
    const leaf = stage.blas("leaf", seeThrough(shifted(shrunk(grid(4), 0.5), 0.5, 0.5, 2)));
    const orb = stage.blas("orb", boxes([0.1, 0.1, 1, 0.3, 0.3, 2]));
    const accept = ({ hitKind, primitive, ray }) =>
      hitKind < 254 ? ray % 2 === 0 && 3.5 : primitive % 3 === 0;
    await stage.show([floor, banner, mosaic, leaf, orb], { accept, ...options });
  });
}

/** Makes every other ray a shadow ray, whose hit no shader sees. */
const shadows = {
  aim(rays) {
    for (let ray = 0; ray < rays.count; ray += 2) rays.flags[ray] = RayFlag.skipClosestHit;
  },
  edit(rays) {
    for (let ray = 0; ray < rays.count; ray += 2) {
      rays.t[ray] = Number.NaN;
      for (const name of ["instance", "geometry", "primitive"]) rays[name][ray] = NONE;
    }
  },
};

describeWithVulkan("the driver", () => {
  const gpu = checkedGpu();
  const sent = (type) =>
    gpu.requests.map((bytes) => requests.decode(bytes)).filter((one) => one.type === type);
  const blasBuilds = () => sent("build").flatMap(({ builds }) => builds.filter(({ isTlas }) => !isTlas));

  it("agrees with a version 1 capture of a real program, with a pipeline and with queries", async () => {
    const capture = await openFile(fromRoot("test/fixtures/version-1.rayscope"));
    const report = await measure(capture, {
      gpu,
      rounds: 3,
      changes: [{ kind: "trace-with", method: "queries" }],
    });
    expect(report).toMatchObject({
      provenance: "measured",
      rayCount: 54,
      agreement: { compared: 51, agreed: 51 },
      change: { changedRayCount: 0, build: { ns: 0, verdict: "none" } },
    });
    for (const side of [report.before, report.after]) {
      for (const name of ["traceNs", "buildNs", "structureBytes"])
        expect(side[name], name).toBeGreaterThan(0);
    }
    expect(new Set(sent("trace").map(({ usesQueries }) => usesQueries))).toEqual(new Set([true, false]));
  });

  it("gets the capture's flags, refits and compaction, and gives its hits back", async () => {
    const { agreement } = await traceOnce(gpu, await yard(shadows));
    expect(agreement).toEqual({ compared: 1024, agreed: 1024 });
    const built = blasBuilds().map(({ flags, isUpdate, inputs }) => [
      inputs[0].primitiveCount,
      flags,
      isUpdate,
    ]);
    expect(built).toHaveLength(6);
    expect(built).toEqual(
      expect.arrayContaining([
        [8, REFITTED, false],
        [8, REFITTED, true],
        [32, COMPACTED, false],
      ]),
    );
    expect(sent("compact").flatMap(({ copies }) => copies)).toHaveLength(1);
  });

  it.each([
    [["raygen", "closest-hit"], false, false],
    [["raygen", "any-hit"], true, false],
    [["raygen", "intersection"], false, true],
    [[], true, false],
  ])("gets a pipeline like one of %j", async (kinds, hasAnyHit, hasIntersection) => {
    const capture = await record((stage) => stage.show([stage.blas("floor", grid(4))]));
    capture.pipelines = [{ apiHash: 1n, stages: kinds.map((kind) => ({ kind })) }];
    capture.dispatches[0].pipelineHash = 1n;
    expect((await traceOnce(gpu, capture)).agreement).toEqual({ compared: 1024, agreed: 1024 });
    expect(sent("trace").at(-1)).toMatchObject({ hasAnyHit, hasIntersection });
  });

  it("disagrees with outcomes that are wrong", async () => {
    const edit = (rays) => {
      rays.t[0] = 1;
      rays.t[1] = 7;
      rays.outcome[2] = Outcome.miss;
    };
    const report = await measure(await record((stage) => stage.floor({ edit })), { gpu, rounds: 3 });
    expect(report.agreement).toEqual({ compared: 1024, agreed: 1021 });
    expect(report.warnings).toContainEqual(expect.objectContaining({ code: "driver-disagrees", count: 3 }));
  });

  it("keeps every hit through the changes that should, and counts those that others move", async () => {
    const capture = await yard(shadows);
    const harmless = [
      { split: ["floor"], splitTriangles: ["mosaic"], align: ["mosaic"], dropDegenerate: ["floor"] },
      { merge: ["*"] },
      { rebuild: ["banner"], fastTrace: ["*"], compact: ["floor"], addFlag: ["low-memory"] },
      { firstHit: true, sortRays: true },
      { traceWith: "queries", sortRays: true },
    ];
    const lists = await Promise.all(
      [...harmless, { drop: ["banner"] }, { opaque: ["leaf"] }].map((named) => chooseChanges(capture, named)),
    );
    const changed = (await traceOnce(gpu, capture, lists)).variants.map(
      ({ changedRayCount }) => changedRayCount,
    );
    expect(changed.slice(0, 6)).toEqual([0, 0, 0, 0, 0, 0]);
    expect(changed[6]).toBeGreaterThan(20);
    expect(changed[7]).toBeGreaterThan(50);
  });

  it("gets other flags for the chosen structure alone, and never two that conflict", async () => {
    const capture = await yard();
    const named = { addFlag: ["fast-build:floor"], removeFlag: ["allow-update:banner"] };
    await traceOnce(gpu, capture, [await chooseChanges(capture, named)]);
    const rebuilt = blasBuilds()
      .slice(6)
      .map(({ flags, isUpdate, inputs }) => [inputs[0].primitiveCount, flags, isUpdate]);
    expect(rebuilt).toEqual([
      [33, BuildFlag.preferFastBuild, false],
      [8, 0, false],
    ]);
  });

  it("gets a frame that is too large in bands, and a slow band in short submits", async () => {
    const limits = { bandRays: 400, submitNs: 1 };
    const { agreement, dispatches } = await traceOnce(gpu, await yard(), [], { limits });
    expect(agreement).toEqual({ compared: 1024, agreed: 1024 });
    expect(dispatches[0].rayCount).toBe(1024);
    expect(Math.max(...sent("write").map(({ bytes }) => bytes.length))).toBeLessThanOrEqual(400 * 32);
    expect(sent("trace").at(-1)).toMatchObject({ width: 32, height: 1 });
  });

  it("gets no more workgroups in a row than every device takes", async () => {
    const width = 65_535 * 8 + 3;
    const launches = [0, 1, 2].flatMap((row) =>
      [0, width - 4, width - 3, width - 1].map((x) => row * width + x),
    );
    const capture = await record((stage) => {
      stage.tlas([stage.blas("floor", grid(4))]);
      const dispatch = stage.recorder.beginDispatch({ kind: "compute", size: [width, 3, 1] });
      const ray = { tlas: stage.top, direction: [0, 0, -1], tMin: 0, tMax: 99 };
      for (const [at, launch] of launches.entries())
        dispatch.addRay({
          ...ray,
          launch,
          origin: [0.3, 0.4, at + 1],
          outcome: { t: at + 1, instance: 0, geometry: 0, primitive: 0, hitKind: 254 },
        });
    });
    const { agreement } = await traceOnce(gpu, capture, [], { limits: { submitNs: 1e12 } });
    expect(agreement).toEqual({ compared: launches.length, agreed: launches.length });
    expect(Math.max(...sent("trace").map((trace) => trace.width))).toBe(65_535);
  });

  it("gets the rays of a scaled capture as often as the program traced them", async () => {
    const capture = await record(
      (stage) => {
        stage.tlas([stage.blas("floor", grid(4))]);
        const dispatch = stage.recorder.beginDispatch({ size: [32, 32, 1] });
        const ray = {
          tlas: stage.top,
          origin: [2, 2, 5],
          direction: [0, 0, -1],
          tMin: 0,
          tMax: 9,
          outcome: "miss",
        };
        for (let launch = 0; launch < 1024; launch++) dispatch.addRay({ ...ray, launch });
      },
      { resolutionScale: 2 },
    );
    const { dispatches } = await traceOnce(gpu, capture, [], { limits: { fillLaunches: 2 ** 20 } });
    expect(dispatches[0]).toMatchObject({ rayCount: 256, scaledBy: 4 });
    expect(sent("trace").at(-1)).toMatchObject({ width: 16, height: 16, depth: 4 });
  });

  it("gets nothing that Vulkan forbids", async () => {
    const spoilt = (value) => warped(grid(2), (x, y, z, corner) => [x, corner === 0 ? value : y, z - 1]);
    const capture = await record(async (stage) => {
      const floor = stage.blas("floor", grid(2), {
        flags: BuildFlag.preferFastTrace | BuildFlag.preferFastBuild,
      });
      const wild = { ...triangles(shifted(grid(1), 0, 0, -1)), indices: Uint32Array.of(0, 1, 2, 0, 1, 4e9) };
      const grown = stage.update(stage.blas("grown", shifted(grid(1), 0, 0, -1)), shifted(grid(2), 0, 0, -1));
      const rows = [
        { blas: floor, flags: InstanceFlag.forceOpaque | InstanceFlag.forceNoOpaque },
        stage.blas("nan", spoilt(Number.NaN)),
        stage.blas("infinite", spoilt(Infinity)),
        stage.blas("wild", wild),
        stage.blas("inverted", boxes([1, 1, -1, 0, 0, -2])),
        grown,
        { blas: floor, transform: Array(12).fill(0) },
        { blas: floor, transform: moved(Number.NaN, 0, 0) },
        { blas: undefined },
      ];
      const edit = (rays) => {
        rays.origin[0] = Number.NaN;
        rays.direction.fill(0, 3, 6);
        rays.tMin[2] = -1;
        rays.tMax[3] = Number.NaN;
        rays.flags[4] = RayFlag.opaque | RayFlag.noOpaque;
        rays.tlas[5] = NONE;
      };
      await stage.show(rows, { edit });
    });
    const { agreement, invalidRayCount } = await traceOnce(gpu, capture);
    expect({ ...agreement, invalidRayCount }).toEqual({ compared: 1018, agreed: 1018, invalidRayCount: 6 });
    expect(blasBuilds().map(({ inputs }) => inputs[0].primitiveCount)).toEqual([8, 7, 7, 1, 8]);
    expect(blasBuilds().some(({ isUpdate }) => isUpdate)).toBe(false);
    expect(sent("build").at(-1).builds[0].inputs[0].primitiveCount).toBe(5);
  });

  it("is watched by the validation layer", async () => {
    await withRunner(gpu, async (runner) => {
      await runner.call("open", { index: (await listDevices(runner))[0].index });
      await runner.call("allocate", { sizeBytes: 256 });
    });
    expect(gpu.takeOutput()).toContain("VUID-vkDestroyDevice");
  });

  it("says that it has no memory", async () => {
    const tooMuch = withRunner(gpu, async (runner) => {
      await runner.call("open", { index: (await listDevices(runner))[0].index });
      await runner.call("allocate", { sizeBytes: 2 ** 50 });
    });
    await expect(tooMuch).rejects.toThrow("The device ran out of memory");
    gpu.takeOutput();
  });

  it("takes a scene from which a change drops everything", async () => {
    const capture = await record((stage) => stage.floor());
    const { variants } = await traceOnce(gpu, capture, [await chooseChanges(capture, { drop: ["*"] })]);
    expect(variants[1].changedRayCount).toBe(1024);
  });
});
