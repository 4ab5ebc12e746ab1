// For rays that go different ways. They wait in a queue per kind of record, and a stage takes all of one queue a step
// further. So no branch depends on the path of a ray, the processor overlaps the work of several rays, and their
// cache misses are served at the same time.

import {
  NODE_BYTES,
  ORDER_NEAREST,
  PACKET_NEXT,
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
import { Crossing, crossTriangles } from "./crossing";
import { enterInstance, leaveInstance } from "./instances";
import { countPacket, tallyPrimitives, testBox } from "./leaves";
import { childOrder, enterBoxes, farMargins, pushChildren, testWideNode } from "./nodes";
import { keepLoads, touchNode, touchPacket } from "./prefetch";
import {
  clearQueues,
  ENTRY_BYTES,
  enqueue,
  queueEnd,
  queueLength,
  queueStart,
  rayOf,
  referenceOf,
  requeue,
  setReference,
  takeQueue,
} from "./queues";
import { shearTriangles } from "./shear";
import { Tally } from "./tally";
import { QUEUED_KEYS, workspace } from "./workspace";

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

/** An entry's keys lie at this plus four times its address, which spares the loops a second pointer. */
function keysBase(): usize {
  return workspace + QUEUED_KEYS - queueStart(TAG_NODE) * 4;
}

function testQueuedNodes(order: i32): void {
  const keys = keysBase();
  const margin = farMargins();
  for (let entry = queueStart(TAG_NODE), end = queueEnd(TAG_NODE); entry < end; entry += ENTRY_BYTES)
    v128.store(keys + entry * 4, enterBoxes(rayOf(entry), referenceOf(entry), margin, order));
}

function pushQueuedChildren(): void {
  const keys = keysBase();
  for (let entry = queueStart(TAG_NODE), end = queueEnd(TAG_NODE); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    setReference(entry, ray.popFrom(pushChildren(ray, referenceOf(entry), v128.load(keys + entry * 4))));
  }
}

/** Short loops overlap better in the processor than one long one. */
function runNodes(): void {
  prefetchNodes(TAG_NODE, 0);
  // The usual order has a loop of its own, in which it is a constant and costs nothing.
  if (childOrder === ORDER_NEAREST) inline.always(testQueuedNodes(ORDER_NEAREST));
  else testQueuedNodes(childOrder);
  pushQueuedChildren();
  requeue(TAG_NODE);
}

function runWideNodes(): void {
  prefetchNodes(TAG_WIDE_NODE, 0);
  prefetchNodes(TAG_WIDE_NODE, NODE_BYTES);
  for (
    let entry = queueStart(TAG_WIDE_NODE), end = takeQueue(TAG_WIDE_NODE);
    entry < end;
    entry += ENTRY_BYTES
  ) {
    const ray = rayOf(entry);
    testWideNode(ray, referenceOf(entry) - TAG_WIDE_NODE);
    enqueue(workspace, ray, ray.pop());
  }
}

/** Returns the end of the list of crossings. */
function shearQueuedPackets(): Crossing {
  let last = Crossing.first;
  for (
    let entry = queueStart(TAG_TRIANGLES), end = queueEnd(TAG_TRIANGLES);
    entry < end;
    entry += ENTRY_BYTES
  ) {
    const ray = rayOf(entry);
    const packet = referenceOf(entry) - TAG_TRIANGLES;
    countPacket(ray, packet);
    setReference(entry, ray.popNext(packet, load<u8>(packet, PACKET_NEXT)));
    last.packet = packet;
    last.owner = entry;
    last = last.keepIf(shearTriangles(ray, packet, last.sheared));
  }
  return last;
}

function crossListed(end: Crossing): void {
  for (let crossing = Crossing.first; crossing !== end; crossing = crossing.next) {
    const ray = rayOf(crossing.owner);
    if (!inline.always(crossTriangles(ray, crossing))) continue;
    ray.terminate();
    setReference(crossing.owner, ray.pop());
  }
}

function runTriangles(): void {
  prefetchPackets();
  if (Tally.primitives) tallyTriangles();
  crossListed(shearQueuedPackets());
  requeue(TAG_TRIANGLES);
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
  for (let entry = queueStart(TAG_BOX), end = takeQueue(TAG_BOX); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    testBox(ray, referenceOf(entry) - TAG_BOX);
    enqueue(workspace, ray, ray.pop());
  }
}

function runEntries(): void {
  const base = workspace;
  for (
    let entry = queueStart(TAG_INSTANCE), end = takeQueue(TAG_INSTANCE);
    entry < end;
    entry += ENTRY_BYTES
  ) {
    const ray = rayOf(entry);
    enqueue(base, ray, inline.always(enterInstance(ray, referenceOf(entry) - TAG_INSTANCE)));
  }
}

function runExits(): void {
  for (let entry = queueStart(TAG_LEAVE), end = queueEnd(TAG_LEAVE); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    setReference(entry, ray.pop());
    leaveInstance(ray);
  }
  requeue(TAG_LEAVE);
}

function replaceFinishedRays(): void {
  const base = workspace;
  for (let entry = queueStart(TAG_DONE), end = takeQueue(TAG_DONE); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    finishRay(ray);
    if (Chunk.nextRow < Chunk.endRow) enqueue(base, ray, inline.always(startRay(ray)));
    else inFlightCount--;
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
    enqueue(workspace, ray, startRay(ray));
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
