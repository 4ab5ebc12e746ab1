// Between the cells of a heatmap and the launches of its dispatch.
import type { Heatmap } from "../../analysis/heatmap.ts";
import type { Size3 } from "../../model/common.ts";
import { launchCoordinates } from "../../model/dispatches.ts";
import { formatNumber, formatVector } from "../ui/format.ts";
import { type Region, shownSize } from "../ui/heatmap.tsx";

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

export function formatCell({ values, lanes, metric }: Heatmap, cell: number): string {
  if (Number.isNaN(values[cell * lanes])) return metric.startsWith("hit-") ? "no known hit" : "no value";
  if (lanes === 3) return formatVector(values.subarray(cell * 3, cell * 3 + 3));
  return metric === "hit-instance" ? `instance ${values[cell]}` : formatNumber(values[cell]);
}

/** The cells with the highest values, highest first. */
export function hottestCells(heatmap: Heatmap, count: number, region?: Region): number[] {
  const { values } = heatmap;
  const { width, height } = shownSize(heatmap);
  const [left, top, right, bottom] = region ?? [0, 0, width, height];
  const best: number[] = [];
  let least = Number.NEGATIVE_INFINITY;
  for (let row = Math.max(0, top); row <= Math.min(bottom, height - 1); row++) {
    const last = row * width + Math.min(right, width - 1);
    for (let cell = row * width + Math.max(0, left); cell <= last; cell++) {
      if (!(values[cell] > least)) continue;
      best.splice(best.findLastIndex((other) => values[other] >= values[cell]) + 1, 0, cell);
      if (best.length <= count) continue;
      best.pop();
      least = values[best[count - 1]];
    }
  }
  return best;
}
