// Holds a capture to the limits of a budget.

import { sumOf } from "../../model/collections.ts";
import { InputError } from "../../model/errors.ts";
import { matchesPattern, suggestion } from "../../model/names.ts";
import type { Warning } from "../../model/warnings.ts";
import { FIGURES, type FigureName } from "../diff/figures.ts";
import { type Diff, diffProfiles, type Outcomes } from "../diff/index.ts";
import type { Sides } from "../diff/matching.ts";
import { type Comparison, holds, needsBaseline } from "./bounds.ts";
import { limitDivergence } from "./divergence.ts";
import type { LimitResult } from "./limit-result.ts";
import { countsRays } from "./losses.ts";
import {
  type Budget,
  budgetError,
  isTime,
  type Limit,
  type LimitedFigure,
  type Problem,
  unitOf,
} from "./read.ts";
import { lackError, requireComparable, requireSteady } from "./requirements.ts";
import { type BudgetProfile, type Subject, subjectsOf } from "./subjects.ts";

function readValue(
  { figures, times }: Subject,
  figure: LimitedFigure,
  side: "before" | "after",
): number | undefined {
  return isTime(figure) ? times[figure]?.[side]?.medianNs : figures[figure]?.[side];
}

/**
 * When one object changes, the rebuilt TLAS offers the others to rays in another order, which moves work among them.
 * This is their sum, which such a move leaves alone. Absent where the figure cannot have moved that way.
 */
function bystanderTotals(
  { isBystander }: Subject,
  figure: LimitedFigure,
  { objects }: Diff,
): Sides<number> | undefined {
  if (!isBystander || isTime(figure) || FIGURES[figure].source !== "replay") return undefined;
  const sum = (side: keyof Sides<number>): number =>
    sumOf(objects, ({ ownsWork, figures }) => (ownsWork ? 0 : (figures[figure]?.[side] ?? 0)));
  return { before: sum("before"), after: sum("after") };
}

function thresholdOf({ kind, amount }: Limit["bound"], reference: number): number {
  return {
    absolute: amount,
    growth: reference + amount,
    "growth-share": reference * (1 + amount),
    "total-share": reference * amount,
  }[kind];
}

function judge(limit: Limit, subject: Subject, value: number, diff: Diff): LimitResult {
  const { line, scope, figure, bound } = limit;
  const { kind, comparison } = bound;
  requireSteady(subject, limit);
  const relative = needsBaseline(bound);
  const baseline = relative
    ? subject.status === "added"
      ? 0
      : readValue(subject, figure, "before")
    : undefined;
  const reference =
    kind === "total-share" ? diff.totals[figure as FigureName]?.after : relative ? baseline : 0;
  if (reference === undefined) throw lackError(limit, relative ? "The baseline" : "The whole frame");
  const threshold = thresholdOf(bound, reference);
  const others = relative ? bystanderTotals(subject, figure, diff) : undefined;
  const isExplained = isTime(figure)
    ? subject.times[figure]?.verdict === "within-spread"
    : others && holds(others.after, comparison, thresholdOf(bound, others.before));
  // Noise is an excuse only where standing still would keep the limit.
  const isNoise = relative && isExplained && holds(reference, comparison, threshold);
  const isInMargin = figure === "share" && Math.abs(value - threshold) < (subject.margin ?? 0);
  return {
    line,
    scope,
    name: subject.name,
    figure,
    unit: unitOf(figure),
    provenance: isTime(figure) ? "measured" : FIGURES[figure].provenance,
    limit: bound.text,
    value,
    comparison,
    threshold,
    baseline,
    status: holds(value, comparison, threshold) ? "kept" : isNoise || isInMargin ? "within-spread" : "broken",
  };
}

const directionOf = (comparison: Comparison): number => (comparison.startsWith("<") ? 1 : -1);

function applyLimit(limit: Limit, diff: Diff, subjects: readonly Subject[]): LimitResult[] {
  const { scope, pattern, figure, bound } = limit;
  const picked = subjects.filter(
    ({ aliases, needsExactName }) =>
      pattern === undefined ||
      aliases.some((name) => (needsExactName ? name === pattern : matchesPattern(pattern, name))),
  );
  if (pattern !== undefined && picked.length === 0) {
    const names = subjects.flatMap(({ name }) => name ?? []);
    throw new InputError(`The capture has no ${scope} "${pattern}". ${suggestion(pattern, names)}`);
  }
  const results = picked.flatMap((subject) => {
    const value = readValue(subject, figure, "after");
    return value === undefined ? [] : judge(limit, subject, value, diff);
  });
  if (results.length === 0) throw lackError(limit, "The capture");
  const excess = ({ value, threshold }: LimitResult): number =>
    (directionOf(bound.comparison) * (value - threshold)) / (Math.abs(threshold) || 1);
  results.sort((a, b) => excess(b) - excess(a));
  const broken = results.filter(({ status }) => status === "broken");
  return broken.length > 0 ? broken : results.slice(0, 1);
}

function causeOf({ scope, status, figure, comparison }: LimitResult, diff: Diff): LimitResult["cause"] {
  if (scope !== "frame" || status !== "broken" || isTime(figure)) return undefined;
  const direction = directionOf(comparison);
  const moves = diff.objects
    .filter(({ type }) => type === "blas" || figure !== "instanceCount")
    .filter(({ ownsWork }) => ownsWork || FIGURES[figure].source !== "replay")
    .map(({ name, figures }) => ({ name, delta: figures[figure]?.delta ?? 0 }));
  return moves
    .filter(({ delta }) => direction * delta > 0)
    .sort((a, b) => direction * (b.delta - a.delta))[0];
}

export function checkLimits(
  budget: Budget,
  profile: BudgetProfile,
  baseline?: BudgetProfile,
  outcomes?: Outcomes,
): { limits: LimitResult[]; warnings: Warning[] } {
  // An absolute limit must not depend on how the baseline groups objects, so it sees the capture against itself.
  const [alone, compared] = [profile, baseline].map((before) => {
    const diff = before && diffProfiles(before, profile);
    return diff && { diff, subjects: subjectsOf(diff, before, profile) };
  });
  const ownWarnings = { before: baseline?.warnings, after: profile.warnings };
  const problems: Problem[] = [];
  const limits = budget.limits.flatMap((limit) => {
    const view = needsBaseline(limit.bound) ? compared : alone;
    try {
      if (limit.figure === "divergedLaunchCount") {
        const result = limitDivergence(limit, compared && { ...compared.diff, outcomes });
        if (compared) requireComparable(limit, compared.diff, ownWarnings);
        return result;
      }
      if (!view) {
        throw new InputError(
          `"${limit.bound.text}" needs a baseline. Name a capture with "baseline" or --baseline.`,
        );
      }
      requireComparable(limit, view.diff, ownWarnings);
      return applyLimit(limit, view.diff, view.subjects[limit.scope]);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problems.push({ line: limit.line, message: error.message });
      return [];
    }
  });
  if (problems.length > 0) throw budgetError(budget.name, problems);

  const warnings = [...(compared?.diff.warnings ?? [])];
  const scaled = profile.conditions.launches.some(({ resolutionScale }) => resolutionScale > 1);
  if (scaled && budget.limits.some(({ figure, bound }) => bound.kind === "absolute" && countsRays(figure))) {
    const message =
      "The capture has a resolution scale, so limits on rays and work count only the rays that it kept.";
    warnings.push({ code: "scaled-capture", message });
  }
  return {
    limits: limits.map((result) => ({ ...result, cause: compared && causeOf(result, compared.diff) })),
    warnings,
  };
}
