// Decides whether a capture keeps its budget.

import { InputError } from "../../model/errors.ts";
import type { Warning } from "../../model/warnings.ts";
import { type Finding, SEVERITIES } from "../advisor/findings.ts";
import type { Outcomes } from "../diff/index.ts";
import { type FindingChange, type Findings, findingChanges } from "./finding-changes.ts";
import type { LimitResult } from "./limit-result.ts";
import { checkLimits } from "./limits.ts";
import type { Budget, Waiver } from "./read.ts";
import type { BudgetProfile } from "./subjects.ts";
import { concerns, waiverOf } from "./waivers.ts";

export { inOrderOf } from "./instance-order.ts";
export { profileForBudget } from "./profile.ts";
export { type Budget, readBudget, type Waiver } from "./read.ts";
export { waivesObject } from "./waivers.ts";
export type { FindingChange, LimitResult };

export interface BudgetReport {
  passed: boolean;
  limits: LimitResult[];
  failOn: Budget["failOn"];
  /** The findings that no waiver covers. */
  findings: Finding[];
  /** How many of those fail the check. */
  failingFindingCount: number;
  /** Only where just new findings fail: each of those against the baseline, and what was fixed. */
  findingChanges?: FindingChange[];
  waived: { finding: Finding; waiver: Waiver }[];
  unusedWaivers: Waiver[];
  warnings: Warning[];
}

export interface BudgetInputs {
  profile: BudgetProfile;
  baseline?: BudgetProfile;
  /** Against the baseline, for a limit on diverged launches. */
  outcomes?: Outcomes;
  findings: Finding[];
  totals: Findings["totals"];
  /** The baseline's own check, for a budget that fails on new findings only. */
  baselineFindings?: Findings;
  /** The rules that ran. A waiver of another one had no chance to be used. */
  checked: readonly string[];
}

function changesOf({ name, findings: failing }: Budget, inputs: BudgetInputs): FindingChange[] | undefined {
  if (failing !== "new") return undefined;
  if (inputs.baselineFindings) return findingChanges(inputs, inputs.baselineFindings);
  throw new InputError(
    `${name}: "findings": "new" needs a baseline. Name a capture with "baseline" or --baseline.`,
  );
}

/** Throws `InputError`, with a line of the budget for each limit that these captures cannot decide. */
export function checkBudget(budget: Budget, inputs: BudgetInputs): BudgetReport {
  const { profile, baseline, findings, checked } = inputs;
  const { failOn, waivers } = budget;
  const { limits, warnings } = checkLimits(budget, profile, baseline, inputs.outcomes);
  const verdicts = findings.map((finding) => ({ finding, waiver: waiverOf(waivers, finding) }));
  const waivedIds = new Set(verdicts.flatMap(({ finding, waiver }) => (waiver ? finding.id : [])));
  const changes = changesOf(budget, inputs)?.filter(({ id }) => !waivedIds.has(id));
  const known = new Set(changes?.flatMap(({ id, status }) => (status === "known" ? id : [])));
  const standing = verdicts.flatMap(({ finding, waiver }) => (waiver ? [] : finding));
  const failing = failOn === "never" ? [] : SEVERITIES.slice(0, SEVERITIES.indexOf(failOn) + 1);
  const failingFindingCount = standing.filter(
    ({ id, severity }) => failing.includes(severity) && !known.has(id),
  ).length;
  const unusedWaivers = waivers.filter(
    (waiver) => checked.includes(waiver.rule) && !findings.some((finding) => concerns(waiver, finding)),
  );
  for (const { line, rule, object, id } of unusedWaivers) {
    const what = object === undefined ? (id ?? rule) : `${rule} for "${object}"`;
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
    findingChanges: changes,
    waived: verdicts.flatMap(({ finding, waiver }) => (waiver ? { finding, waiver } : [])),
    unusedWaivers,
    warnings,
  };
}
