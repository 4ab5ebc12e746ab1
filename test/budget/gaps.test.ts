import { describe, expect, it, test } from "vitest";
import { check, openCapture, parseBudget } from "../../src/index.ts";
import { readSample } from "../support/samples.ts";
import { record } from "../support/scenes.ts";
import { timedPass } from "../support/timed-scenes.ts";

const whole = await record((stage) => stage.floor({ side: 4 }));
const withWarning = (code) => ({ ...whole, warnings: [{ code, message: "The cause." }] });

async function passes(limits, capture, baseline) {
  const budget = parseBudget(JSON.stringify({ limits }));
  return (await check(capture, { budget, baseline, rules: [] })).budget.passed;
}

test.each(["disk-full", "device-lost", "gpu-memory", "submits-unfinished", "launches-unrecorded"])(
  "a capture that lacks work through %s keeps no limit on it",
  async (code) => {
    const message = 'is incomplete, so "rayCount" may be too low. The cause.';
    await expect(passes({ rayCount: "1G" }, withWarning(code))).rejects.toThrow(`The capture ${message}`);
    await expect(passes({ rayCount: "+0" }, whole, withWarning(code))).rejects.toThrow(
      `The baseline ${message}`,
    );
    expect(await passes({ rayCount: "1G" }, whole, withWarning(code))).toBe(true);
  },
);

test("only a gap that can hold structures spoils a limit on them", async () => {
  await expect(passes({ triangleCount: "1G" }, withWarning("disk-full"))).rejects.toThrow("incomplete");
  for (const code of ["launches-unrecorded", "capture-unfinished", "cold-frame"])
    expect(await passes({ triangleCount: "1G" }, withWarning(code))).toBe(true);
});

describe("a loss spoils the limits on what it can lower, and no others", async () => {
  const timed = await record((stage) => timedPass(stage, undefined, { side: 4 }));
  const LIMITS = {
    work: { limits: { work: "1G" } },
    rayCount: { limits: { rayCount: "1G" } },
    dispatchCount: { limits: { dispatchCount: "1G" } },
    triangleCount: { limits: { triangleCount: "1G" } },
    buildCount: { limits: { buildCount: "1G" } },
    instructionCount: { shaders: { "*": { instructionCount: "1G" } } },
    share: { shaders: { "*": { share: "100%" } } },
    divergedLaunchCount: { limits: { divergedLaunchCount: 0 } },
  };
  const OF_RAYS = ["work", "rayCount", "share", "divergedLaunchCount"];

  it.each([
    ["host-build", ["work", "triangleCount", "buildCount"]],
    ["deserialised-structure", ["work", "triangleCount"]],
    ["geometry-unrecorded", ["work"]],
    ["tlas-missing", ["work"]],
    ["builds-summarised", ["buildCount"]],
    ["launches-unrecorded", OF_RAYS],
    ["pipeline-unchanged", [...OF_RAYS, "dispatchCount"]],
    ["program-failed", Object.keys(LIMITS)],
    ["trace-damaged", []],
    ["micromap-content", []],
  ])("%s", async (code, spoiled) => {
    const capture = { ...timed, warnings: [{ code, message: "The cause." }] };
    const verdicts = {};
    for (const [figure, limits] of Object.entries(LIMITS)) {
      const budget = parseBudget(JSON.stringify(limits));
      verdicts[figure] = await check(capture, { budget, baseline: timed, rules: [] }).then(
        (report) => report.budget.passed,
        ({ message }) => !message.includes(`"${figure}" may be too low. The cause.`) && message,
      );
    }
    expect(verdicts).toEqual(
      Object.fromEntries(Object.keys(LIMITS).map((figure) => [figure, !spoiled.includes(figure)])),
    );
  });
});

test("only an extension that makes structures or traces rays spoils a limit", async () => {
  const using = (name) => ({ ...whole, warnings: [{ code: "extension-unrecorded", message: name }] });
  await expect(passes({ rayCount: "1G" }, using("VK_NV_ray_tracing;"))).rejects.toThrow("incomplete");
  const clusters = using("VK_NV_cluster_acceleration_structure;");
  await expect(passes({ blasCount: 9 }, clusters)).rejects.toThrow("incomplete");
  expect(await passes({ rayCount: "1G" }, clusters)).toBe(true);
  expect(await passes({ blasCount: 9 }, using("VK_NV_ray_tracing_motion_blur;"))).toBe(true);
});

test("a log that lost the end of a span keeps no limit on time", async () => {
  const log = readSample("u_trace/anv-26.2.6-dg2-basic.txt");
  const cut = new TextEncoder().encode(new TextDecoder().decode(log).replace(/.*intel_end_rays.*\n/, ""));
  const limits = { traceTime: "1 s" };
  expect(await passes(limits, await openCapture(log))).toBe(true);
  await expect(passes(limits, await openCapture(cut))).rejects.toThrow(
    /may be too low.*cut short or damaged/,
  );
});

test("an .rgp file that is cut short keeps no limit on its pipelines", async () => {
  const file = readSample("rgp/radv-26.2.6-navi31-shim.rgp.xz");
  const budget = parseBudget(JSON.stringify({ pipelines: { "*": { codeBytes: "1 GiB" } } }));
  const verdict = async (bytes) =>
    (await check(await openCapture(bytes), { budget, rules: [] })).budget.passed;
  expect(await verdict(file)).toBe(true);
  await expect(verdict(file.subarray(0, -4))).rejects.toThrow("may be too low");
});
