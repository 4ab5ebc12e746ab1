import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { beforeAll, expect, it } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { RULES } from "../../src/analysis/advisor/rules/index.ts";
import { readBudget } from "../../src/analysis/budget/index.ts";
import { FIGURES_OF_SCOPE } from "../../src/analysis/budget/read.ts";
import { rayscope, scratchFolder } from "../support/cli.ts";
import { exampleCapture } from "../support/example-captures.ts";
import { describeWithVulkan } from "../support/vulkan.ts";

const path = scratchFolder();
const page = (name) => readFileSync(fromRoot("docs", name), "utf8");
const budgetIn = (name) => /```jsonc\n(.*?)```/s.exec(page(name))[1];

it("the page on budgets has a valid example, and names every figure", () => {
  const budget = readBudget(
    budgetIn("budgets.md"),
    "budgets.md",
    RULES.map(({ id }) => id),
  );
  expect(new Set(budget.limits.map(({ scope }) => scope)).size).toBe(5);
  for (const figure of Object.values(FIGURES_OF_SCOPE).flat())
    expect(page("budgets.md")).toContain(`\`${figure}\``);
});

describeWithVulkan("the guide's budget", () => {
  beforeAll(async () => {
    writeFileSync(path("budget.jsonc"), budgetIn("guide.md"));
    copyFileSync(await exampleCapture(), path("main.rayscope"));
  });

  const check = async (mistake, budget = "budget.jsonc") => {
    const { status, stdout } = await rayscope([
      "check",
      await exampleCapture(mistake),
      "--budget",
      path(budget),
      "--json",
    ]);
    return { status, ...JSON.parse(stdout) };
  };

  it("is kept by the example as it is", async () => {
    expect(await check(undefined)).toMatchObject({ status: 0, budget: { passed: true } });
  });

  it.each([
    ["thin-triangles", "work", "mosaic"],
    ["duplicate-blas", "structureBytes", "orb"],
  ])("is broken by %s in %s, which it lays to %s", async (mistake, figure, object) => {
    const { status, budget, findings } = await check(mistake);
    expect(budget.limits.find((limit) => limit.status === "broken")).toMatchObject({
      figure,
      cause: { name: object },
    });
    expect([status, findings[0].rule, budget.failingFindingCount]).toEqual([1, mistake, 1]);
  });

  it("can give way to a waiver", async () => {
    const waivers = [{ rule: "duplicate-blas", object: "orb" }];
    writeFileSync(path("waiver.jsonc"), JSON.stringify({ failOn: "warning", waivers }));
    expect(await check("duplicate-blas", "waiver.jsonc")).toMatchObject({
      status: 0,
      budget: { waived: [{ waiver: waivers[0] }] },
    });
  });
});
