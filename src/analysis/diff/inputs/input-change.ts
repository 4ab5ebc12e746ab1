// A difference in what the program passed to Vulkan, as against one in what that cost.
import { flagNames } from "../../../model/flags.ts";
import { formatCount } from "../../../model/units.ts";

export interface InputChange {
  /** Such as `mask`, `geometry flags` or `tMin`. */
  input: string;
  /** Absent where the values differ from case to case, or are too long to show. */
  before?: string;
  after?: string;
  /** How many instances, geometries or records it concerns. */
  count?: number;
  /** Such as "its mask went from 0xff to 0x01". */
  text: string;
}

export function hexByte(value: number): string {
  return `0x${value.toString(16).padStart(2, "0")}`;
}

/** Bits without a name are shown as a number. */
export function flagsText(table: Record<string, number>, value: number): string {
  const unnamed = Object.values(table).reduce((rest, bit) => rest & ~bit, value);
  return [...flagNames(table, value), ...(unnamed ? [hexByte(unnamed)] : [])].join(" | ") || "none";
}

/**
 * Sums up one input over pairs of values. `owner` words whose it is, given how many pairs differ: "its mask", or
 * "the mask of 3 of its 8 instances".
 */
export function changeOfPairs<Value>(
  input: string,
  pairs: readonly (readonly [Value | undefined, Value | undefined])[],
  owner: (count: number) => string,
  show?: (value: Value) => string,
): InputChange[] {
  const differing = pairs.filter(
    (pair): pair is [Value, Value] => pair[0] !== undefined && pair[1] !== undefined && pair[0] !== pair[1],
  );
  const count = differing.length;
  if (count === 0) return [];
  if (!show) return [{ input, count, text: `${owner(count)} changed` }];
  const [first] = differing;
  const [before, after] = first.map(show);
  return differing.every(([was, is]) => was === first[0] && is === first[1])
    ? [{ input, before, after, count, text: `${owner(count)} went from ${before} to ${after}` }]
    : [{ input, count, text: `${owner(count)} changed, such as from ${before} to ${after}` }];
}

/** "its mask" where all have changed, and else "the mask of 3 of its 8 instances". */
export function ownerAmong(total: number, noun: string, input: string): (count: number) => string {
  return (count) =>
    count === total
      ? `its ${input}`
      : `the ${input} of ${formatCount(count)} of its ${formatCount(total)} ${noun}`;
}
