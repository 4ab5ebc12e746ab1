import { expect, test } from "vitest";
import { check, parseBudget } from "../../src/index.ts";
import { record } from "../support/scenes.ts";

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
