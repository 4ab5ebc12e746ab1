import { sumValues } from "../../../../model/collections.ts";
import { type Dispatch, launchCoordinates, launchCount } from "../../../../model/dispatches.ts";
import type { RayBatch } from "../../../../model/rays.ts";
import { ACTIVITY_COUNT, Z_95 } from "../../../../model/shader-times.ts";
import { hasTicks, isTimed, ticksOf } from "../../../../model/time-sums.ts";
import { formatCount, formatShare } from "../../../../model/units.ts";
import type { Observation, Rule } from "../support/rule.ts";
import { passTitle, sureShare, timeShare, weightsIn } from "../support/shader-times.ts";
import { dispatchCulprit, measured } from "../support/wording.ts";

const TOP = 0.01;
const MIN_SHARE_IN_TOP = 0.15;
const MIN_FRAME_SHARE = 0.03;
const MIN_LAUNCHES = 500;
/** The tallies of all dispatches together take ten bytes for each of this many launches. */
const MAX_LAUNCHES = 2 ** 24;
const MAX_CALLS = 0xffff;

/** Picks the tail by its rays and calls, not by its time: a few launches are slow in any run, as when the GPU turns to another program. */
class LaunchTally {
  readonly #calls: Uint16Array;
  readonly #ticks: Float32Array;
  readonly #squaredTicks: Float32Array;

  constructor({ size }: Dispatch) {
    this.#calls = new Uint16Array(launchCount(size));
    this.#ticks = new Float32Array(launchCount(size));
    this.#squaredTicks = new Float32Array(launchCount(size));
  }

  add(batch: RayBatch): void {
    if (!isTimed(batch)) return;
    for (let row = 0; row < batch.count && hasTicks(batch, row); row++) {
      const launch = batch.launch[row];
      this.#calls[launch] = Math.min(
        MAX_CALLS,
        this.#calls[launch] + 1 + batch.anyHitCount[row] + batch.intersectionCount[row],
      );
      for (let activity = 0; activity < ACTIVITY_COUNT; activity++) {
        const ticks = ticksOf(batch, row, activity);
        this.#ticks[launch] += ticks;
        this.#squaredTicks[launch] += ticks * ticks * batch.activeLanes[row * ACTIVITY_COUNT + activity];
      }
    }
  }

  /** Nothing where too few launches traced rays. */
  tail():
    | {
        share: number;
        margin: number;
        launchShare: number;
        minCalls: number;
        medianCalls: number;
        worst: number;
      }
    | undefined {
    const calls = this.#calls.filter(Boolean).sort();
    if (calls.length < MIN_LAUNCHES) return undefined;
    const minCalls = calls[Math.floor(calls.length * (1 - TOP))] + 1;
    let [count, ticks, squaredTicks, worst] = [0, 0, 0, 0];
    for (let launch = 0; launch < this.#calls.length; launch++) {
      if (this.#calls[launch] < minCalls) continue;
      count++;
      ticks += this.#ticks[launch];
      squaredTicks += this.#squaredTicks[launch];
      if (this.#calls[launch] > this.#calls[worst]) worst = launch;
    }
    const total = sumValues(this.#ticks);
    const [share, margin] = [ticks / total, (Z_95 * Math.sqrt(squaredTicks)) / total];
    return {
      share,
      margin,
      launchShare: count / calls.length,
      minCalls,
      medianCalls: calls[calls.length >> 1],
      worst,
    };
  }
}

export const longTail: Rule = {
  id: "long-tail",
  summary: "A few launches with many rays or shader calls take much of a pass's time",
  needs: ["clocks", "rays"],
  watch(context) {
    const { dispatches } = context.capture;
    const weights = weightsIn(context);
    const tallies: (LaunchTally | undefined)[] = [];
    let room = MAX_LAUNCHES;
    for (const index of [...dispatches.keys()].sort((a, b) => weights[b] - weights[a])) {
      const count = launchCount(dispatches[index].size);
      if (weights[index] < MIN_FRAME_SHARE || count > room) continue;
      tallies[index] = new LaunchTally(dispatches[index]);
      room -= count;
    }
    return {
      add: (batch) => tallies[batch.dispatch]?.add(batch),
      finish: () =>
        tallies.flatMap((tally, dispatch): Observation[] => {
          const tail = tally?.tail();
          if (!tail || !(sureShare(tail) >= Math.max(MIN_SHARE_IN_TOP, MIN_FRAME_SHARE / weights[dispatch])))
            return [];
          const object = { ...dispatchCulprit(context, dispatch), launch: tail.worst };
          const place = launchCoordinates(dispatches[dispatch].size, tail.worst).join(", ");
          return [
            {
              severity: "hint",
              message: `In ${passTitle(context, dispatch)}, ${formatShare(tail.launchShare)} of the launches take ${formatShare(tail.share, 0)} of the time. Each makes ${formatCount(tail.minCalls)} or more rays and any-hit or intersection calls, where the median launch makes ${formatCount(tail.medianCalls)}. The worst is (${place}).`,
              objects: [object],
              subject: object,
              evidence: [measured("their part of the pass", tail.share, "share")],
              fix: "Follow that launch's rays in `rayscope view`. Bound the length of paths, end them sooner by Russian roulette, or limit the layers of alpha-tested geometry that a ray passes.",
              cost: timeShare(tail.share * weights[dispatch]),
            },
          ];
        }),
    };
  },
};
