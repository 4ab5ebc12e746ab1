import { add, cross, dot, length, normalize, scale, subtract, type Vector } from "./vectors.ts";

export interface Camera {
  eye: Vector;
  target: Vector;
  /** Of unit length: along an axis, unless the free camera has turned it. */
  up: Vector;
  verticalFovDegrees: number;
  /** For a left-handed world. */
  mirrored: boolean;
  /** The picture then has the height that the perspective one has at the target. */
  orthographic: boolean;
  /** Of a recovered camera: the width of the program's picture over its height. */
  aspect?: number;
}

export const UP_AXES = {
  "+Y": [0, 1, 0],
  "−Y": [0, -1, 0],
  "+Z": [0, 0, 1],
  "−Z": [0, 0, -1],
  "+X": [1, 0, 0],
  "−X": [-1, 0, 0],
} as const satisfies Record<string, Vector>;

export type UpAxis = keyof typeof UP_AXES;

export function nearestAxis(direction: Vector): UpAxis {
  const names = Object.keys(UP_AXES) as UpAxis[];
  return names.reduce((best, name) =>
    dot(UP_AXES[name], direction) > dot(UP_AXES[best], direction) ? name : best,
  );
}

export function distanceOf({ eye, target }: Camera): number {
  return length(subtract(target, eye));
}

export function tangentOf(camera: Camera): number {
  return Math.tan((camera.verticalFovDegrees * Math.PI) / 360);
}

/** Of unit length, as they lie on the screen. */
export function axesOf(camera: Camera): { forward: Vector; right: Vector; up: Vector } {
  const forward = normalize(subtract(camera.target, camera.eye));
  const side = cross(forward, camera.up);
  const [x, y, z] = camera.up;
  const right = normalize(length(side) > 1e-6 ? side : cross(forward, [z, x, y]));
  return { forward, right: scale(right, camera.mirrored ? -1 : 1), up: cross(right, forward) };
}

/** Gives the ray through a point of the picture, whose x and y run from -1 to 1 rightward and upward. */
export function rayMaker(
  camera: Camera,
  aspect: number,
): (x: number, y: number) => [origin: Vector, direction: Vector] {
  const { forward, right, up } = axesOf(camera);
  const tangent = tangentOf(camera);
  const distance = distanceOf(camera);
  return (x, y) => {
    const offset = add(scale(right, x * tangent * aspect), scale(up, y * tangent));
    if (camera.orthographic) return [add(camera.eye, scale(offset, distance)), forward];
    return [camera.eye, add(forward, offset)];
  };
}
