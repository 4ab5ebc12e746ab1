// What a change in the counters means for a GPU's time. `npm run bench:model` fits the figures, and judges them.

import { sumOf } from "../../model/collections.ts";
import { WEIGHTED_COUNTERS, type WORK_WEIGHTS } from "../traversal/work.ts";
import type { TimeEstimate } from "./types.ts";

export type CountsPerRay = Record<keyof typeof WORK_WEIGHTS, number>;

export interface TimeModel {
  /** In steps, as are the weights. No change saves this. */
  perRay: number;
  weights: CountsPerRay;
  /** How far the truth may lie below and above the saving. A driver's tree more often beats the model's than not. */
  errors: Record<"low" | "high", ModelError>;
}

/** In the logarithm of the ratio of times: for any change, and for each unit of `changeSize`. */
export interface ModelError {
  fixed: number;
  relative: number;
}

/** Apart from `WORK_WEIGHTS`, which must stay as they are because budgets hold limits on work. */
export const TIME_MODEL: TimeModel = {
  perRay: 4.2,
  weights: {
    steps: 1,
    triangleTests: 1.4,
    instancesEntered: 2.7,
    anyHitCandidates: 4.8,
    proceduralCandidates: 12,
  },
  errors: { low: { fixed: 0.01, relative: 0.38 }, high: { fixed: 0.01, relative: 0.9 } },
};

export interface ModelledChange {
  logRatio: number;
  /** The root of how much moved, up or down: a gain in one counter and a loss in another are both uncertain. */
  changeSize: number;
}

export function modelChange(
  before: CountsPerRay,
  after: CountsPerRay,
  { perRay, weights }: TimeModel,
): ModelledChange {
  const timeOf = (counts: CountsPerRay): number =>
    perRay + sumOf(WEIGHTED_COUNTERS, (name) => weights[name] * counts[name]);
  const moved = sumOf(WEIGHTED_COUNTERS, (name) => weights[name] * Math.abs(after[name] - before[name]));
  return {
    logRatio: Math.log(timeOf(after) / timeOf(before)),
    changeSize: Math.sqrt(moved / timeOf(before)),
  };
}

/** `samplingMargin` is a share of the work, and widens the range. */
export function estimateSaving(
  before: CountsPerRay,
  after: CountsPerRay,
  samplingMargin = 0,
  model = TIME_MODEL,
): TimeEstimate {
  const { logRatio, changeSize } = modelChange(before, after, model);
  const errorOf = ({ fixed, relative }: ModelError): number =>
    Math.hypot(fixed + relative * changeSize, samplingMargin);
  const savingAt = (offset: number): number => 1 - Math.exp(logRatio + offset);
  const { low, high } = model.errors;
  return { timeShare: savingAt(0), range: { low: savingAt(errorOf(low)), high: savingAt(-errorOf(high)) } };
}
