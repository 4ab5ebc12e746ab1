import { describe, expect, it } from "vitest";
import { compareRuns, parseRun } from "../../src/index.ts";
import { changeOf } from "../../src/measure/statistics.ts";
import { seeded } from "../replay/scenes.ts";

describe("a change in time", () => {
  const random = seeded(1);
  const noisy = (ns, rounds) =>
    Array.from({ length: rounds }, () => ns * (1 + 0.1 * (random() + random() - 1)));
  const verdicts = (after, rounds) =>
    Array.from({ length: 1000 }, () => changeOf(noisy(1e6, rounds), noisy(after, rounds)).verdict);
  const count = (all, wanted) => all.filter((verdict) => verdict === wanted).length;

  it.each([3, 4, 5, 7, 11, 41])("is none 19 times in 20 where there is none, from %i rounds", (rounds) => {
    expect(count(verdicts(1e6, rounds), "none")).toBeGreaterThan(930);
  });

  it("is found where it exceeds the noise", () => {
    expect(count(verdicts(0.8e6, 7), "faster")).toBeGreaterThan(990);
    expect(count(verdicts(1.06e6, 41), "slower")).toBeGreaterThan(990);
  });

  it("is none below half a percent, however steady the rounds", () => {
    expect(changeOf(Array(41).fill(1e6), Array(41).fill(0.997e6))).toMatchObject({
      ns: -3000,
      verdict: "none",
    });
  });
});

describe("two runs", () => {
  const result = (workload, traceNs, file = workload) => {
    const around = (ns) => ({ lowerNs: ns * 0.998, upperNs: ns * 1.002 });
    const before = {
      traceNs,
      traceQuartiles: around(traceNs),
      buildNs: 50,
      buildQuartiles: around(50),
      structureBytes: 9,
    };
    return {
      file,
      workload,
      device: { name: "GPU", driver: "1.0" },
      agreement: { compared: 9, agreed: 9 },
      before,
    };
  };

  it("are matched by content, and differ only beyond their noise", () => {
    const baseline = [result("a", 1e6), result("b", 1e6), result("c", 1e6), result("d", 1e6)];
    const current = [
      result("c", 1.008e6),
      result("b", 2e6, "renamed"),
      result("a", 0.5e6),
      result("e", 1e6, "d"),
    ];
    const { captures, traceRatio, unmatched } = compareRuns(baseline, current);
    expect(captures.map(({ file, traceNs }) => [file, traceNs.change.verdict])).toEqual([
      ["c", "none"],
      ["renamed", "slower"],
      ["a", "faster"],
    ]);
    expect(traceRatio).toBeCloseTo(1.008 ** (1 / 3), 6);
    expect(unmatched).toEqual({ baseline: ["d"], current: ["d"] });
  });

  it("are read as a list or as one report, and a fault is named", () => {
    const one = result("a", 1e6);
    expect(parseRun(JSON.stringify(one))).toEqual(parseRun(JSON.stringify([one])));
    const spoilt = JSON.stringify({ ...one, before: { ...one.before, traceNs: "1" } });
    expect(() => parseRun(spoilt, "old.json")).toThrow(/^old\.json: .*before\.traceNs is missing or invalid/);
  });
});

it("no interval saves more than all of the time", () => {
  expect(changeOf([100, 400, 110], [95, 90, 100]).lowNs).toBe(-110);
});
