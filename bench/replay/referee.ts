// Settles the rays on which two libraries differ, by testing the triangles near them in double precision and in world space.

import { Box3, BufferAttribute, BufferGeometry, Matrix4, Ray, Triangle, Vector3 } from "three";
import { MeshBVH } from "three-mesh-bvh";
import type { RayBatch } from "../../src/model/rays.ts";
import type { BenchScene } from "./inputs.ts";

/** How far 32-bit floats may move a ray, as a share of its coordinates: a few roundings, each of 2⁻²⁴. */
const ROUNDING = 4 * 2 ** -24;
/** Boxes grow by this share of their mesh's size, which is far more than rounding moves a ray. */
const BOX_MARGIN = 1e-3;

interface Placed {
  tree: MeshBVH;
  margin: number;
  toWorld: Matrix4;
  toMesh: Matrix4;
  worldBox: Box3;
}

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
function crossingsOf(scene: Placed[], ray: Ray): Crossing[] {
  const crossings: Crossing[] = [];
  const [inMesh, grown, triangle] = [new Ray(), new Box3(), new Triangle()];
  for (const { tree, margin, toWorld, toMesh, worldBox } of scene) {
    if (!ray.intersectsBox(worldBox)) continue;
    inMesh.copy(ray).applyMatrix4(toMesh);
    tree.shapecast({
      intersectsBounds: (box) => inMesh.intersectsBox(grown.copy(box).expandByScalar(margin)),
      intersectsTriangle(near) {
        triangle.copy(near);
        for (const corner of [triangle.a, triangle.b, triangle.c]) corner.applyMatrix4(toWorld);
        const crossing = cross(ray, triangle);
        if (crossing.clearance >= -1 && Number.isFinite(crossing.t)) crossings.push(crossing);
      },
    });
  }
  return crossings;
}

function place({ meshes, placements }: BenchScene): Placed[] {
  const trees = meshes.map(
    ({ positions, indices }) =>
      new MeshBVH(
        new BufferGeometry()
          .setAttribute("position", new BufferAttribute(positions, 3))
          .setIndex(new BufferAttribute(indices.slice(), 1)),
      ),
  );
  return (placements ?? [{ mesh: 0, transform: undefined }]).map(({ mesh, transform }) => {
    const toWorld = new Matrix4();
    if (transform) toWorld.fromArray([...Array.from(transform), 0, 0, 0, 1]).transpose();
    const box = trees[mesh].getBoundingBox(new Box3());
    const margin = box.min.distanceTo(box.max) * BOX_MARGIN;
    const worldBox = box.expandByScalar(margin).applyMatrix4(toWorld);
    return { tree: trees[mesh], margin, toWorld, toMesh: toWorld.clone().invert(), worldBox };
  });
}

export type Referee = (rays: RayBatch, row: number) => Ruling;

export function createReferee(scene: BenchScene): Referee {
  const placed = place(scene);
  return ({ origin, direction }, row) => {
    const ray = new Ray(
      new Vector3().fromArray(origin, row * 3),
      new Vector3().fromArray(direction, row * 3),
    );
    const crossings = crossingsOf(placed, ray);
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
