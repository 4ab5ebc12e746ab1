const PERIOD_FRACTION_BITS = 32n;
/** With more than these, a clock runs for years before it wraps. */
const MAX_WRAPPING_BITS = 56;

/** Turns a device's timestamps into times that keep rising. Intel's have 36 bits, and wrap about once an hour. */
export class GpuClock {
  /** Nanoseconds a tick, in fixed point, which is exact far beyond what a number holds. */
  readonly #period: bigint;
  readonly #bits: number;
  #latest: { ticks: bigint; cpuNs: bigint } | undefined;

  constructor(nsPerTick: number, validBits: number) {
    this.#period = BigInt(Math.round(nsPerTick * 2 ** Number(PERIOD_FRACTION_BITS)));
    this.#bits = validBits;
  }

  /** `cpuNs` is about when it was written: right to within half a turn of the GPU's clock. */
  toNs(ticks: bigint, cpuNs: bigint): bigint {
    const wraps = this.#bits <= MAX_WRAPPING_BITS && this.#period > 0n;
    return ((wraps ? this.#unwrap(ticks, cpuNs) : ticks) * this.#period) >> PERIOD_FRACTION_BITS;
  }

  /** The time between two timestamps that are less than a turn apart. */
  durationNs(first: bigint, last: bigint): number {
    return Number((BigInt.asUintN(this.#bits, last - first) * this.#period) >> PERIOD_FRACTION_BITS);
  }

  #unwrap(ticks: bigint, cpuNs: bigint): bigint {
    // The first counts as being in the second turn, since earlier ones may follow it.
    const latest = this.#latest ?? {
      ticks: BigInt.asUintN(this.#bits, ticks) + (1n << BigInt(this.#bits)),
      cpuNs,
    };
    const expected = latest.ticks + ((cpuNs - latest.cpuNs) << PERIOD_FRACTION_BITS) / this.#period;
    this.#latest = { ticks: expected + BigInt.asIntN(this.#bits, ticks - expected), cpuNs };
    return this.#latest.ticks;
  }
}
