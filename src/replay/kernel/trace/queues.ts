// Each ray in flight waits in one queue: that for the tag of the reference which it visits next. A queue is an array of
// rays, and one of their references. An entry is an address in the first.

import { PARTITIONS, TAG_DONE, TAG_MASK, TAG_NODE } from "../../layout";
import { Ray } from "./ray";
import { pickLane } from "./shuffles";
import { QUEUE_BYTES, QUEUE_ENDS, QUEUES, workspace } from "./workspace";

export const ENTRY_BYTES: usize = 4;
const REFERENCES = QUEUE_BYTES / 2;

/**
 * For each set of four lanes, the byte shuffle that packs them from the lowest lane up, and the others from the highest
 * down. Every thread writes the same bytes, so none disturbs another.
 */
function fillPartitions(): void {
  for (let set = 0; set < 16; set++) {
    for (let lane = 0, low = 0, high = 3; lane < 4; lane++)
      pickLane(PARTITIONS + set * 16, (set >> lane) & 1 ? low++ : high--, lane);
  }
}
fillPartitions();

export function queueStart(tag: usize): usize {
  return workspace + QUEUES + tag * QUEUE_BYTES;
}

export function queueEnd(tag: usize): usize {
  return load<usize>(workspace + tag * 4, QUEUE_ENDS);
}

function setQueueEnd(tag: usize, end: usize): void {
  store<usize>(workspace + tag * 4, end, QUEUE_ENDS);
}

export function queueLength(tag: usize): u32 {
  return (queueEnd(tag) - queueStart(tag)) / ENTRY_BYTES;
}

/** Empties a queue, and returns where it ended. */
export function takeQueue(tag: usize): usize {
  const end = queueEnd(tag);
  setQueueEnd(tag, queueStart(tag));
  return end;
}

export function clearQueues(): void {
  for (let tag: usize = 0; tag <= usize(TAG_DONE); tag++) takeQueue(tag);
}

export function rayOf(entry: usize): Ray {
  return load<Ray>(entry);
}

export function referenceOf(entry: usize): usize {
  return load<usize>(entry, REFERENCES);
}

export function setReference(entry: usize, reference: usize): void {
  store<usize>(entry, reference, REFERENCES);
}

/** `base` is the workspace, which a loop should read only once. */
export function enqueue(base: usize, ray: Ray, reference: usize): void {
  const end = base + (reference & TAG_MASK) * 4;
  const entry = load<usize>(end, QUEUE_ENDS);
  store<usize>(end, entry + ENTRY_BYTES, QUEUE_ENDS);
  store<Ray>(entry, ray);
  setReference(entry, reference);
}

function storeEntries(entry: usize, rays: v128, references: v128): void {
  v128.store(entry, rays);
  v128.store(entry, references, REFERENCES);
}

/**
 * Passes on the rays of a queue whose references have been set to those that they visit next. Most go to a box node, and
 * are picked out four at a time: one by one, each would wait for the last to move the end of that queue.
 */
export function requeue(tag: usize): void {
  const base = workspace;
  const start = queueStart(tag);
  const end = takeQueue(tag);
  // No reference has the highest tag, so its queue is free for the others.
  const othersEnd = queueStart(TAG_MASK) + REFERENCES;
  const tagBits = i32x4.splat(TAG_MASK);
  const nodeTags = i32x4.splat(TAG_NODE);
  v128.store(end, tagBits, REFERENCES);
  let nodes = queueEnd(TAG_NODE);
  let others = othersEnd;
  let entry = start;
  for (; entry < end; entry += 16) {
    const given = v128.load(entry, REFERENCES);
    const lanes = i32x4.bitmask(i32x4.eq(v128.and(given, tagBits), nodeTags));
    const partition = v128.load(lanes * 16, PARTITIONS);
    const rays = v128.swizzle(v128.load(entry), partition);
    const references = v128.swizzle(given, partition);
    const nodeBytes = popcnt(lanes) * ENTRY_BYTES;
    storeEntries(nodes, rays, references);
    storeEntries(others - 16, rays, references);
    nodes += nodeBytes;
    others += nodeBytes - 16;
  }
  setQueueEnd(TAG_NODE, nodes);
  // The lanes that lay past the end are the lowest of the others.
  for (others += entry - end; others < othersEnd; others += ENTRY_BYTES)
    enqueue(base, rayOf(others), referenceOf(others));
}
