// Turns the samples of a session into what `measure` reports.

import { siteNames } from "../analysis/paths/site-names.ts";
import type { Capture } from "../model/capture.ts";
import { sumOf } from "../model/collections.ts";
import { hex64 } from "../model/common.ts";
import { digest64 } from "../model/digests.ts";
import { counted, formatShare } from "../model/units.ts";
import type { Warning } from "../model/warnings.ts";
import { madeCapture } from "./devices.ts";
import { programTimes } from "./program-time.ts";
import type { SessionResult } from "./session.ts";
import { changeOf, medianOf, quartilesOf, sumSamples } from "./statistics.ts";
import type { Costs, DispatchTime, GpuDevice, MeasuredWhatIf, MeasureReport, TraceTime } from "./types.ts";

const MAX_DISAGREEING_SHARE = 0.001;
const MAX_QUIET_SPREAD = 0.05;

function traceTime(samples: readonly number[]): TraceTime {
  return { traceNs: medianOf(samples), traceQuartiles: quartilesOf(samples) };
}

function warningsOf(
  capture: Capture,
  device: GpuDevice,
  result: SessionResult,
  before: TraceTime,
): Warning[] {
  const { agreement, invalidRayCount, dispatches } = result;
  const warnings: Warning[] = [];
  const warnIf = (isSo: boolean, code: string, message: string, count?: number): void => {
    if (isSo) warnings.push({ code, message, count });
  };
  const disagreed = agreement.compared - agreement.agreed;
  warnIf(
    disagreed > agreement.compared * MAX_DISAGREEING_SHARE,
    "driver-disagrees",
    `${counted(disagreed, "ray")} (${formatShare(disagreed / agreement.compared)}) did not end where the capture says, so the scene may not be what the program's GPU saw. \`rayscope replay\` tells them apart.`,
    disagreed,
  );
  warnIf(
    invalidRayCount > 0,
    "rays-left-out",
    `${counted(invalidRayCount, "ray was", "rays were")} not traced, for values that Vulkan forbids or for lack of a TLAS. \`rayscope check\` names them.`,
    invalidRayCount,
  );
  const substituted = dispatches.filter(
    ({ dispatch, method }) =>
      (capture.dispatches[dispatch].kind === "ray-tracing") !== (method === "pipeline"),
  );
  warnIf(
    substituted.length > 0,
    "other-trace-method",
    `${device.name} traces only with ${device.traceMethods[0] === "pipeline" ? "pipelines" : "queries"}, unlike ${counted(substituted.length, "dispatch", "dispatches")} of the program.`,
    substituted.length,
  );
  const spread = (before.traceQuartiles.upperNs - before.traceQuartiles.lowerNs) / before.traceNs;
  warnIf(
    spread > MAX_QUIET_SPREAD,
    "noisy-device",
    `The interquartile range is ${formatShare(spread, 0)} of the time, which hides small changes. Close what else uses the device, or raise \`rayscope measure --rounds\`.`,
  );
  return warnings;
}

function workloadOf(
  { builds, dispatches }: Capture,
  result: SessionResult,
  whatIfs: readonly MeasuredWhatIf[],
): string {
  const rays = result.dispatches.map(({ dispatch, rayCount }) => {
    const { size, hitCount, anyHitCount } = dispatches[dispatch];
    return [dispatch, size, rayCount, hitCount, anyHitCount];
  });
  const structures = builds.map(({ kind, flags, contentHash }) => [kind, flags, hex64(contentHash)]);
  return hex64(digest64(new TextEncoder().encode(JSON.stringify([rays, structures, whatIfs]))));
}

/** The captured frame against one variant of the session. Without what-ifs, the captured frame alone. */
export function reportOf(
  capture: Capture,
  device: GpuDevice,
  result: SessionResult,
  whatIfs: readonly MeasuredWhatIf[],
  variant: number,
): MeasureReport {
  const totalSamples = (at: number): number[] =>
    sumSamples(result.dispatches.map(({ samples }) => samples[at]));
  const costsOf = (at: number): Costs => {
    const { buildSamples, structureBytes } = result.variants[at];
    return {
      ...traceTime(totalSamples(at)),
      buildNs: medianOf(buildSamples),
      buildQuartiles: quartilesOf(buildSamples),
      structureBytes,
    };
  };
  const isChanged = whatIfs.length > 0;
  const inProgram = madeCapture(device, capture.origin.device) ? programTimes(capture) : undefined;
  const dispatches = result.dispatches.map(
    ({ dispatch, rayCount, method, scaledBy, samples, sites }): DispatchTime => ({
      dispatch,
      label: capture.dispatches[dispatch].label,
      size: capture.dispatches[dispatch].size,
      rayCount,
      method,
      scaledBy: scaledBy === 1 ? undefined : scaledBy,
      programNs: inProgram?.get(dispatch),
      before: traceTime(samples[0]),
      ...(isChanged && {
        after: traceTime(samples[variant]),
        change: changeOf(samples[0], samples[variant]),
      }),
      sites:
        sites.size > 0
          ? [...sites].map(([site, own]) => ({
              site,
              source: siteNames(capture, dispatch)[site],
              rayCount: own.rayCount,
              ...traceTime(own.samples),
            }))
          : undefined,
    }),
  );
  const before = costsOf(0);
  const programNs = sumOf(dispatches, (dispatch) => dispatch.programNs ?? Number.NaN);
  return {
    device,
    provenance: "measured",
    workload: workloadOf(capture, result, whatIfs),
    rayCount: sumOf(dispatches, ({ rayCount }) => rayCount),
    agreement: result.agreement,
    before,
    ...(isChanged && {
      whatIfs: [...whatIfs],
      after: costsOf(variant),
      change: {
        trace: changeOf(totalSamples(0), totalSamples(variant)),
        build: changeOf(result.variants[0].buildSamples, result.variants[variant].buildSamples),
        changedRayCount: result.variants[variant].changedRayCount,
      },
    }),
    programNs: programNs || undefined,
    dispatches,
    warnings: [...capture.warnings, ...warningsOf(capture, device, result, before)],
  };
}
