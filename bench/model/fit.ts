// Fits the model of time to trials, and judges it on others.

import {
  estimateSaving,
  type ModelError,
  modelChange,
  TIME_MODEL,
  type TimeModel,
} from "../../src/analysis/what-if/estimate.ts";
import { groupsOf, quantile, sumOf } from "../../src/model/collections.ts";
import type { Trial } from "./trials.ts";

/** Together above the 90% that is promised, as new scenes bring new surprises. Warnings rest on the low end. */
const COVERAGE = { low: 0.975, high: 0.96 };
/** Two measurements differ by up to this. */
const MIN_ERROR = 0.01;
/** Too few scenes have procedural boxes to fit their weight. A step is the unit. */
const FITTED_WEIGHTS = ["triangleTests", "instancesEntered", "anyHitCandidates"] as const;

/** Positive where the driver saved more than the model said. */
function residualOf(
  { measured, modelled }: Trial,
  model: TimeModel,
  shape: number,
): { residual: number; changeSize: number } {
  const { logRatio, changeSize } = modelChange(modelled[shape].before, modelled[shape].after, model);
  return { residual: logRatio - Math.log(1 - measured), changeSize };
}

export function meanResidual(trials: readonly Trial[], model: TimeModel, shape: number): number {
  return sumOf(trials, (trial) => Math.abs(residualOf(trial, model, shape).residual)) / trials.length;
}

/** Least absolute error, one figure at a time, so that a few wild trials do not decide. */
export function fitWeights(trials: readonly Trial[], shape: number): TimeModel {
  let best: TimeModel = {
    ...TIME_MODEL,
    perRay: 10,
    weights: { ...TIME_MODEL.weights, triangleTests: 1, instancesEntered: 1, anyHitCandidates: 1 },
  };
  for (let factor = 2; factor > 1.005; factor **= 0.97) {
    for (const name of ["perRay", ...FITTED_WEIGHTS] as const) {
      for (const by of [factor, 1 / factor]) {
        const { perRay, weights } = best;
        const tried =
          name === "perRay"
            ? { ...best, perRay: perRay * by }
            : { ...best, weights: { ...weights, [name]: weights[name] * by } };
        if (meanResidual(trials, tried, shape) < meanResidual(trials, best, shape)) best = tried;
      }
    }
  }
  return best;
}

/** The variants of a scene share the first word of their names. */
export function byScene(trials: readonly Trial[]): Trial[][] {
  return groupsOf(trials, ({ scene }) => scene.split(" ")[0]);
}

/** The errors are those of each scene's trials under weights that were fitted without that scene. */
export function fitModel(trials: readonly Trial[], shape = 0): TimeModel {
  const residuals = byScene(trials).flatMap((own) => {
    const model = fitWeights(
      trials.filter((trial) => !own.includes(trial)),
      shape,
    );
    return own.map((trial) => residualOf(trial, model, shape));
  });
  // Quantile regression: for each slope the intercept that gives the coverage, and of those the least pinball loss.
  const errorOf = (sign: number, coverage: number): ModelError => {
    const fits = Array.from({ length: 201 }, (_, step) => {
      const relative = step / 100;
      const rests = residuals
        .map(({ residual, changeSize }) => sign * residual - relative * changeSize)
        .sort((a, b) => a - b);
      const fixed = Math.max(MIN_ERROR, quantile(rests, coverage));
      const loss = sumOf(rests, (rest) => (rest - fixed) * (rest > fixed ? coverage : coverage - 1));
      return { error: { fixed, relative }, loss };
    });
    return fits.reduce((best, one) => (one.loss < best.loss ? one : best)).error;
  };
  return {
    ...fitWeights(trials, shape),
    errors: { low: errorOf(-1, COVERAGE.low), high: errorOf(1, COVERAGE.high) },
  };
}

/** Spearman's coefficient. Equal values share the mean of their ranks. */
function rankCorrelation(xs: number[], ys: number[]): number {
  const [a, b] = [xs, ys].map((values) =>
    values.map((value) => sumOf(values, (other) => Math.sign(value - other))),
  );
  const dot = (x: number[], y: number[]): number => x.reduce((sum, value, at) => sum + value * y[at], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

export interface Judgement {
  count: number;
  /** Trials whose measured saving lies in the range. */
  coveredCount: number;
  medianWidth: number;
  meanError: number;
  rankCorrelation: number;
}

export function judge(trials: readonly Trial[], model: TimeModel): Judgement {
  const rows = trials.map(({ measured, modelled: [{ before, after }] }) => ({
    measured,
    ...estimateSaving(before, after, 0, model),
  }));
  return {
    count: rows.length,
    coveredCount: rows.filter(({ measured, range }) => range.low <= measured && measured <= range.high)
      .length,
    medianWidth: quantile(
      rows.map(({ range }) => range.high - range.low).sort((a, b) => a - b),
      0.5,
    ),
    meanError: sumOf(rows, ({ measured, timeShare }) => Math.abs(measured - timeShare)) / rows.length,
    rankCorrelation: rankCorrelation(
      rows.map(({ timeShare }) => timeShare),
      rows.map(({ measured }) => measured),
    ),
  };
}
