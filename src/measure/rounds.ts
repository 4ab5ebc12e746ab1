// How often things are timed, and in what order.

import { MIN_ROUNDS } from "./statistics.ts";

/** Runs something on the device, and returns its time. */
export type Timer = () => Promise<number>;

/** Six are the fewest whose extremes hold the median 19 times in 20. */
export const MIN_TRACE_ROUNDS = 7;
const MAX_TRACE_ROUNDS = 41;
const MAX_BUILD_ROUNDS = 11;
const TRACE_BUDGET_NS = 2e9;
const BUILD_BUDGET_NS = 500e6;
/** A GPU that has waited for its rays needs about this long to raise its clocks. */
const WARM_UP_NS = 100e6;
const MAX_WARM_UP_RUNS = 200;

function clamp(wanted: number, min: number, max: number): number {
  return Math.min(Math.max(Math.ceil(wanted), min), max);
}

/** For a part of the frame's rays, of which one round of all sides takes `roundNs`. */
export function traceRounds(roundNs: number, frameShare: number, budgetNs = TRACE_BUDGET_NS): number {
  return clamp((budgetNs * frameShare) / roundNs, MIN_TRACE_ROUNDS, MAX_TRACE_ROUNDS);
}

export async function warmUp(timer: Timer, runNs: number): Promise<void> {
  await interleave([timer], Math.min(WARM_UP_NS / runNs, MAX_WARM_UP_RUNS));
}

/** Runs the timers in turn, forwards and backwards by turns, so that drift favours none. */
export async function interleave(timers: readonly Timer[], rounds: number): Promise<number[][]> {
  const samples = timers.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    const order = round % 2 ? [...timers.keys()].reverse() : timers.keys();
    for (const at of order) samples[at].push(await timers[at]());
  }
  return samples;
}

/** A build can take seconds, so the first few rounds decide whether there are more. */
export async function interleaveBuilds(
  timers: readonly Timer[],
  maxRounds = MAX_BUILD_ROUNDS,
): Promise<number[][]> {
  const first = await interleave(timers, MIN_ROUNDS);
  const rounds = clamp(BUILD_BUDGET_NS / first[0][0], MIN_ROUNDS, maxRounds);
  const more = await interleave(timers, rounds - MIN_ROUNDS);
  return first.map((samples, at) => [...samples, ...more[at]]);
}
