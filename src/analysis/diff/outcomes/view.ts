// Whether two dispatches look at the scene from one place, judged by the first ray of each launch.
import type { RayLists } from "./ray-lists.ts";

type View = RayLists["view"];

/** A camera may move by this part of what it sees, and turn by this many radians: jitter, or a lens. */
const MAX_SHIFT = 0.02;
const MAX_TURN = 0.05;
const DEVIATIONS = 5;

const mean = (sums: readonly number[], { count }: View): number[] => sums.map((sum) => sum / count);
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
