// For rays that go different ways. They advance together, one step a round. A round sorts them into a queue per kind
// of record, and then works through each queue. So no branch depends on the path of a ray, the processor overlaps
// the work of several rays, and their cache misses are served at the same time.

import {
  ORDER_NEAREST,
  RAYS_IN_FLIGHT,
  TAG_BOX,
  TAG_DONE,
  TAG_INSTANCE,
  TAG_LEAVE,
  TAG_MASK,
  TAG_NODE,
  TAG_TRIANGLES,
  TAG_WIDE_NODE,
} from "../../layout";
import { Chunk, finishRay, rayInSlot, startRay } from "./chunk";
import { enterInstance, leaveInstance } from "./instances";
import { crossTriangles, shearTriangles, tallyPrimitives, testBox } from "./leaves";
import { childOrder, enterBoxes, farMargins, pushChildren, testWideNode } from "./nodes";
import { Ray } from "./ray";
import { Tally } from "./tally";
import {
  CROSSING_BYTES,
  CROSSINGS,
  IN_FLIGHT,
  QUEUE_BYTES,
  QUEUE_LENGTHS,
  QUEUED_KEYS,
  QUEUES,
  SHEARED_BYTES,
  TOUCHED,
  workspace,
} from "./workspace";

/** A ray, and the reference that it visits. */
const ENTRY_BYTES: usize = 8;

export let inFlightCount: u32 = 0;

function queueStart(tag: usize): usize {
  return workspace + QUEUES + tag * QUEUE_BYTES;
}

function queueEnd(tag: usize): usize {
  return queueStart(tag) + usize(load<u8>(workspace + tag, QUEUE_LENGTHS)) * ENTRY_BYTES;
}

function rayOf(entry: usize): Ray {
  return load<Ray>(entry);
}

function referenceOf(entry: usize): usize {
  return load<usize>(entry, 4);
}

/** Takes the top of each ray's stack, and queues the ray for it. */
function fillQueues(): void {
  const base = workspace;
  const end = base + inFlightCount * 4;
  let counts: u64 = 0;
  for (let at = base; at < end; at += 4) {
    const ray = load<Ray>(at, IN_FLIGHT);
    const reference = ray.pop();
    const tag = reference & TAG_MASK;
    const shift = u64(tag << 3);
    const entry = base + tag * QUEUE_BYTES + usize((counts >> shift) & 0xff) * ENTRY_BYTES;
    counts += u64(1) << shift;
    store<Ray>(entry, ray, QUEUES);
    store<usize>(entry, reference, QUEUES + 4);
  }
  store<u64>(base, counts, QUEUE_LENGTHS);
}

function touchTwoLines(record: usize): u32 {
  return load<u32>(record) ^ load<u32>(record, 64);
}

/**
 * WebAssembly has no prefetch, so this reads a word from each cache line that the round will need. The fewer
 * instructions lie between the reads, the more misses the processor sees at once.
 */
function prefetchRecords(): void {
  let sum: u32 = 0;
  for (
    let entry = queueStart(TAG_TRIANGLES), end = queueEnd(TAG_TRIANGLES);
    entry < end;
    entry += ENTRY_BYTES
  ) {
    const packet = referenceOf(entry);
    sum ^= touchTwoLines(packet) ^ load<u32>(packet, 128) ^ load<u32>(packet, 160);
  }
  for (
    let entry = queueStart(TAG_WIDE_NODE), end = queueEnd(TAG_WIDE_NODE);
    entry < end;
    entry += ENTRY_BYTES
  ) {
    sum ^= touchTwoLines(referenceOf(entry)) ^ touchTwoLines(referenceOf(entry) + 128);
  }
  for (let entry = queueStart(TAG_NODE), end = queueEnd(TAG_NODE); entry < end; entry += ENTRY_BYTES) {
    sum ^= touchTwoLines(referenceOf(entry));
  }
  store<u32>(workspace, sum, TOUCHED);
}

/** Two short loops overlap better in the processor than one long one. */
function runNodes(): void {
  const start = queueStart(TAG_NODE);
  const end = queueEnd(TAG_NODE);
  const margin = farMargins();
  const firstKeys = workspace + QUEUED_KEYS;
  // The usual order has a loop of its own, in which it is a constant and costs nothing.
  if (childOrder === ORDER_NEAREST) {
    for (let entry = start, keys = firstKeys; entry < end; entry += ENTRY_BYTES, keys += 16)
      v128.store(keys, enterBoxes(rayOf(entry), referenceOf(entry), margin, ORDER_NEAREST));
  } else {
    for (let entry = start, keys = firstKeys; entry < end; entry += ENTRY_BYTES, keys += 16)
      v128.store(keys, enterBoxes(rayOf(entry), referenceOf(entry), margin, childOrder));
  }
  for (let entry = start, keys = firstKeys; entry < end; entry += ENTRY_BYTES, keys += 16)
    pushChildren(rayOf(entry), referenceOf(entry), v128.load(keys));
}

function runWideNodes(): void {
  for (
    let entry = queueStart(TAG_WIDE_NODE), end = queueEnd(TAG_WIDE_NODE);
    entry < end;
    entry += ENTRY_BYTES
  )
    testWideNode(rayOf(entry), referenceOf(entry) - TAG_WIDE_NODE);
}

/**
 * Whether a ray may cross a triangle cannot be predicted. So the first loop only lists those that do, without a
 * branch, and keeps their sheared triangles for the second.
 */
function runTriangles(): void {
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
}

function runInstances(): void {
  for (let entry = queueStart(TAG_INSTANCE), end = queueEnd(TAG_INSTANCE); entry < end; entry += ENTRY_BYTES)
    enterInstance(rayOf(entry), referenceOf(entry) - TAG_INSTANCE);
  for (let entry = queueStart(TAG_LEAVE), end = queueEnd(TAG_LEAVE); entry < end; entry += ENTRY_BYTES)
    leaveInstance(rayOf(entry));
}

function retire(ray: Ray): void {
  let at = workspace;
  while (load<Ray>(at, IN_FLIGHT) !== ray) at += 4;
  store<Ray>(at, load<Ray>(workspace + --inFlightCount * 4, IN_FLIGHT), IN_FLIGHT);
}

function replaceFinishedRays(): void {
  for (let entry = queueStart(TAG_DONE), end = queueEnd(TAG_DONE); entry < end; entry += ENTRY_BYTES) {
    const ray = rayOf(entry);
    finishRay(ray);
    if (Chunk.startedRows < Chunk.rowCount) startRay(ray);
    else retire(ray);
  }
}

export function dropRaysInFlight(): void {
  inFlightCount = 0;
}

/** Takes over the rest of the chunk. */
export function launchRays(): void {
  for (; inFlightCount < u32(RAYS_IN_FLIGHT) && Chunk.startedRows < Chunk.rowCount; inFlightCount++) {
    const ray = rayInSlot(inFlightCount);
    startRay(ray);
    store<Ray>(workspace + inFlightCount * 4, ray, IN_FLIGHT);
  }
}

export function runRound(): void {
  fillQueues();
  prefetchRecords();
  runNodes();
  runWideNodes();
  if (Tally.primitives) tallyTriangles();
  runTriangles();
  runBoxes();
  runInstances();
  replaceFinishedRays();
}
