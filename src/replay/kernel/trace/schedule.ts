// Chooses between the two ways through a chunk. Both take the same steps for a ray, so only the speed depends on it.

import { ORDER_NEAREST } from "../../layout";
import { LANE_COUNT } from "./bundles/lanes";
import { BundleTotals, traceBundle } from "./bundles/trace";
import { Chunk } from "./chunk";
import { dropRaysInFlight, inFlightCount, launchRays, runRound } from "./interleaved";
import { childOrder } from "./nodes";
import { Parking } from "./parking";
import { clearResults } from "./results";
import { Tally, tallyChunk } from "./tally";

const BUNDLES_PER_CALL = 16;
const ROUNDS_PER_CALL = 64;
/** Below this, too few rays of a bundle keep together to pay for it. */
const MIN_STEPS_PER_VISIT: u64 = 5;

let isCoherent = true;

export function startChunk(firstRow: u32, endRow: u32, extraFlags: u32, resumed: usize, parked: usize): void {
  Chunk.firstRow = Chunk.nextRow = firstRow;
  Chunk.endRow = endRow;
  Chunk.extraFlags = extraFlags;
  clearResults(firstRow, endRow);
  BundleTotals.reset();
  Parking.reset(resumed, parked);
  isCoherent = childOrder === ORDER_NEAREST && !resumed;
  // A filter that threw has left some.
  dropRaysInFlight();
}

function wantsBundle(): bool {
  return isCoherent && Chunk.endRow - Chunk.nextRow >= LANE_COUNT;
}

/** Does some of the work, and returns whether more remains. */
export function advance(): bool {
  if (wantsBundle()) {
    for (let bundle = 0; bundle < BUNDLES_PER_CALL && wantsBundle(); bundle++) {
      isCoherent = traceBundle() && BundleTotals.steps >= BundleTotals.visits * MIN_STEPS_PER_VISIT;
    }
  } else {
    launchRays();
    for (let round = 0; round < ROUNDS_PER_CALL && inFlightCount > 0; round++) runRound();
  }
  if (inFlightCount > 0 || Chunk.nextRow < Chunk.endRow) return true;
  if (Tally.total) tallyChunk(Chunk.firstRow, Chunk.endRow);
  return false;
}
