import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { check, profile } from "../../src/index.ts";
import { openFile } from "../../src/node/files.ts";
import { rayscope, rayscopeJson, run, scratchFolder } from "../support/cli.ts";
import { exampleCapture } from "../support/example-captures.ts";
import { describeWithVulkan, programPath, vulkanEnvironment } from "../support/vulkan.ts";

const scratch = scratchFolder();
const SMALL = ["--size", "96x54", "--samples", "1", "--triangles", "5000"];

async function captured(options, { validation = false, switches = [] } = {}) {
  const program = [programPath("path-tracer"), ...SMALL, ...options, "--output", scratch("captured.png")];
  const env = vulkanEnvironment({ validation });
  const { status, stdout, stderr } = await rayscope(
    ["capture", ...switches, "-o", scratch("a.rayscope"), "--", ...program],
    { env },
  );
  expect(status, stderr).toBe(0);
  expect(stdout + stderr).not.toMatch(/Validation/);
  return openFile(scratch("a.rayscope"));
}

describeWithVulkan("a loop that the example plants", () => {
  test.each([
    ["closest-hit", 2500, "mesh.rchit", "costly-shader"],
    ["material", 25000, "mesh.rchit", "costly-material", "urn"],
    ["rare-hit", 20000, "sphere.rchit", "rare-slow-shader"],
    ["miss", 1500, "sky.rmiss", "costly-shader"],
    ["any-hit", 3000, "cutout.rahit", "costly-shader"],
    ["intersection", 10000, "sphere.rint", "costly-shader"],
    ["raygen", 1500, "camera.rgen", "costly-shader"],
    ["closest-hit --queries", 3000, "queries.comp", "costly-shader"],
    ["material --queries", 15000, "queries.comp", "costly-material", "urn"],
  ])("in %s is named first", async (slow, turns, shader, rule, object?) => {
    const capture = await captured(["--turns", String(turns), "--slow", ...slow.split(" ")]);
    const [{ parts, objects, sites }] = (await profile(capture)).dispatches;
    expect(parts[0].name).toBe(shader);
    if (object) expect(objects[0]).toMatchObject({ name: object, shader });
    expect(sites.map((site) => site.function)).toEqual(["findHit", "seesSun"]);
    expect(sites[0].rayCount + sites[1].rayCount).toBe(capture.dispatches[0].rayCount);
    const [first] = (await check(capture)).findings;
    expect([first.rule, first.objects[0].name]).toEqual([rule, object ?? shader]);
  });
});

describeWithVulkan("timing the example", () => {
  test("leaves its picture as it was, and validation silent", async () => {
    const { parts } = await profile(await captured([], { validation: true }));
    await run(programPath("path-tracer"), [...SMALL, "--output", scratch("plain.png")], {
      env: vulkanEnvironment(),
    });
    expect(readFileSync(scratch("captured.png")).equals(readFileSync(scratch("plain.png")))).toBe(true);
    expect(parts.map(({ name }) => name)).toContain("traversal");
  });

  test("can be left out, and rays still know their sites", async () => {
    const capture = await captured([], { switches: ["--rays-only"] });
    const [{ parts, sites }] = (await profile(capture)).dispatches;
    expect([parts, sites.map((site) => site.function)]).toEqual([[], ["findHit", "seesSun"]]);
    expect(capture.warnings.map(({ code }) => code)).toEqual(["cold-frame"]);
    // No payload was checked, which is not to say that none was faulty.
    for await (const batch of capture.readRays(0)) expect(batch.payloadFault).toBeUndefined();
  });

  test("keeps every ray where its times outgrow the buffer, and shows no missing time as zero", async () => {
    // Any-hit calls fill the log before rays fill their part.
    const options = ["--bounces", "0", "--mistake", "needless-any-hit"];
    const { rayCount } = (await captured(options)).dispatches[0];
    const capture = await captured(options, { switches: ["--buffer-size", String(rayCount * 144)] });
    const [{ clock, lostRayCount }] = capture.dispatches;
    expect([capture.dispatches[0].rayCount, lostRayCount]).toEqual([rayCount, 0]);
    expect(capture.warnings.map(({ code }) => code)).toContain("shader-times-lost");
    expect((await profile(capture)).dispatches[0].notes.join()).toMatch(
      /Shares are of the first \d+% of the rays/,
    );
    const sql =
      "select count(*) filter (time_ns is null)::int as untimed, min(time_ns) > 0 as timed from rays";
    expect(await rayscopeJson(["query", scratch("a.rayscope"), sql])).toEqual([
      { untimed: clock.untimedRayCount, timed: true },
    ]);
  });

  test("finds the shader, member and object that return NaN", async () => {
    const messages = async (bug?) =>
      (await check(await openFile(await exampleCapture(bug)), { rules: ["nan-payload"] })).findings.map(
        ({ message }) => message,
      );
    expect(await messages("nan-normals")).toEqual([
      expect.stringMatching(/"mesh.rchit" returns NaN in "normal" .* for BLAS "urn"/),
    ]);
    expect(await messages()).toEqual([]);
  });
});
