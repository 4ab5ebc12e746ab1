// Rays advance together, one step a round. A round sorts them into a queue per kind of record, and a stage then
// works through each queue. So no branch depends on the path of a ray, the processor overlaps the work of
// several rays, and their cache misses are served at the same time.

import { RAYS_IN_FLIGHT, TAG_MASK, TAG_NODE, TAG_TRIANGLES, TAG_WIDE_NODE } from "../layout";
import { Ray } from "./ray";

/** A ray, and the reference that it visits. */
export const ENTRY_BYTES: usize = 8;
const QUEUE_BYTES = (RAYS_IN_FLIGHT + 8) * 8;

const entries = memory.data((TAG_MASK + 1) * QUEUE_BYTES, 64);
/** A byte per queue. */
const lengths = memory.data(8, 8);
const touched = memory.data(4, 4);

export namespace Queues {
  export function start(tag: usize): usize {
    return entries + tag * QUEUE_BYTES;
  }

  export function end(tag: usize): usize {
    return start(tag) + usize(load<u8>(tag, lengths)) * ENTRY_BYTES;
  }

  export function ray(entry: usize): Ray {
    return load<Ray>(entry);
  }

  export function reference(entry: usize): usize {
    return load<usize>(entry, 4);
  }
}

/** Takes the top of each ray's stack, and queues the ray for it. */
export function fillQueues(rays: usize, end: usize): void {
  let counts: u64 = 0;
  for (; rays < end; rays += 4) {
    const ray = load<Ray>(rays);
    const reference = ray.pop();
    const tag = reference & TAG_MASK;
    const shift = u64(tag << 3);
    const entry = tag * QUEUE_BYTES + usize((counts >> shift) & 0xff) * ENTRY_BYTES;
    counts += u64(1) << shift;
    store<Ray>(entry, ray, entries);
    store<usize>(entry, reference, entries + 4);
  }
  store<u64>(lengths, counts);
}

function touchTwoLines(entry: usize, offset: usize = 0): u32 {
  const record = Queues.reference(entry) + offset;
  return load<u32>(record) ^ load<u32>(record, 64);
}

/**
 * WebAssembly has no prefetch, so this reads a word from each cache line that the round will need. The fewer
 * instructions lie between the reads, the more misses the processor sees at once.
 */
export function prefetchRecords(): void {
  let sum: u32 = 0;
  const packetsEnd = Queues.end(TAG_TRIANGLES);
  const wideNodesEnd = Queues.end(TAG_WIDE_NODE);
  const nodesEnd = Queues.end(TAG_NODE);
  for (let entry = Queues.start(TAG_TRIANGLES); entry < packetsEnd; entry += ENTRY_BYTES) {
    sum ^= touchTwoLines(entry) ^ load<u32>(Queues.reference(entry), 128);
  }
  for (let entry = Queues.start(TAG_WIDE_NODE); entry < wideNodesEnd; entry += ENTRY_BYTES) {
    sum ^= touchTwoLines(entry) ^ touchTwoLines(entry, 128);
  }
  // This runs a little past the end, into entries of earlier rounds.
  for (let entry = Queues.start(TAG_NODE); entry < nodesEnd; entry += 4 * ENTRY_BYTES) {
    sum ^=
      touchTwoLines(entry) ^ touchTwoLines(entry + 8) ^ touchTwoLines(entry + 16) ^ touchTwoLines(entry + 24);
  }
  store<u32>(touched, sum);
}
