import { lastAtOrBelow } from "../../model/collections.ts";
import type { ClockCalibration } from "../../model/timeline.ts";
import type { Message } from "./protobuf.ts";
import { ClockField, ClockId, SnapshotField } from "./schema.ts";

/** A clock and boot time, read at one moment. */
interface Reading {
  clockNs: bigint;
  bootNs: bigint;
}

const BOOT_CLOCK = `${ClockId.boot}`;

/** The last reading at or before a time, or else the first. Readings are in order. */
function readingAt(readings: readonly Reading[], side: keyof Reading, timeNs: bigint): Reading {
  const last = lastAtOrBelow(readings, timeNs, (reading) => reading[side]);
  return readings[Math.max(last, 0)];
}

/** Relates the clocks of a trace to each other through boot time. */
export class Clocks {
  readonly #readings = new Map<string, Reading[]>([[BOOT_CLOCK, [{ clockNs: 0n, bootNs: 0n }]]]);

  static key(sequenceId: bigint, clockId: bigint): string {
    const isPrivate = clockId >= ClockId.firstPrivate && clockId <= ClockId.lastPrivate;
    return isPrivate ? `${sequenceId}:${clockId}` : `${clockId}`;
  }

  addSnapshot(sequenceId: bigint, snapshot: Message): void {
    const times = new Map<string, bigint>();
    for (const clock of snapshot.messages(SnapshotField.clock)) {
      times.set(
        Clocks.key(sequenceId, clock.integer(ClockField.id) ?? 0n),
        clock.integer(ClockField.timestamp) ?? 0n,
      );
    }
    const bootNs = times.get(BOOT_CLOCK);
    if (bootNs === undefined) return;
    times.delete(BOOT_CLOCK);
    for (const [key, clockNs] of times) {
      const readings = this.#readings.get(key) ?? [];
      this.#readings.set(key, readings);
      readings.push({ clockNs, bootNs });
    }
  }

  convert(timeNs: bigint, from: string, to: string): bigint | undefined {
    if (from === to) return timeNs;
    const [source, target] = [this.#readings.get(from), this.#readings.get(to)];
    if (!source || !target) return undefined;
    const before = readingAt(source, "clockNs", timeNs);
    const bootNs = timeNs - before.clockNs + before.bootNs;
    const after = readingAt(target, "bootNs", bootNs);
    return bootNs - after.bootNs + after.clockNs;
  }

  /** A reading that equates the two clocks is not a measurement: it stands in where none was made. */
  calibrations(gpuClock: string): ClockCalibration[] {
    const measured = this.#readings.get(gpuClock)?.filter(({ clockNs, bootNs }) => clockNs !== bootNs) ?? [];
    return measured.map(({ clockNs, bootNs }) => ({ cpuNs: bootNs, gpuNs: clockNs }));
  }
}
