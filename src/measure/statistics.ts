// Times are samples, one per round. The two sides of a what-if take turns, so their samples come in pairs.

import { quantile, sumOf, sumValues } from "../model/collections.ts";
import type { Quartiles, TimeChange } from "./types.ts";

/** Rounds cannot see what differs from one build or allocation to the next. */
const MIN_NOISE_SHARE = 0.005;

export const MIN_ROUNDS = 3;
/** By the number of samples, where they are too few for the sign test. */
const STUDENT_T: Record<number, number> = { 3: 4.3, 4: 3.18, 5: 2.78 };

function sorted(samples: readonly number[]): number[] {
  return samples.toSorted((a, b) => a - b);
}

export function medianOf(samples: readonly number[]): number {
  return Math.round(quantile(sorted(samples), 0.5));
}

export function quartilesOf(samples: readonly number[]): Quartiles {
  const [lowerNs, upperNs] = [0.25, 0.75].map((share) => Math.round(quantile(sorted(samples), share)));
  return { lowerNs, upperNs };
}

/** The samples of a whole, from those of its parts. A part with fewer rounds repeats them. */
export function sumSamples(parts: readonly (readonly number[])[]): number[] {
  const length = parts.reduce((most, part) => Math.max(most, part.length), 1);
  return Array.from({ length }, (_, round) =>
    parts.reduce((sum, part) => sum + part[round % part.length], 0),
  );
}

/** The interval is widened to at least `floorNs` on each side. */
export function changeWithin(ns: number, lowNs: number, highNs: number, floorNs: number): TimeChange {
  const [low, high] = [Math.round(Math.min(lowNs, ns - floorNs)), Math.round(Math.max(highNs, ns + floorNs))];
  return { ns, lowNs: low, highNs: high, verdict: high < 0 ? "faster" : low > 0 ? "slower" : "none" };
}

/** The 95% interval of the mean of a few samples. */
function studentInterval(samples: readonly number[]): number[] {
  const { length } = samples;
  const mean = sumValues(samples) / length;
  const variance = sumOf(samples, (sample) => (sample - mean) ** 2) / (length - 1);
  const margin = STUDENT_T[length] * Math.sqrt(variance / length);
  return [mean - margin, mean + margin];
}

/** The median of the paired differences, with the interval of the sign test, which assumes no distribution. */
export function changeOf(before: readonly number[], after: readonly number[]): TimeChange {
  const differences = sorted(after.map((ns, round) => ns - before[round]));
  const { length } = differences;
  const outside = Math.max(0, Math.floor(length / 2 - 0.98 * Math.sqrt(length)));
  const [lowNs, highNs] =
    length in STUDENT_T
      ? studentInterval(differences)
      : [differences[outside], differences[length - 1 - outside]];
  const beforeNs = medianOf(before);
  const change = changeWithin(medianOf(differences), lowNs, highNs, beforeNs * MIN_NOISE_SHARE);
  // However noisy the rounds, nothing saves more than all of its time.
  return { ...change, lowNs: Math.min(change.ns, Math.max(change.lowNs, -beforeNs)) };
}
