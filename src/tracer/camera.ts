import { boxCorners, centreOf, radiusOf } from "../model/boxes.ts";
import { InputError } from "../model/errors.ts";
import { type Box, emptyBox, growBox, movedBox } from "../model/space.ts";
import {
  add,
  column,
  cross,
  dot,
  length,
  normalize,
  scale,
  subtract,
  type Vector,
} from "../model/vectors.ts";
import type { Mesh, Projection, Scene, SceneCamera } from "./scene.ts";

export interface ViewOptions {
  /** A camera of the scene by name or by number from 0, or `auto` to frame the scene. By default its first. */
  camera?: string;
  /** These replace what the camera has. */
  eye?: Vector;
  target?: Vector;
  up?: Vector;
  verticalFovDegrees?: number;
  /** By default 640 wide, in the camera's proportions or else 4:3. */
  size?: readonly [width: number, height: number];
}

/** A camera that is ready to make rays. Its three axes are of unit length and at right angles. */
export interface View {
  /** The scene's camera that it comes from, if any. */
  cameraName?: string;
  width: number;
  height: number;
  eye: Vector;
  forward: Vector;
  right: Vector;
  up: Vector;
  projection: Projection;
  near: number;
  far?: number;
  /** No ray needs to be longer. */
  reach: number;
}

type Axes = Pick<View, "forward" | "right" | "up">;

const DEFAULT_WIDTH = 640;
const DEFAULT_FOV_DEGREES = 40;
/** From the middle of the scene to a camera that frames it: in front, a little to the right and above. */
const FRAMING_DIRECTION = [0.35, 0.3, 1] as const;
const FRAMING_MARGIN = 1.06;

export function chooseView(scene: Scene, options: ViewOptions): View {
  const camera = findCamera(scene, options.camera);
  const [width, height] = options.size ?? defaultSize(camera?.aspect);
  const bounds = sceneBounds(scene);
  const diagonal = 2 * radiusOf(bounds) || 1;
  const middle = centreOf(bounds);
  const verticalFovRadians = ((options.verticalFovDegrees ?? DEFAULT_FOV_DEGREES) * Math.PI) / 180;
  const projection: Projection =
    camera && !options.verticalFovDegrees ? camera.projection : { type: "perspective", verticalFovRadians };

  // A camera keeps its own aim only while it is neither moved nor turned.
  const aimed = options.eye || options.target ? undefined : camera;
  const upHint = options.up ?? (aimed ? column(aimed.transform, 1) : [0, 1, 0]);
  const givenEye = options.eye ?? (camera && column(camera.transform, 3));
  const target = options.target ?? middle;
  const backward = givenEye ? subtract(givenEye, target) : framingDirection(upHint);
  const axes = viewAxes(scale(aimed ? column(aimed.transform, 2) : backward, -1), upHint);
  const offsets = boxCorners(bounds).map((corner) => subtract(corner, target));
  const distance = framingDistance(offsets, axes, verticalFovRadians, width / height) || diagonal;
  const eye = givenEye ?? add(target, scale(axes.forward, -distance));
  return {
    cameraName: camera && (camera.name ?? String(scene.cameras.indexOf(camera))),
    width,
    height,
    eye,
    ...axes,
    projection,
    near: options.eye ? 0 : Math.max(0, camera?.near ?? 0),
    far: options.eye ? undefined : camera?.far,
    reach: length(subtract(middle, eye)) + diagonal * 1.01,
  };
}

function findCamera({ cameras, name }: Scene, wanted: string | undefined): SceneCamera | undefined {
  if (wanted === undefined) return cameras.at(0);
  const camera =
    cameras.find((it) => it.name === wanted) ?? (/^\d+$/.test(wanted) ? cameras[+wanted] : undefined);
  if (camera || wanted === "auto") return camera;
  const choices = [...cameras.map((it, index) => `${index}${it.name ? ` (${it.name})` : ""}`), "auto"];
  throw new InputError(`${name}: it has no camera ${wanted}. Choose from: ${choices.join(", ")}.`);
}

function defaultSize(aspect: number | undefined): [number, number] {
  const usable = aspect !== undefined && aspect >= 1 / 8 && aspect <= 8;
  return [DEFAULT_WIDTH, Math.round(DEFAULT_WIDTH / (usable ? aspect : 4 / 3))];
}

function framingDirection(upHint: Vector): Vector {
  const up = normalize(upHint);
  const { forward, right } = viewAxes(Math.abs(up[2]) < 0.9 ? [0, 0, -1] : [0, 1, 0], up);
  const [across, above, back] = FRAMING_DIRECTION;
  return add(add(scale(right, across), scale(up, above)), scale(forward, -back));
}

/** How far behind its target a camera must stand to see all points, which are given from that target. */
function framingDistance(
  points: Vector[],
  { forward, right, up }: Axes,
  fovRadians: number,
  aspect: number,
): number {
  const slope = Math.tan(fovRadians / 2) / FRAMING_MARGIN;
  const spread = (point: Vector): number =>
    Math.max(Math.abs(dot(point, up)), Math.abs(dot(point, right)) / aspect);
  return Math.max(...points.map((point) => spread(point) / slope - dot(point, forward)));
}

function viewAxes(direction: Vector, upHint: Vector): Axes {
  const forward = normalize(direction);
  // A camera that looks straight up or down needs another hint.
  const side = [upHint, [0, 0, -1] as const, [0, 1, 0] as const]
    .map((hint) => cross(forward, normalize(hint)))
    .find((candidate) => length(candidate) > 1e-6);
  if (!side) throw new InputError("The camera has no direction. Give an --eye and a --target that differ.");
  const right = normalize(side);
  return { forward, right, up: cross(right, forward) };
}

function sceneBounds({ name, meshes, placements }: Scene): Box {
  const boxes = meshes.map(meshBounds);
  const bounds = emptyBox();
  for (const { mesh, transform } of placements) {
    const placed = movedBox(boxes[mesh], transform);
    if (placed.every(Number.isFinite)) growBox(bounds, placed);
  }
  if (bounds[0] === Infinity) throw new InputError(`${name}: no vertex is finite. Export it again.`);
  return bounds;
}

function meshBounds({ parts }: Mesh): Box {
  const bounds = emptyBox();
  const point = new Float32Array(6);
  for (const { positions, indices } of parts) {
    for (const vertex of indices) {
      for (let axis = 0; axis < 3; axis++) point[axis] = point[3 + axis] = positions[vertex * 3 + axis];
      if (Number.isFinite(point[0] + point[1] + point[2])) growBox(bounds, point);
    }
  }
  return bounds;
}
