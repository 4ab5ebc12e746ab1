import type { FindingChange, LimitResult } from "../../analysis/budget/index.ts";
import type { BudgetVerdict } from "../../library/check.ts";
import { formatValue } from "../../library/terms.ts";
import { counted, formatCount } from "../../model/units.ts";
import { colors, heading, optional, table } from "../terminal/output.ts";
import { objectsText } from "./findings.ts";

const NAMED_IN_TABLE = 3;
const STATUS = { kept: "ok", broken: "BROKEN", "within-spread": "ok, within the spread" };
const COMPARISON_WORDS = { "<=": "at most", "<": "under", ">=": "at least", ">": "over" };

function limitLines(limits: readonly LimitResult[]): string[] {
  const bySeverity = limits.toSorted((a, b) => Number(b.status === "broken") - Number(a.status === "broken"));
  const hasCause = limits.some(({ cause, reason }) => cause ?? reason);
  return [
    heading("Limits"),
    ...table(bySeverity, [
      { title: "Result", cell: ({ status }) => STATUS[status] },
      { title: "Of", cell: (row) => (row.name === undefined ? row.scope : `${row.scope} ${row.name}`) },
      {
        title: "Figure",
        cell: ({ figure, provenance }) => (provenance === "modelled" ? `${figure} (modelled)` : figure),
      },
      { title: "Value", align: "right", cell: ({ value, unit }) => formatValue(value, unit) },
      {
        title: "Allowed",
        cell: ({ comparison, threshold, unit }) =>
          `${COMPARISON_WORDS[comparison]} ${formatValue(threshold, unit)}`,
      },
      { title: "Limit", cell: ({ limit }) => limit },
      {
        title: "Baseline",
        align: "right",
        cell: ({ baseline, unit }) => optional(baseline, (value) => formatValue(value, unit)),
      },
      {
        title: "Mostly from",
        cell: ({ cause, reason, unit }) =>
          cause
            ? `${cause.name} (${cause.delta > 0 ? "+" : ""}${formatValue(cause.delta, unit)})`
            : (reason ?? (hasCause ? "" : undefined)),
      },
    ]),
    "",
  ];
}

function waivedLines(waived: BudgetVerdict["waived"]): string[] {
  return [
    heading("Waived"),
    ...table(waived, [
      { title: "Rule", cell: ({ finding }) => finding.rule },
      { title: "Objects", cell: ({ finding }) => objectsText(finding, NAMED_IN_TABLE) },
      { title: "Reason", cell: ({ waiver }) => waiver.reason },
    ]),
    "",
  ];
}

export function changeText({ status, reason }: FindingChange): string {
  return status === "known" ? "no worse" : reason ? `${status}: ${reason}` : status;
}

function changeLines(changes: readonly FindingChange[]): string[] {
  return [
    heading("Findings against the baseline"),
    ...table(changes, [
      { title: "Finding", cell: ({ id }) => id },
      { title: "Change", cell: changeText },
    ]),
    "",
  ];
}

export function brokenLimitText(result: LimitResult): string {
  const { scope, name, figure, value, unit, comparison, threshold, provenance, cause, reason } = result;
  const blame = cause
    ? `. Most of the change is from "${cause.name}"`
    : reason
      ? `. Most of all, ${reason}`
      : "";
  const allowed = `${COMPARISON_WORDS[comparison]} ${formatValue(threshold, unit)}`;
  return (
    `${figure} of the ${scope}${name === undefined ? "" : ` "${name}"`} is ${formatValue(value, unit)} (${provenance}), ` +
    `and must be ${allowed}${blame}.`
  );
}

export function verdictText({
  passed,
  limits,
  failingFindingCount,
  failOn,
  findingChanges,
}: BudgetVerdict): string {
  if (passed)
    return `The budget is kept${limits.length === 0 && !findingChanges ? ", but it sets no limits" : ""}.`;
  const brokenCount = limits.filter(({ status }) => status === "broken").length;
  const findings = counted(failingFindingCount, findingChanges ? "new or worsened finding" : "finding");
  const reasons = [
    brokenCount > 0 && `${formatCount(brokenCount)} of ${counted(limits.length, "limit")}`,
    failingFindingCount > 0 && `${findings} of severity ${failOn}${failOn === "error" ? "" : " or higher"}`,
  ];
  return `The budget is broken: ${reasons.filter(Boolean).join(", and ")}.`;
}

export function budgetLines(report: BudgetVerdict): string[] {
  return [
    ...(report.waived.length > 0 ? waivedLines(report.waived) : []),
    ...(report.findingChanges?.length ? changeLines(report.findingChanges) : []),
    ...(report.limits.length > 0 ? limitLines(report.limits) : []),
    (report.passed ? colors.green : colors.red)(verdictText(report)),
  ];
}
