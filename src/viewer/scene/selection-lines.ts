import { CATEGORY, rgbOf } from "../../library/painting.ts";
import { boxCorners } from "../../model/boxes.ts";
import { transformAt } from "../../model/space.ts";
import type { Vector } from "../../model/vectors.ts";
import { LineList, type Lines } from "./draw/lines.ts";
import type { SceneMesh } from "./types.ts";

const WHITE = [255, 255, 255];

/** Each instance gets the box of its BLAS as its transform places it, and a primitive or a node its outline. */
export function selectionLines(mesh: SceneMesh, instances: readonly number[], outline?: Vector[]): Lines[] {
  const boxes = new LineList();
  for (const instance of instances) {
    const bounds = mesh.blases[mesh.instances.blas[instance]]?.bounds;
    if (bounds) boxes.addOutline(boxCorners(bounds, transformAt(mesh.instances.transform, instance)), WHITE);
  }
  const part = new LineList();
  part.addOutline(outline ?? [], rgbOf(CATEGORY.yellow));
  return [
    { floats: boxes.finish(), widthPixels: 1.2, hiddenOpacity: 0.25, outlined: true },
    { floats: part.finish(), widthPixels: 2.5, hiddenOpacity: 0.6, outlined: true },
  ];
}
