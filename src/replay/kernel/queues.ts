// Rays wait in one queue per kind of record. A stage takes a whole queue and moves each ray one step, so the
// work of different rays overlaps in the processor: no branch depends on a ray's path, and one ray's cache
// miss hides behind the others'.

import { RAYS_IN_FLIGHT, TAG_MASK } from "../layout";
import { Ray } from "./ray";

/** A ray, and the reference that it visits next. */
export const ENTRY_BYTES: usize = 8;
const QUEUE_BYTES = (RAYS_IN_FLIGHT + 1) * 8;

const entries = memory.data((TAG_MASK + 1) * QUEUE_BYTES, 64);
const tails = memory.data((TAG_MASK + 1) * 4, 64);
const touched = memory.data(4);

export namespace Queues {
  export function start(tag: usize): usize {
    return entries + tag * QUEUE_BYTES;
  }

  export function end(tag: usize): usize {
    return load<usize>(tag * 4, tails);
  }

  export function isEmpty(tag: usize): bool {
    return end(tag) === start(tag);
  }

  /** Empties a queue and returns its old end. A stage adds to it no faster than it reads. */
  export function take(tag: usize): usize {
    const oldEnd = end(tag);
    store<usize>(tag * 4, start(tag), tails);
    return oldEnd;
  }

  export function add(ray: Ray, reference: usize): void {
    const tail = (reference & TAG_MASK) << 2;
    const entry = load<usize>(tail, tails);
    store<Ray>(entry, ray);
    store<usize>(entry, reference, 4);
    store<usize>(tail, entry + ENTRY_BYTES, tails);
  }

  export function ray(entry: usize): Ray {
    return load<Ray>(entry);
  }

  export function reference(entry: usize): usize {
    return load<usize>(entry, 4);
  }

  /** WebAssembly has no prefetch. Reading each record's cache lines in a tight loop starts all misses at once. */
  export function prefetch(tag: usize, end: usize, recordBytes: i32): void {
    let sum: u32 = 0;
    for (let entry = start(tag); entry < end; entry += ENTRY_BYTES) {
      const record = reference(entry);
      sum ^= load<u32>(record) ^ load<u32>(record, 64);
      if (recordBytes > 128) sum ^= load<u32>(record, 128);
      if (recordBytes > 192) sum ^= load<u32>(record, 192);
    }
    store<u32>(touched, sum);
  }
}
