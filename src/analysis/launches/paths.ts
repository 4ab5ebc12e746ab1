import { groupBy } from "../../model/collections.ts";
import type { LaunchRay } from "./inspect.ts";

/** Cuts a launch into paths. In each, a ray is followed by the shadow rays from its hit, and then by those that go on. */
export function pathsOf(rays: readonly LaunchRay[]): LaunchRay[][] {
  const numbers = new Set<number | undefined>(rays.map(({ ray }) => ray));
  const following = groupBy(rays, ({ previous }) => (numbers.has(previous) ? previous : undefined));
  const from = (ray: LaunchRay): LaunchRay[] => {
    const next = (following.get(ray.ray) ?? []).toSorted(
      (a, b) => Number(b.kind === "shadow") - Number(a.kind === "shadow"),
    );
    return [ray, ...next.flatMap(from)];
  };
  return (following.get(undefined) ?? []).map(from);
}
