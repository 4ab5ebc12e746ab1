// One ray at a time: for those that a bundle cannot take on, and to follow one step by step.

import {
  INSTANCE_INDEX,
  OUT_T,
  TAG_BOX,
  TAG_DONE,
  TAG_INSTANCE,
  TAG_LEAVE,
  TAG_MASK,
  TAG_TRIANGLES,
  TAG_WIDE_NODE,
} from "../../layout";
import { NONE } from "../flags";
import { Chunk, rayInSlot, startRay } from "./chunk";
import { enterInstance, leaveInstance } from "./instances";
import { testBox, testTriangles } from "./leaves";
import { childOrder, enterBoxes, farMargins, pushChildren, testWideNode } from "./nodes";
import { Ray } from "./ray";
import { wordAt } from "./table";

/** Any step but the last. */
function visit(ray: Ray, reference: usize): void {
  const tag = reference & TAG_MASK;
  if (tag === TAG_TRIANGLES) testTriangles(ray, reference - TAG_TRIANGLES);
  else if (tag === TAG_INSTANCE) ray.push(enterInstance(ray, reference - TAG_INSTANCE));
  else if (tag === TAG_LEAVE) leaveInstance(ray);
  else if (tag === TAG_WIDE_NODE) testWideNode(ray, reference - TAG_WIDE_NODE);
  else if (tag === TAG_BOX) testBox(ray, reference - TAG_BOX);
  else ray.stackTop = pushChildren(ray, reference, enterBoxes(ray, reference, farMargins(), childOrder));
}

/** Takes a ray to its end, and returns how many references it visited. */
export function traceAlone(ray: Ray): u32 {
  let visits: u32 = 0;
  for (let reference = ray.pop(); reference !== TAG_DONE; reference = ray.pop(), visits++)
    visit(ray, reference);
  return visits;
}

/** Moves the ray of a chunk of one by a single step, and returns the reference that it visited. */
export function stepFirstRay(): usize {
  const ray = rayInSlot(0);
  if (Chunk.nextRow === 0) ray.push(startRay(ray));
  const reference = ray.pop();
  if (reference !== TAG_DONE) visit(ray, reference);
  return select<usize>(TAG_DONE, reference, ray.row === NONE);
}

export function firstRayInstance(): u32 {
  const instance = rayInSlot(0).instance;
  return instance ? load<u32>(instance, INSTANCE_INDEX) : NONE;
}

export function firstRayHitT(): f32 {
  return load<f32>(wordAt(OUT_T, 0));
}
