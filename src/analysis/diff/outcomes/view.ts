// Whether two dispatches look at the scene from one place, judged by the first ray of each launch.
import type { RayBatch } from "../../../model/rays.ts";

/** Sums over first rays. `t` is in world units, over those that hit. */
export interface View {
  count: number;
  origin: Float64Array;
  originSquares: number;
  direction: Float64Array;
  hitCount: number;
  t: number;
}

/** A camera may move by this part of what it sees, and turn by this many radians: jitter, or a lens. */
const MAX_SHIFT = 0.02;
const MAX_TURN = 0.05;
const DEVIATIONS = 5;

export function emptyView(): View {
  return {
    count: 0,
    origin: new Float64Array(3),
    originSquares: 0,
    direction: new Float64Array(3),
    hitCount: 0,
    t: 0,
  };
}

export function addFirstRay(view: View, { origin, direction, t }: RayBatch, row: number): void {
  const at = row * 3;
  const length = Math.sqrt(direction[at] ** 2 + direction[at + 1] ** 2 + direction[at + 2] ** 2);
  if (length === 0) return;
  view.count++;
  for (let axis = 0; axis < 3; axis++) {
    view.origin[axis] += origin[at + axis];
    view.originSquares += origin[at + axis] ** 2;
    view.direction[axis] += direction[at + axis] / length;
  }
  if (Number.isNaN(t[row])) return;
  view.hitCount++;
  view.t += t[row] * length;
}

const mean = (sums: Float64Array, { count }: View): number[] => Array.from(sums, (sum) => sum / count);
const gap = (a: readonly number[], b: readonly number[]): number =>
  Math.hypot(...a.map((value, at) => value - b[at]));

export function isSameView(before: View, after: View): boolean {
  if (before.count === 0 || after.count === 0) return true;
  const [origins, directions] = (["origin", "direction"] as const).map((sums) =>
    [before, after].map((view) => mean(view[sums], view)),
  );
  // First rays may start on the scene's surfaces, and point anywhere.
  const originSpread = Math.sqrt(
    Math.max(0, before.originSquares / before.count - Math.hypot(...origins[0]) ** 2),
  );
  const directionSpread = Math.sqrt(Math.max(0, 1 - Math.hypot(...directions[0]) ** 2));
  const byChance = DEVIATIONS / Math.sqrt(Math.min(before.count, after.count));
  const reach = Math.max(originSpread, before.t / before.hitCount || 0, after.t / after.hitCount || 0);
  return (
    (reach === 0 || gap(origins[0], origins[1]) <= MAX_SHIFT * reach + byChance * originSpread) &&
    gap(directions[0], directions[1]) <= MAX_TURN + byChance * directionSpread
  );
}
