import { afterSlot, captures, otherSlot } from "../state/captures.ts";
import type { Slot } from "../worker/protocol.ts";
import type { OpenedCapture } from "../worker/services.ts";

export interface Side {
  slot: Slot;
  capture: OpenedCapture;
}

export interface Sides {
  before: Side;
  after: Side;
}

/** Absent until two files are open. */
export function currentSides(): Sides | undefined {
  const [before, after] = [otherSlot(afterSlot()), afterSlot()].map((slot) => {
    const capture = captures[slot].value;
    return capture && { slot, capture };
  });
  return before && after && { before, after };
}
