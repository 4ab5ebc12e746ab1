// Chooses between the two ways through a chunk. Both take the same steps for a ray, so only the speed depends on it.

import { ORDER_NEAREST } from "../../layout";
import { Chunk } from "./chunk";
import { dropRaysInFlight, inFlightCount, launchRays, runRound } from "./interleaved";
import { childOrder } from "./nodes";
import { Parking } from "./parking";
import { QuadTotals, traceQuads } from "./quads/trace";
import { clearResults } from "./results";
import { Tally, tallyChunk } from "./tally";

const QUADS_PER_CALL: u32 = 8;
const ROUNDS_PER_CALL = 64;
/** Below this, too few rays of a quad keep together to pay for it. */
const MIN_STEPS_PER_VISIT: f32 = 2.5;

let isCoherent = true;

export function startChunk(count: u32, extraFlags: u32, resumed: usize, parked: usize): void {
  Chunk.rowCount = count;
  Chunk.startedRows = 0;
  Chunk.extraFlags = extraFlags;
  clearResults(count);
  QuadTotals.reset();
  Parking.reset(resumed, parked);
  isCoherent = childOrder === ORDER_NEAREST && !resumed;
  // A filter that threw has left some.
  dropRaysInFlight();
}

/** Does some of the work, and returns whether more remains. */
export function advance(): bool {
  const quadCount = (Chunk.rowCount - Chunk.startedRows) / 4;
  if (isCoherent && quadCount > 0) {
    traceQuads(min(QUADS_PER_CALL, quadCount));
    isCoherent = f32(QuadTotals.steps) >= f32(QuadTotals.visits) * MIN_STEPS_PER_VISIT;
  } else {
    launchRays();
    for (let round = 0; round < ROUNDS_PER_CALL && inFlightCount > 0; round++) runRound();
  }
  if (inFlightCount > 0 || Chunk.startedRows < Chunk.rowCount) return true;
  if (Tally.total) tallyChunk(Chunk.rowCount);
  return false;
}
