import { lastAtOrBelow } from "../../../model/collections.ts";

/** RDNA3 keeps only this much of a reading, so no more of any reading is used. */
export const READING_BITS = 36;
const READING_RANGE = 2 ** READING_BITS;

/** Readings are a few ticks off, so the rate is taken only between ones this far apart: 10 µs at the usual 100 MHz. */
const MIN_TICKS_APART = 1000;

/** Turns shader clocks, whose rate changes with load, into ticks of the GPU's fixed-rate clock. */
export class ShaderClock {
  /** `ticks` count from the first reading. */
  readonly #points: { time: number; ticks: number }[] = [];
  #firstReading: number | undefined;

  /** The reading that `ticksAt` counts from. Without any, it counts from the start of the stream. */
  get firstReading(): number | undefined {
    return this.#firstReading;
  }

  get pointCount(): number {
    return this.#points.length;
  }

  addReading(time: number, reading: number): void {
    this.#firstReading ??= reading;
    const ticks = (((reading - this.#firstReading) % READING_RANGE) + READING_RANGE) % READING_RANGE;
    const last = this.#points.at(-1);
    const isApart = !last || (time > last.time && ticks - last.ticks >= MIN_TICKS_APART);
    // More than half the range ahead is a step backward.
    if (isApart && ticks < READING_RANGE / 2) this.#points.push({ time, ticks });
  }

  /** Interpolates between readings. With fewer than two, the nominal rate applies. */
  ticksAt(time: number, nominalTicksPerClock: number): number {
    const points = this.#points;
    if (points.length < 2) return (time - (points[0]?.time ?? 0)) * nominalTicksPerClock;
    const before = lastAtOrBelow(points, time, (point) => point.time);
    const index = Math.max(0, Math.min(before, points.length - 2));
    const from = points[index];
    const to = points[index + 1];
    return from.ticks + ((time - from.time) * (to.ticks - from.ticks)) / (to.time - from.time);
  }
}
