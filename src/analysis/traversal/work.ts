import type { Cost, Counter } from "../../replay/index.ts";

/**
 * What each event costs, in visits to a box node. A shader call leaves the traversal loop, loads attributes
 * and as a rule samples a texture. The weights are round figures, not fitted to any GPU.
 */
export const WORK_WEIGHTS = {
  steps: 1,
  triangleTests: 0.5,
  instancesEntered: 2,
  anyHitCandidates: 12,
  proceduralCandidates: 12,
} as const satisfies Partial<Record<Counter, number>>;

export const WEIGHTED_COUNTERS = Object.keys(WORK_WEIGHTS) as (keyof typeof WORK_WEIGHTS)[];

/** The counters of traversal as one figure. */
export function workOf(cost: Pick<Cost, keyof typeof WORK_WEIGHTS>): number {
  return WEIGHTED_COUNTERS.reduce((sum, counter) => sum + WORK_WEIGHTS[counter] * cost[counter], 0);
}
