import { sumOf } from "../../../../model/collections.ts";
import {
  type CheckReport,
  type Finding,
  type Resource,
  type Saving,
  SEVERITIES,
  type Severity,
} from "../../findings.ts";
import { buildWork, frameBuilds } from "./build-cost.ts";
import type { Context } from "./context.ts";
import { Memory } from "./memory.ts";
import { severityOf, WARNING_SAVING } from "./pricing.ts";
import type { Rule } from "./rule.ts";
import { partsIn } from "./shader-times.ts";
import { tracedRayCount } from "./workload.ts";

/** Memory has no price in time. All of it is ranked like a quarter of the frame. */
const MEMORY_WEIGHT = 0.25;
/** A fix that was not priced is taken to save this part of what its objects cost. */
const UNPRICED_YIELD = 0.1;
/** The time of a shader is in code that its author can change, which is not so for traversal. */
const UNPRICED_TIME_YIELD = 0.25;
const TRAVERSAL_KINDS = new Set(["traversal", "any-hit", "intersection"]);
/** A cause must account for this part of what its symptom's fix would save. */
const MIN_EXPLAINED = 0.5;
/** And it must name this part of its objects. The others are bystanders, such as a floor among overlapping boxes. */
const MIN_NAMED = 0.75;

type Frame = Pick<CheckReport, "totals" | "parts">;

export function frameTotals(context: Context): Record<Resource, number> {
  const { total, experiment } = context.workload;
  return {
    work: experiment ? (total * tracedRayCount(context.capture)) / experiment.sample.rayCount : 0,
    build: sumOf(frameBuilds(context), buildWork),
    memory: new Memory(context).totalBytes,
    time: sumOf(partsIn(context), ({ timeNs = 0 }) => timeNs),
  };
}

/** The measured part of the passes' time that modelled work stands for. Where that is not known, it is all. */
export function traversalShare(parts: CheckReport["parts"] = []): number {
  if (!parts.some(({ kind }) => kind === "traversal")) return 1;
  return sumOf(parts, ({ kind, share }) => (TRAVERSAL_KINDS.has(kind) ? share : 0));
}

/** Traversal and builds take time in proportion to their totals, and shading as its clocks say. */
function resourceWeights({ totals: { work: rays, build: builds }, parts }: Frame): Record<Resource, number> {
  const traversal = traversalShare(parts);
  const time = rays > 0 ? rays / (rays + builds * traversal) : 0.5;
  return { work: time * traversal, time, build: 1 - time, memory: MEMORY_WEIGHT };
}

function isOfWholePasses({ resource, totalNs }: Saving): boolean {
  return resource === "work" && totalNs !== undefined;
}

/** Where a fix to the rays' work has a price, that decides between warning and hint, whatever the rule. */
function gradeOf({ severity, saving, affectsImage, isGuess }: Finding): Severity {
  if (severity === "error" || affectsImage) return severity;
  if (isGuess) return "hint";
  return saving?.resource === "work" ? (severityOf(saving, 0) ?? "hint") : severity;
}

/** Grades and scores the findings, and sorts them. It may be called again once their savings are known better. */
export function rank(frame: Frame, findings: readonly Finding[]): Finding[] {
  const weights = resourceWeights(frame);
  const scoreOf = ({ saving, cost }: Finding): number | undefined =>
    saving
      ? (saving.timeShare ?? saving.share) * weights[isOfWholePasses(saving) ? "time" : saving.resource]
      : cost &&
        cost.share *
          weights[cost.resource] *
          (cost.resource === "time" ? UNPRICED_TIME_YIELD : UNPRICED_YIELD);
  const tierOf = ({ severity, affectsImage }: Finding): number =>
    severity === "error" ? 0 : affectsImage ? 1 : 2;
  // A warning without a price, as in a file without rays, is taken to be worth what a warning must be.
  const gainOf = ({ severity, saving, score = 0 }: Finding): number =>
    severity === "warning" && !saving ? Math.max(score, WARNING_SAVING) : score;
  return findings
    .map((finding) => ({ ...finding, severity: gradeOf(finding), score: scoreOf(finding) }))
    .sort(
      (a, b) =>
        tierOf(a) - tierOf(b) ||
        gainOf(b) - gainOf(a) ||
        SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity),
    );
}

/** An instance stands for its BLAS. */
function subjectsOf({ objects }: Finding): unknown[] {
  return objects.map(({ kind, structure, pipelineHash, name }) =>
    kind === "shader" ? name : (structure ?? pipelineHash ?? name),
  );
}

function explains(candidates: readonly Finding[], symptom: Finding): boolean {
  // A shader's time is explained only by findings on that shader, whatever objects they share.
  const own = new Set(subjectsOf(symptom).slice(0, symptom.objects[0]?.kind === "shader" ? 1 : undefined));
  const causes = candidates.filter((cause) => subjectsOf(cause).some((subject) => own.has(subject)));
  if (symptom.cost?.resource === "time")
    return sumOf(causes, ({ cost }) => cost?.share ?? 0) >= symptom.cost.share * MIN_EXPLAINED;
  const named = new Set(causes.flatMap(subjectsOf));
  const namedCount = subjectsOf(symptom).filter((subject) => named.has(subject)).length;
  const savings = causes.flatMap(({ saving }) =>
    saving && saving.resource === symptom.saving?.resource ? saving : [],
  );
  const savesEnough =
    savings.length === 0 ||
    sumOf(savings, ({ share }) => share) >= (symptom.saving?.share ?? 0) * MIN_EXPLAINED;
  return savesEnough && namedCount >= symptom.objects.length * MIN_NAMED;
}

/**
 * Leaves out each finding that those of the rules it yields to explain. The least saving goes first, so that of
 * two rules that yield to each other, the one with the better fix stays.
 */
export function dropSymptoms(findings: readonly Finding[], rules: readonly Rule[]): Finding[] {
  const kept = new Set(findings);
  for (const finding of findings.toSorted((a, b) => (a.saving?.share ?? 0) - (b.saving?.share ?? 0))) {
    const { yieldsTo } = rules.find(({ id }) => id === finding.rule) ?? {};
    if (
      yieldsTo &&
      explains(
        [...kept].filter(({ rule }) => yieldsTo.includes(rule)),
        finding,
      )
    )
      kept.delete(finding);
  }
  return [...kept];
}
