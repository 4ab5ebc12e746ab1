// Known times go in, and every way to read them gives them back.
import { describe, expect, it } from "vitest";
import { splitText } from "../../src/analysis/profile/wording.ts";
import { checkReportLines } from "../../src/cli/reports/findings.ts";
import { profileLines } from "../../src/cli/reports/profile.ts";
import { BytesSink, check, diff, info, parseBudget, profile, writeCapture } from "../../src/index.ts";
import { heatmap } from "../../src/library/heatmap.ts";
import { query } from "../../src/node/index.ts";
import { bytesFor, open } from "../format/support.ts";
import { grid, record, shrunk, slivers } from "../support/scenes.ts";
import {
  GLASS,
  LEAF,
  MESH,
  NAN_NORMAL,
  PASS_NS,
  STAGES,
  timedCapture,
  timedPass,
} from "../support/timed-scenes.ts";

const RAYS = 128 * 128;
// A mean of 2,048 ticks a ray: 768 in traversal, 896 in the closest-hit shader, 256 in any-hit and 128 in ray generation.
const WALLS = [
  { inner: 1024, anyHits: 3, shaderTicks: 256 },
  { shaderTicks: 128 },
  { shaderTicks: 3072, lanes: 8 },
  { fault: NAN_NORMAL },
];
const slowWall = (options?) => timedCapture((rays, row) => WALLS[rays.instance[row]], options);
/** The machine turned to another program during one call. */
const interrupted = () => timedCapture((_, row) => (row === 0 ? { shaderTicks: 2 ** 22, lanes: 1 } : {}));
const shares = (rows) => Object.fromEntries(rows.map(({ name, share }) => [name, share * 2048]));
const SHARES = { "mesh.rchit": 896, traversal: 768, "leaf.rahit": 256, "camera.rgen": 128 };

describe("profile", () => {
  it("splits a pass by shader, site, object and record, also from a file", async () => {
    const [pass] = (await profile(await open(await bytesFor(await slowWall())))).dispatches;
    expect(pass).toMatchObject({ dispatch: 0, label: "pass", timeNs: PASS_NS, notes: [] });
    expect(Object.entries(shares(pass.parts))).toEqual(Object.entries(SHARES));
    expect(pass.parts.map(({ callCount }) => callCount)).toEqual([RAYS, RAYS, (RAYS / 4) * 3, RAYS]);
    expect(pass.parts[0]).toMatchObject({ timeNs: 896_000, nsPerCall: 896_000 / RAYS });
    expect(pass.parts[0].activeLaneShare).toBeCloseTo((3072 / 4 + 512) / 3584);
    expect(pass.sites).toMatchObject([
      { site: 0, shader: "camera.rgen", source: "camera.rgen:47", rayCount: RAYS, share: 1920 / 2048 },
    ]);
    expect(pass.objects[0]).toMatchObject({
      name: "wall 2",
      shader: "mesh.rchit",
      share: 768 / 2048,
      records: [2],
    });
    expect(pass.objects[0].relativeCost).toBeCloseTo(18);
    expect(pass.records.slice(0, 2)).toMatchObject([
      { record: 2, objects: ["wall 2"], shaders: ["mesh.rchit"] },
      { record: 0, shaders: ["leaf.rahit", "mesh.rchit"], share: 320 / 2048 },
    ]);
  });

  it("compares no object whose time is within its noise", async () => {
    const { dispatches } = await profile(await interrupted());
    const ratios = dispatches[0].objects.filter(({ shader }) => shader === "mesh.rchit");
    expect(ratios[0]).toMatchObject({ name: "wall 0", relativeCost: undefined });
  });

  it("says how to get names and lines where shaders have none", async () => {
    const stages = STAGES.map((stage) => ({ ...stage, name: undefined, sites: stage.sites && [{}] }));
    const text = async (options?) => profileLines(await profile(await slowWall(options))).join(" ");
    expect(await text({ stages })).toContain("debug information");
    expect(await text()).not.toContain("debug information");
  });

  it("gives launches without rays to their shader", async () => {
    const { parts } = await profile(await slowWall({ clock: { raylessTicks: 2048 * RAYS } }));
    expect(shares(parts)).toMatchObject({ "camera.rgen": 64 + 1024, traversal: 384 });
  });

  it("leaves out traversal and times where the driver moves invocations, and says so", async () => {
    const report = await profile(await slowWall({ clock: { moveCount: RAYS } }));
    expect(report.parts).toMatchObject([{ name: "mesh.rchit", share: 0.7, timeNs: undefined }, {}, {}]);
    expect(profileLines(report).join(" ")).toContain("traversal could not be timed");
  });

  it("counts the calls of the rays that have times, where later ones have none", async () => {
    const timesOf = (rays, row) => ({ inner: 64, anyHits: 2, isUntimed: rays.firstRay + row >= RAYS / 4 });
    const capture = await timedCapture(timesOf, { clock: { untimedRayCount: (3 * RAYS) / 4 } });
    const whole = await timedCapture(() => ({ inner: 64, anyHits: 2 }));
    const [cut, all] = [(await profile(capture)).dispatches[0], (await profile(whole)).dispatches[0]];
    const perCall = ({ parts }) => parts.map(({ name, nsPerCall }) => [name, nsPerCall.toPrecision(6)]);
    expect(perCall(cut)).toEqual(perCall(all));
    expect(cut.notes.join()).toContain("the first 25% of the rays");
  });

  it("blames the buffer, not the device, for a timed pass whose rays were all lost", async () => {
    const capture = await slowWall();
    Object.assign(capture.dispatches[0], {
      lostRayCount: RAYS,
      clock: { ...capture.dispatches[0].clock, sums: [] },
    });
    const text = profileLines(await profile(capture)).join(" ");
    expect(text).toContain("--buffer-size");
    expect(text).not.toContain("VK_KHR_shader_clock");
  });

  it("says that an untimed pass was not timed, and refuses what has no pass", async () => {
    const capture = await record((stage) => stage.floor());
    expect(profileLines(await profile(capture)).join(" ")).toContain("were not timed");
    expect((await info(capture)).parts).toBeUndefined();
    await expect(profile(capture, { dispatch: 1 })).rejects.toThrow("there is no dispatch 1");
    await expect(heatmap(capture, { dispatch: 0, metric: "time" })).rejects.toThrow("were not timed");
    await expect(writeCapture(capture, "a.speedscope.json", new BytesSink())).rejects.toThrow(
      "no shader times",
    );
    await expect(profile(await record((stage) => stage.blas("a", grid(1))))).rejects.toThrow("no pass");
  });
});

describe("the same times", () => {
  it("are in the heatmap, whole and by focus", async () => {
    const capture = await slowWall();
    const row = async (focus?) => {
      const { values } = await heatmap(capture, { dispatch: 0, metric: "time", focus });
      return [0, 1, 2, 3].map((wall) => values[wall * 32 + 5] / (1000 / RAYS));
    };
    expect(await row()).toEqual([2176, 1024, 3968, 1024]);
    expect(await row({ part: LEAF })).toEqual([1024, 0, 0, 0]);
    expect(await row({ site: 0, part: MESH, structure: 2 })).toEqual([0, 0, 3072, 0]);
  });

  it("keep their colours where a few launches were interrupted", async () => {
    const capture = await timedCapture((_, row) => (row % 20 === 0 ? { traversal: 2 ** 20 } : {}));
    const { values, range } = await heatmap(capture, { dispatch: 0, metric: "time" });
    expect(range.top / values[1]).toBeCloseTo(3);
  });

  it("keep their colours on a small object before the sky", async () => {
    const capture = await record((stage) =>
      timedPass(stage, (rays, row) => (rays.instance[row] === 0 ? { traversal: 2 ** 14 } : {}), {
        blases: [stage.blas("helmet", shrunk(grid(1), 0.3))],
      }),
    );
    const { range } = await heatmap(capture, { dispatch: 0, metric: "time" });
    expect(range.max / range.min).toBeGreaterThan(10);
    expect(range.top).toBe(range.max);
  });

  it("are in SQL", async () => {
    const capture = await slowWall();
    expect(shares(await query(capture, "SELECT shader_name AS name, share FROM shader_times"))).toEqual(
      SHARES,
    );
    const sql = `SELECT source, sum(rays.time_ns) AS ns, sum(inner_shader_ns) AS inner_ns, count(payload_fault) AS faults,
      any_value(rays.shader_name) AS shader, (SELECT arg_max(object_name, share) FROM object_times) AS slowest
      FROM rays JOIN sites USING (dispatch_index, site) GROUP BY source`;
    expect(await query(capture, sql)).toEqual([
      {
        source: "camera.rgen:47",
        ns: PASS_NS,
        inner_ns: 256_000,
        faults: RAYS / 4,
        shader: "mesh.rchit",
        slowest: "wall 2",
      },
    ]);
  });

  it("are in speedscope's format", async () => {
    const sink = new BytesSink();
    await writeCapture(await slowWall(), "a.speedscope.json", sink);
    const { shared, profiles } = JSON.parse(new TextDecoder().decode(sink.bytes()));
    const [{ samples, weights }] = profiles;
    expect(profiles).toMatchObject([{ type: "sampled", unit: "nanoseconds", endValue: PASS_NS }]);
    const stacks = samples.map(
      (stack, at) => `${stack.map((frame) => shared.frames[frame].name).join(";")} ${weights[at]}`,
    );
    expect(stacks).toContain("pass;camera.rgen:47 in shoot;mesh.rchit;wall 2 768000");
    expect(stacks).toContain("pass;camera.rgen:47 in shoot;traversal 768000");
  });
});

describe("check", () => {
  it("starts with the split, and names the material in place of its shader", async () => {
    const report = await check(await slowWall());
    expect(checkReportLines(report)[0]).toMatch(/^Ray tracing takes 2.05 ms: mesh.rchit 44%, traversal 38%/);
    const ids = report.findings.map(({ id }) => id);
    expect(ids.slice(0, 2)).toEqual(["nan-payload:mesh.rchit/nan", "costly-material:mesh.rchit"]);
    expect(report.findings[0].message).toMatch(
      /"mesh.rchit" returns NaN in "normal" of its payload in 4,096 calls, for BLAS "wall 3"/,
    );
    expect(ids).not.toContain("costly-shader:mesh.rchit");
  });

  it("says how unsure a noisy split is, and names a last small part", async () => {
    expect(checkReportLines(await check(await interrupted(), { rules: [] }))[0]).toMatch(
      /traversal 60% ±\d\d%, mesh.rchit 30% ±\d\d%/,
    );
    const { parts } = await profile(await timedCapture(() => ({ launch: 12 })));
    expect(splitText(parts)).toBe("traversal 85%, mesh.rchit 14%, camera.rgen 1%");
  });

  it("ranks repeated rays by the time that they take", async () => {
    const aim = ({ count, origin, launch }) => {
      for (let row = 1; row < count; row += 2) {
        origin.copyWithin(row * 3, row * 3 - 3, row * 3);
        launch[row] = row - 1;
      }
    };
    const { findings } = await check(await timedCapture(undefined, { aim }), { rules: ["repeated-rays"] });
    expect(findings[0].saving).toEqual({ resource: "time", share: 896 / 1024 / 2, provenance: "modelled" });
  });

  it("finds divergence where one mesh has many hit shaders", async () => {
    const stages = [...STAGES, ...Array(8).fill(STAGES[GLASS])];
    const findingsWith = async (shaderCount) => {
      const timesOf = (_, row) => ({ shader: STAGES.length + (row % shaderCount), lanes: 4 });
      const capture = await timedCapture(timesOf, { stages });
      return (await check(capture, { rules: ["divergent-shading"] })).findings;
    };
    expect(await findingsWith(8)).toMatchObject([{ message: expect.stringContaining("8.0 different") }]);
    expect(await findingsWith(2)).toEqual([]);
  });

  it("ranks a fix to traversal by the time that traversal takes", async () => {
    const scoreWith = async (launch) => {
      const capture = await record((stage) =>
        timedPass(stage, () => ({ launch }), { blases: [stage.blas("floor", slivers(64))] }),
      );
      return (await check(capture, { rules: ["thin-triangles"] })).findings[0].score;
    };
    expect((await scoreWith(8192)) / (await scoreWith(128))).toBeLessThan(0.15);
  });

  it("names what is costliest when it has no finding", async () => {
    const lines = checkReportLines(await check(await timedCapture(), { rules: ["costly-shader"] }));
    expect(lines.join(" ")).toMatch(/traversal 75%.*No findings.*The costliest object is "wall \d"/);
  });
});

describe("diff", () => {
  it("names the shader whose time changed, and not those whose share merely fell", async () => {
    const slow = await timedCapture(() => ({ shaderTicks: 1152 }), { passNs: 2 * PASS_NS });
    const { summary, shaderTimes } = await diff(await timedCapture(), slow);
    expect(shaderTimes.filter(({ hasMoved }) => hasMoved)).toMatchObject([{ name: "mesh.rchit" }]);
    expect(summary).toEqual([
      "The shader mesh.rchit went from 256 µs to 2.30 ms, and from 13% to 56% of the ray tracing time.",
    ]);
  });

  it("says that a shader came or went, and gives it no share of 0", async () => {
    const { summary } = await diff(await timedCapture(), await timedCapture(() => ({ shader: GLASS })));
    expect(summary).toContain(
      "The shader mesh.rchit no longer runs. It took 256 µs, 13% of the ray tracing time.",
    );
    expect(summary).toContain(
      "The shader glass.rchit now runs, and takes 256 µs, 13% of the ray tracing time.",
    );
  });

  it("names none where the whole machine was slower", async () => {
    const { shaderTimes } = await diff(
      await timedCapture(),
      await timedCapture(undefined, { passNs: 2 * PASS_NS }),
    );
    expect(shaderTimes.map(({ hasMoved }) => hasMoved)).toEqual([false, false, false]);
  });
});

describe("a budget for shaders", () => {
  const judge = async (shaders, capture = slowWall()) => {
    const { budget } = await check(await capture, {
      rules: [],
      budget: parseBudget(JSON.stringify({ shaders })),
    });
    return budget.limits.map(({ name, status }) => `${name} ${status}`);
  };

  it.each([
    [{ "*": { share: "30%" } }, ["mesh.rchit broken"]],
    [{ "*.rchit": { share: 0.5 } }, ["mesh.rchit kept"]],
    [{ "mesh.rchit": { share: "43%" } }, ["mesh.rchit within-spread"]],
    [{ traversal: { share: "30% of total" } }, ["traversal broken"]],
    [{ "glass.rchit": { share: "1%", instructionCount: 49 } }, ["glass.rchit kept", "glass.rchit broken"]],
  ])("judges %j", async (shaders, expected) => {
    expect(await judge(shaders)).toEqual(expected);
  });

  it("counts instructions without a clock, but never passes a share there", async () => {
    const untimed = record((stage) => {
      stage.recorder.pipelines.register({ apiHash: 1n, kind: "ray-tracing", stages: STAGES });
      return stage.floor({ pipelineHash: 1n });
    });
    expect(await judge({ "camera.rgen": { instructionCount: 50 } }, untimed)).toEqual(["camera.rgen kept"]);
    await expect(judge({ "camera.rgen": { share: "30%" } }, untimed)).rejects.toThrow(
      "a device with a shader clock",
    );
    await expect(judge({ "camera.rgen": { share: 30 } })).rejects.toThrow("is not a share");
  });
});
