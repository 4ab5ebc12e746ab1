// How one figure or one time differs between two captures.
import type { FrameTime } from "../timing/index.ts";
import { FIGURE_NAMES, type FigureName, type Figures } from "./figures.ts";
import type { Sides } from "./matching.ts";

/** A side that does not have the figure is absent, and then so is the change. */
export interface Change extends Partial<Sides<number>> {
  delta?: number;
  /** `delta` as a part of `before`. Absent where that is 0. */
  relative?: number;
}

export type Changes = Partial<Record<FigureName, Change>>;

function changeOf(before: number | undefined, after: number | undefined): Change {
  if (before === undefined || after === undefined) return { before, after };
  return {
    before,
    after,
    delta: after - before,
    relative: before === 0 ? undefined : (after - before) / before,
  };
}

export function compareFigures(before: Figures, after: Figures): Changes {
  const known = FIGURE_NAMES.filter((name) => before[name] !== undefined || after[name] !== undefined);
  return Object.fromEntries(known.map((name) => [name, changeOf(before[name], after[name])]));
}

/**
 * - `within-spread`: the spreads of the two sides overlap, so the change may be noise;
 * - `too-few-frames`: a side has no spread to judge by;
 * - `disturbed`: a side holds the recording of rays or a compilation, or only one is of a steady frame.
 */
export type TimeVerdict = "slower" | "faster" | "within-spread" | "too-few-frames" | "disturbed";

export interface SpreadTime extends FrameTime {
  /** The interquartile range of the frames, or the range of all where they are few. Absent for fewer than 3. */
  spread?: { lowNs: number; highNs: number };
}

/** `delta` and `relative` are of the medians. Like the verdict, they need both sides. */
export interface TimeChange extends Partial<Sides<SpreadTime>> {
  deltaNs?: number;
  relative?: number;
  verdict?: TimeVerdict;
}

const MIN_FRAMES_FOR_SPREAD = 3;
const MIN_FRAMES_FOR_QUARTILES = 8;

export function holdsOverhead({ basis }: FrameTime): boolean {
  return basis !== "clean" && basis !== "disturbed";
}

function withSpread(time: FrameTime): SpreadTime {
  if (time.frameCount < MIN_FRAMES_FOR_SPREAD) return time;
  const [lowNs, highNs] =
    time.frameCount < MIN_FRAMES_FOR_QUARTILES
      ? [time.minNs, time.maxNs]
      : [time.lowerQuartileNs, time.upperQuartileNs];
  return { ...time, spread: { lowNs, highNs } };
}

function verdictOn(before: SpreadTime, after: SpreadTime): TimeVerdict {
  if (holdsOverhead(before) || before.basis !== after.basis) return "disturbed";
  if (!before.spread || !after.spread) return "too-few-frames";
  if (after.spread.lowNs > before.spread.highNs) return "slower";
  return after.spread.highNs < before.spread.lowNs ? "faster" : "within-spread";
}

export function compareTimes(
  first: FrameTime | undefined,
  second: FrameTime | undefined,
): TimeChange | undefined {
  const [before, after] = [first && withSpread(first), second && withSpread(second)];
  if (!before || !after) return (before ?? after) && { before, after };
  const { delta, relative } = changeOf(before.medianNs, after.medianNs);
  return { before, after, deltaNs: delta, relative, verdict: verdictOn(before, after) };
}

/** A part's time that has no spread to be judged by counts once it has moved by this much. */
const MIN_UNJUDGED_CHANGE = 0.05;

export function hasMoved(time: TimeChange | undefined): boolean {
  return time?.verdict === "slower" || time?.verdict === "faster";
}

export function mayHaveMoved(time: TimeChange | undefined): boolean {
  return time?.verdict === "too-few-frames" && Math.abs(time.relative ?? 1) >= MIN_UNJUDGED_CHANGE;
}
