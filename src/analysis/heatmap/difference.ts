import type { CaptureTables } from "../../model/capture.ts";
import type { DispatchIndex } from "../../model/common.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import { InputError } from "../../model/errors.ts";
import { rangeOf } from "./grid.ts";
import type { Heatmap } from "./index.ts";

/** The dispatch of the same grid and label that has the same place among such dispatches, or else any of that grid. */
export function matchingDispatch(
  before: CaptureTables,
  after: CaptureTables,
  index: DispatchIndex,
): DispatchIndex | undefined {
  const own = before.dispatches[index];
  const sameGrid = (it: Dispatch): boolean =>
    it.size.join() === own.size.join() && it.resolutionScale === own.resolutionScale;
  const alike = ({ dispatches }: CaptureTables): DispatchIndex[] =>
    [...dispatches.keys()].filter((at) => sameGrid(dispatches[at]) && dispatches[at].label === own.label);
  const found = alike(after)[alike(before).indexOf(index)] ?? after.dispatches.findIndex(sameGrid);
  return found < 0 ? undefined : found;
}

export interface HeatmapDifference {
  before: Heatmap;
  after: Heatmap;
  /** After minus before. */
  values: Float32Array;
  /** The 99th percentile of the sizes of the changes, as an end for a colour scale. */
  reach: number;
}

export function heatmapDifference(before: Heatmap, after: Heatmap): HeatmapDifference {
  if (before.provenance !== after.provenance) {
    throw new InputError(
      "One capture has a driver's counts and the other modelled ones. Choose another metric.",
    );
  }
  const values = after.values.map((value, cell) => value - before.values[cell]);
  const sizes = rangeOf(values.filter((value) => value !== 0).map(Math.abs));
  return { before, after, values, reach: sizes?.percentile99 ?? 1 };
}
