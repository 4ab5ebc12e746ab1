// Tries the fixes of a check's findings on a driver, and ranks them again by what that shows.

import type { CheckReport, Finding, Resource } from "../analysis/advisor/findings.ts";
import { rank, traversalShare } from "../analysis/advisor/rules/support/ranking.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import { mayBeGpu } from "./devices.ts";
import { measureEach, type Scenes } from "./index.ts";
import { type Gpu, NoDeviceError } from "./runner.ts";
import { fixOf, measuredSaving, withMeasuredFix, withTimedBuilds } from "./savings.ts";
import type { SessionOptions } from "./session.ts";
import type { MeasuredFix, MeasuredWhatIf, Measurement, MeasureReport } from "./types.ts";

/** Each costs a build and a few traces of the frame. */
const MAX_MEASURED_FINDINGS = 10;
/** These fill any GPU, and bound the time of a check. */
const MAX_CHECKED_RAYS = 2 ** 23;
const BUDGET_NS = 500e6;

interface Trial extends Pick<SessionOptions, "onProgress"> {
  gpu: Gpu;
  /** Only the GPU that made the capture will do. Without it, or if it fails, the findings stay as they are. */
  isGpuOptional?: boolean;
}

function tryFixes(
  capture: Capture,
  scenes: Scenes,
  fixes: MeasuredWhatIf[],
  trial: Trial,
): Promise<MeasureReport[]> {
  const { gpu, isGpuOptional: onlyOnCapturedGpu, onProgress } = trial;
  const options = {
    tracesOnly: true,
    maxRays: MAX_CHECKED_RAYS,
    budgetNs: BUDGET_NS,
    onlyOnCapturedGpu,
    onProgress,
  };
  return measureEach(
    capture,
    scenes,
    gpu,
    fixes.map((fix) => [fix]),
    options,
  );
}

function measurementOf(reports: readonly MeasureReport[]): Measurement {
  const [{ device, rayCount, agreement, before, programNs }] = reports;
  return { device, fixCount: reports.length, rayCount, agreement, traceNs: before.traceNs, programNs };
}

/** What rays and builds weigh against each other: their real times where both are known, and else the model's work. */
function weightsOf(
  { totals, parts }: CheckReport,
  findings: readonly Finding[],
  programNs?: number,
): Record<Resource, number> {
  const buildNs = findings.find(({ saving }) => saving?.resource === "build" && saving.totalNs)?.saving
    ?.totalNs;
  return programNs && buildNs
    ? { ...totals, work: programNs * traversalShare(parts), build: buildNs }
    : totals;
}

/** The report, with measured savings for its first findings. */
export async function measureFindings<Report extends CheckReport>(
  capture: Capture,
  scenes: Scenes,
  report: Report,
  trial: Trial,
): Promise<Report & { measurement?: Measurement }> {
  if (trial.isGpuOptional && !mayBeGpu(capture.origin.device)) return report;
  const hasRays = capture.dispatches.some(({ rayCount }) => rayCount > 0);
  const tried = report.findings
    .filter((finding) => hasRays && fixOf(finding))
    .slice(0, MAX_MEASURED_FINDINGS);
  let reports: MeasureReport[];
  try {
    reports = await tryFixes(
      capture,
      scenes,
      tried.flatMap((finding) => fixOf(finding) ?? []),
      trial,
    );
  } catch (error) {
    if (!trial.isGpuOptional || !(error instanceof InputError)) throw error;
    if (error instanceof NoDeviceError) return report;
    const message = `The savings are modelled, as measuring failed: ${error.message}`;
    return { ...report, warnings: [...report.warnings, { code: "not-measured", message }] };
  }
  const findings = report.findings.map((finding) =>
    tried.includes(finding)
      ? withMeasuredFix(finding, reports[tried.indexOf(finding)])
      : withTimedBuilds(finding),
  );
  const measurement = reports.length > 0 ? measurementOf(reports) : undefined;
  return {
    ...report,
    findings: rank({ ...report, totals: weightsOf(report, findings, measurement?.programNs) }, findings),
    measurement,
    warnings: [...new Set([...report.warnings, ...(reports[0]?.warnings ?? [])])],
  };
}

/** Tries one fix, from `fixOf`. */
export async function measureFix(
  capture: Capture,
  scenes: Scenes,
  fix: MeasuredWhatIf,
  trial: Trial,
): Promise<MeasuredFix> {
  const [report] = await tryFixes(capture, scenes, [fix], trial);
  const { before, after = before, warnings } = report;
  return {
    saving: measuredSaving(report),
    savedBytes: before.structureBytes - after.structureBytes,
    measurement: measurementOf([report]),
    warnings: warnings.filter((warning) => !capture.warnings.includes(warning)),
  };
}
