import { describe, expect, it } from "vitest";
import { readBound } from "../../src/analysis/budget/bounds.ts";
import { readBudget } from "../../src/analysis/budget/index.ts";
import { decodeText } from "../../src/model/bytes.ts";
import { matchesPattern } from "../../src/model/names.ts";
import { expectSurvivesMutations } from "../support/mutations.ts";

const read = (text) => readBudget(text, "b.jsonc", ["thin-triangles"]);

describe("a limit's value", () => {
  it.each([
    ["2 ms", "ns", "absolute", 2e6],
    ["0.5ms", "ns", "absolute", 5e5],
    ["500\u00a0µs", "ns", "absolute", 5e5],
    ["64 MiB", "bytes", "absolute", 64 * 2 ** 20],
    ["1.5 gb", "bytes", "absolute", 1.5e9],
    ["4096", "bytes", "absolute", 4096],
    ["1.5M", "count", "absolute", 1.5e6],
    ["250k", "count", "absolute", 250_000],
    ["1,500", "count", "absolute", 1500],
    ["1 500 000", "count", "absolute", 1.5e6],
    ["2e6", "count", "absolute", 2e6],
    ["24.125", "ratio", "absolute", 24.125],
    ["+5%", "count", "growth-share", 0.05],
    [" + 5 % ", "ns", "growth-share", 0.05],
    ["−10%", "count", "growth-share", -0.1],
    ["+2 MiB", "bytes", "growth", 2 * 2 ** 20],
    ["+0", "count", "growth", 0],
    ["20% of total", "count", "total-share", 0.2],
  ])("reads %j as %s", (text, unit, kind, amount) => {
    expect(readBound(text, unit)).toEqual({ kind, amount, comparison: "<=", text });
  });

  it.each([
    [">= 1k", ">="],
    ["≥1k", ">="],
    ["< 1k", "<"],
  ])("reads the comparison of %j", (text, comparison) => {
    expect(readBound(text, "count")).toMatchObject({ comparison, amount: 1000 });
  });

  it.each([
    ["2", "ns", "needs a unit"],
    ["2 ms", "bytes", "does not fit"],
    ["64 MiB", "count", "does not fit"],
    ["2m", "count", "does not fit"],
    ["5%", "count", 'Write "+5%"'],
    ["1,5 ms", "ns", "not a clear number"],
    ["1,500 ms", "ns", "not a clear number"],
    ["1.500", "count", "Write 1500"],
    ["1e999", "count", "too large"],
    ["", "count", "not a limit"],
  ])("refuses %j as %s", (text, unit, message) => {
    expect(() => readBound(text, unit)).toThrow(message);
  });
});

const FULL = `// A comment.
{
  "baseline": "main.rayscope", /* another */
  "failOn": "warning",
  "limits": { "structureBytes": ["64 MiB", "+5%"], "rayCount": 1500, },
  "objects": { "tree*": { "work": "20% of total" } },
  "labels": { "shadows": { "time": "2 ms" } },
  "waivers": [{ "rule": "thin-triangles", "object": "cable", "reason": "It is a cable." },],
}`;

describe("a budget file", () => {
  it.each(["\n", "\r\n", "\r"])("has comments and trailing commas, with lines that end in %j", (end) => {
    const budget = read(FULL.replaceAll("\n", end));
    expect(budget).toMatchObject({
      baseline: "main.rayscope",
      failOn: "warning",
      waivers: [{ line: 8, object: "cable" }],
    });
    expect(
      budget.limits.map(({ line, scope, pattern, figure, bound }) => [
        line,
        scope,
        pattern,
        figure,
        bound.amount,
      ]),
    ).toEqual([
      [5, "frame", undefined, "structureBytes", 2 ** 26],
      [5, "frame", undefined, "structureBytes", 0.05],
      [5, "frame", undefined, "rayCount", 1500],
      [6, "object", "tree*", "work", 0.2],
      [7, "label", "shadows", "time", 2e6],
    ]);
  });

  it("takes a severity in capitals", () => {
    expect(read(FULL.replace('"warning"', '"WARNING"')).failOn).toBe("warning");
  });

  it.each([
    ['"limits"', '"limts"', ':5: "limts" is not a key of a budget. Did you mean "limits"?'],
    [
      '"structureBytes"',
      '"structureBtyes"',
      ':5: "structureBtyes" is not a key of "limits". Did you mean "structureBytes"?',
    ],
    ['"structureBytes"', '"memory"', 'Did you mean "structureBytes"?'],
    ['"rayCount"', '"rays"', 'Did you mean "rayCount"?'],
    ['"failOn"', '"fail_on"', 'Did you mean "failOn"?'],
    ['"time"', '"structureBytes"', 'It belongs under "limits" or "objects".'],
    ['"rayCount"', '"structureBytes"', ':5: "structureBytes" is given twice'],
    ['"warning"', '"warnings"', ':4: "warnings" is not a value of "failOn". Did you mean "warning"?'],
    ['"thin-triangles"', '"thin-triangle"', ':8: "thin-triangle" is not a value of "rule". Did you mean'],
    ['"rule": "thin-triangles",', "", 'A waiver needs a "rule"'],
    ['"2 ms"', "2 ms", ":7: This is not valid JSON (invalid symbol). Put keys, and values with a unit"],
    ['"2 ms"', "2", ':7: time: "2" needs a unit'],
    ['"+5%"', '"5% of total"', "no part of a total"],
    ["1500", "null", "must be a number"],
    ["1500", "[]", "must be a number"],
    [FULL, "// nothing", "it is empty"],
    [FULL, "[]", "must be an object"],
  ])("explains %s written as %s", (right, wrong, message) => {
    expect(() => read(FULL.replace(right, wrong))).toThrow(message);
  });

  it("refuses nesting without end", () => {
    expect(() => read("[".repeat(100_000))).toThrow("nested too deeply");
  });

  it("lists every fault at once", () => {
    expect(() => read(FULL.replace("failOn", "x").replace("2 ms", "soon"))).toThrow(
      /^b\.jsonc:4: .*\nb\.jsonc:7: .*$/,
    );
  });

  it("survives damage", () =>
    expectSurvivesMutations(Buffer.from(FULL), async (bytes) => read(decodeText(bytes))));
});

it.each([
  ["tree*", "tree 4", true],
  ["*", "", true],
  ["*lod*0", "rock lod 0", true],
  ["tree", "tree 4", false],
  ["a.c", "abc", false],
  ["ab*bc", "abc", false],
])("the pattern %j against %j is %s", (pattern, name, matches) => {
  expect(matchesPattern(pattern, name)).toBe(matches);
});
