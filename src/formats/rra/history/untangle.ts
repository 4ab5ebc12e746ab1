// With a resolution scale that does not divide the dispatch, RADV 26 gives two launches one id, and the file
// does not say which of their open rays an end belongs to. The geometry does: a hit lies on its own ray.

import { distanceToBox } from "../../../model/boxes.ts";
import { NONE } from "../../../model/common.ts";
import { Outcome, type RayBatch, selectRays } from "../../../model/rays.ts";
import { transformBox } from "../../../model/space.ts";
import { PrimitiveCoordinates } from "../../../model/tree.ts";
import { pointOnRay } from "../../../model/vectors.ts";
import type { StructureStore } from "../structures/store.ts";
import type { CountedBatch } from "./assembler.ts";

const END_COLUMNS = [
  "outcome",
  "t",
  "instance",
  "geometry",
  "primitive",
  "hitKind",
  "anyHitCount",
  "intersectionCount",
  "iterations",
  "instancesEntered",
] as const;

/** The box in the world around the primitive that a ray's end names. */
async function boundHit(scene: StructureStore, rays: RayBatch, row: number): Promise<number[] | undefined> {
  if (rays.outcome[row] !== Outcome.hit || rays.tlas[row] === NONE) return undefined;
  const { blas, transform } = await scene.instances(rays.tlas[row]);
  const instance = rays.instance[row];
  if ((blas[instance] ?? NONE) === NONE) return undefined;
  const geometry = (await scene.geometry(blas[instance])).at(rays.geometry[row]);
  if (!geometry) return undefined;
  const local = new Float32Array(6);
  const item = { itemGeometry: Uint32Array.of(0), itemPrimitive: rays.primitive.subarray(row) };
  new PrimitiveCoordinates([geometry]).boundItems(item, 0, 1, local);
  const world = new Float32Array(6);
  transformBox(local, 0, transform, instance * 12, world);
  return [...world];
}

/** Moves the ends among these rows: each hit to the ray that passes through it, the rest in their order. */
export async function untangle(scene: StructureStore, batch: CountedBatch, rows: number[]): Promise<void> {
  const ends = selectRays(batch, rows) as CountedBatch;
  const free = [...rows];
  const owners: (number | undefined)[] = [];
  for (let end = 0; end < rows.length; end++) {
    const box = await boundHit(scene, ends, end);
    const distances = box ? free.map((row) => distanceToBox(pointOnRay(batch, row, ends.t[end]), box)) : [];
    const nearest = distances.indexOf(Math.min(...distances));
    owners.push(nearest < 0 ? undefined : free.splice(nearest, 1)[0]);
  }
  for (const [end, owner = free.splice(0, 1)[0]] of owners.entries()) {
    for (const column of END_COLUMNS) batch[column][owner] = ends[column][end];
  }
}
