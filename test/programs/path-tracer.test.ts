import { readFileSync } from "node:fs";
import { decode } from "fast-png";
import { beforeAll, expect, test } from "vitest";
import { scratchFolder } from "../support/cli.ts";
import { describeWithVulkan, runProgram, validationMessages } from "../support/vulkan.ts";

const scratch = scratchFolder();
const SMALL = ["--size", "96x54", "--samples", "1", "--triangles", "8000"];
const MISTAKES = [
  "thin-triangles",
  "degenerate-triangles",
  "instance-overlap",
  "empty-instance-box",
  "duplicate-blas",
  "needless-any-hit",
  "missing-compaction",
  "refit-decay",
  "redundant-build",
];

async function render(args) {
  const output = scratch("picture.png");
  const result = await runProgram("path-tracer", [...SMALL, "--output", output, ...args], {
    validation: true,
  });
  expect(validationMessages(result)).toEqual([]);
  expect(result.status, result.stderr).toBe(0);
  return { ...decode(readFileSync(output), { checkCrc: true }), stdout: result.stdout };
}

/** In levels of 255. */
const meanDifference = (a, b) =>
  a.data.reduce((sum, value, index) => sum + Math.abs(value - b.data[index]), 0) / a.data.length;

describeWithVulkan("the example path tracer, under the validation layer", () => {
  let clean = null;
  beforeAll(async () => {
    clean = await render([]);
  });

  test("draws the same picture each time", async () => {
    expect(clean).toMatchObject({ width: 96, height: 54, channels: 3 });
    expect(new Set(clean.data).size).toBeGreaterThan(200);
    expect(meanDifference(clean, await render([]))).toBe(0);
  });

  test("keeps its picture with every mistake planted", async () => {
    const mistaken = await render(MISTAKES.flatMap((name) => ["--mistake", name]));
    expect(meanDifference(clean, mistaken)).toBeLessThan(0.5);
  });

  test("animates alike with and without presenting, and times each frame", async () => {
    const presented = await render(["--frames", "6", "--times"]);
    expect(meanDifference(presented, clean)).toBeGreaterThan(1);
    expect(meanDifference(presented, await render(["--frames", "6", "--no-present"]))).toBe(0);
    const { frames, triangleCount } = JSON.parse(presented.stdout);
    expect(frames).toEqual(Array(6).fill({ buildNs: expect.any(Number), traceNs: expect.any(Number) }));
    expect(triangleCount / 8000).toBeCloseTo(1, 1);
  });

  test.each([
    [["--size", "640"], "--size takes a width and a height"],
    [["--size", "0x1"], "--size takes whole numbers from 1"],
    [["--samples"], "--samples takes whole numbers"],
    [["--mistake", "thin"], "--mistake takes the name of a mistake"],
    [["--bug", "acne"], "--bug takes the name of a bug"],
    [["--fast"], "--fast is not an option"],
  ])("rejects %j", async (args, message) => {
    expect(await runProgram("path-tracer", args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});
