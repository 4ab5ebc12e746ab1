import type {
  CheckReport,
  Figure,
  Finding,
  Resource,
  Saving,
  Severity,
  SkippedRule,
} from "../../analysis/advisor/findings.ts";
import { SEVERITIES } from "../../library/terms.ts";
import { counted, formatBytes, formatCount, formatDuration, formatShare } from "../../model/units.ts";
import { colors, plain, wrapped } from "../terminal/output.ts";

const MAX_NAMED_RULES = 6;
const LABEL_COLUMNS = 12;

const PAINT: Record<Severity, (text: string) => string> = {
  error: colors.red,
  warning: colors.yellow,
  hint: colors.cyan,
};
const RESOURCE_NAMES: Record<Resource, string> = {
  work: "traversal work",
  memory: "structure memory",
  build: "build work",
};
const FORMATS: Record<Figure["unit"], (value: number) => string> = {
  count: formatCount,
  bytes: formatBytes,
  ns: formatDuration,
  share: formatShare,
  ratio: (value) => (value >= 100 ? formatCount(value) : value.toFixed(2)),
};

/** Breaks text at spaces, with `lead` before the first line and as much space before the others. */
function wrap(lead: string, text: string): string[] {
  const lines = wrapped(plain(text), lead.length);
  return lines.map((line, index) => (index === 0 ? colors.dim(lead) : " ".repeat(lead.length)) + line);
}

function savingText({ resource, share, margin, bytes, ns, provenance }: Saving): string {
  const interval = margin === undefined ? "" : ` ± ${formatShare(margin)}`;
  const amount = bytes === undefined ? "" : `${formatBytes(bytes)}, `;
  const time = ns === undefined ? "" : `; these builds took ${formatDuration(ns)} (measured)`;
  return `${amount}${formatShare(share)}${interval} of ${RESOURCE_NAMES[resource]} (${provenance})${time}`;
}

function figureText({ name, value, unit, provenance }: Figure): string {
  return `${name}: ${FORMATS[unit](value)}${provenance === "modelled" ? " (modelled)" : ""}`;
}

export function findingLines({ rule, severity, message, evidence, cost, saving, fix }: Finding): string[] {
  const rows = {
    Evidence: evidence.map(figureText).join("; "),
    Cost: cost && `${formatShare(cost.share)} of ${RESOURCE_NAMES[cost.resource]} (${cost.provenance})`,
    Fix: fix,
    Saves: saving && savingText(saving),
  };
  return [
    `${PAINT[severity](severity)} ${colors.bold(rule)}`,
    ...wrap("  ", message),
    ...Object.entries(rows).flatMap(([label, text]) =>
      text ? wrap(`  ${label}`.padEnd(LABEL_COLUMNS), text) : [],
    ),
  ];
}

function skippedLines(skipped: readonly SkippedRule[]): string[] {
  return [...new Set(skipped.map(({ reason }) => reason))].flatMap((reason) => {
    const rules = skipped.filter((one) => one.reason === reason).map(({ rule }) => rule);
    const names = rules.length > MAX_NAMED_RULES ? counted(rules.length, "rule") : rules.join(", ");
    return wrap("  ", `Not run, as ${reason}: ${names}.`).map(colors.dim);
  });
}

export function checkReportLines({
  findings,
  checked,
  skipped,
  vendor,
  rayCount,
  sampleShare,
}: CheckReport): string[] {
  const counts = SEVERITIES.flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length > 0 ? counted(length, severity) : [];
  });
  const advice = vendor ? `, with the advice for ${vendor}` : "";
  const sampling =
    rayCount && sampleShare
      ? [colors.dim(`  Work is from a sample of ${counted(rayCount, "ray")}; ± is a 95% interval.`)]
      : [];
  return [
    ...findings.flatMap((finding) => [...findingLines(finding), ""]),
    `${colors.bold(counts.join(", ") || "No findings")} from ${counted(checked.length, "rule")}${advice}.`,
    ...sampling,
    ...skippedLines(skipped),
  ];
}
