import type { Capture } from "../../model/capture.ts";
import { counted } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import { type CaptureReplay, createReplay, TooLargeError } from "../../replay/index.ts";
import { sampleRays } from "../../replay/sample.ts";
import { releasedStructures } from "../statistics/released.ts";
import type { CheckReport, Culprit, SkippedRule, Vendor } from "./findings.ts";
import { identify, type UnnamedFinding } from "./identity.ts";
import { chooseRules } from "./rules/index.ts";
import { Context } from "./rules/support/context.ts";
import { reasonToSkip, TOO_LARGE } from "./rules/support/needs.ts";
import { costliestObject, withObjectShares } from "./rules/support/object-shares.ts";
import { dropSymptoms, frameTotals, rank } from "./rules/support/ranking.ts";
import type { Observation, RayWatcher, Rule } from "./rules/support/rule.ts";
import { partsIn } from "./rules/support/shader-times.ts";
import { vendorOf } from "./vendors.ts";

export interface CheckOptions {
  /** A replay of the same capture, whose trees and threads are then shared. By default one on this thread. */
  replay?: CaptureReplay;
  /** Whose advice to follow where vendors disagree. By default that of the captured device's vendor. */
  vendor?: Vendor;
  /** The ids of the rules to run. By default all. */
  rules?: readonly string[];
  /** About how many rays to replay for shares of work and for what-ifs. Errors are looked for in all rays. */
  sampleRays?: number;
  /** Whether a budget waives a rule for an object. Rules that price objects together keep those apart. */
  isWaived?(rule: string, object: Culprit): boolean;
  /** Also lists the findings that others explain. */
  keepSymptoms?: boolean;
  onProgress?(done: number, total: number): void;
}

const DEFAULT_SAMPLE_RAYS = 40_000;

/** Reads every ray once: shows it to the watchers, and draws the sample that the workload is measured on. */
async function passOverRays(
  context: Context,
  watchers: readonly RayWatcher[],
  sampleCount: number,
): Promise<void> {
  const { capture } = context;
  const watched: Capture = {
    ...capture,
    async *readRays(dispatch) {
      for await (const batch of capture.readRays(dispatch)) {
        for (const watcher of watchers) watcher.add(batch);
        yield batch;
      }
    },
  };
  const sample = await sampleRays(watched, sampleCount);
  if (sample.rayCount > 0 && capture.builds.length > 0) await context.workload.measure(sample);
}

/** Absent where the rule needs trees that are too large to build. */
async function runRule(
  context: Context,
  rule: Rule,
  watcher: RayWatcher | undefined,
): Promise<Observation[] | undefined> {
  if (reasonToSkip(context, rule)) return undefined;
  try {
    return await ("find" in rule ? rule.find(context) : watcher?.finish());
  } catch (error) {
    if (error instanceof TooLargeError) return undefined;
    throw error;
  }
}

function refusalWarnings(refusal: string | undefined): Warning[] {
  if (!refusal) return [];
  const message = `The rays were not replayed, so some rules did not run and no fix is priced: ${refusal}`;
  return [{ code: "too-large-to-replay", message, count: 1 }];
}

function unpricedWarnings(count: number): Warning[] {
  if (count === 0) return [];
  const message =
    `To bound the time, ${counted(count, "what-if was", "what-ifs were")} not tried, so a finding may lack its ` +
    "saving or be missing. Run one rule at a time with --rule.";
  return [{ code: "what-ifs-left-out", message, count }];
}

/** Runs the advisor's rules, and ranks what they find. */
export async function check(capture: Capture, options: CheckOptions = {}): Promise<CheckReport> {
  const chosen = chooseRules(options.rules);
  const vendor = options.vendor ?? vendorOf(capture);
  const replay = options.replay ?? createReplay(capture);
  try {
    const context = new Context(capture, replay, {
      vendor,
      released: await releasedStructures(capture),
      isWaived: options.isWaived,
    });
    const skipped: SkippedRule[] = [];
    const runnable = chosen.filter((rule) => {
      const reason = reasonToSkip(context, rule);
      if (reason) skipped.push({ rule: rule.id, reason });
      return !reason;
    });
    const watchers = new Map<Rule, RayWatcher>(
      runnable.flatMap((rule) => ("watch" in rule ? [[rule, rule.watch(context)] as const] : [])),
    );
    await passOverRays(context, [...watchers.values()], options.sampleRays ?? DEFAULT_SAMPLE_RAYS);

    const found: UnnamedFinding[] = [];
    const checked: string[] = [];
    for (const [done, rule] of runnable.entries()) {
      options.onProgress?.(done + 1, runnable.length + 1);
      const observations = await runRule(context, rule, watchers.get(rule));
      if (observations) checked.push(rule.id);
      else skipped.push({ rule: rule.id, reason: TOO_LARGE });
      for (const observation of observations ?? []) found.push({ rule: rule.id, ...observation });
    }
    const findings = identify(capture, found).map((finding) => withObjectShares(context, finding));
    const causes = new Set(dropSymptoms(findings, runnable));
    const { experiment, unpricedCount, refusal } = context.workload;
    const sample = experiment?.sample;
    const totals = frameTotals(context);
    const parts = partsIn(context).length > 0 ? partsIn(context) : undefined;
    return {
      findings: rank(
        { totals, parts },
        options.keepSymptoms
          ? findings.map((one) => (causes.has(one) ? one : { ...one, isSymptom: true }))
          : [...causes],
      ),
      totals,
      parts,
      costliest: costliestObject(context),
      checked,
      skipped,
      vendor,
      rayCount: sample?.rayCount,
      sampleShare: sample && sample.share < 1 ? sample.share : undefined,
      warnings: [...capture.warnings, ...refusalWarnings(refusal), ...unpricedWarnings(unpricedCount)],
    };
  } finally {
    if (!options.replay) replay.close();
  }
}
