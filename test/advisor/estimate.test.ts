import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { judge } from "../../bench/model/fit.ts";
import { fromRoot } from "../../scripts/paths.ts";
import { severityOf } from "../../src/analysis/advisor/rules/support/pricing.ts";
import { savingText } from "../../src/analysis/advisor/saving-text.ts";
import { estimateSaving, TIME_MODEL } from "../../src/analysis/what-if/estimate.ts";

const BEFORE = {
  steps: 50,
  triangleTests: 20,
  instancesEntered: 8,
  anyHitCandidates: 0,
  proceduralCandidates: 0,
};

function savingOf(after, margin) {
  const estimate = estimateSaving(BEFORE, { ...BEFORE, ...after }, margin);
  return { resource: "work", provenance: "modelled", share: 0.1, ...estimate };
}

it("holds what a GPU measured in 9 of 10 trials on scenes that it was not fitted to", () => {
  const lines = readFileSync(fromRoot("bench/model/left-out.jsonl"), "utf8").trim().split("\n");
  const { count, coveredCount } = judge(
    lines.map((line) => JSON.parse(line)),
    TIME_MODEL,
  );
  expect(coveredCount / count).toBeGreaterThanOrEqual(0.9);
});

it("warns only where the low end is worth the work", () => {
  const [modest, large] = [savingOf({ steps: 40 }), savingOf({ steps: 20, instancesEntered: 1 })];
  expect(modest.timeShare).toBeGreaterThan(0.09);
  expect([modest, large].map((saving) => severityOf(saving, 0))).toEqual(["hint", "warning"]);
  expect(savingText(large)).toMatch(/^\d\d% to \d\d% of traversal time \(modelled\)/);
});

it("is less sure where a gain and a loss cancel, and where few rays were replayed", () => {
  const widthOf = ({ range }) => range.high - range.low;
  const cancelling = savingOf({ steps: 64, triangleTests: 10 });
  expect(cancelling.timeShare).toBeCloseTo(0);
  expect(widthOf(cancelling)).toBeGreaterThan(10 * widthOf(savingOf({})));
  expect(widthOf(savingOf({}, 0.1))).toBeGreaterThan(0.19);
});
