// Tells real divergences from those of chance. Two correct frames with other samples diverge in many launches, but each
// way as often as its opposite; so what is left over, where it is far beyond that count's spread, is real (a sign test).
import { groupsOf, sumOf, sumValues } from "../../../model/collections.ts";
import type { PathKind } from "../../paths/kinds.ts";
import { type Divergence, opposite } from "./divergences.ts";

/** Standard deviations. Chance gets this far once in three million tries. */
const MIN_DEVIATIONS = 5;
/** Samples of neighbouring launches are seldom independent, so a small excess is not trusted however sure it looks. */
const MIN_EXCESS = 0.1;
/** Rounding alone changes up to this part of the launches, where rays graze an edge. */
const ROUNDING_SHARE = 1e-4;
const MIN_LAUNCHES = 3;
const MOST = 2 / 3;
/** With this part of its launches resampled, a dispatch draws other random numbers in the two captures. */
const NOISY_SHARE = 0.01;

export interface Group {
  divergence: Divergence;
  kinds: Set<PathKind>;
  /** Launches by their `chance`. */
  counts: { sure: number; sample: number; "any-hit": number };
  /** What remains of them once chance is taken off. */
  launchCount: number;
}

/** Those with one key are worded as one, but for their objects. */
export function keyOf({ change, kind, rayClass, from, to }: Divergence): string {
  return change === "other-ray"
    ? `${change} ${from} ${to}`
    : `${change} ${kind === "shadow"} ${rayClass} ${from} ${to}`;
}

export class Tally {
  readonly groups: Group[] = [];
  resampledCount = 0;
  readonly #positions = new Map<string, number>();
  readonly #launchCount: number;

  constructor(launchCount: number) {
    this.#launchCount = launchCount;
  }

  get isNoisy(): boolean {
    return this.resampledCount >= NOISY_SHARE * this.#launchCount;
  }

  /** Gives the position of its group. */
  add(divergence: Divergence): number {
    const key = `${keyOf(divergence)} ${divergence.object}`;
    const position = this.#positions.get(key) ?? this.groups.length;
    this.#positions.set(key, position);
    this.groups[position] ??= {
      divergence,
      kinds: new Set(),
      counts: { sure: 0, sample: 0, "any-hit": 0 },
      launchCount: 0,
    };
    this.groups[position].kinds.add(divergence.kind);
    this.groups[position].counts[divergence.chance ?? "sure"]++;
    return position;
  }

  /** The real groups, gathered into causes. `reasonOf` keeps apart objects that changed in different ways. */
  causes(reasonOf: (divergence: Divergence) => string): Group[][] {
    const poolOf = (divergence: Divergence): string => `${keyOf(divergence)} ${reasonOf(divergence)}`;
    const isNoisy = this.isNoisy;
    const byChance = ({ counts }: Group): number => counts.sample + (isNoisy ? counts["any-hit"] : 0);
    const sure = ({ counts }: Group): number => counts.sure + (isNoisy ? 0 : counts["any-hit"]);
    const against = new Map<string, Map<number, number>>();
    for (const group of this.groups) {
      const reverse = opposite(group.divergence);
      if (!reverse) continue;
      const pool = poolOf(reverse);
      against.set(pool, (against.get(pool) ?? new Map()).set(reverse.object, byChance(group)));
    }
    const floor = Math.max(MIN_LAUNCHES, ROUNDING_SHARE * this.#launchCount);
    return groupsOf(this.groups, ({ divergence }) => poolOf(divergence)).flatMap((pool) => {
      const { divergence } = pool[0];
      if (isNoisy && divergence.change === "other-direction") return [];
      const reverses = against.get(poolOf(divergence));
      const excess = (count: number, reverse: number): number =>
        count - reverse >
        Math.max(MIN_DEVIATIONS * Math.sqrt(count + reverse), MIN_EXCESS * (count + reverse))
          ? count - reverse
          : 0;
      const reverseOf = ({ divergence: { object } }: Group): number => reverses?.get(object) ?? 0;
      const own = pool.map((group) => excess(byChance(group), reverseOf(group)));
      // An effect may lie in a few objects, or be spread so thinly over many that only their sum shows it.
      const whole = excess(sumOf(pool, byChance), sumOf(reverses?.values() ?? [], Number));
      const gains = pool.map((group) => Math.max(0, byChance(group) - reverseOf(group)));
      const isSpread = sumValues(own) < MOST * whole;
      for (const [at, group] of pool.entries())
        group.launchCount =
          sure(group) + (isSpread ? Math.round((gains[at] * whole) / sumValues(gains)) : own[at]);
      const real = pool
        .filter(({ launchCount }) => launchCount > 0)
        .sort((a, b) => b.launchCount - a.launchCount);
      return sumOf(real, ({ launchCount }) => launchCount) >= floor ? [real] : [];
    });
  }
}
