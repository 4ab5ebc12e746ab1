// Holds a capture to the limits of a budget. A limit that cannot be judged is an error, never a pass.
import { sumOf } from "../../model/collections.ts";
import type { Provenance } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { matchesPattern, suggestion } from "../../model/names.ts";
import type { Warning } from "../../model/warnings.ts";
import { holdsOverhead } from "../diff/changes.ts";
import { FIGURES, type FigureName, type Source, type Unit } from "../diff/figures.ts";
import { type Diff, diffProfiles, type Outcomes } from "../diff/index.ts";
import type { Sides } from "../diff/matching.ts";
import type { Conditions } from "../diff/profile.ts";
import { type Comparison, holds, needsBaseline } from "./bounds.ts";
import {
  type Budget,
  budgetError,
  isTime,
  type Limit,
  type LimitedFigure,
  type Problem,
  type Scope,
  unitOf,
} from "./read.ts";
import { type BudgetProfile, type Subject, subjectsOf } from "./subjects.ts";

export interface LimitResult {
  line: number;
  scope: Scope;
  /** The object, label or pipeline. Of several that keep a limit, only the one nearest to it is listed. */
  name?: string;
  figure: LimitedFigure;
  unit: Unit;
  provenance: Provenance;
  /** As it was typed. */
  limit: string;
  value: number;
  comparison: Comparison;
  threshold: number;
  baseline?: number;
  /** `within-spread` is beyond its threshold by what the noise of two runs, or a rebuilt TLAS, could explain. It passes. */
  status: "kept" | "broken" | "within-spread";
  /** For a broken limit on the whole frame: the object that moved most that way since the baseline. */
  cause?: { name: string; delta: number };
  /** For a broken limit on diverged launches: the largest cause, in words. */
  reason?: string;
}

const REMEDIES: Record<Source, string> = {
  rays: "It needs recorded rays",
  replay: "It needs recorded rays and structures",
  structures: "It needs structures, and for memory the size of each",
  builds: "It needs a capture of the program's builds",
  pipelines: "It needs a driver's statistics of the pipeline",
  shaders: "It needs a Vulkan capture, and for a share, a device with a shader clock",
  outcomes: "It needs recorded rays in both captures",
};
const UNCOMPARED = {
  "different-size": "has another size or scale than in the baseline. Capture both alike",
  "different-view": "has another view than in the baseline. Capture both from one place",
  incomplete: "lacks rays in one of the captures. Capture it again, with a larger --buffer-size",
};
const MORE_FRAMES = "Capture a run of several frames, or limit work in place of time.";

const countsRays = (figure: LimitedFigure): boolean =>
  !isTime(figure) && ["rays", "replay"].includes(FIGURES[figure].source);

const growsWithLaunches = (figure: LimitedFigure): boolean =>
  countsRays(figure) && figure !== "workPerRay" && figure !== "dispatchCount";

/** The warnings of a diff that leave a relative limit without meaning, and the figures that they spoil. */
const SPOILED_BY: Record<string, (figure: LimitedFigure) => boolean> = {
  "different-device": (figure) =>
    isTime(figure) || unitOf(figure) === "bytes" || figure === "vgprCount" || figure === "share",
  "different-size": growsWithLaunches,
  "different-scale": growsWithLaunches,
  "different-trees": (figure) => !isTime(figure) && FIGURES[figure].source === "replay",
  "different-frames": (figure) => !isTime(figure) && FIGURES[figure].source === "builds",
};

function requireWhole(figure: LimitedFigure, { lostRayCount, damaged }: Conditions, file: string): void {
  if (damaged) throw new InputError(`${file} is damaged, so "${figure}" may be too low. Capture it again.`);
  if (lostRayCount > 0 && countsRays(figure)) {
    throw new InputError(
      `${file} lost rays, so "${figure}" is too low. Capture it with a larger --buffer-size.`,
    );
  }
}

function readValue(
  { figures, times }: Subject,
  figure: LimitedFigure,
  side: "before" | "after",
): number | undefined {
  return isTime(figure) ? times[figure]?.[side]?.medianNs : figures[figure]?.[side];
}

function lackError({ scope, pattern, figure }: Limit, file: string): InputError {
  const owner = pattern === undefined ? "" : ` for the ${scope} "${pattern}"`;
  const remedy = isTime(figure)
    ? "It needs timed spans"
    : figure === "driverSteps"
      ? "It needs a driver's .rra"
      : REMEDIES[FIGURES[figure].source];
  return new InputError(
    `${file} has no "${figure}"${owner}. ${remedy}. Use another file, or remove the limit.`,
  );
}

function requireSteady({ times }: Subject, { figure, bound }: Limit): void {
  const time = isTime(figure) ? times[figure] : undefined;
  if (time?.after && holdsOverhead(time.after)) {
    throw new InputError(
      `The capture has "${figure}" only with the cost of recording or compiling in it. ${MORE_FRAMES}`,
    );
  }
  if (needsBaseline(bound) && (time?.verdict === "disturbed" || time?.verdict === "too-few-frames")) {
    throw new InputError(
      `To compare "${figure}", each capture needs three frames that record no rays. ${MORE_FRAMES}`,
    );
  }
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
  requireWhole(figure, diff.after, "The capture");
  if (needsBaseline(bound)) {
    requireWhole(figure, diff.before, "The baseline");
    const spoiler = diff.warnings.find(({ code }) => SPOILED_BY[code]?.(figure));
    if (spoiler) throw new InputError(`"${figure}" cannot be held to the baseline. ${spoiler.message}`);
  }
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

function limitDivergence({ line, scope, figure, bound }: Limit, diff: Diff | undefined): LimitResult {
  if (!diff)
    throw new InputError(`"${figure}" needs a baseline. Name a capture with "baseline" or --baseline.`);
  if (!diff.outcomes) throw lackError({ line, scope, figure, bound }, "The pair of captures");
  const { divergedLaunchCount: value, launchCount, causes, skipped } = diff.outcomes;
  if (skipped.length > 0) {
    const [{ dispatches, reason }] = skipped;
    throw new InputError(
      `"${figure}" cannot be counted: dispatch ${dispatches.after} ${UNCOMPARED[reason]}.`,
    );
  }
  const { kind, comparison, amount, text } = bound;
  const threshold = kind === "total-share" ? amount * launchCount : amount;
  const status = holds(value, comparison, threshold) ? "kept" : "broken";
  const reason = status === "broken" ? causes[0]?.message : undefined;
  return {
    line,
    scope,
    figure,
    unit: "count",
    provenance: "measured",
    limit: text,
    value,
    comparison,
    threshold,
    status,
    reason,
  };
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
  const problems: Problem[] = [];
  const limits = budget.limits.flatMap((limit) => {
    const view = needsBaseline(limit.bound) ? compared : alone;
    try {
      if (limit.figure === "divergedLaunchCount")
        return limitDivergence(limit, compared && { ...compared.diff, outcomes });
      if (view) return applyLimit(limit, view.diff, view.subjects[limit.scope]);
      throw new InputError(
        `"${limit.bound.text}" needs a baseline. Name a capture with "baseline" or --baseline.`,
      );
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
