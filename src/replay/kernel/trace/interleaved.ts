// For rays that go different ways. They wait in a queue per kind of record, and a stage takes all of one queue a step
// further. So no branch depends on the path of a ray, the processor overlaps the work of several rays, and their
// cache misses are served at the same time.

import {
  NODE_BYTES,
  ORDER_NEAREST,
  RAYS_IN_FLIGHT,
  TAG_BOX,
  TAG_DONE,
  TAG_INSTANCE,
  TAG_LEAVE,
  TAG_NODE,
  TAG_TRIANGLES,
  TAG_WIDE_NODE,
} from "../../layout";
import { Chunk, finishRay, rayInSlot, startRay } from "./chunk";
import { enterInstance, leaveInstance } from "./instances";
import { crossTriangles, shearTriangles, tallyPrimitives, testBox } from "./leaves";
import { childOrder, enterBoxes, farMargins, pushChildren, testWideNode } from "./nodes";
import { keepLoads, touchNode, touchPacket } from "./prefetch";
import {
  clearQueues,
  ENTRY_BYTES,
  enqueue,
  passOn,
  queueEnd,
  queueLength,
  queueStart,
  rayOf,
  referenceOf,
  takeQueue,
} from "./queues";
import { Tally } from "./tally";
import { CROSSING_BYTES, CROSSINGS, QUEUED_KEYS, SHEARED_BYTES, workspace } from "./workspace";

export let inFlightCount: u32 = 0;

/** The fewer instructions lie between the reads, the more misses the processor sees at once. */
function prefetchNodes(tag: usize, offset: usize): void {
  let sum: u32 = 0;
  for (let entry = queueStart(tag), end = queueEnd(tag); entry < end; entry += ENTRY_BYTES)
    sum ^= touchNode(referenceOf(entry) + offset);
  keepLoads(sum);
}

function prefetchPackets(): void {
  let sum: u32 = 0;
  for (
    let entry = queueStart(TAG_TRIANGLES), end = queueEnd(TAG_TRIANGLES);
    entry < end;
    entry += ENTRY_BYTES
  )
    sum ^= touchPacket(referenceOf(entry));
  keepLoads(sum);
}

/** Two short loops overlap better in the processor than one long one. */
function runNodes(): void {
  prefetchNodes(TAG_NODE, 0);
  const base = workspace;
  const start = queueStart(TAG_NODE);
  const end = takeQueue(TAG_NODE);
  const margin = farMargins();
  // The usual order has a loop of its own, in which it is a constant and costs nothing.
  if (childOrder === ORDER_NEAREST) {
    for (let entry = start, keys = base + QUEUED_KEYS; entry < end; entry += ENTRY_BYTES, keys += 16)
      v128.store(keys, enterBoxes(rayOf(entry), referenceOf(entry), margin, ORDER_NEAREST));
  } else {
    for (let entry = start, keys = base + QUEUED_KEYS; entry < end; entry += ENTRY_BYTES, keys += 16)
      v128.store(keys, enterBoxes(rayOf(entry), referenceOf(entry), margin, childOrder));
  }
  for (let entry = start, keys = base + QUEUED_KEYS; entry < end; entry += ENTRY_BYTES, keys += 16) {
    const ray = rayOf(entry);
    enqueue(base, ray, ray.popFrom(pushChildren(ray, referenceOf(entry), v128.load(keys))));
  }
}

function runWideNodes(): void {
  prefetchNodes(TAG_WIDE_NODE, 0);
  prefetchNodes(TAG_WIDE_NODE, NODE_BYTES);
  for (
    let entry = queueStart(TAG_WIDE_NODE), end = queueEnd(TAG_WIDE_NODE);
    entry < end;
    entry += ENTRY_BYTES
  )
    testWideNode(rayOf(entry), referenceOf(entry) - TAG_WIDE_NODE);
  passOn(TAG_WIDE_NODE);
}

/**
 * Whether a ray may cross a triangle cannot be predicted. So the first loop only lists those that do, without a
 * branch, and keeps their sheared triangles for the second.
 */
function runTriangles(): void {
  prefetchPackets();
  if (Tally.primitives) tallyTriangles();
  const first = workspace + CROSSINGS;
  let last = first;
  for (
    let entry = queueStart(TAG_TRIANGLES), end = queueEnd(TAG_TRIANGLES);
    entry < end;
    entry += ENTRY_BYTES
  ) {
    const lanes = shearTriangles(rayOf(entry), referenceOf(entry) - TAG_TRIANGLES, last);
    store<usize>(last, entry, SHEARED_BYTES);
    store<i32>(last, lanes, SHEARED_BYTES + 4);
    last += select<usize>(CROSSING_BYTES, 0, lanes !== 0);
  }
  for (let at = first; at < last; at += CROSSING_BYTES) {
    const entry = load<usize>(at, SHEARED_BYTES);
    const ray = rayOf(entry);
    if (crossTriangles(ray, referenceOf(entry) - TAG_TRIANGLES, at, load<i32>(at, SHEARED_BYTES + 4)))
      ray.terminate();
  }
  passOn(TAG_TRIANGLES);
}

function tallyTriangles(): void {
  for (
    let entry = queueStart(TAG_TRIANGLES), end = queueEnd(TAG_TRIANGLES);
    entry < end;
    entry += ENTRY_BYTES
  )
    tallyPrimitives(rayOf(entry).instance, referenceOf(entry) - TAG_TRIANGLES, 1);
}

function runBoxes(): void {
  for (let entry = queueStart(TAG_BOX), end = queueEnd(TAG_BOX); entry < end; entry += ENTRY_BYTES)
    testBox(rayOf(entry), referenceOf(entry) - TAG_BOX);
  passOn(TAG_BOX);
}

function runEntries(): void {
  const base = workspace;
  for (
    let entry = queueStart(TAG_INSTANCE), end = takeQueue(TAG_INSTANCE);
    entry < end;
    entry += ENTRY_BYTES
  ) {
    const ray = rayOf(entry);
    inline.always(enterInstance(ray, referenceOf(entry) - TAG_INSTANCE));
    enqueue(base, ray, ray.pop());
  }
}

function runExits(): void {
  const base = workspace;
  for (let entry = queueStart(TAG_LEAVE), end = takeQueue(TAG_LEAVE); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    leaveInstance(ray);
    enqueue(base, ray, ray.pop());
  }
}

function replaceFinishedRays(): void {
  const base = workspace;
  for (let entry = queueStart(TAG_DONE), end = takeQueue(TAG_DONE); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    finishRay(ray);
    if (Chunk.nextRow < Chunk.endRow) {
      inline.always(startRay(ray));
      enqueue(base, ray, ray.pop());
    } else inFlightCount--;
  }
}

export function dropRaysInFlight(): void {
  inFlightCount = 0;
  clearQueues();
}

/** Takes over the rest of the chunk. */
export function launchRays(): void {
  for (; inFlightCount < u32(RAYS_IN_FLIGHT) && Chunk.nextRow < Chunk.endRow; inFlightCount++) {
    const ray = rayInSlot(inFlightCount);
    startRay(ray);
    enqueue(workspace, ray, ray.pop());
  }
}

export function runRound(): void {
  runNodes();
  // A short queue is not worth the start of its loops, as long as there are box nodes to get on with.
  const enough = max<u32>(1, queueLength(TAG_NODE) / 3);
  if (queueLength(TAG_WIDE_NODE) >= enough) runWideNodes();
  if (queueLength(TAG_TRIANGLES) >= enough) runTriangles();
  if (queueLength(TAG_BOX) >= enough) runBoxes();
  if (queueLength(TAG_LEAVE) >= enough) runExits();
  if (queueLength(TAG_INSTANCE) >= enough) runEntries();
  if (queueLength(TAG_DONE) >= enough) replaceFinishedRays();
}
