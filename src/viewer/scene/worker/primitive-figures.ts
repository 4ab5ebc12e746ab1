import { type Geometry, triangleCorners } from "../../../model/structures.ts";
import type { Tree } from "../../../model/tree.ts";
import { primitiveStarts } from "../../../replay/primitives.ts";
import { cross, length, subtract, vectorAt } from "../../../tracer/math.ts";
import { itemsOf, walk } from "./tree-walk.ts";

export function triangleFits(geometries: readonly Geometry[]): Float32Array {
  const starts = primitiveStarts(geometries);
  const fits = new Float32Array(starts[geometries.length]).fill(Number.NaN);
  for (const [index, geometry] of geometries.entries()) {
    if (geometry.kind !== "triangles") continue;
    const corners = triangleCorners(geometry);
    for (let at = 0; at * 9 < corners.length; at++) {
      const [a, b, c] = [0, 1, 2].map((corner) => vectorAt(corners, at * 3 + corner));
      const [x, y, z] = [0, 1, 2].map((k) => Math.max(a[k], b[k], c[k]) - Math.min(a[k], b[k], c[k]));
      fits[starts[index] + at] = length(cross(subtract(b, a), subtract(c, a))) / (x * y + y * z + z * x);
    }
  }
  return fits;
}

export function primitiveDepths(tree: Tree, geometries: readonly Geometry[]): Float32Array {
  const starts = primitiveStarts(geometries);
  const depths = new Float32Array(starts[geometries.length]).fill(Number.NaN);
  walk(tree, (slot, depth) => {
    for (const item of itemsOf(tree, tree.children[slot])) {
      depths[starts[tree.itemGeometry[item]] + tree.itemPrimitive[item]] = depth;
    }
  });
  return depths;
}
