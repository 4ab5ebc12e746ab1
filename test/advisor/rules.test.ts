import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fromRoot } from "../../scripts/paths.ts";
import { check } from "../../src/analysis/advisor/check.ts";
import { RULES } from "../../src/analysis/advisor/rules/index.ts";
import { record } from "../support/scenes.ts";
import { BUILD_CASES } from "./cases/builds.ts";
import { ERROR_CASES } from "./cases/errors.ts";
import { RAY_CASES } from "./cases/rays.ts";
import { SCENE_CASES } from "./cases/scene.ts";
import { TIME_CASES } from "./cases/time.ts";

const CASES = { ...ERROR_CASES, ...SCENE_CASES, ...BUILD_CASES, ...RAY_CASES, ...TIME_CASES };

describe.each(RULES.map(({ id }) => id))("%s", (rule) => {
  async function run(bad, rules) {
    const { script, recorder, alter } = CASES[rule];
    const capture = await record((stage) => script(stage, bad), recorder);
    await alter?.(capture, bad);
    return check(capture, { rules });
  }

  test("finds the fault once and names the object", async () => {
    const { findings } = await run(true, [rule]);
    expect(findings).toMatchObject([{ rule, severity: CASES[rule].severity }]);
    const [{ objects, message, fix }] = findings;
    expect(objects[0].name).toMatch(CASES[rule].blames);
    expect(`${message} ${fix}`).not.toMatch(/undefined|\[object|NaN%/);
    expect(structuredClone(findings)).toEqual(findings);
  });

  test("runs on a near miss and lets it pass", async () => {
    const { findings, checked } = await run(false);
    expect(checked).toContain(rule);
    expect(findings.filter((finding) => finding.rule === rule)).toEqual([]);
  });
});

test("the manual lists every rule as it describes itself", () => {
  const manual = readFileSync(fromRoot("docs/advisor.md"), "utf8");
  const rows = RULES.map(({ id, summary, needs, vendors }) => {
    const only = vendors ? `; for ${vendors.join(", ")}` : "";
    return `| \`${id}\` | ${summary} | ${needs.join(", ")}${only} |`;
  });
  expect(rows.filter((row) => !manual.includes(row))).toEqual([]);
});
