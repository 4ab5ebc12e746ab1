import {
  DETAIL_BIT,
  ENTRY_BYTES,
  FIRST_BIT,
  MAX_NUMBER,
  NARROW_CLOCK_TICKS,
  NUMBER_BITS,
  ON_BIT,
  PROBE_SHIFT,
  SKIPPED_BIT,
  WORK_SHIFT,
} from "../../../../spirv/log-layout";

const TWO_BITS: u32 = 0x40000000;

/** An entry of the log, with its detail if it has one. A field that was cut short is read as the middle of its range. */
@unmanaged
export class Entry {
  endTick: u32;
  timing: u32;
  laneWord: u32;
  rayWord: u32;
  callee: u32;
  served: u32;
  shader: u32;
  instance: u32;

  @inline get next(): Entry {
    return changetype<Entry>(changetype<usize>(this) + (this.hasDetail ? 2 * ENTRY_BYTES : ENTRY_BYTES));
  }

  @inline fits(end: usize): bool {
    return changetype<usize>(this) < end && changetype<usize>(this.next) <= end;
  }

  /** The kernel clears this bit once the entry is in a lap. */
  @inline get isWaiting(): bool {
    return (this.laneWord & ON_BIT) !== 0;
  }

  /** The position of its lane's first entry; in that one, the tick at which the launch began. */
  @inline get number(): u32 {
    return this.laneWord & MAX_NUMBER;
  }

  @inline get isFirst(): bool {
    return (this.laneWord & FIRST_BIT) !== 0;
  }

  @inline get isSkipped(): bool {
    return (this.laneWord & SKIPPED_BIT) !== 0;
  }

  @inline get hasDetail(): bool {
    return (this.rayWord & DETAIL_BIT) !== 0;
  }

  @inline get ray(): u32 {
    return this.rayWord & MAX_NUMBER;
  }

  @inline get ending(): u32 {
    return (this.rayWord & ~DETAIL_BIT) >> NUMBER_BITS;
  }

  @inline get ticks(): f32 {
    const ticks = reinterpret<f32>((this.timing & 0xffff0000) | 0x8000);
    return ticks < 0 ? abs<f32>(ticks + <f32>NARROW_CLOCK_TICKS) : ticks;
  }

  @inline get probeTicks(): f32 {
    return <f32>((((this.endTick >> PROBE_SHIFT) - this.timing) & 0xff) << PROBE_SHIFT);
  }

  @inline get work(): f32 {
    return reinterpret<f32>(TWO_BITS | (((this.timing >> 8) & 0xff) << WORK_SHIFT));
  }
}
