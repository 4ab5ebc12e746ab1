// Settles the rays on which two libraries differ, by testing every triangle in double precision and in world space.

import { Box3, Matrix4, Ray, Triangle, Vector3 } from "three";
import type { RayBatch } from "../../src/model/rays.ts";
import type { BenchScene } from "./inputs.ts";

/** How far 32-bit floats may move a ray, as a share of its coordinates: a few roundings, each of 2⁻²⁴. */
const ROUNDING = 4 * 2 ** -24;

interface Crossing {
  t: number;
  /** By how much rounding may change `t`. It grows as the ray grazes the triangle. */
  tError: number;
  /** How far from the nearest edge the ray passes, in units of what rounding may move it. Negative outside. */
  clearance: number;
}

export interface Ruling {
  /** Whether rounding the ray could give this distance. One that is not finite is a miss. */
  allows(t: number): boolean;
}

const [edge, offset, normal] = [new Vector3(), new Vector3(), new Vector3()];

/** Between the lines of a ray and of an edge, signed by the side on which the ray passes. */
function distanceToEdge({ origin, direction }: Ray, from: Vector3, to: Vector3): number {
  return edge.subVectors(to, from).cross(direction).normalize().dot(offset.subVectors(from, origin));
}

/** The ray's direction must have a length of 1. */
function cross(ray: Ray, triangle: Triangle): Crossing {
  const { a, b, c } = triangle;
  const cosine = triangle.getNormal(normal).dot(ray.direction);
  const t = offset.subVectors(a, ray.origin).dot(normal) / cosine;
  const side = Math.sign(cosine);
  const distance = Math.min(
    side * distanceToEdge(ray, a, b),
    side * distanceToEdge(ray, b, c),
    side * distanceToEdge(ray, c, a),
  );
  const error = ROUNDING * (ray.origin.length() + a.distanceTo(ray.origin));
  return { t, tError: error / Math.abs(cosine), clearance: distance / error };
}

/** All triangles that the ray crosses, or might with rounding. */
function crossingsOf({ meshes, placements }: BenchScene, boxes: Box3[], ray: Ray): Crossing[] {
  const crossings: Crossing[] = [];
  const triangle = new Triangle();
  for (const { mesh, transform } of placements ?? [{ mesh: 0, transform: undefined }]) {
    const matrix = new Matrix4();
    if (transform) matrix.fromArray([...Array.from(transform), 0, 0, 0, 1]).transpose();
    const box = boxes[mesh].clone().applyMatrix4(matrix);
    if (!ray.intersectsBox(box.expandByScalar(box.min.distanceTo(box.max) / 100))) continue;
    const { positions, indices } = meshes[mesh];
    for (let at = 0; at < indices.length; at += 3) {
      triangle.a.fromArray(positions, indices[at] * 3).applyMatrix4(matrix);
      triangle.b.fromArray(positions, indices[at + 1] * 3).applyMatrix4(matrix);
      triangle.c.fromArray(positions, indices[at + 2] * 3).applyMatrix4(matrix);
      const crossing = cross(ray, triangle);
      if (crossing.clearance >= -1 && Number.isFinite(crossing.t)) crossings.push(crossing);
    }
  }
  return crossings;
}

export function createReferee(scene: BenchScene): (rays: RayBatch, row: number) => Ruling {
  const boxes = scene.meshes.map(({ positions }) => new Box3().setFromArray(positions));
  return ({ origin, direction }, row) => {
    const ray = new Ray(
      new Vector3().fromArray(origin, row * 3),
      new Vector3().fromArray(direction, row * 3),
    );
    const crossings = crossingsOf(scene, boxes, ray);
    const certain = crossings.filter(({ t, tError, clearance }) => clearance > 1 && t > tError);
    const farthest = Math.min(...certain.map(({ t, tError }) => t + tError));
    return {
      allows: (t) =>
        Number.isFinite(t)
          ? t <= farthest && crossings.some((crossing) => Math.abs(crossing.t - t) <= crossing.tError)
          : certain.length === 0,
    };
  };
}
