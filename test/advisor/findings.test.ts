// A finding's text agrees with its evidence, its advice is done once, and it keeps its identity.
import { describe, expect, test } from "vitest";
import { rank } from "../../src/analysis/advisor/rules/support/ranking.ts";
import { findingLines } from "../../src/cli/reports/findings.ts";
import { checkMarkdownLines } from "../../src/cli/reports/markdown.ts";
import { check, parseBudget, whatIf } from "../../src/index.ts";
import { BuildFlag, InstanceFlag } from "../../src/model/flags.ts";
import { grid, moved, record, seeThrough, shifted, shrunk, slivers } from "../support/scenes.ts";
import { GPU, scratch } from "./cases/support.ts";
import { TIME_CASES } from "./cases/time.ts";

const findingsOf = async (script, rule = undefined, recorder = undefined) =>
  (await check(await record(script, recorder), { rules: rule && [rule] })).findings;

describe("needless-any-hit", () => {
  test("is one finding for one missing flag, and its fix leaves cut-outs alone", async () => {
    const capture = await record((stage) => {
      const strip = (x, y) => seeThrough(shifted(shrunk(grid(4), 0.25), x / 4, y / 2));
      const walls = [0, 1, 2, 3].map((x) => stage.blas(`wall ${x}`, [strip(x, 0), strip(x, 1)]));
      return stage.show(walls, {
        side: 64,
        accept: ({ geometry, primitive }) => geometry === 0 || primitive % 2 === 0,
      });
    });
    const { findings } = await check(capture, { rules: ["needless-any-hit"] });
    expect(findings.map(({ objects }) => objects.length)).toEqual([4]);
    expect((await whatIf(capture, [findings[0].saving.whatIf])).changedRayCount).toBe(0);
  });

  test("names the instance flag that overrides an opaque geometry", async () => {
    const script = (stage) =>
      stage.show([{ blas: stage.blas("wall", grid(8)), flags: InstanceFlag.forceNoOpaque }]);
    const [{ fix }] = await findingsOf(script, "needless-any-hit");
    expect(fix).toMatch(/^Clear VK_GEOMETRY_INSTANCE_FORCE_NO_OPAQUE_BIT_KHR/);
    expect(fix).not.toContain("VK_GEOMETRY_OPAQUE_BIT_KHR");
  });
});

describe("instance-overlap", () => {
  const corners = grid(16);
  const part = (index) => corners.filter((_, at) => Math.floor(at / 9) % 7 === index);
  const court = (building) => (stage) => {
    const tree = stage.blas("tree", shifted(shrunk(grid(6), 0.2), 0, 0, 0.01));
    const trees = [0, 1, 2, 3].map((at) => ({ blas: tree, transform: moved(at / 4, 0.4, 0) }));
    return stage.show([...trees, ...building.map((mesh, at) => stage.blas(`part ${at}`, mesh))]);
  };

  test("merges the building, leaves the trees instanced, and is then content", async () => {
    const findings = await findingsOf(court([0, 1, 2, 3, 4, 5, 6].map(part)), "instance-overlap");
    expect(findings.map(({ objects }) => objects.map(({ name }) => name.slice(0, 4)))).toEqual([
      Array(7).fill("part"),
    ]);
    expect(await findingsOf(court([corners]), "instance-overlap")).toEqual([]);
  });
});

test("a box is not called a waste where the rays that enter it hit", async () => {
  const post = shrunk(grid(4), 0.1);
  const posts = (aim) => (stage) =>
    stage.show([stage.blas("posts", [...post, ...shifted(post, 0.9, 0.9)])], { aim });
  const atOnePost = ({ origin }) => origin.set(origin.map((value, at) => (at % 3 < 2 ? value / 10 : value)));
  expect(await findingsOf(posts(undefined), "empty-instance-box")).toHaveLength(1);
  expect(await findingsOf(posts(atOnePost), "empty-instance-box")).toEqual([]);
});

test("uncompacted BLASes are given the range of their ages", async () => {
  const options = { sizeBytes: 1 << 20, flags: BuildFlag.preferFastTrace };
  const [{ message }] = await findingsOf(async (stage) => {
    const old = stage.blas("old", grid(8), options);
    await stage.show([old]);
    await stage.frames(9, (frame) => frame === 5 && stage.tlas([old, stage.blas("young", grid(9), options)]));
  }, "missing-compaction");
  expect(message).toMatch(/unchanged for 4 to 9 frames/);
});

test("builds on different queues are not advised to share a call", async () => {
  const onQueues = (count) => (stage) => {
    const queues = [0, 1].map((at) =>
      stage.recorder.tracepoints.addQueue({ name: `queue ${at}`, kind: "compute" }),
    );
    const rock = (_, at) =>
      stage.blas(`rock ${at}`, grid(2), { ...scratch(), batch: at, queue: queues[at % count] });
    return stage.show(Array.from({ length: 8 }, rock));
  };
  expect(await findingsOf(onQueues(1), "unbatched-builds", GPU)).toHaveLength(1);
  expect(await findingsOf(onQueues(2), "unbatched-builds", GPU)).toEqual([]);
});

describe("from one capture to the next", () => {
  const scene = ({ cables = 100, names = ["cable"], lamp = false } = {}) =>
    record((stage) =>
      stage.show([
        ...(lamp ? [stage.blas("lamp", shifted(shrunk(grid(1), 0.01), 2, 2))] : []),
        ...names.map((name, at) => stage.blas(name, shifted(shrunk(slivers(cables + at), 0.5), at / 2, 0))),
      ]),
    );
  const rules = ["thin-triangles"];

  test.each([["cable"], [undefined]])(
    "the id of a finding on %s outlasts an unrelated change",
    async (name) => {
      const [[{ id }], later] = [
        (await check(await scene({ names: [name] }), { rules })).findings,
        await scene({ names: [name], lamp: true }),
      ];
      const budget = parseBudget(JSON.stringify({ failOn: "hint", waivers: [{ id }] }));
      expect((await check(later, { rules, budget })).budget).toMatchObject({
        passed: true,
        waived: [{ finding: { id } }],
      });
    },
  );

  test.each([
    [{ lamp: true }, ["known"], true],
    [{ cables: 200 }, ["worse"], false],
    [{ names: ["rope"] }, ["new", "fixed"], false],
  ])("a budget on new findings takes %j for %j", async (change, statuses, passed) => {
    const budget = parseBudget('{ "failOn": "hint", "findings": "new" }');
    const report = await check(await scene(change), { rules, budget, baseline: await scene() });
    expect([report.budget.findingChanges.map(({ status }) => status), report.budget.passed]).toEqual([
      statuses,
      passed,
    ]);
  });

  test("Markdown names the object, the change to the asset and the gain, and keeps names as text", async () => {
    const report = await check(await scene({ names: ["<b>@team|x"] }), { rules });
    const text = checkMarkdownLines("frame.rayscope", report).join("\n");
    expect(text).toContain("#### \\<b\\>@&#8288;team\\|x (warning: `thin-triangles`)");
    expect(text).toMatch(/\*\*In the asset:\*\* .*\n.*\n- \*\*Gain:\*\* .*%/);
  });
});

test("the times of a few rays blame no shader", async () => {
  const { script, recorder } = TIME_CASES["costly-shader"];
  const capture = await record((stage) => script(stage, true), recorder);
  const few = {
    ...capture,
    dispatches: capture.dispatches.map((dispatch) => ({ ...dispatch, rayCount: 4 })),
  };
  const rules = ["costly-shader"];
  expect([(await check(capture, { rules })).checked, (await check(few, { rules })).checked]).toEqual([
    rules,
    [],
  ]);
});

test("a large gain comes first and is a warning, whatever its rule made of it", () => {
  const priced = (rule, severity, share) => ({ rule, severity, saving: { resource: "work", share } });
  const findings = [
    priced("merge", "warning", 0.05),
    priced("flag", "hint", 0.16),
    priced("cut", "warning", 0.01),
  ];
  expect(
    rank({ totals: { work: 1, build: 0, memory: 0 } }, findings).map((it) => `${it.severity} ${it.rule}`),
  ).toEqual(["warning flag", "warning merge", "hint cut"]);
});

test("a saving above the cost says where the rest comes from", async () => {
  const post = shrunk(grid(4), 0.1);
  const script = (stage) => stage.show([stage.blas("posts", [...post, ...shifted(post, 0.9, 0.9)])]);
  const [finding] = await findingsOf(script, "empty-instance-box");
  const saving = { ...finding.saving, share: 0.53, tlasShare: 0.1 };
  const lines = findingLines({ ...finding, cost: { ...finding.cost, share: 0.45 }, saving });
  expect(lines.join(" ").replace(/\s+/g, " ")).toContain("more than the cost: 10.0% is steps in the TLAS");
});
