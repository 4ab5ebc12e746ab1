/** Marks an absent value in an unsigned 32-bit column. Float columns use NaN; records use `undefined`. */
export const NONE = 0xffffffff;

/** Whether a driver or GPU reported a figure, or rayscope derived it from trees of its own. */
export type Provenance = "measured" | "modelled";

export type Size3 = readonly [width: number, height: number, depth: number];

/** A position in `Capture.structures`. */
export type StructureIndex = number;
/** A position in `Capture.builds`. */
export type BuildIndex = number;
/** A position in `Capture.dispatches`. */
export type DispatchIndex = number;
/** A position in `Timeline.queues`. */
export type QueueIndex = number;

/** Orders builds, dispatches and lifetimes as they executed. Values rise but need not be consecutive. */
export type Sequence = number;

/** A hash or an address as `0x` and 16 lower-case hex digits. */
export function hex64(value: bigint): string {
  return `0x${value.toString(16).padStart(16, "0")}`;
}

/** Figures count as measured only if all of them are. */
export function jointProvenance(parts: readonly { provenance: Provenance }[]): Provenance {
  return parts.every(({ provenance }) => provenance === "measured") ? "measured" : "modelled";
}
