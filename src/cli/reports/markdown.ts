// `check` as Markdown, for a pull request or for the artist who owns the assets.

import type { Finding } from "../../analysis/advisor/findings.ts";
import type { BudgetVerdict, CheckResult } from "../../library/check.ts";
import { savingText } from "../../library/savings.ts";
import { shortened } from "../../model/names.ts";
import { counted, formatShare } from "../../model/units.ts";
import { markdownText as text } from "../terminal/sheet.ts";
import { brokenLimitText, changeText, verdictText } from "./budget.ts";
import { measurementText, namedObjects, severityCounts, shareText, timeText } from "./findings.ts";

// A comment on a pull request holds 65,536 characters.
const MAX_FINDINGS = 30;
const MAX_OBJECTS = 20;
const MAX_NAME_LENGTH = 60;

function objectLines(finding: Finding): string[] {
  const objects = namedObjects(finding);
  if (objects.length < 2) return [];
  const hasShares = objects.some(({ share }) => share !== undefined);
  const rows = objects.slice(0, MAX_OBJECTS).map(({ name, count, share }) => {
    const label = text(shortened(name, MAX_NAME_LENGTH)) + (count > 1 ? ` (×${count})` : "");
    return `| ${label} |${hasShares ? ` ${share === undefined ? "" : text(formatShare(share))} |` : ""}`;
  });
  const rest = objects.length - rows.length;
  return [
    ...(hasShares ? ["| Object | Costs now |", "|---|--:|"] : ["| Object |", "|---|"]),
    ...rows,
    ...(rest > 0 ? [`| and ${counted(rest, "other")} |${hasShares ? " |" : ""}`] : []),
    "",
  ];
}

function findingLines(finding: Finding, budget: BudgetVerdict | undefined): string[] {
  const { id, rule, severity, message, fix, assetFix, cost, saving } = finding;
  const [main, ...others] = namedObjects(finding);
  const title = main
    ? `${shortened(main.name, MAX_NAME_LENGTH)}${others.length > 0 ? ` and ${counted(others.length, "other")}` : ""}`
    : "The frame";
  const change = budget?.findingChanges?.find((one) => one.id === id);
  const items = {
    "Against the baseline": change && changeText(change),
    "In the asset": assetFix,
    [assetFix ? "Or in the program" : "In the program"]: fix,
    Gain: saving && savingText(saving),
    "Costs now": !saving && cost ? shareText(cost) : undefined,
  };
  return [
    `#### ${text(title)} (${severity}: \`${rule}\`)`,
    "",
    text(message),
    "",
    ...Object.entries(items).flatMap(([label, value]) => (value ? `- **${label}:** ${text(value)}` : [])),
    "",
    ...objectLines(finding),
  ];
}

function sectionOf({ severity, affectsImage, assetFix }: Finding): string {
  if (severity === "error" || affectsImage) return "What is wrong";
  return assetFix ? "What to change in the assets" : "What to change in the program";
}

function budgetLines(budget: BudgetVerdict): string[] {
  const fixed = budget.findingChanges?.filter(({ status }) => status === "fixed") ?? [];
  const items = [
    ...budget.limits.filter(({ status }) => status === "broken").map(brokenLimitText),
    ...fixed.map(({ id }) => `Fixed since the baseline: ${id}`),
    ...budget.waived.map(
      ({ finding, waiver }) => `Waived: ${finding.id}${waiver.reason ? ` (${waiver.reason})` : ""}`,
    ),
  ];
  return [`**${text(verdictText(budget))}**`, "", ...listLines(items)];
}

function listLines(items: readonly string[]): string[] {
  const rest = items.length - MAX_FINDINGS;
  const shown = [...items.slice(0, MAX_FINDINGS), ...(rest > 0 ? [`and ${counted(rest, "other")}`] : [])];
  return items.length > 0 ? [...shown.map((item) => `- ${text(item)}`), ""] : [];
}

export function checkMarkdownLines(
  file: string,
  { findings, checked, warnings, budget, measurement, parts, totals }: CheckResult,
): string[] {
  const shown = findings.slice(0, MAX_FINDINGS);
  const sections = [...new Set(shown.map(sectionOf))].flatMap((section) => [
    `### ${section}`,
    "",
    ...shown.filter((finding) => sectionOf(finding) === section).flatMap((one) => findingLines(one, budget)),
  ]);
  const rest = findings.length - shown.length;
  const notes = [
    ...(rest > 0
      ? [`${counted(rest, "finding")} with less to gain ${rest > 1 ? "are" : "is"} left out.`]
      : []),
    ...(shown.some(({ saving }) => saving?.provenance === "modelled")
      ? ["A modelled gain is an estimate. Each is for its fix alone, so gains do not add up."]
      : []),
    ...[measurementText({ measurement })].flatMap((note) => note ?? []),
    ...warnings.map(({ message }) => message),
  ];
  return [
    `## Ray tracing check of ${text(file)}`,
    "",
    ...[timeText({ parts, totals })].flatMap((time) => (time ? [text(time), ""] : [])),
    `${severityCounts(findings)} from ${counted(checked.length, "rule")}.`,
    "",
    ...(budget ? budgetLines(budget) : []),
    ...sections,
    ...(notes.length > 0 ? ["### Notes", "", ...listLines(notes)] : []),
  ];
}
