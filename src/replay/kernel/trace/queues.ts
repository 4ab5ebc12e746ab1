// Each ray in flight waits in one queue: that for the tag of the reference which it visits next.

import { TAG_MASK } from "../../layout";
import { Ray } from "./ray";
import { QUEUE_BYTES, QUEUE_ENDS, QUEUES, workspace } from "./workspace";

/** A ray, and its reference. */
export const ENTRY_BYTES: usize = 8;

export function queueStart(tag: usize): usize {
  return workspace + QUEUES + tag * QUEUE_BYTES;
}

export function queueEnd(tag: usize): usize {
  return load<usize>(workspace + tag * 4, QUEUE_ENDS);
}

export function queueLength(tag: usize): u32 {
  return (queueEnd(tag) - queueStart(tag)) / ENTRY_BYTES;
}

/** Empties a queue, and returns where it ended. A ray that is queued again overwrites no entry after its own. */
export function takeQueue(tag: usize): usize {
  const end = queueEnd(tag);
  store<usize>(workspace + tag * 4, queueStart(tag), QUEUE_ENDS);
  return end;
}

export function clearQueues(): void {
  for (let tag: usize = 0; tag <= usize(TAG_MASK); tag++) takeQueue(tag);
}

export function rayOf(entry: usize): Ray {
  return load<Ray>(entry);
}

export function referenceOf(entry: usize): usize {
  return load<usize>(entry, 4);
}

/** `base` is the workspace, which a loop should read only once. */
export function enqueue(base: usize, ray: Ray, reference: usize): void {
  const end = base + (reference & TAG_MASK) * 4;
  const entry = load<usize>(end, QUEUE_ENDS);
  store<usize>(end, entry + ENTRY_BYTES, QUEUE_ENDS);
  store<Ray>(entry, ray);
  store<usize>(entry, reference, 4);
}

/** Queues each ray that has made its visit for the top of its stack. */
export function passOn(tag: usize): void {
  const base = workspace;
  for (let entry = queueStart(tag), end = takeQueue(tag); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    enqueue(base, ray, ray.pop());
  }
}
