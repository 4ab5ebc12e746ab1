import type { Capture } from "../../model/capture.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import type { RayBatch } from "../../model/rays.ts";
import { ACTIVITY_COUNT, Activity } from "../../model/shader-times.ts";
import {
  geometryIn,
  hasTicks,
  instanceIn,
  isTimed,
  stageIn,
  type TimedRays,
  ticksOf,
} from "../../model/time-sums.ts";
import { dispatchInstances } from "../statistics/dispatch-instances.ts";
import { TimedPass } from "./timed-pass.ts";
import type { TimeFilter } from "./types.ts";

/** Gives the function that reads what a ray adds to its pass, in nanoseconds. A filter keeps only some of that. */
export async function rayTimeReader(
  capture: Capture,
  dispatch: DispatchIndex,
  filter: TimeFilter = {},
): Promise<(batch: RayBatch, row: number) => number> {
  const pass = TimedPass.of(capture, dispatch);
  if (!pass)
    throw new InputError(
      `the shaders of dispatch ${dispatch} were not timed. Capture a Vulkan program on a device with a shader clock.`,
    );
  const { nsPerTick } = pass;
  if (nsPerTick === undefined)
    throw new InputError(
      `the time of dispatch ${dispatch} cannot be put in nanoseconds. \`rayscope profile\` has its shares.`,
    );
  const tlases = filter.structure === undefined ? undefined : await dispatchInstances(capture, dispatch);

  const matches = (batch: TimedRays, row: number, activity: number): boolean => {
    const site = batch.site[row];
    if (filter.site !== undefined && (site !== filter.site || activity === Activity.launch)) return false;
    if (
      filter.part !== undefined &&
      pass.partOf(activity, site, stageIn(batch, row, activity)) !== filter.part
    )
      return false;
    if (!tlases) return true;
    const geometry = geometryIn(batch, row, activity);
    const isGeometry = filter.geometry === undefined || geometry === NONE || geometry === filter.geometry;
    return (
      isGeometry && tlases.get(batch.tlas[row])?.blas[instanceIn(batch, row, activity)] === filter.structure
    );
  };
  let checked: TimedRays | undefined;
  return (batch, row) => {
    if (batch !== checked) checked = isTimed(batch) ? batch : undefined;
    if (!checked || !hasTicks(checked, row)) return Number.NaN;
    let ticks = 0;
    for (let activity = 0; activity < ACTIVITY_COUNT; activity++)
      if (matches(checked, row, activity)) ticks += ticksOf(checked, row, activity);
    return ticks * nsPerTick;
  };
}
