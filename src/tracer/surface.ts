import type { Candidate, RayResults } from "../replay/index.ts";
import type { MeshPart, Scene } from "./scene.ts";
import { type TextureMap, texelOffset } from "./texture.ts";

const LINEAR_FROM_SRGB = Float32Array.from({ length: 256 }, (_, byte) =>
  byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
);

/** How far a new ray starts from its surface, per unit of the triangle's largest coordinate: 32 float steps. */
const LIFT = 2 ** -18;

/** A point on a triangle of the scene. One object is moved from hit to hit, so that a ray allocates nothing. */
export class Surface {
  /** Lifted off the triangle, on the side that the ray came from. */
  readonly position = new Float64Array(3);
  /** Of unit length and on that same side, as is `normal`. */
  readonly faceNormal = new Float64Array(3);
  readonly normal = new Float64Array(3);
  readonly color = new Float64Array(3);
  part: MeshPart;
  readonly #scene: Scene;
  readonly #vertices = new Uint32Array(3);
  readonly #weights = new Float64Array(3);
  readonly #corners = new Float64Array(9);

  constructor(scene: Scene) {
    this.#scene = scene;
    this.part = scene.meshes[0].parts[0];
  }

  /** The tracer's any-hit shader. `chance`, from 0 up to 1, decides on a surface that is partly there. */
  stopsRay({ instance, geometry, primitive, u, v }: Candidate, chance: number): boolean {
    this.#moveTo(instance, geometry, primitive, u, v);
    const { colors, material } = this.part;
    const { alphaMap } = material;
    let alpha = material.alpha * (colors ? this.#interpolate(colors, 4, 3) : 1);
    if (alphaMap) alpha *= alphaMap.image.rgba[this.#texel(alphaMap) + alphaMap.alphaChannel] / 255;
    return material.alphaMode === "mask" ? alpha >= material.alphaCutoff : alpha > chance;
  }

  /** Fills the fields for the hit of a ray. */
  describe(hits: RayResults, row: number, directions: Float32Array): void {
    this.#moveTo(hits.instance[row], hits.geometry[row], hits.primitive[row], hits.u[row], hits.v[row]);
    const { transform } = this.#scene.placements[hits.instance[row]];
    const magnitude = this.#placeCorners(transform);
    const { position, faceNormal, normal, color } = this;
    const corners = this.#corners;
    let facing = 0;
    for (let axis = 0; axis < 3; axis++) {
      const a = (axis + 1) % 3;
      const b = (axis + 2) % 3;
      faceNormal[axis] =
        (corners[3 + a] - corners[a]) * (corners[6 + b] - corners[b]) -
        (corners[3 + b] - corners[b]) * (corners[6 + a] - corners[a]);
      facing += faceNormal[axis] * directions[row * 3 + axis];
    }
    if (!makeUnit(faceNormal, facing > 0 ? -1 : 1)) {
      for (let axis = 0; axis < 3; axis++) faceNormal[axis] = -directions[row * 3 + axis];
    }
    if (!this.#smoothNormal(transform)) normal.set(faceNormal);

    const { colors, material } = this.part;
    const texel = material.colorMap ? this.#texel(material.colorMap) : 0;
    const weights = this.#weights;
    for (let axis = 0; axis < 3; axis++) {
      const onSurface =
        weights[0] * corners[axis] + weights[1] * corners[3 + axis] + weights[2] * corners[6 + axis];
      position[axis] = onSurface + faceNormal[axis] * magnitude * LIFT;
      color[axis] = material.color[axis] * (colors ? this.#interpolate(colors, 4, axis) : 1);
      if (material.colorMap) color[axis] *= LINEAR_FROM_SRGB[material.colorMap.image.rgba[texel + axis]];
    }
  }

  #moveTo(instance: number, geometry: number, primitive: number, u: number, v: number): void {
    this.part = this.#scene.meshes[this.#scene.placements[instance].mesh].parts[geometry];
    for (let corner = 0; corner < 3; corner++)
      this.#vertices[corner] = this.part.indices[primitive * 3 + corner];
    this.#weights[0] = 1 - u - v;
    this.#weights[1] = u;
    this.#weights[2] = v;
  }

  /** Returns the size of the largest sum on the way, which bounds the rounding in traversal. */
  #placeCorners(m: ArrayLike<number>): number {
    const { positions } = this.part;
    let magnitude = 0;
    for (let corner = 0; corner < 3; corner++) {
      const at = this.#vertices[corner] * 3;
      for (let axis = 0; axis < 3; axis++) {
        const x = m[axis * 4] * positions[at];
        const y = m[axis * 4 + 1] * positions[at + 1];
        const z = m[axis * 4 + 2] * positions[at + 2];
        const shift = m[axis * 4 + 3];
        this.#corners[corner * 3 + axis] = x + y + z + shift;
        magnitude = Math.max(magnitude, Math.abs(x) + Math.abs(y) + Math.abs(z) + Math.abs(shift));
      }
    }
    return magnitude;
  }

  /** Normals transform by the cofactors, up to a sign that the face normal settles. */
  #smoothNormal(m: ArrayLike<number>): boolean {
    const { normals } = this.part;
    if (!normals) return false;
    const x = this.#interpolate(normals, 3, 0);
    const y = this.#interpolate(normals, 3, 1);
    const z = this.#interpolate(normals, 3, 2);
    let agreement = 0;
    for (let axis = 0; axis < 3; axis++) {
      const a = ((axis + 1) % 3) * 4;
      const b = ((axis + 2) % 3) * 4;
      this.normal[axis] =
        x * (m[a + 1] * m[b + 2] - m[a + 2] * m[b + 1]) +
        y * (m[a + 2] * m[b] - m[a] * m[b + 2]) +
        z * (m[a] * m[b + 1] - m[a + 1] * m[b]);
      agreement += this.normal[axis] * this.faceNormal[axis];
    }
    return makeUnit(this.normal, agreement < 0 ? -1 : 1);
  }

  #interpolate(values: Float32Array, lanes: number, lane: number): number {
    let sum = 0;
    for (let corner = 0; corner < 3; corner++) {
      sum += this.#weights[corner] * values[this.#vertices[corner] * lanes + lane];
    }
    return sum;
  }

  #texel(map: TextureMap): number {
    const { uvs } = this.part;
    return uvs ? texelOffset(map, this.#interpolate(uvs, 2, 0), this.#interpolate(uvs, 2, 1)) : 0;
  }
}

/** Scales a vector to the length `sign`. Returns false for one that has no direction. */
export function makeUnit(vector: Float64Array, sign = 1): boolean {
  const size = Math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2);
  if (!(size > 0 && size < Number.POSITIVE_INFINITY)) return false;
  for (let axis = 0; axis < 3; axis++) vector[axis] *= sign / size;
  return true;
}
