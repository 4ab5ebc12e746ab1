// What is said of known samples.
import { expect, it } from "vitest";
import { savingText } from "../../src/analysis/advisor/saving-text.ts";
import { measureLines } from "../../src/cli/reports/measure.ts";
import { reportOf } from "../../src/measure/report.ts";
import { measuredSaving } from "../../src/measure/savings.ts";
import { record } from "../support/scenes.ts";

const capture = await record((stage) => stage.floor());
const steady = (ms) => Array(7).fill(ms * 1e6);
const NOISY = [8, 9, 9.5, 10, 10.5, 11, 12].map((ms) => ms * 1e6);

function reportWith({ traces = [steady(10), steady(10)], builds = [steady(4), steady(4)], bytes = 2 ** 20 }) {
  const result = {
    dispatches: [
      { dispatch: 0, rayCount: 9, method: "pipeline", scaledBy: 1, samples: traces, sites: new Map() },
    ],
    agreement: { compared: 9, agreed: 9 },
    invalidRayCount: 0,
    variants: builds.map((buildSamples, at) => ({
      changedRayCount: 0,
      structureBytes: at === 0 ? 2 ** 20 : bytes,
      buildSamples,
    })),
  };
  return reportOf(
    capture,
    { name: "GPU", driver: "1", traceMethods: ["pipeline"] },
    result,
    [{ kind: "sort-rays" }],
    1,
  );
}
const text = (samples) => measureLines(capture, reportWith(samples)).join(" ").replace(/\s+/g, " ");

it("says that only tracing is unchanged where builds or memory gain", () => {
  expect(text({ builds: [steady(4), steady(1)] })).toMatch(/-75\.0%.*no difference to tracing/);
});

it("gives a tiny change one sign", () => {
  expect(text({ bytes: 2 ** 20 + 1 })).toContain("1.00 MiB +<0.1%");
});

it("says that a fix does not pay only where the noise could hide no saving worth having", () => {
  const saying = (traces) => savingText(measuredSaving(reportWith({ traces })));
  expect(saying([steady(10), steady(10)])).toContain("does not pay");
  expect(saying([steady(10), NOISY])).toBe("nothing beyond the noise, which could hide up to 20% (measured)");
});

it("advises no option that `check` and the viewer lack", () => {
  expect(reportWith({ traces: [NOISY, NOISY] }).warnings).toEqual([
    { code: "noisy-device", message: expect.stringContaining("`rayscope measure --rounds`") },
  ]);
});
