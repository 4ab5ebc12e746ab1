import { Matrix4, Vector3 } from "three";
import { add, cross, dot, length, normalize, scale, subtract, type Vector } from "../../model/vectors.ts";
import { clamp } from "../ui/numbers.ts";
import { boxCorners, centreOf, radiusOf } from "./geometry.ts";
import type { Box, Camera, Controls } from "./types.ts";

export const UP_AXES = {
  "+Y": [0, 1, 0],
  "−Y": [0, -1, 0],
  "+Z": [0, 0, 1],
  "−Z": [0, 0, -1],
  "+X": [1, 0, 0],
  "−X": [-1, 0, 0],
} as const satisfies Record<string, Vector>;
export type UpAxis = keyof typeof UP_AXES;

const DEFAULT_FOV_DEGREES = 45;
/** The view stays this far from the up axis, along which it would have no right or left. */
const MIN_POLAR_RADIANS = 0.01;

export function nearestAxis(direction: Vector): UpAxis {
  const names = Object.keys(UP_AXES) as UpAxis[];
  return names.reduce((best, name) =>
    dot(UP_AXES[name], direction) > dot(UP_AXES[best], direction) ? name : best,
  );
}

function distanceOf({ eye, target }: Camera): number {
  return length(subtract(target, eye));
}

function tangentOf(camera: Camera): number {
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

/** From points relative to the eye, which keeps their precision far from the origin, to clip space. */
export function viewProjection(camera: Camera, aspect: number, bounds: Box): number[] {
  const { forward, right, up } = axesOf(camera);
  const distance = distanceOf(camera);
  const far = 4 * (length(subtract(centreOf(bounds), camera.eye)) + radiusOf(bounds) + distance);
  const near = Math.max(distance / 200, far * 1e-7);
  const top = tangentOf(camera) * (camera.orthographic ? distance : near);
  const frustum = [-top * aspect, top * aspect, top, -top, near, far] as const;
  const projection = camera.orthographic
    ? new Matrix4().makeOrthographic(...frustum)
    : new Matrix4().makePerspective(...frustum);
  const [x, y, z] = [right, up, scale(forward, -1)].map((axis) => new Vector3(...axis));
  return projection.multiply(new Matrix4().makeBasis(x, y, z).transpose()).elements;
}

/** Keeps the direction of the view, and moves until the box fills the picture. */
export function framing(camera: Camera, box: Box, margin = 1.15): Camera {
  const { forward, right, up } = axesOf(camera);
  const target = centreOf(box);
  const tangent = tangentOf(camera) / margin;
  const distances = boxCorners(box).map((corner) => {
    const offset = subtract(corner, target);
    return Math.max(Math.abs(dot(offset, up)), Math.abs(dot(offset, right))) / tangent - dot(offset, forward);
  });
  const distance = Math.max(...distances, length(target) * 1e-5) || 1;
  return { ...camera, target, eye: add(target, scale(forward, -distance)) };
}

/** Opens the lens until a picture of these proportions holds all that the program's did. */
export function widened(camera: Camera, aspect: number): Camera {
  const tangent = tangentOf(camera) * Math.max(1, (camera.aspect ?? aspect) / aspect);
  return { ...camera, verticalFovDegrees: (Math.atan(tangent) * 360) / Math.PI };
}

/** From in front, a little to the right and above. */
export function overviewCamera(bounds: Box, like?: Camera): Camera {
  const { up = UP_AXES["+Y"], mirrored = false } = like ?? {};
  const front: Vector = up[2] === 0 ? [0, 0, 1] : [0, -1, 0];
  const eye = add(add(front, scale(up, 0.45)), scale(cross(up, front), 0.5));
  const lens = { verticalFovDegrees: DEFAULT_FOV_DEGREES, orthographic: false };
  return framing({ eye, target: [0, 0, 0], up, mirrored, ...lens }, bounds);
}

function rotated(vector: Vector, axis: Vector, radians: number): Vector {
  const { x, y, z } = new Vector3(...vector).applyAxisAngle(new Vector3(...axis), radians);
  return [x, y, z];
}

/** Turns the view rightward and upward. */
export function turned(camera: Camera, rightRadians: number, upRadians: number, controls: Controls): Camera {
  const axes = axesOf(camera);
  const isFree = controls === "free";
  const pole = isFree ? axes.up : camera.up;
  const handedness = camera.mirrored ? -1 : 1;
  const polar = Math.acos(clamp(dot(axes.forward, pole), -1, 1));
  const pitch = isFree
    ? upRadians
    : polar - clamp(polar - upRadians, MIN_POLAR_RADIANS, Math.PI - MIN_POLAR_RADIANS);
  const turn = (vector: Vector): Vector =>
    rotated(rotated(vector, axes.right, pitch * handedness), pole, -rightRadians * handedness);
  const reach = scale(turn(axes.forward), distanceOf(camera));
  if (controls === "orbit") return { ...camera, eye: subtract(camera.target, reach) };
  return { ...camera, target: add(camera.eye, reach), up: isFree ? turn(axes.up) : camera.up };
}

/** Leans the camera to its right, about the direction of the view. */
export function rolled(camera: Camera, radians: number): Camera {
  const { right, up } = axesOf(camera);
  return { ...camera, up: add(scale(up, Math.cos(radians)), scale(right, Math.sin(radians))) };
}

/** Moves along the camera's own axes, in halves of the picture's height at the target. */
export function moved(camera: Camera, [rightward, upward, onward]: Vector): Camera {
  const { forward, right, up } = axesOf(camera);
  const direction = add(add(scale(right, rightward), scale(up, upward)), scale(forward, onward));
  const step = scale(direction, distanceOf(camera) * tangentOf(camera));
  return { ...camera, eye: add(camera.eye, step), target: add(camera.target, step) };
}

export function dollied(camera: Camera, factor: number): Camera {
  const next = { ...camera, eye: add(camera.target, scale(subtract(camera.eye, camera.target), factor)) };
  return distanceOf(next) > length(camera.target) * 1e-6 ? next : camera;
}

export function encodeCamera({
  eye,
  target,
  up,
  verticalFovDegrees,
  mirrored,
  orthographic,
}: Camera): string {
  const numbers = [...eye, ...target, ...up, verticalFovDegrees, +mirrored, +orthographic];
  return numbers.map((value) => Number(value.toPrecision(7))).join();
}

export function decodeCamera(numbers: readonly number[]): Camera | undefined {
  if (numbers.length !== 12) return undefined;
  const [eye, target, up] = [0, 3, 6].map((at): Vector => [numbers[at], numbers[at + 1], numbers[at + 2]]);
  const camera = {
    eye,
    target,
    up: normalize(up),
    verticalFovDegrees: clamp(numbers[9], 1, 170),
    mirrored: numbers[10] === 1,
    orthographic: numbers[11] === 1,
  };
  return distanceOf(camera) > 0 && length(up) > 0 ? camera : undefined;
}
