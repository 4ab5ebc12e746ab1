// Decides whether a capture keeps its budget.

import { matchesPattern } from "../../model/names.ts";
import type { Warning } from "../../model/warnings.ts";
import { type Finding, SEVERITIES } from "../advisor/findings.ts";
import { FIGURES } from "../diff/figures.ts";
import type { Profile } from "../diff/profile.ts";
import { checkLimits, type LimitResult } from "./limits.ts";
import { type Budget, isTime, type Waiver } from "./read.ts";

export { type Budget, readBudget, type Waiver } from "./read.ts";
export type { LimitResult };

export interface BudgetReport {
  passed: boolean;
  limits: LimitResult[];
  failOn: Budget["failOn"];
  /** The findings that no waiver covers. */
  findings: Finding[];
  /** How many of those are severe enough to fail the check. */
  failingFindingCount: number;
  waived: { finding: Finding; waiver: Waiver }[];
  unusedWaivers: Waiver[];
  warnings: Warning[];
}

export interface BudgetInputs {
  profile: Profile;
  baseline?: Profile;
  findings: readonly Finding[];
  /** The rules that ran. A waiver of another one had no chance to be used. */
  checked: readonly string[];
}

/** Whether any limit is on a modelled figure. */
export function needsReplay({ limits }: Budget): boolean {
  return limits.some(
    ({ figure }) => !isTime(figure) && (FIGURES[figure].source === "replay" || figure === "driverSteps"),
  );
}

function covers({ rule, object }: Waiver, finding: Finding): boolean {
  const [main] = finding.objects;
  return (
    rule === finding.rule &&
    (object === undefined || (main !== undefined && matchesPattern(object, main.name)))
  );
}

/** Throws `InputError`, with a line of the budget for each limit that these captures cannot decide. */
export function checkBudget(
  budget: Budget,
  { profile, baseline, findings, checked }: BudgetInputs,
): BudgetReport {
  const { failOn, waivers } = budget;
  const { limits, warnings } = checkLimits(budget, profile, baseline);
  const verdicts = findings.map((finding) => ({
    finding,
    waiver: waivers.find((waiver) => covers(waiver, finding)),
  }));
  const standing = verdicts.flatMap(({ finding, waiver }) => (waiver ? [] : finding));
  const failing = failOn === "never" ? [] : SEVERITIES.slice(0, SEVERITIES.indexOf(failOn) + 1);
  const failingFindingCount = standing.filter(({ severity }) => failing.includes(severity)).length;
  const unusedWaivers = waivers.filter(
    (waiver) => checked.includes(waiver.rule) && !findings.some((finding) => covers(waiver, finding)),
  );
  for (const { line, rule, object } of unusedWaivers) {
    const what = object === undefined ? rule : `${rule} for "${object}"`;
    warnings.push({
      code: "unused-waiver",
      message: `${budget.name}:${line}: The waiver of ${what} covers no finding. Remove it.`,
    });
  }
  return {
    passed: failingFindingCount === 0 && limits.every(({ status }) => status !== "broken"),
    limits,
    failOn,
    findings: standing,
    failingFindingCount,
    waived: verdicts.flatMap(({ finding, waiver }) => (waiver ? { finding, waiver } : [])),
    unusedWaivers,
    warnings,
  };
}
