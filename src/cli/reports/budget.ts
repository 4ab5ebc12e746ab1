import type { LimitResult } from "../../analysis/budget/index.ts";
import type { BudgetVerdict } from "../../library/check.ts";
import { formatValue } from "../../library/terms.ts";
import { counted, formatCount } from "../../model/units.ts";
import { colors, heading, optional, table } from "../terminal/output.ts";

const STATUS = { kept: "ok", broken: "BROKEN", "within-spread": "ok, within the spread" };
const COMPARISON_WORDS = { "<=": "at most", "<": "under", ">=": "at least", ">": "over" };

function limitLines(limits: readonly LimitResult[]): string[] {
  const bySeverity = limits.toSorted((a, b) => Number(b.status === "broken") - Number(a.status === "broken"));
  const hasCause = limits.some(({ cause }) => cause);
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
        cell: ({ cause, unit }) =>
          cause
            ? `${cause.name} (${cause.delta > 0 ? "+" : ""}${formatValue(cause.delta, unit)})`
            : hasCause
              ? ""
              : undefined,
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
      { title: "Object", cell: ({ finding }) => finding.objects[0]?.name },
      { title: "Reason", cell: ({ waiver }) => waiver.reason },
    ]),
    "",
  ];
}

function verdict({ passed, limits, failingFindingCount, failOn }: BudgetVerdict): string {
  if (passed)
    return colors.green(`The budget is kept${limits.length === 0 ? ", but it sets no limits" : ""}.`);
  const brokenCount = limits.filter(({ status }) => status === "broken").length;
  const reasons = [
    brokenCount > 0 && `${formatCount(brokenCount)} of ${counted(limits.length, "limit")}`,
    failingFindingCount > 0 &&
      `${counted(failingFindingCount, "finding")} of severity ${failOn}${failOn === "error" ? "" : " or higher"}`,
  ];
  return colors.red(`The budget is broken: ${reasons.filter(Boolean).join(", and ")}.`);
}

export function budgetLines(report: BudgetVerdict): string[] {
  return [
    ...(report.waived.length > 0 ? waivedLines(report.waived) : []),
    ...(report.limits.length > 0 ? limitLines(report.limits) : []),
    verdict(report),
  ];
}
