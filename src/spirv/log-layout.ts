// The log, to which a lane adds an entry at the end of each *stretch* of its shader's own code. The entries of a subgroup
// are in the order of their time. The kernel that reads them takes this file too, so it holds only numbers.
//
// An entry has four words:
//   endTick  The subgroup clock at the end of the probe. Lanes that ran together read the same.
//   timing   See below.
//   lane     `ON_BIT` and the position of the launch's first entry. That one has `FIRST_BIT`, and the launch's first tick.
//   ray      A token's number or 0, above it what ends the stretch, and on top `DETAIL_BIT`.
//
// The stretch of a called shader is followed by a detail of as many:
//   callee    See below.
//   served    The number of the token that it runs for.
//   shader    Its tag, with the index of the geometry that it runs for in bits 0-11.
//   instance

export const ENTRY_BYTES = 16;

/** Numbers of tokens and positions of entries have this many bits. */
export const NUMBER_BITS = 28;
/** All rays from this number on share it. No buffer has such a token. */
export const MAX_NUMBER = (1 << NUMBER_BITS) - 1;

export const ON_BIT = 1 << 31;
export const FIRST_BIT = 1 << 30;
/** The resolution scale passes over its launch, whose rays are `MAX_NUMBER`. Its subgroup's time needs it all the same. */
export const SKIPPED_BIT = 1 << 29;
export const DETAIL_BIT = 1 << 31;

/** The driver goes on with the entry's ray. */
export const ENDS_IN_RAY = 0;
/** The same, for one that ends at its first hit. */
export const ENDS_IN_SHADOW_RAY = 1;
/** It calls a callable shader, or reorders. */
export const ENDS_IN_CALL = 2;
/** The stretch is empty, and its lane has just been reordered. */
export const ENDS_REORDERED = 3;
export const ENDS_LAUNCH = 4;
/** A called shader returns. Without a detail, it is the closest-hit or miss shader of the entry's ray. */
export const ENDS_SHADER = 5;

export const RAY_END_CALLEE = 0;
/** An any-hit or intersection shader. */
export const CANDIDATE_CALLEE = 1;
export const CALLABLE_CALLEE = 2;

// The low byte of `timing` is the clock's from this bit up, as far before `endTick` as the stretch's probes took.
export const PROBE_SHIFT = 5;
// The next is that of a float from this bit up: the instructions that the lane has run, or 0 where all run the same.
export const WORK_SHIFT = 20;
// The high half is that of a float with the stretch's ticks. They are negative where a narrow clock has wrapped.

/** Some of AMD's chips count only this many ticks. */
export const NARROW_CLOCK_TICKS = 1 << 20;
