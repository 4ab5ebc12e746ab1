// Pairs the things of two captures in rounds, strongest evidence first. Each round sees what is left.
import { groupBy } from "../../model/collections.ts";

export interface Sides<Value> {
  before: Value;
  after: Value;
}

export const SIDES = ["before", "after"] as const;
export type Side = (typeof SIDES)[number];

export function otherSide(side: Side): Side {
  return side === "before" ? "after" : "before";
}

export interface Match<Item, Evidence> extends Sides<Item[]> {
  /** Absent for what is on one side only. */
  by?: Evidence;
}

export class Matcher<Item, Evidence> {
  readonly left: Sides<Set<Item>>;
  readonly matches: Match<Item, Evidence>[] = [];

  constructor(before: Iterable<Item>, after: Iterable<Item>) {
    this.left = { before: new Set(before), after: new Set(after) };
  }

  add(by: Evidence, group: Sides<Item[]>): void {
    for (const side of SIDES) for (const item of group[side]) this.left[side].delete(item);
    this.matches.push({ ...group, by });
  }

  /** Joins all that is connected by shared keys, where that reaches both sides and `accept` agrees. */
  byKeys(
    by: Evidence,
    keysOf: (item: Item) => readonly unknown[],
    accept: (group: Sides<Item[]>) => boolean = () => true,
  ): void {
    const entries = SIDES.flatMap((side) =>
      [...this.left[side]].map((item) => ({ side, item, keys: keysOf(item) })),
    );
    const holders = groupBy(
      entries.flatMap((entry) => entry.keys.map((key) => ({ key, entry }))),
      ({ key }) => key,
    );
    const seen = new Set<(typeof entries)[number]>();
    for (const first of entries) {
      if (seen.has(first)) continue;
      const group: Sides<Item[]> = { before: [], after: [] };
      const connected = new Set([first]);
      for (const entry of connected) {
        seen.add(entry);
        group[entry.side].push(entry.item);
        for (const key of entry.keys) {
          for (const holder of holders.get(key) ?? []) connected.add(holder.entry);
          holders.delete(key);
        }
      }
      if (group.before.length > 0 && group.after.length > 0 && accept(group)) this.add(by, group);
    }
  }

  /** The matches, then each thing that found none. */
  finish(): Match<Item, Evidence>[] {
    return [
      ...this.matches,
      ...[...this.left.before].map((item) => ({ before: [item], after: [] })),
      ...[...this.left.after].map((item) => ({ before: [], after: [item] })),
    ];
  }
}

export function isOneToOne({ before, after }: Sides<readonly unknown[]>): boolean {
  return before.length === 1 && after.length === 1;
}
