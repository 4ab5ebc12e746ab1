import type {
  Culprit,
  Figure,
  Finding,
  Severity,
  Share,
  SkippedRule,
} from "../../analysis/advisor/findings.ts";
import type { CheckResult } from "../../library/check.ts";
import { RESOURCE_NAMES, SOFTWARE_NOTE, savingText } from "../../library/savings.ts";
import { SEVERITIES, splitText } from "../../library/terms.ts";
import { groupsOf, sumOf } from "../../model/collections.ts";
import { counted, formatBytes, formatCount, formatDuration, formatShare } from "../../model/units.ts";
import { colors, plain, wrapped } from "../terminal/output.ts";

const MAX_NAMED_RULES = 6;
/** A message names up to this many objects. The report lists more, up to the second figure. */
const NAMED_IN_MESSAGE = 3;
const MAX_LISTED_OBJECTS = 24;
const LABEL_COLUMNS = 12;

const PAINT: Record<Severity, (text: string) => string> = {
  error: colors.red,
  warning: colors.yellow,
  hint: colors.cyan,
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

function figureText({ name, value, unit, provenance }: Figure): string {
  return `${name}: ${FORMATS[unit](value)}${provenance === "modelled" ? " (modelled)" : ""}`;
}

export function shareText({ share, resource, provenance }: Share): string {
  return `${formatShare(share)} of ${RESOURCE_NAMES[resource]} (${provenance})`;
}

/** Each name once, with how many objects have it and their part of the frame together. */
export function namedObjects({ objects }: Finding): { name: string; count: number; share?: number }[] {
  const nameOf = ({ name, geometry, isPart }: Culprit): string =>
    isPart ? `${name}, geometry ${geometry}` : name;
  return groupsOf(objects, nameOf).map((alike) => ({
    name: nameOf(alike[0]),
    count: alike.length,
    share: alike.some(({ share }) => share === undefined)
      ? undefined
      : sumOf(alike, ({ share = 0 }) => share),
  }));
}

export function objectsText(finding: Finding, maxCount: number): string {
  const objects = namedObjects(finding);
  const names = objects
    .slice(0, maxCount)
    .map(({ name, count }) => (count > 1 ? `${name} ×${formatCount(count)}` : name));
  const rest = objects.length - names.length;
  return (
    names.join(objects.some(({ name }) => name.includes(",")) ? "; " : ", ") +
    (rest > 0 ? ` and ${formatCount(rest)} more` : "")
  );
}

/** Says how a fix can save more than its objects cost. */
function surplusText({ cost, saving }: Finding): string {
  if (saving?.resource !== "work" || cost?.resource !== "work" || saving.provenance !== cost.provenance)
    return "";
  const { share, tlasShare = 0 } = saving;
  const exceeds = (part: number): boolean =>
    part > cost.share && formatShare(part) !== formatShare(cost.share);
  if (!exceeds(share)) return "";
  const causes = [
    tlasShare > 0 && `${formatShare(tlasShare)} is steps in the TLAS`,
    exceeds(share - tlasShare) && "rays find their hits sooner, and so search less of other objects",
  ];
  return `. That is more than the cost: ${causes.filter(Boolean).join(", and ")}`;
}

export function severityCounts(findings: readonly Finding[]): string {
  const counts = SEVERITIES.flatMap((severity) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length > 0 ? counted(length, severity) : [];
  });
  return counts.join(", ") || "No findings";
}

export function findingLines(finding: Finding): string[] {
  const { id, rule, severity, message, evidence, cost, saving, fix } = finding;
  const rows = {
    Objects: namedObjects(finding).length > NAMED_IN_MESSAGE && objectsText(finding, MAX_LISTED_OBJECTS),
    Evidence: evidence.map(figureText).join("; "),
    Cost: cost && shareText(cost),
    Fix: fix,
    Saves: saving && savingText(saving) + surplusText(finding),
    Id: id !== rule && id,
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

export function measurementText({ measurement }: Pick<CheckResult, "measurement">): string | undefined {
  if (!measurement) return undefined;
  const { fixCount, device, rayCount } = measurement;
  const caveat = device.isSoftware ? SOFTWARE_NOTE : "A pass that shades heavily may gain only half as much.";
  return `${counted(fixCount, "fix was", "fixes were")} measured on ${device.name}, each alone, with ${counted(rayCount, "captured ray")}. ${caveat}`;
}

export function timeText({ parts, totals }: Pick<CheckResult, "parts" | "totals">): string | undefined {
  const lead = totals.time > 0 ? `Ray tracing takes ${formatDuration(totals.time)}` : "Time in shaders";
  return parts && `${lead}: ${splitText(parts)} (measured).`;
}

export function checkReportLines({
  parts,
  totals,
  costliest,
  findings,
  checked,
  skipped,
  vendor,
  rayCount,
  sampleShare,
  measurement,
}: CheckResult): string[] {
  const advice = vendor ? `, with the advice for ${vendor}` : "";
  const measured = measurementText({ measurement });
  const sampling =
    rayCount && sampleShare ? [colors.dim(`  Work is from a sample of ${counted(rayCount, "ray")}.`)] : [];
  const time = timeText({ parts, totals });
  return [
    ...(time ? [...wrap("", time), ""] : []),
    ...findings.flatMap((finding) => [...findingLines(finding), ""]),
    `${colors.bold(severityCounts(findings))} from ${counted(checked.length, "rule")}${advice}.`,
    ...(measured ? wrap("  ", measured).map(colors.dim) : []),
    ...(findings.length === 0 && costliest
      ? wrap("  ", `The costliest object is "${costliest.name}", with ${shareText(costliest)}.`)
      : []),
    ...sampling,
    ...skippedLines(skipped),
  ];
}
