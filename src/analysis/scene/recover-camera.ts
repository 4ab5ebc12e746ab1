// Finds the program's camera by fitting a projection to points that lie behind known pixels: the direct linear
// transformation of Abdel-Aziz and Karara.

import { type Camera, nearestAxis, UP_AXES } from "../../model/camera.ts";
import type { Capture } from "../../model/capture.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import { launchCoordinates } from "../../model/dispatches.ts";
import {
  add,
  cross,
  dot,
  length,
  normalize,
  scale,
  subtract,
  type Vector,
  vectorAt,
} from "../../model/vectors.ts";

const MAX_BATCHES = 8;
const SAMPLES_PER_BATCH = 400;
const MIN_SAMPLES = 24;
/** The median error of a fit that is believed, in halves of the picture. It allows for jitter and a lens. */
const MAX_ERROR = 0.03;

/** `x` and `y` run from -1 to 1, rightward and downward. */
interface Sighting {
  x: number;
  y: number;
  point: Vector;
}

interface FirstRay extends Sighting {
  direction: Vector;
  hitDistance: number;
}

async function firstRays(capture: Capture, dispatch: DispatchIndex): Promise<FirstRay[]> {
  const { size } = capture.dispatches[dispatch];
  const seen = new Set<number>();
  const rays: FirstRay[] = [];
  let batchCount = 0;
  for await (const { count, launch, parent, origin, direction, t } of capture.readRays(dispatch)) {
    const rows: number[] = [];
    for (let row = 0; row < count; row++) {
      if (parent[row] === NONE && !seen.has(launch[row])) rows.push(row);
      seen.add(launch[row]);
    }
    // A stride that is no whole number does not fall into step with the width of the picture.
    for (let at = 0; at < rows.length; at += Math.max(1, rows.length / SAMPLES_PER_BATCH + 0.618)) {
      const row = rows[Math.floor(at)];
      const [x, y, z] = launchCoordinates(size, launch[row]);
      const [point, way] = [vectorAt(origin, row), vectorAt(direction, row)];
      if (z > 0 || !Number.isFinite(length(point) + 1 / length(way))) continue;
      const pixel = { x: ((x + 0.5) / size[0]) * 2 - 1, y: ((y + 0.5) / size[1]) * 2 - 1 };
      rays.push({ ...pixel, point, direction: normalize(way), hitDistance: t[row] * length(way) });
    }
    if (++batchCount === MAX_BATCHES) break;
  }
  return rays;
}

function median(values: number[]): number | undefined {
  return values
    .filter(Number.isFinite)
    .sort((a, b) => a - b)
    .find((_, at, all) => at === all.length >> 1);
}

/** The least-squares solution of equations whose last number is their right side. It holds NaN if there are many. */
function solve(equations: number[][]): number[] {
  const count = equations[0].length - 1;
  const rows = Array.from({ length: count }, (_, row) =>
    Array.from({ length: count + 1 }, (_, column) =>
      equations.reduce((sum, it) => sum + it[row] * it[column], 0),
    ),
  );
  for (const [at, pivot] of rows.entries()) {
    if (!(pivot[at] > equations.length * 1e-11)) return rows.map(() => Number.NaN);
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[at] / pivot[at];
      for (let column = at; column <= count; column++) row[column] -= factor * pivot[column];
    }
  }
  return rows.map((row, at) => row[count] / row[at]);
}

function fitCamera(sightings: Sighting[]): Camera | undefined {
  const centre = scale(sightings.map(({ point }) => point).reduce(add), 1 / sightings.length);
  const spread = median(sightings.map(({ point }) => length(subtract(point, centre)))) ?? 0;
  const local = sightings.map((it) => ({ ...it, point: scale(subtract(it.point, centre), 1 / spread) }));
  // The centre lies in front of the camera, so its depth can be taken as 1.
  const p = solve(
    local.flatMap(({ x, y, point }) => [
      [...point, 1, 0, 0, 0, 0, ...scale(point, -x), x],
      [0, 0, 0, 0, ...point, 1, ...scale(point, -y), y],
    ]),
  );
  const [toX, toY, toDepth] = [0, 4, 8].map((at): Vector => [p[at], p[at + 1], p[at + 2]]);
  const errors = local.map(({ x, y, point }) => {
    const depth = dot(toDepth, point) + 1;
    return Math.hypot((dot(toX, point) + p[3]) / depth - x, (dot(toY, point) + p[7]) / depth - y);
  });
  if (!((median(errors) ?? Infinity) < MAX_ERROR)) return undefined;

  const volume = dot(toX, cross(toY, toDepth));
  const [right, down, forward] = [cross(toY, toDepth), cross(toDepth, toX), cross(toX, toY)].map((axis) =>
    scale(axis, spread / volume),
  );
  const eye = subtract(centre, add(add(scale(right, p[3]), scale(down, p[7])), forward));
  const verticalFovDegrees = (Math.atan(length(down) / length(forward)) * 360) / Math.PI;
  if (!(verticalFovDegrees > 0.5)) return undefined;
  const up = UP_AXES[nearestAxis(scale(down, -1))];
  const mirrored = volume < 0;
  return {
    eye,
    target: add(eye, forward),
    up,
    verticalFovDegrees,
    mirrored,
    orthographic: false,
    aspect: length(right) / length(down),
  };
}

/** Absent where the first rays of the launches neither leave a camera nor start on the surfaces that one sees. */
export async function recoverCamera(capture: Capture, dispatch: DispatchIndex): Promise<Camera | undefined> {
  const rays = await firstRays(capture, dispatch);
  if (rays.length < MIN_SAMPLES) return undefined;
  const reach = median(rays.map(({ hitDistance }) => hitDistance)) || 1;
  const alongRays = rays.map((ray, at) => ({
    ...ray,
    point: add(ray.point, scale(ray.direction, reach * (0.5 + (at % 2)))),
  }));
  const originSpread = median(rays.map(({ point }) => length(subtract(point, rays[0].point)))) ?? 0;
  // Shadow rays toward a lamp converge as a camera's do, so surfaces come first where origins differ.
  return (originSpread > reach / 20 ? fitCamera(rays) : undefined) ?? fitCamera(alongRays);
}
