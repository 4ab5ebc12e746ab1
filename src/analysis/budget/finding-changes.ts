// Tells which findings a change brought in or made worse.
import { sumOf } from "../../model/collections.ts";
import { counted, formatCount, formatShare } from "../../model/units.ts";
import type { CheckReport, Finding, Share } from "../advisor/findings.ts";

/** To be worse, a finding must grow by this part of itself, and by this part of the frame. */
const MIN_GROWTH = 0.1;
const MIN_FRAME_GROWTH = 0.01;
/** A count of rays at fault changes with the random numbers, by about its square root. */
const STANDARD_DEVIATIONS = 3;

export interface FindingChange {
  id: string;
  /** `fixed` is a finding of the baseline that is gone. */
  status: "new" | "worse" | "known" | "fixed";
  /** How it is worse. */
  reason?: string;
}

export type Findings = Pick<CheckReport, "findings" | "totals">;

const keysIn = ({ objects }: Finding): string[] => objects.map(({ key, name }) => key ?? name);

/** Rules regroup their objects as costs change, so a finding may go on as several, or several as one. */
function relatives(finding: Finding, others: readonly Finding[]): Finding[] {
  const keys = new Set(keysIn(finding));
  return others.filter(
    (other) => other.rule === finding.rule && (keys.size === 0 || keysIn(other).some((key) => keys.has(key))),
  );
}

/** A share grows when all else gets cheaper, so amounts are compared. */
function growthOf(
  kind: "saving" | "cost",
  finding: Finding,
  earlier: Finding[],
  now: Findings,
  then: Findings,
): { reason?: string } | undefined {
  const own = finding[kind];
  const theirs = earlier
    .map((one) => one[kind])
    .filter((one): one is Share => one?.resource === own?.resource);
  if (!own || theirs.length < earlier.length) return undefined;
  const margin = (one: Share & { margin?: number }): number => one.margin ?? 0;
  const [total, oldTotal] = [now.totals[own.resource], then.totals[own.resource]];
  const [after, before] = [own.share * total, sumOf(theirs, ({ share }) => share) * oldTotal];
  const noise = margin(own) * total + sumOf(theirs, margin) * oldTotal;
  if (after - before - noise <= Math.max(before * MIN_GROWTH, total * MIN_FRAME_GROWTH)) return {};
  const amount = before > 0 ? ` by ${formatShare(after / before - 1, 0)}` : "";
  return { reason: `${kind === "saving" ? "the waste" : "its cost"} grew${amount}` };
}

function spreadOf(finding: Finding, earlier: Finding[]): string | undefined {
  const known = new Set(earlier.flatMap(keysIn));
  const added = [...new Set(keysIn(finding))].filter((key) => !known.has(key));
  if (added.length > 0)
    return `now also in "${added[0]}"${added.length > 1 ? ` and ${counted(added.length - 1, "other")}` : ""}`;
  const count = finding.evidence.find(({ unit }) => unit === "count");
  const countIn = ({ evidence }: Finding): number =>
    evidence.find(({ name }) => name === count?.name)?.value ?? 0;
  const before = sumOf(earlier, countIn);
  const allowed = before + Math.max(before * MIN_GROWTH, STANDARD_DEVIATIONS * Math.sqrt(before));
  return count && before > 0 && count.value > allowed
    ? `${count.name} went from ${formatCount(before)} to ${formatCount(count.value)}`
    : undefined;
}

function changeOf(finding: Finding, now: Findings, then: Findings): FindingChange {
  const { id, severity, affectsImage } = finding;
  const earlier = relatives(finding, then.findings);
  if (earlier.length === 0) return { id, status: "new" };
  const isFault = severity === "error" || affectsImage;
  const growth = isFault
    ? undefined
    : (growthOf("saving", finding, earlier, now, then) ?? growthOf("cost", finding, earlier, now, then));
  const reason = growth ? growth.reason : spreadOf(finding, earlier);
  return reason ? { id, status: "worse", reason } : { id, status: "known" };
}

/** One for each finding, in their order, and then one for each that was fixed. */
export function findingChanges(now: Findings, then: Findings): FindingChange[] {
  const fixed = then.findings.filter(
    (finding) => !finding.isSymptom && relatives(finding, now.findings).length === 0,
  );
  return [
    ...now.findings.map((finding) => changeOf(finding, now, then)),
    ...fixed.map(({ id }): FindingChange => ({ id, status: "fixed" })),
  ];
}
