import { type Finding, type Resource, SEVERITIES } from "../../findings.ts";
import { buildWork, frameBuilds } from "./build-cost.ts";
import type { Context } from "./context.ts";
import type { Rule } from "./rule.ts";
import { sumOf } from "./wording.ts";
import { tracedRayCount } from "./workload.ts";

/** Memory has no price in time. All of it is ranked like a quarter of the frame. */
const MEMORY_WEIGHT = 0.25;
/** A fix that was not priced is taken to save this part of what its objects cost. */
const UNPRICED_YIELD = 0.1;
/** A cause must account for this part of what its symptom's fix would save. */
const LEAST_EXPLAINED = 0.5;
/** And it must name this part of its objects. The others are bystanders, such as a floor among overlapping boxes. */
const LEAST_NAMED = 0.75;

/** Rays and builds share the frame's time, in proportion to their modelled work. */
function resourceWeights(context: Context): Record<Resource, number> {
  const { total, experiment } = context.workload;
  const rays = experiment ? (total * tracedRayCount(context.capture)) / experiment.sample.rayCount : 0;
  const builds = sumOf(frameBuilds(context), buildWork);
  const work = rays > 0 ? rays / (rays + builds) : 0.5;
  return { work, build: 1 - work, memory: MEMORY_WEIGHT };
}

export function rank(context: Context, findings: readonly Finding[]): Finding[] {
  const weights = resourceWeights(context);
  const scoreOf = ({ saving, cost }: Finding): number | undefined =>
    saving
      ? saving.share * weights[saving.resource]
      : cost && cost.share * weights[cost.resource] * UNPRICED_YIELD;
  return findings
    .map((finding) => ({ ...finding, score: scoreOf(finding) }))
    .sort(
      (a, b) =>
        SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || (b.score ?? 0) - (a.score ?? 0),
    );
}

/** Leaves out a finding where those of the rules that it yields to name its structures and explain its cost. */
export function dropSymptoms(findings: readonly Finding[], rules: readonly Rule[]): Finding[] {
  const structuresOf = ({ objects }: Finding): (number | undefined)[] =>
    objects.map(({ structure }) => structure);
  return findings.filter((symptom) => {
    const { yieldsTo } = rules.find(({ id }) => id === symptom.rule) ?? {};
    if (!yieldsTo) return true;
    const own = new Set(structuresOf(symptom));
    const causes = findings.filter(
      (cause) => yieldsTo.includes(cause.rule) && structuresOf(cause).some((one) => own.has(one)),
    );
    const named = new Set(causes.flatMap(structuresOf));
    const savings = causes.flatMap(({ saving }) =>
      saving && saving.resource === symptom.saving?.resource ? saving : [],
    );
    const isExplained =
      savings.length === 0 ||
      sumOf(savings, ({ share }) => share) >= (symptom.saving?.share ?? 0) * LEAST_EXPLAINED;
    const namedCount = structuresOf(symptom).filter((structure) => named.has(structure)).length;
    return !(isExplained && namedCount >= symptom.objects.length * LEAST_NAMED);
  });
}
