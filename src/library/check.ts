import { check as advise } from "../analysis/advisor/check.ts";
import { type CheckReport, type Culprit, VENDORS, type Vendor } from "../analysis/advisor/findings.ts";
import { RULES } from "../analysis/advisor/rules/index.ts";
import {
  type Budget,
  type BudgetReport,
  checkBudget,
  inOrderOf,
  profileForBudget,
  readBudget,
  waivesObject,
} from "../analysis/budget/index.ts";
import { diffProfiles } from "../analysis/diff/index.ts";
import { measureFindings } from "../measure/findings.ts";
import type { Gpu } from "../measure/runner.ts";
import type { Measurement } from "../measure/types.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import { compareRays } from "./diff.ts";
import { inPhase, type WorkOptions, withReplay } from "./work.ts";

export interface CheckOptions extends WorkOptions {
  /** Whose advice to follow where vendors disagree. By default that of the captured device's vendor. */
  vendor?: Vendor;
  /** The ids of the rules to run. By default all. */
  rules?: readonly string[];
  /** Limits and waivers to hold the capture to, from `parseBudget`. */
  budget?: Budget;
  /** The capture that the budget's relative limits start from. */
  baseline?: Capture;
  /** From `localGpu` in `rayscope/node`: measures the top findings there. A budget's verdict never depends on it. */
  gpu?: Gpu;
  /** Uses the `gpu` only if that model made the capture and is no software, and goes on without it if it fails. */
  isGpuOptional?: boolean;
}

export type BudgetVerdict = Omit<BudgetReport, "findings" | "warnings">;

export interface CheckResult extends CheckReport {
  /** Only with a budget. The findings that it waives are here, and not among `findings`. */
  budget?: BudgetVerdict;
  /** Only where fixes were tried on a GPU. */
  measurement?: Measurement;
}

/** Reads the text of a budget file. Errors and warnings call it by `name`. */
export function parseBudget(text: string, name = "budget"): Budget {
  return readBudget(
    text,
    name,
    RULES.map(({ id }) => id),
  );
}

/** Runs the advisor, and a budget if one is given. Findings come errors first, then by gain. */
export async function check(capture: Capture, options: CheckOptions = {}): Promise<CheckResult> {
  const { vendor, budget, gpu, isGpuOptional, pool, onProgress } = options;
  if (vendor !== undefined && !VENDORS.includes(vendor)) {
    throw new InputError(`There is no vendor "${vendor}". Choose from ${VENDORS.join(", ")}.`);
  }
  if (options.baseline && !budget) {
    throw new InputError("A baseline is for the limits of a budget. To compare two captures, use diff.");
  }
  return withReplay(capture, options, async (replay) => {
    const isWaived = (rule: string, object: Culprit): boolean =>
      budget?.waivers.some((waiver) => waivesObject(waiver, rule, object)) ?? false;
    const report = await advise(capture, { ...inPhase("Checking", options), replay, isWaived });
    const measured = async (result: CheckResult): Promise<CheckResult> =>
      gpu
        ? measureFindings(
            capture,
            replay,
            result,
            inPhase("Trying fixes", { gpu, isGpuOptional, onProgress }),
          )
        : result;
    if (!budget) return measured(report);
    // Limits are held against all rays, whatever sample the advisor took.
    const allRays = inPhase("Measuring", { pool, onProgress });
    const profile = await profileForBudget(capture, budget, { ...allRays, replay });
    const before = options.baseline && (await inOrderOf(capture, options.baseline));
    // A fix can uncover what another finding explained, and that is not new.
    const asBaseline = {
      ...inPhase("Checking the baseline", options),
      vendor: report.vendor,
      isWaived,
      keepSymptoms: true,
    };
    const { baseline, baselineFindings } = before
      ? await withReplay(before, allRays, async (own) => ({
          baseline: await profileForBudget(before, budget, { ...allRays, replay: own }),
          baselineFindings:
            budget.findings === "new" ? await advise(before, { ...asBaseline, replay: own }) : undefined,
        }))
      : {};
    const outcomes =
      before && baseline && budget.limits.some(({ figure }) => figure === "divergedLaunchCount")
        ? (await compareRays(diffProfiles(baseline, profile), { before, after: capture }, allRays)).outcomes
        : undefined;
    const { findings, warnings, ...verdict } = checkBudget(budget, {
      ...report,
      profile,
      baseline,
      outcomes,
      baselineFindings,
    });
    return measured({ ...report, findings, warnings: [...report.warnings, ...warnings], budget: verdict });
  });
}
