// Turns suspects into findings: prices their fix, and decides how severe they are.
import { sumOf } from "../../../../model/collections.ts";
import type { BlasChange, WhatIf } from "../../../what-if/types.ts";
import type { Culprit, Saving, Severity, Share } from "../../findings.ts";
import type { Context, Version } from "./context.ts";
import type { Observation } from "./rule.ts";
import { structureCulprit } from "./wording.ts";

/** A warning saves this much of the work, or without a price touches `LARGE_SHARE` of the scene. */
export const WARNING_SAVING = 0.03;
const LARGE_SHARE = 0.25;
/** What saves less and touches less is not reported. */
const MIN_SAVING = 0.005;
const MIN_SHARE = 0.05;
/** So many suspects of one rule are priced one by one, and the rest together. */
const PRICED_ALONE = 3;
/** A search for a better layout reads the BLAS again, so only the costliest get one. */
const SEARCHED_BLASES = 64;

/** `touched` is the part of the scene's triangles or work that has the fault. */
export function severityOf(saving: Saving | undefined, touched: number): Severity | undefined {
  const sure = saving ? saving.share - (saving.margin ?? 0) : 0;
  if ((saving?.range?.low ?? sure) >= WARNING_SAVING) return "warning";
  // A fix that makes things worse is no fix, however much it touches.
  if (saving && saving.share + (saving.margin ?? 0) < -MIN_SAVING) return undefined;
  if (!saving && touched >= LARGE_SHARE) return "warning";
  return sure >= MIN_SAVING || touched >= MIN_SHARE ? "hint" : undefined;
}

export function mayBeWorthPricing(cost: Share | undefined): boolean {
  return cost !== undefined && cost.share >= MIN_SAVING;
}

/** Costliest first; without rays, largest first. */
export function byCost<Suspect extends Version>(
  { workload }: Context,
  suspects: readonly Suspect[],
): Suspect[] {
  const works = new Map(suspects.map((suspect) => [suspect, workload.workIn(suspect.structure)]));
  return suspects.toSorted(
    (a, b) => (works.get(b) ?? 0) - (works.get(a) ?? 0) || b.primitiveCount - a.primitiveCount,
  );
}

/** The BLASes that are worth a closer look. */
export function costliestBlases(context: Context): Version[] {
  const seen = context.blases.filter((blas) => {
    const cost = context.workload.costOf([blas]);
    return blas.primitiveCount > 1 && (!cost || mayBeWorthPricing(cost));
  });
  return byCost(context, seen).slice(0, SEARCHED_BLASES);
}

/** The part of the work, or without rays of the primitives, that is in some BLASes. */
export function weightOf(context: Context, blases: readonly Version[]): number {
  return (
    context.workload.costOf(blases)?.share ??
    sumOf(blases, (blas) => blas.primitiveCount) / context.primitiveCount
  );
}

export interface Verdict extends Pick<Observation, "message" | "evidence" | "fix" | "assetFix" | "isGuess"> {
  /** Stands in for a saving where there is none: see `severityOf`. */
  touched?: number;
}

export function judged(
  { touched = 0, ...verdict }: Verdict,
  facts: Pick<Observation, "objects" | "cost" | "saving" | "subject">,
  whatIf?: WhatIf,
): Observation[] {
  const { saving, cost } = facts;
  // Only a guess is worth telling when its fix was tried and saved nothing.
  const severity = severityOf(saving, saving && !verdict.isGuess ? 0 : touched);
  const isUnseen = cost !== undefined && !mayBeWorthPricing(cost);
  const untried = whatIf && !saving && mayBeWorthPricing(cost) ? { untriedFix: whatIf } : {};
  return severity ? [{ ...verdict, ...facts, ...untried, severity: isUnseen ? "hint" : severity }] : [];
}

/** The first few suspects each by itself, and then the rest as one. */
export function pricedTogether<Suspect>(costliestFirst: readonly Suspect[]): Suspect[][] {
  const alone = costliestFirst.slice(0, PRICED_ALONE).map((suspect) => [suspect]);
  return costliestFirst.length > PRICED_ALONE ? [...alone, costliestFirst.slice(PRICED_ALONE)] : alone;
}

/** A finding on one object is known by it. That on the rest of the suspects is known by its rule alone. */
export function subjectOf(objects: readonly Culprit[]): Culprit | undefined {
  return objects.length === 1 ? objects[0] : undefined;
}

/** The rule that advises each change. */
const RULE_OF = {
  split: "empty-instance-box",
  align: "diagonal-blas",
  "split-triangles": "thin-triangles",
  "drop-degenerate": "degenerate-triangles",
  rebuild: "refit-decay",
  "fast-trace": "missing-fast-trace-flag",
} satisfies Record<BlasChange, string>;

/** Meshes are mended one at a time, so the costliest get a finding each. A flag is set for all in one line. */
export function pricedGroups<Suspect extends Version>(
  context: Context,
  kind: BlasChange,
  suspects: readonly Suspect[],
): Suspect[][] {
  const sorted = byCost(context, suspects);
  return (kind === "fast-trace" ? [sorted] : pricedTogether(sorted)).flatMap((group) =>
    context.waivedApart(RULE_OF[kind], group, (suspect) => suspect),
  );
}

/** Prices one change on each of `pricedGroups`. */
export async function priceBlases<Suspect extends Version>(
  context: Context,
  kind: BlasChange,
  suspects: readonly Suspect[],
  describe: (group: Suspect[], objects: Culprit[]) => Verdict,
): Promise<Observation[]> {
  const { workload } = context;
  const observations: Observation[] = [];
  for (const group of pricedGroups(context, kind, suspects)) {
    const cost = workload.costOf(group);
    const whatIf = { kind, structures: group.map(({ structure }) => structure) };
    const primitives = sumOf(group, (suspect) => suspect.primitiveCount);
    const saving = mayBeWorthPricing(cost) ? await workload.price(whatIf, primitives) : undefined;
    const objects = group.map((suspect) => structureCulprit(context, suspect));
    const subject = kind === "fast-trace" ? undefined : subjectOf(objects);
    observations.push(...judged(describe(group, objects), { objects, subject, cost, saving }, whatIf));
  }
  return observations;
}
