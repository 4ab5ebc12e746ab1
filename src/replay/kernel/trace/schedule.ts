// Chooses between the two ways through a chunk. Both take the same steps for a ray, so only the speed depends on it.

import { ORDER_NEAREST } from "../../layout";
import { Chunk } from "./chunk";
import { traceInTurn } from "./depth-first";
import { dropRaysInFlight, inFlightCount, launchRays, runRound } from "./interleaved";
import { childOrder } from "./nodes";
import { Parking } from "./parking";

const RAYS_PER_CALL: u32 = 64;
const ROUNDS_PER_CALL = 64;
const MIN_ALIKE_RAYS: u32 = 16;

let isCoherent = true;

export function startChunk(count: u32, extraFlags: u32, resumed: usize, parked: usize): void {
  Chunk.rowCount = count;
  Chunk.startedRows = 0;
  Chunk.extraFlags = extraFlags;
  Parking.reset(resumed, parked);
  isCoherent = childOrder === ORDER_NEAREST;
  // A filter that threw has left some.
  dropRaysInFlight();
}

/** Does some of the work, and returns whether more remains. */
export function advance(): bool {
  if (isCoherent) {
    isCoherent = traceInTurn(min(RAYS_PER_CALL, Chunk.rowCount - Chunk.startedRows)) >= MIN_ALIKE_RAYS;
  } else {
    launchRays();
    for (let round = 0; round < ROUNDS_PER_CALL && inFlightCount > 0; round++) runRound();
  }
  return inFlightCount > 0 || Chunk.startedRows < Chunk.rowCount;
}
