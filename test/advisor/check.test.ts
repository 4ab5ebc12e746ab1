import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { check } from "../../src/analysis/advisor/check.ts";
import { RULES } from "../../src/analysis/advisor/rules/index.ts";
import { RayscopeWriter } from "../../src/formats/rayscope/writer.ts";
import { openCapture } from "../../src/formats/table.ts";
import { bytesSource } from "../../src/model/bytes.ts";
import { createCapture } from "../../src/model/capture.ts";
import { BuildFlag } from "../../src/model/flags.ts";
import { openFile } from "../../src/node/files.ts";
import { writeFileAtomically } from "../../src/node/pending-file.ts";
import { rayscope, rayscopeJson, scratchFolder } from "../support/cli.ts";
import { expectSurvivesMutations } from "../support/mutations.ts";
import { hasShared, readSample, samplePath } from "../support/samples.ts";
import { grid, record, shifted, shrunk, slivers } from "../support/scenes.ts";
import { BUILD_CASES } from "./cases/builds.ts";
import { ERROR_CASES } from "./cases/errors.ts";
import { queries, STACKED_SHADERS } from "./cases/rays.ts";
import { SCENE_CASES } from "./cases/scene.ts";
import { pipeline } from "./cases/support.ts";

const scratch = scratchFolder();
const rulesOf = ({ findings }) => findings.map(({ rule }) => rule);
const grave = ({ findings }) => findings.filter(({ severity }) => severity !== "hint");

async function saved(name, script) {
  await writeFileAtomically(scratch(name), async (file) =>
    record(script, { sink: await RayscopeWriter.create(file) }),
  );
  return scratch(name);
}

test("a file with nothing in it skips every rule, with a reason", async () => {
  const { findings, checked, skipped } = await check(createCapture("u_trace", {}));
  expect([findings, checked]).toEqual([[], []]);
  expect(skipped.filter(({ reason }) => reason)).toHaveLength(RULES.length);
});

test("faults in a scene without rays are found, with no work made up for them", async () => {
  const { findings } = await check(await record((stage) => stage.tlas([stage.blas("planks", slivers(200))])));
  expect(findings).toMatchObject([
    { rule: "thin-triangles", severity: "warning", cost: undefined, saving: undefined },
  ]);
});

test("a BLAS past the limit of replay is named, and the rules that need no trees still run", async () => {
  const capture = await record((stage) => stage.show([stage.blas("city", grid(2).with(1, Number.NaN))]));
  capture.builds[0].geometries[0].primitiveCount = 30_000_000;
  const { findings, checked, skipped, warnings } = await check(capture);
  expect(findings).toContainEqual(expect.objectContaining({ rule: "nan-vertex" }));
  expect(checked).toContain("nan-ray");
  expect(checked).not.toContain("costly-launches");
  expect(skipped).toContainEqual({ rule: "costly-launches", reason: "the scene is too large to replay" });
  expect(warnings).toMatchObject([
    { code: "too-large-to-replay", message: expect.stringMatching(/city.*30,000,000 primitives/) },
  ]);
});

test("one frame is no proof that a BLAS is static", async () => {
  const script = (frames) => async (stage) => {
    await stage.show([stage.blas("skin", grid(8), { flags: BuildFlag.allowUpdate, sizeBytes: 1 << 20 })]);
    await stage.frames(frames);
  };
  expect(rulesOf(await check(await record(script(0))))).toEqual([]);
  expect(rulesOf(await check(await record(script(3))))).toEqual(
    expect.arrayContaining(["missing-compaction", "needless-update-flag"]),
  );
});

test("updates outside the captured frame count as change", async () => {
  const capture = await record(async (stage) => {
    const skin = stage.blas("skin", grid(8), { flags: BuildFlag.allowUpdate, sizeBytes: 1 << 20 });
    await stage.show([skin]);
    await stage.frames(3);
    stage.recorder.stopCapture();
    stage.update(skin, shifted(grid(8), 1));
  });
  expect(rulesOf(await check(capture))).toEqual([]);
});

test("diagonal slivers are one finding, though two rules see them", async () => {
  const capture = await record((stage) => SCENE_CASES["thin-triangles"].script(stage, true));
  expect(rulesOf(await check(capture, { rules: ["diagonal-blas"] }))).toEqual(["diagonal-blas"]);
  expect(rulesOf(await check(capture))).toEqual(["thin-triangles"]);
});

test.each([
  [2, "duplicate-instance"],
  [8, "instance-overlap"],
])("a stack of %i equal instances is one %s, priced by dropping the repeats", async (count, rule) => {
  const capture = await record((stage) => stage.show(Array(count).fill(stage.blas("floor", grid(8)))));
  expect((await check(capture)).findings).toMatchObject([{ rule, saving: { whatIf: { kind: "drop" } } }]);
});

test("builds outrank rays where they are most of the frame, and not otherwise", async () => {
  const first = async (side) => {
    const capture = await record((stage) => {
      const rock = stage.blas("rock", shifted(grid(10), 2));
      return stage.show([stage.blas("planks", slivers(200)), stage.build(rock, shifted(grid(10), 2))], {
        side,
      });
    });
    return rulesOf({ findings: grave(await check(capture)) });
  };
  expect(await first(8)).toEqual(["redundant-build", "thin-triangles"]);
  expect(await first(64)).toEqual(["thin-triangles", "redundant-build"]);
});

test("a long mesh has an empty box where its instance is turned off the axes", async () => {
  const withTurn = async (angle) => {
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    const transform = [1.4 * cos, -0.02 * sin, 0, 0, 1.4 * sin, 0.02 * cos, 0, 0, 0, 0, 1, 0];
    return rulesOf(
      await check(
        await record((stage) => stage.show([{ blas: stage.blas("beam", grid(64, 1)), transform }])),
      ),
    );
  };
  expect(await withTurn(Math.PI / 4)).toEqual(["empty-instance-box"]);
  expect(await withTurn(0)).toEqual([]);
});

test.each([
  [
    { kind: "ray-tracing" },
    /_BUILD_BIT_KHR with \w+_WRITE_BIT_KHR to \w+_RAY_TRACING_SHADER_BIT_KHR with \w+_READ_/,
  ],
  [{ kind: "compute" }, /barrier .* to \w+_COMPUTE_SHADER_BIT with/],
  [{ kind: "compute", queue: 1 }, /semaphore .*_COMPUTE_SHADER_BIT/],
])("a dispatch %j that races a build is told how to wait", async (fields, remedy) => {
  const capture = await record((stage) => ERROR_CASES["missing-barrier"].script(stage));
  Object.assign(capture.dispatches[0], fields, { missingBarrierAfter: [1] });
  const [{ message, fix }] = (await check(capture)).findings;
  expect(message).toMatch(/^Dispatch "pass" reads TLAS "scene" .* may not show under capture/);
  expect(fix).toMatch(remedy);
});

test("vendors' advice follows the option", async () => {
  const capture = await record((stage) => BUILD_CASES["tlas-policy"].script(stage, true));
  expect((await check(capture)).skipped.map(({ rule }) => rule)).toContain("tlas-policy");
  expect(rulesOf(await check(capture, { vendor: "nvidia" }))).toContain("tlas-policy");
  expect(rulesOf(await check(capture, { vendor: "arm" }))).not.toContain("tlas-policy");
  expect((await check(capture, { vendor: "intel", rules: ["tlas-policy"] })).skipped).toEqual([
    { rule: "tlas-policy", reason: "the advice is for the GPUs of other vendors" },
  ]);
});

describe("degenerate triangles", () => {
  const line = (at, middle) => [0, at / 128, 0, middle, at / 128 + middle / 2, 0, 1, at / 128 + 0.5, 0];
  const withLines = (middle, flags) =>
    record((stage) => {
      const lines = Array.from({ length: 64 }, (_, at) => line(at, middle));
      return stage.show([stage.blas("strips", [...grid(4), ...lines.flat()], { flags })]);
    });

  test.each([
    ["that are collapsed cost NVIDIA nothing", "nvidia", 1, 0, "hint"],
    ["cost it in a BLAS that allows updates", "nvidia", 1, BuildFlag.allowUpdate, "warning"],
    ["cost it where their corners only lie in line", "nvidia", 0.5, 0, "warning"],
    ["cost other vendors", "amd", 1, 0, "warning"],
  ])("%s", async (_, vendor, middle, flags, severity) => {
    const { findings } = await check(await withLines(middle, flags), { vendor });
    const found = findings.find(({ rule }) => rule === "degenerate-triangles");
    expect(found.severity).toBe(severity);
    if (severity === "hint") expect(found.saving.share).toBe(0);
    else expect(found.saving.share).toBeGreaterThan(0.3);
  });
});

test("a BLAS that is as small as its alignment is not worth compacting", async () => {
  const rulesWith = async (sizeBytes) => {
    const capture = await record((stage) =>
      stage.show(Array.from({ length: 40 }, (_, at) => stage.blas(`ball ${at}`, grid(1), { sizeBytes }))),
    );
    return rulesOf(await check(capture, { rules: ["missing-compaction"] }));
  };
  expect([await rulesWith(256), await rulesWith(512)]).toEqual([[], ["missing-compaction"]]);
});

test("NaN is found in a copy whose source the capture lacks", async () => {
  const capture = await record((stage) => ERROR_CASES["nan-vertex"].script(stage, true));
  capture.builds[0].kind = "copy";
  expect(rulesOf(await check(capture))).toEqual(["nan-vertex"]);
});

test.each([
  ["thin-triangle", "thin-triangles"],
  ["thin", "thin-triangles"],
  ["NanRay", "nan-ray"],
])("the unknown rule %s is answered with %s", async (typed, meant) => {
  await expect(check(createCapture("u_trace", {}), { rules: [typed] })).rejects.toThrow(
    `Did you mean "${meant}"?`,
  );
});

test("recursion that is too deep is given with both depths", async () => {
  const capture = await record((stage) => ERROR_CASES["recursion-too-deep"].script(stage, true));
  expect((await check(capture)).findings[0].message).toMatch(
    /^In 1 ray .* up to 3 deep where the pipeline declares 2,/,
  );
});

describe("a stack", () => {
  const findings = async (fields, stackBytes) => {
    const capture = await record((stage) =>
      stage.floor({
        ...pipeline(stage, [], { stages: STACKED_SHADERS, maxRecursionDepth: 4, ...fields }),
        stackBytes,
        edit: (rays) => rays.parent.set([0, 1], 1),
      }),
    );
    return (await check(capture)).findings;
  };

  // Three levels need 64 + 2 × 36 + 1,000 bytes. The default for four is 64 + 4 × 1,000.
  test.each([
    [{}, undefined, /default stack of 3.97 KiB .* depth of 3 and need 1.11 KiB\.$/],
    [{ instrumented: true }, 8192, /sets a stack of 8.00 KiB .* need less without it\.$/],
  ])("is held against the depth that rays reached: %j, %s", async (fields, stackBytes, message) => {
    expect(await findings(fields, stackBytes)).toMatchObject([{ message: expect.stringMatching(message) }]);
  });

  test("that is large for its declared depth is one finding", async () => {
    expect(await findings({ maxRecursionDepth: 31 })).toMatchObject([{ rule: "unused-recursion" }]);
  });

  test("is not judged where a shader's size is unknown", async () => {
    const stages = STACKED_SHADERS.with(2, { ...STACKED_SHADERS[2], stackBytes: undefined });
    expect(await findings({ stages }, 8192)).toEqual([]);
  });
});

test("queries that follow each other in a launch are not taken to diverge", async () => {
  const capture = await record((stage) => {
    const tiles = Array.from({ length: 16 }, (_, tile) =>
      stage.blas(`tile ${tile}`, shifted(shrunk(grid(1), 0.25), (tile % 4) / 4, (tile >> 2) / 4)),
    );
    // Each of 64 launches visits all the tiles, in the same order.
    const aim = (rays) => rays.launch.set(rays.launch.map((launch) => launch & 0b111_00111));
    return stage.show(tiles, { ...queries(stage, { instructionCount: 2000 }), aim });
  });
  const report = await check(capture, { vendor: "intel", rules: ["divergent-query-shading"] });
  expect(report).toMatchObject({ findings: [], skipped: [] });
});

describe("the command line", async () => {
  const name = "planks\x1b[2J";
  const slow = await saved("slow.rayscope", (stage) => stage.show([stage.blas(name, slivers(200))]));
  const wrong = await saved("wrong.rayscope", (stage) =>
    stage.floor({ edit: (rays) => rays.origin.fill(Number.NaN, 105, 106) }),
  );

  test("prints a warning with status 0, and names as text", async () => {
    const { status, stdout } = await rayscope(["check", slow]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^warning thin-triangles\n.*planks\\u001b.*Saves +\d.*\(modelled\).*Not run, as/s);
  });

  test("ends with status 1 on an error, and names the ray", async () => {
    const { status, stdout } = await rayscope([
      "check",
      wrong,
      "--json",
      "--rule",
      "nan-ray,invalid-ray-range",
    ]);
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      findings: [{ rule: "nan-ray", objects: [{ dispatch: 0, ray: 35, launch: 35 }] }],
      checked: ["invalid-ray-range", "nan-ray"],
    });
  });

  test.each([
    [["check", slow, "--rule", "thin-triangle"], 'There is no rule "thin-triangle". Did you mean'],
    [["replay", slow, "--split", "wall"], 'slow.rayscope: no BLAS matches "wall"'],
  ])("refuses %j", async (args, message) => {
    expect(await rayscope(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });

  test("replay gives the saving that check gave", async () => {
    const { whatIf } = await rayscopeJson(["replay", slow, "--split-triangles", "planks*"]);
    const { findings } = await rayscopeJson(["check", slow]);
    expect(1 - whatIf.work.after / whatIf.work.before).toBeCloseTo(findings[0].saving.share, 9);
  });
});

describe("real inputs", () => {
  test("a damaged .rra file is checked or refused, never crashed on", () =>
    expectSurvivesMutations(readSample("rra/radv-26.2.6-navi31-edge.rra.xz"), async (bytes) =>
      check(await openCapture(bytesSource(bytes)), { sampleRays: 200 }),
    ));

  test.skipIf(!hasShared).each(["CornellBox-Original-Merged.obj", "spot.obj"])(
    "%s is clean",
    async (name) => {
      await rayscopeJson([
        "trace",
        samplePath("meshes", name),
        "-o",
        scratch("clean.rayscope"),
        "--size",
        "96x96",
      ]);
      expect(grave(await check(await openFile(scratch("clean.rayscope"))))).toEqual([]);
    },
  );

  test.each([
    ["rra/radv-26.2.6-navi31-a.rra.xz", "thin-triangles", "redundant-build"],
    ["rra/radv-26.2.6-gfx1201-a.rra.xz", "nan-ray", "foreign-record"],
    ["rgp/radv-26.2.6-navi31-shim.rgp.xz", undefined, "thin-triangles"],
  ])("%s is checked as far as it goes", async (name, runs, skips) => {
    writeFileSync(scratch("sample"), readSample(name));
    const report = await check(await openFile(scratch("sample")));
    expect(grave(report)).toEqual([]);
    expect(report.checked).toEqual(expect.arrayContaining(runs ? [runs] : []));
    expect(report.skipped.map(({ rule }) => rule)).toContain(skips);
  });
});
