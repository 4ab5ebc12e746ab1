// Attributes cost to instances, geometries and primitives.

import {
  COST_ROW_BYTES,
  FINAL_HITS,
  GEOMETRY_FIRST_PRIMITIVE,
  INSTANCE_INDEX,
  INSTANCES_ENTERED,
  OUT_INSTANCE,
  OUT_PRIMITIVE,
  OUT_SCENE_GEOMETRY,
} from "../../layout";
import { NONE } from "../flags";
import { Ray } from "./ray";
import { counterAt, countOne } from "./results";
import { wordAt } from "./table";
import { Scene } from "./workspace";

export namespace Tally {
  /** The row of all rays, followed by those of the instances. 0 where nothing is tallied. */
  export let total: usize = 0;
  export let geometries: usize = 0;
  /** Two 32-bit counts per primitive: tests and final hits. 0 where they are not wanted. */
  export let primitives: usize = 0;

  export function select(totalRow: usize, geometryRows: usize, primitiveRows: usize): void {
    total = totalRow;
    geometries = geometryRows;
    primitives = primitiveRows;
  }

  export function instanceRow(instance: u32): usize {
    return total + (1 + instance) * COST_ROW_BYTES;
  }

  export function geometryRow(sceneGeometry: u32): usize {
    return geometries + sceneGeometry * COST_ROW_BYTES;
  }

  export function add(row: usize, field: i32, amount: u64): void {
    store<u64>(row + field * 8, load<u64>(row + field * 8) + amount);
  }

  export function addFour(at: usize, counts: v128): void {
    v128.store(at, i64x2.add(v128.load(at), i64x2.extend_low_i32x4_u(counts)));
    v128.store(at, i64x2.add(v128.load(at, 16), i64x2.extend_high_i32x4_u(counts)), 16);
  }

  /** Adds what some rays did between entering an instance and leaving it. */
  export function addStay(instance: usize, counts: v128, rayCount: u32): void {
    const row = instanceRow(load<u32>(instance, INSTANCE_INDEX));
    addFour(row, counts);
    add(row, INSTANCES_ENTERED, rayCount);
  }

  export function countPrimitive(sceneGeometry: u32, primitive: u32, isFinalHit: bool, rayCount: u32): void {
    const at =
      primitives +
      (load<u32>(Scene.geometry(sceneGeometry), GEOMETRY_FIRST_PRIMITIVE) + primitive) * 8 +
      usize(isFinalHit) * 4;
    store<u32>(at, load<u32>(at) + rayCount);
  }
}

/** Counts one of the rarer events for a ray, and for the geometry and the instance in which it happened. */
export function countEvent(ray: Ray, packet: usize, counter: i32): void {
  countOne(ray.row, counter);
  if (!Tally.total) return;
  Tally.add(Tally.geometryRow(ray.sceneGeometry(packet)), counter, 1);
  Tally.add(Tally.instanceRow(load<u32>(ray.instance, INSTANCE_INDEX)), counter, 1);
}

function sumColumn(start: usize, rowCount: u32): u64 {
  let sum = i64x2.splat(0);
  for (let at = start; at < start + rowCount * 4; at += 16)
    sum = i64x2.add(sum, i64x2.add(v128.load32x2_u(at), v128.load32x2_u(at + 8)));
  return i64x2.extract_lane(sum, 0) + i64x2.extract_lane(sum, 1);
}

function addFinalHits(instance: u32, sceneGeometry: u32, count: u32): void {
  Tally.add(Tally.total, FINAL_HITS, count);
  Tally.add(Tally.instanceRow(instance), FINAL_HITS, count);
  Tally.add(Tally.geometryRow(sceneGeometry), FINAL_HITS, count);
}

/** Hits on one geometry are added as a run, which a miss does not end: misses cannot be predicted. */
function tallyFinalHits(firstRow: u32, endRow: u32): void {
  const instances = wordAt(OUT_INSTANCE, 0);
  const geometries = wordAt(OUT_SCENE_GEOMETRY, 0);
  let runInstance = NONE;
  let runGeometry: u32 = 0;
  let runLength: u32 = 0;
  for (let row = firstRow; row < endRow; row++) {
    const instance = load<u32>(instances + row * 4);
    const sceneGeometry = load<u32>(geometries + row * 4);
    const isHit = u32(instance !== NONE);
    if (isHit * ((instance ^ runInstance) | (sceneGeometry ^ runGeometry))) {
      if (runLength) addFinalHits(runInstance, runGeometry, runLength);
      runInstance = instance;
      runGeometry = sceneGeometry;
      runLength = 0;
    }
    runLength += isHit;
  }
  if (runLength) addFinalHits(runInstance, runGeometry, runLength);
}

function tallyHitPrimitives(firstRow: u32, endRow: u32): void {
  for (let row = firstRow; row < endRow; row++) {
    if (load<u32>(wordAt(OUT_INSTANCE, row)) === NONE) continue;
    const sceneGeometry = load<u32>(wordAt(OUT_SCENE_GEOMETRY, row));
    Tally.countPrimitive(sceneGeometry, load<u32>(wordAt(OUT_PRIMITIVE, row)), true, 1);
  }
}

/** Adds the totals and the final hits of a chunk that is done. */
export function tallyChunk(firstRow: u32, endRow: u32): void {
  for (let counter = 0; counter < FINAL_HITS; counter++)
    Tally.add(Tally.total, counter, sumColumn(counterAt(firstRow, counter), endRow - firstRow));
  tallyFinalHits(firstRow, endRow);
  if (Tally.primitives) tallyHitPrimitives(firstRow, endRow);
}

export function setTally(total: usize, geometries: usize, primitives: usize): void {
  Tally.select(total, geometries, primitives);
}
