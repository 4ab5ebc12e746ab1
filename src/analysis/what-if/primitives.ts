// Picks primitives out of a geometry.
import type { Geometry } from "../../model/structures.ts";

/** Floats per primitive in `Primitives.coordinates`. */
function floatsPerPrimitive({ kind }: Geometry): number {
  return kind === "aabbs" ? 6 : 9;
}

/** A geometry of the same kind and flags that holds other primitives. */
export function withCoordinates({ kind, flags }: Geometry, coordinates: Float32Array): Geometry {
  return kind === "aabbs" ? { kind, flags, boxes: coordinates } : { kind, flags, positions: coordinates };
}

export function keepPrimitives(
  geometry: Geometry,
  coordinates: Float32Array,
  kept: readonly number[],
): Geometry {
  const floats = floatsPerPrimitive(geometry);
  const chosen = new Float32Array(kept.length * floats);
  for (let row = 0; row < kept.length; row++) {
    for (let lane = 0; lane < floats; lane++)
      chosen[row * floats + lane] = coordinates[kept[row] * floats + lane];
  }
  return withCoordinates(geometry, chosen);
}

/** At most `most` of the numbers below `count`, spread evenly but off any short period in them. */
export function spreadPicks(count: number, most: number): number[] {
  if (count <= most) return [...Array(count).keys()];
  const GOLDEN_RATIO = 1.618033988749895;
  return Array.from({ length: most }, (_, pick) =>
    Math.floor(((pick + ((pick * GOLDEN_RATIO) % 1)) * count) / most),
  );
}
