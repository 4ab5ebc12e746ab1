import { boxCorners, centreOf, distanceToBox, radiusOf } from "../../model/boxes.ts";
import { axesOf, type Camera, distanceOf, tangentOf, UP_AXES } from "../../model/camera.ts";
import type { Box } from "../../model/space.ts";
import {
  add,
  clamp,
  cross,
  dot,
  length,
  normalize,
  rotate,
  scale,
  subtract,
  type Vector,
} from "../../model/vectors.ts";
import type { Controls } from "./types.ts";

const DEFAULT_FOV_DEGREES = 45;
/** The view stays this far from the up axis, along which it would have no right or left. */
const MIN_POLAR_RADIANS = 0.01;

/** From points relative to the eye, which keeps their precision far from the origin, to clip space. */
export function viewProjection(camera: Camera, aspect: number, bounds: Box): number[] {
  const { forward, right, up } = axesOf(camera);
  const distance = distanceOf(camera);
  const far = 4 * (length(subtract(centreOf(bounds), camera.eye)) + radiusOf(bounds) + distance);
  const near = Math.max(distance / 200, far * 1e-7);
  const top = tangentOf(camera) * (camera.orthographic ? distance : 1);
  const depth = camera.orthographic ? [2, -(far + near)] : [far + near, -2 * far * near];
  const rows = [
    [...scale(right, 1 / (top * aspect)), 0],
    [...scale(up, 1 / top), 0],
    [...scale(forward, depth[0] / (far - near)), depth[1] / (far - near)],
    camera.orthographic ? [0, 0, 0, 1] : [...forward, 0],
  ];
  // WebGL takes a matrix by columns.
  return [0, 1, 2, 3].flatMap((column) => rows.map((row) => row[column]));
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

/**
 * Cameras that frame a box, best first: with the direction that `camera` has, from where it stands, then from all
 * round, and last from so near that only the middle of the box fits, as in a small room.
 */
export function viewpoints(camera: Camera, box: Box, margin: number): Camera[] {
  const framed = framing(camera, box, margin);
  const fromHere = { ...camera, target: framed.target };
  const round = [0, -0.6, 0.6].flatMap((up) =>
    [0, 1, -1, 2, -2, 3, -3, 4].map((eighth) =>
      framing(turned(framed, (eighth * Math.PI) / 4, up, "orbit"), box, margin),
    ),
  );
  const aimed = distanceOf(fromHere) > 0 ? [framing(fromHere, box, margin)] : [];
  // Among the parts of a building, the camera is already where they are best seen from.
  const inside = distanceToBox(camera.eye, box) === 0 ? [camera] : [];
  return [framed, ...aimed, ...inside, ...round.slice(1), ...round.map((it) => dollied(it, 0.4))];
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
    rotate(rotate(vector, axes.right, pitch * handedness), pole, -rightRadians * handedness);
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
