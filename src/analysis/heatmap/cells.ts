// Between the cells of a heatmap and the launches of its dispatch.

import type { Size3 } from "../../model/common.ts";
import { launchCoordinates } from "../../model/dispatches.ts";
import { forEachCell, type Region } from "./grid.ts";
import type { Heatmap } from "./index.ts";

export function coordinatesOf({ width, resolutionScale }: Heatmap, cell: number): [x: number, y: number] {
  return [(cell % width) * resolutionScale, Math.floor(cell / width) * resolutionScale];
}

export function launchOf(heatmap: Heatmap, [width, height]: Size3, cell: number): number {
  const [x, y] = coordinatesOf(heatmap, cell);
  return x + width * (y + height * heatmap.slice);
}

/** Absent for a launch of another slice. */
export function cellOf(
  { width, resolutionScale, slice }: Heatmap,
  size: Size3,
  launch: number,
): number | undefined {
  const [x, y, z] = launchCoordinates(size, launch);
  return z === slice ? Math.floor(x / resolutionScale) + width * Math.floor(y / resolutionScale) : undefined;
}

/** The cells with the highest values, highest first. */
export function hottestCells(heatmap: Heatmap, count: number, region?: Region): number[] {
  const { values } = heatmap;
  const best: number[] = [];
  let least = Number.NEGATIVE_INFINITY;
  forEachCell(heatmap, region, (cell) => {
    if (!(values[cell] > least)) return;
    best.splice(best.findLastIndex((other) => values[other] >= values[cell]) + 1, 0, cell);
    if (best.length <= count) return;
    best.pop();
    least = values[best[count - 1]];
  });
  return best;
}
