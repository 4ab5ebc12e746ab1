import type { SceneKey } from "../../../library/places.ts";
import { primitiveStarts } from "../../../library/scene.ts";
import { boundsOfPoints, boxAt, boxCorner } from "../../../model/boxes.ts";
import { sumOf } from "../../../model/collections.ts";
import { InputError } from "../../../model/errors.ts";
import { movedBox, transformAt } from "../../../model/space.ts";
import { type Geometry, primitiveCount, triangleCorners } from "../../../model/structures.ts";
import { formatCount } from "../../../model/units.ts";
import type { Job } from "../../worker/session.ts";
import { BOX_VERTICES, type MeshBlas, type SceneMesh } from "../types.ts";

/** What a texture of 8,192 by 8,192 holds. */
const MAX_VERTICES = 2 ** 26;
/** Twelve triangles that face outward, by the numbers of their corners. Each has its right angle in the middle. */
const BOX_TRIANGLES = [..."046620137751015540267732023310457764"].map(Number);

function writeBox(vertices: Float32Array, first: number, box: ArrayLike<number>, primitive: number): void {
  for (const [at, corner] of BOX_TRIANGLES.entries()) {
    vertices.set(boxCorner(box, corner), (first + at) * 4);
    vertices[(first + at) * 4 + 3] = -1 - primitive;
  }
}

function countVertices(geometries: readonly Geometry[]): number {
  return sumOf(geometries, (it) => primitiveCount(it) * (it.kind === "aabbs" ? BOX_VERTICES : 3));
}

function writeGeometry(
  vertices: Float32Array,
  first: number,
  geometry: Geometry,
  firstPrimitive: number,
): void {
  if (geometry.kind === "aabbs") {
    for (let box = 0; box < primitiveCount(geometry); box++) {
      const own = boxAt(geometry.boxes, box);
      const drawn = Number.isNaN(own[0]) ? own.map(() => Number.NaN) : own;
      writeBox(vertices, first + box * BOX_VERTICES, drawn, firstPrimitive + box);
    }
    return;
  }
  const corners = triangleCorners(geometry);
  for (let corner = 0, at = first * 4; corner * 3 < corners.length; corner++, at += 4) {
    for (let axis = 0; axis < 3; axis++) vertices[at + axis] = corners[corner * 3 + axis];
    vertices[at + 3] = firstPrimitive + Math.floor(corner / 3);
  }
}

export async function sceneMesh(job: Job, key: SceneKey): Promise<SceneMesh> {
  job.report({ activity: "Reading geometry" });
  const { blases: inputs, blasBuilds, instances } = await job.session().scenes.describe(key);
  const total = sumOf(inputs, ({ geometries }) => countVertices(geometries) + BOX_VERTICES);
  if (total > MAX_VERTICES) {
    throw new InputError(
      `The BLASes of this scene have ${formatCount(total / 3)} triangles, and the viewer draws at most ` +
        `${formatCount(MAX_VERTICES / 3)}. Choose one BLAS at a time.`,
    );
  }
  const vertices = new Float32Array(total * 4);
  let nextVertex = 0;
  let nextPrimitive = 0;
  const blases = inputs.map(({ geometries }, at): MeshBlas => {
    const geometryStarts = primitiveStarts(geometries);
    const [firstVertex, firstPrimitive] = [nextVertex, nextPrimitive];
    for (const [index, geometry] of geometries.entries()) {
      writeGeometry(vertices, nextVertex, geometry, geometryStarts[index]);
      nextVertex += countVertices([geometry]);
    }
    const vertexCount = nextVertex - firstVertex;
    const bounds = boundsOfPoints(vertices.subarray(firstVertex * 4, nextVertex * 4), 4);
    if (bounds) writeBox(vertices, nextVertex, bounds, 0);
    nextVertex += BOX_VERTICES;
    nextPrimitive += geometryStarts[geometries.length];
    return { build: blasBuilds[at], firstVertex, vertexCount, firstPrimitive, geometryStarts, bounds };
  });

  const instanceBounds = new Float32Array(instances.count * 6).fill(Number.NaN);
  for (let instance = 0; instance < instances.count; instance++) {
    const own = blases[instances.blas[instance]]?.bounds;
    const placed = own && boundsOfPoints(movedBox(own, transformAt(instances.transform, instance)));
    if (placed) instanceBounds.set(placed, instance * 6);
  }
  job.transfer(vertices, instanceBounds);
  return {
    vertices,
    blases,
    instances,
    instanceBounds,
    bounds: boundsOfPoints(instanceBounds) ?? [-1, -1, -1, 1, 1, 1],
  };
}
