// For rays that go the same way as their neighbours: four at a time, through the same nodes.

import {
  IN_CULL_MASK,
  IN_DIRECTION,
  IN_FLAGS,
  IN_ORIGIN,
  IN_T_MAX,
  IN_T_MIN,
  STEPS,
  TAG_DONE,
  TAG_INSTANCE,
  TAG_LEAVE,
  TAG_MASK,
  TAG_NODE,
  TAG_TRIANGLES,
} from "../../../layout";
import { traceAlone } from "../alone";
import { Chunk, finishRay, MAX_DISTANCE, rayInSlot } from "../chunk";
import { counterAt, rowAt } from "../results";
import { Scene, workspace } from "../workspace";
import { enterInstance, leaveInstance } from "./instances";
import { testTriangles } from "./leaves";
import { descend } from "./nodes";
import { ENTRY_BYTES, leaveQuad, Quad } from "./quad";

/** Turns four points into vectors of their x, y and z. */
function transpose(points: usize, out: usize): void {
  const first = v128.shuffle<f32>(v128.load(points), v128.load(points, 12), 0, 4, 1, 5);
  const second = v128.shuffle<f32>(v128.load(points, 24), v128.load(points, 36), 0, 4, 1, 5);
  const z = v128.shuffle<f32>(v128.load(points, 8), v128.load(points, 32), 0, 3, 4, 7);
  v128.store(out, v128.shuffle<f64>(first, second, 0, 2));
  v128.store(out, v128.shuffle<f64>(first, second, 1, 3), 16);
  v128.store(out, z, 32);
}

/** As `startRay`. */
function startQuad(quad: Quad): void {
  const row = Chunk.startedRows;
  Chunk.startedRows += 4;
  const chunk = workspace;
  const world = quad.world;
  const tMin = v128.load(rowAt(row), IN_T_MIN);
  const tMax = v128.load(rowAt(row), IN_T_MAX);
  transpose(chunk + row * 12 + IN_ORIGIN, changetype<usize>(world));
  transpose(chunk + row * 12 + IN_DIRECTION, changetype<usize>(world) + 48);
  quad.row = row;
  quad.counters = counterAt(row, 0);
  quad.tMin = i32x4.max_s(tMin, i32x4.splat(0));
  quad.tMax = i32x4.min_s(tMax, f32x4.splat(MAX_DISTANCE));
  quad.flags = v128.or(v128.load16x4_u(chunk + row * 2, IN_FLAGS), i32x4.splat(Chunk.extraFlags));
  quad.cullMask = i32x4.extend_low_i16x8_u(v128.load8x8_u(chunk + row, IN_CULL_MASK));
  quad.instance = quad.alone = 0;
  const lanes = i32x4.bitmask(f32x4.le(tMin, tMax)) & world.traceableLanes;
  quad.alive = world.aim(lanes);
  quad.clearStack();
  if (quad.alive !== lanes) leaveQuad(quad, Scene.root, lanes ^ quad.alive);
  quad.push(Scene.root, quad.alive);
}

/** Takes any step but the last. */
function visit(quad: Quad, reference: usize, entered: u32): void {
  const tag = reference & TAG_MASK;
  const lanes = entered & quad.alive;
  if (tag === TAG_LEAVE) leaveInstance(quad, entered);
  else if (!lanes) return;
  else if (tag === TAG_NODE) descend(quad, reference, lanes);
  else if (tag === TAG_TRIANGLES) testTriangles(quad, reference - TAG_TRIANGLES, lanes);
  else if (tag === TAG_INSTANCE) enterInstance(quad, reference - TAG_INSTANCE, lanes);
  else leaveQuad(quad, reference, lanes);
}

/** Tells how well the quads of a chunk keep together. */
export namespace QuadTotals {
  export let steps: u64 = 0;
  /** Of a quad to a box node, and of a ray that went on alone to anything. */
  export let visits: u64 = 0;

  export function reset(): void {
    steps = visits = 0;
  }
}

export function traceQuads(count: u32): void {
  const quad = Quad.current;
  quad.nodeVisits = 0;
  let steps = i32x4.splat(0);
  for (; count > 0; count--) {
    startQuad(quad);
    while (true) {
      const top = quad.stackTop - ENTRY_BYTES;
      quad.stackTop = top;
      if (load<usize>(top) === TAG_DONE) break;
      visit(quad, load<usize>(top), load<u32>(top, 4));
    }
    for (let lanes = quad.alone; lanes; lanes &= lanes - 1) {
      const ray = rayInSlot(ctz(lanes));
      QuadTotals.visits += traceAlone(ray);
      finishRay(ray);
    }
    steps = i32x4.add(steps, quad.counter(STEPS));
  }
  steps = i32x4.add(steps, v128.shuffle<i32>(steps, steps, 2, 3, 0, 1));
  QuadTotals.steps += u32(i32x4.extract_lane(steps, 0) + i32x4.extract_lane(steps, 1));
  QuadTotals.visits += quad.nodeVisits;
}
