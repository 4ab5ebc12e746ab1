// A rebuilt TLAS offers objects to rays in another order, which moves work between those that did not change.

import { describe, expect, it } from "vitest";
import { checkBudget, inOrderOf } from "../../src/analysis/budget/index.ts";
import { check, parseBudget, profile } from "../../src/index.ts";
import { RayFlag } from "../../src/model/flags.ts";
import { frameOf, profileOf, strip } from "../diff/captures.ts";
import { grid, record, shifted } from "../support/scenes.ts";
import { timedPass } from "../support/timed-scenes.ts";

/** Sheets in one place, of which a shadow ray enters only the first that it is offered. */
const sheets = (names, { rayCount = 256 } = {}) =>
  record((stage) =>
    stage.show(
      names.map((name) => stage.blas(name, grid(name === "fine" ? 32 : 4))),
      {
        side: 16,
        aim(rays) {
          rays.flags.fill(RayFlag.terminateOnFirstHit);
          rays.cullMask.fill(0, rayCount);
        },
      },
    ),
  );

async function verdict(baseline, capture, budget) {
  const options = { budget: parseBudget(JSON.stringify(budget)), baseline: await baseline, rules: [] };
  return (await check(await capture, options)).budget.limits.map(({ status }) => status);
}

it.each([
  [
    ["fine", "a"],
    ["a", "fine"],
  ],
  [
    ["a", "fine"],
    ["fine", "a"],
  ],
])("sees no change from %j to %j", async (was, is) => {
  const work = ["+0", ">= -0"];
  const budget = { limits: { work }, objects: { "*": { work } } };
  expect(await verdict(sheets(was), sheets(is), budget)).toEqual(Array(4).fill("kept"));
});

it("still sees more work in another order", async () => {
  const budget = { objects: { b: { work: "+5%" } } };
  const baseline = sheets(["a", "b"], { rayCount: 128 });
  const [one, other] = [
    ["b", "a"],
    ["a", "b"],
  ].map((names) => verdict(baseline, sheets(names), budget));
  expect([...(await one), ...(await other)].sort()).toEqual(["broken", "kept"]);
});

describe("where another object changed", () => {
  const withWork = async (works, added = []) => {
    const objects = [...Object.keys(works), ...added].map((name, x) => ({ name, x, geometry: strip(4 + x) }));
    const profile = await profileOf(frameOf(objects));
    for (const { name, figures } of profile.objects) figures.work = works[name] ?? 0;
    return profile;
  };

  it.each([
    [{ a: 150, b: 50 }, "+5%", "within-spread"],
    [{ a: 150, b: 60 }, "+10", "within-spread"],
    [{ a: 150, b: 61 }, "+5%", "broken"],
    [{ a: 150, b: 20 }, "-5%", "broken"],
    [{ a: 150, b: 50 }, 120, "broken"],
  ])("%j against 100 each, with a limit of %s, is %s", async (works, work, status) => {
    const budget = parseBudget(JSON.stringify({ objects: { a: { work } } }));
    const [baseline, profile] = [await withWork({ a: 100, b: 100 }), await withWork(works, ["new"])];
    expect(checkBudget(budget, { profile, baseline, findings: [], checked: [] }).limits).toMatchObject([
      { status },
    ]);
  });
});

it("breaks where the TLAS is the same, and other rays moved the work", async () => {
  const aimedAt = (x) =>
    record((stage) =>
      stage.show(
        [0, 2].map((at) => stage.blas(`sheet at ${at}`, shifted(grid(4), at))),
        {
          side: 16,
          aim: ({ origin }) => origin.set(origin.map((value, at) => (at % 3 ? value : value + x))),
        },
      ),
    );
  const budget = parseBudget('{ "objects": { "*": { "work": "+5%" } } }');
  const report = await check(await aimedAt(2), { budget, baseline: await aimedAt(0), rules: [] });
  expect(report.budget.limits).toMatchObject([{ name: "sheet at 2", status: "broken" }]);
});

it("leaves the time of any-hit shaders with its object", async () => {
  const walls = (names) =>
    record((stage) => {
      const blases = names.map((name) => stage.blas(name, grid(name === "fine" ? 2 : 1)));
      return timedPass(stage, () => ({ inner: 64, anyHits: 1 }), { blases, side: 4 });
    });
  const reordered = await inOrderOf(await walls(["a", "fine"]), await walls(["fine", "a"]));
  const [{ objects }] = (await profile(reordered)).dispatches;
  expect(objects.filter(({ kind }) => kind === "any-hit").map(({ name }) => name)).toEqual(["fine"]);
});
