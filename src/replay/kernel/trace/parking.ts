// A ray that reaches a BLAS which is not built, or lies in another memory, is written out and goes on later. It is
// between instances then, and its record holds no address, so any thread can resume it in any memory.

import {
  PARKED_BLAS,
  PARKED_BYTES,
  PARKED_PROGRESS,
  PARKED_ROW,
  PARKED_STACK,
  PARKED_T_MAX,
} from "../../layout";
import { NONE } from "../flags";
import { Ray } from "./ray";
import { putResults, readCounts, takeResults, writeCounts } from "./results";
import { Scene } from "./workspace";

export namespace Parking {
  /** The record of the next ray to resume, or 0 in a chunk of fresh rays. */
  export let next: usize = 0;
  /** Where the next ray is parked. */
  export let end: usize = 0;

  export function reset(resumed: usize, parked: usize): void {
    next = resumed;
    end = parked;
  }

  export function park(ray: Ray, blas: u32): void {
    const record = end;
    store<u32>(record, ray.row, PARKED_ROW);
    store<u32>(record, blas, PARKED_BLAS);
    store<f32>(record, ray.tMax, PARKED_T_MAX);
    writeCounts(ray.row, ray.counts);
    takeResults(ray.row, record + PARKED_PROGRESS);
    end += PARKED_STACK;
    for (let at = ray.stackBottom + 4; at < ray.stackTop; at += 4, end += 4)
      store<usize>(end, load<usize>(at) - Scene.tlas);
    store<usize>(record, end - record, PARKED_BYTES);
    ray.row = NONE;
    ray.clearStack();
  }

  /** Takes a ray that has just been started to where it was parked. */
  export function resume(ray: Ray): void {
    const record = next;
    next += load<usize>(record, PARKED_BYTES);
    ray.tMax = load<f32>(record, PARKED_T_MAX);
    putResults(ray.row, record + PARKED_PROGRESS);
    ray.counts = readCounts(ray.row);
    for (let at = record + PARKED_STACK; at < next; at += 4) ray.push(load<usize>(at) + Scene.tlas);
  }
}

export function parkedEnd(): usize {
  return Parking.end;
}
