// What instrumented shaders measure of themselves. docs/profile.md has the method.

/** The four times of a ray, by their position in its `ticks` and `activeLanes`. */
export const Activity = {
  traversal: 0,
  /** Its closest-hit or miss shader, without the rays that this traces. */
  shader: 1,
  /** Its any-hit, intersection and callable shaders. */
  inner: 2,
  /** The ray generation, compute or fragment shader, from this ray up to the next that is no shadow ray. */
  launch: 3,
} as const;
export const ACTIVITY_COUNT = 4;

/** What the clocks in the shaders of a dispatch counted. */
export interface DispatchClock {
  subgroupSize: number;
  /** The time of the launches that traced no ray. */
  raylessTicks: number;
  /** The time that recording took, in all launches. No other figure holds it. */
  recordingTicks: number;
  /** How often the driver moved an invocation to another subgroup during traversal. */
  moveCount: number;
  /** Its last rays, whose times did not fit the buffer. */
  untimedRayCount?: number;
  /** The times of its rays, by activity, site and shader. */
  sums: TimeSum[];
}

/** The time that some rays spent in one activity. */
export interface TimeSum {
  activity: number;
  /** `NONE` where it is not known. */
  site: number;
  /** The shader, by its position in `stagesOf`. `NONE_16` for traversal, and for a launch's time, which is the site's. */
  stage: number;
  ticks: number;
  /** The sum of ticks times active lanes. */
  laneTicks: number;
  /** The sum of the squares of the laps that `ticks` is made of. It is large where a few laps hold most of the time. */
  squaredTicks: number;
  rayCount: number;
  /** Of those rays, in a sum of inner shaders. */
  anyHitCount: number;
  intersectionCount: number;
  callableCount: number;
}

/** The root of `squaredTicks` times this is half the width of a 95% interval. */
export const Z_95 = 1.96;

/** Marks an absent value in a 16-bit column. */
export const NONE_16 = 0xffff;

// Ticks are stored in a byte, as a float with 5 bits of exponent and 3 of mantissa. One ray's are within 6%, and sums
// are far closer. The code 0 is no time, and the largest code means absent.
const MANTISSA_SHIFT = 20;
const CODE_BIAS = (127 - 2) << 3;
const MAX_CODE = 0xfe;
export const ABSENT_TICKS = 0xff;

/** The code of a count of ticks, from the bits of its 32-bit float. */
export function tickCode(floatBits: number): number {
  return Math.max(
    0,
    Math.min(MAX_CODE, ((floatBits + (1 << (MANTISSA_SHIFT - 1))) >> MANTISSA_SHIFT) - CODE_BIAS),
  );
}

export const TICKS_OF_CODE = new Float32Array(
  Uint32Array.from({ length: 256 }, (_, code) =>
    code === 0 || code > MAX_CODE ? 0 : (code + CODE_BIAS) << MANTISSA_SHIFT,
  ).buffer,
);

/** Only so many members of a payload are checked. */
export const MAX_PAYLOAD_MEMBERS = 32;
export type FaultValue = "nan" | "infinity";

/** A value of the `payloadFault` column, in which 0 is none. */
export function payloadFault(member: number, value: FaultValue): number {
  return 1 + member * 2 + Number(value === "infinity");
}

export function readPayloadFault(fault: number): { member: number; value: FaultValue } | undefined {
  const member = (fault - 1) >> 1;
  if (member < 0 || member >= MAX_PAYLOAD_MEMBERS) return undefined;
  return { member, value: fault % 2 === 1 ? "nan" : "infinity" };
}
