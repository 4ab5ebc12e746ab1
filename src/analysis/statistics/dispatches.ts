import type { CaptureTables } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { type Dispatch, recordedLaunchCount } from "../../model/dispatches.ts";

export interface DispatchStatistics extends Omit<Dispatch, "sequence" | "history"> {
  dispatch: DispatchIndex;
  /** The launches whose rays were kept: all of them unless there is a resolution scale or a limit. */
  launchCount: number;
  /** Lost rays included. Absent for a dispatch of size 0. */
  raysPerLaunch?: number;
  /** Absent unless the file stores step counts; `steps.provenance` says whose they are. */
  stepsPerRay?: number;
  instancesPerRay?: number;
}

function ratio(total: number, count: number): number | undefined {
  return count > 0 ? total / count : undefined;
}

/** Reads no rays. */
export function dispatchStatistics({ dispatches }: Pick<CaptureTables, "dispatches">): DispatchStatistics[] {
  return dispatches.map(({ sequence: _sequence, history: _history, ...dispatch }, index) => {
    const { steps } = dispatch;
    const launches = recordedLaunchCount(dispatch);
    return {
      dispatch: index,
      ...dispatch,
      launchCount: launches,
      raysPerLaunch: ratio(dispatch.rayCount + dispatch.lostRayCount, launches),
      stepsPerRay: steps && ratio(steps.iterations, steps.rayCount),
      instancesPerRay: steps && ratio(steps.instancesEntered, steps.rayCount),
    };
  });
}
