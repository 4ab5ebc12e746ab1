// Attributes cost to instances, geometries and primitives.

import { COST_ROW_BYTES, FINAL_HITS, GEOMETRY_FIRST_PRIMITIVE } from "../../layout";
import { NONE } from "../flags";
import { Ray } from "./ray";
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

  export function packetRow(ray: Ray, packet: usize): usize {
    return geometryRow(ray.sceneGeometry(packet));
  }

  export function add(row: usize, field: i32, amount: i32): void {
    store<f64>(row + field * 8, load<f64>(row + field * 8) + f64(amount));
  }

  export function addToGeometry(ray: Ray, packet: usize, field: i32): void {
    if (total) add(packetRow(ray, packet), field, 1);
  }

  export function addFour(at: usize, counts: v128): void {
    const upper = v128.shuffle<i32>(counts, counts, 2, 3, 2, 3);
    v128.store(at, f64x2.add(v128.load(at), f64x2.convert_low_i32x4_s(counts)));
    v128.store(at, f64x2.add(v128.load(at, 16), f64x2.convert_low_i32x4_s(upper)), 16);
  }

  export function addCounts(row: usize, counts: v128, rareCounts: v128): void {
    addFour(row, counts);
    addFour(row + 32, rareCounts);
  }

  export function countPrimitive(sceneGeometry: u32, primitive: u32, isFinalHit: bool): void {
    const at =
      primitives +
      (load<u32>(Scene.geometry(sceneGeometry), GEOMETRY_FIRST_PRIMITIVE) + primitive) * 8 +
      usize(isFinalHit) * 4;
    store<u32>(at, load<u32>(at) + 1);
  }

  export function addRay(ray: Ray): void {
    addCounts(total, ray.counts, ray.rareCounts);
    if (ray.hitInstance === NONE) return;
    add(instanceRow(ray.hitInstance), FINAL_HITS, 1);
    add(geometryRow(ray.hitSceneGeometry), FINAL_HITS, 1);
    add(total, FINAL_HITS, 1);
    if (primitives) countPrimitive(ray.hitSceneGeometry, ray.hitPrimitive, true);
  }
}

export function setTally(total: usize, geometries: usize, primitives: usize): void {
  Tally.select(total, geometries, primitives);
}
