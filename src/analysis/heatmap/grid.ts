// A value per cell of a picture: its shape as it is shown, and the range of its values.

/** A grid with one side this many times the other is a list, not a picture, and is wrapped into a square. */
const MAX_ASPECT = 256;

const MAX_TOP_OVER_QUARTILE = 3;

interface Size {
  width: number;
  height: number;
}

/** One or three values per cell, row by row; NaN where there is none. */
export interface Grid {
  width: number;
  height: number;
  lanes: 1 | 3;
  values: Float32Array;
  /** Absent for directions and instances, and where no cell has a value. */
  range?: ValueRange;
}

export interface ValueRange {
  min: number;
  max: number;
  mean: number;
  /** A top for a colour scale that a few outliers do not flatten. */
  percentile99: number;
  /** A better one, where the metric has it. */
  top?: number;
}

/** Columns and rows as shown, both ends included. */
export type Region = [left: number, top: number, right: number, bottom: number];

export function shownSize({ width, height }: Size): Size {
  if (Math.max(width, height) <= MAX_ASPECT * Math.min(width, height)) return { width, height };
  const columns = Math.ceil(Math.sqrt(width * height));
  return { width: columns, height: Math.ceil((width * height) / columns) };
}

/** Row by row. Without a region, all cells. */
export function forEachCell(grid: Size, region: Region | undefined, visit: (cell: number) => void): void {
  const { width, height } = shownSize(grid);
  const [left, top, right, bottom] = region ?? [0, 0, width, height];
  for (let row = Math.max(0, top); row <= Math.min(bottom, height - 1); row++) {
    const last = Math.min(row * width + Math.min(right, width - 1), grid.width * grid.height - 1);
    for (let cell = row * width + Math.max(0, left); cell <= last; cell++) visit(cell);
  }
}

export function rangeOf(values: Float32Array): ValueRange | undefined {
  const sorted = values.filter(Number.isFinite).sort();
  if (sorted.length === 0) return undefined;
  return {
    min: sorted[0],
    max: sorted[sorted.length - 1],
    mean: sorted.reduce((sum, value) => sum + value, 0) / sorted.length,
    percentile99: sorted[Math.ceil((sorted.length - 1) * 0.99)],
  };
}

/**
 * A launch that was interrupted takes many times the usual, and on a busy machine more than one in a hundred is.
 * Where most launches see only the sky, the usual is that of the others.
 */
export function rangeOfTimes(values: Float32Array, hasHit: Uint8Array): ValueRange | undefined {
  const range = rangeOf(values);
  const spent = values.filter((value) => value > 0).sort();
  if (!range || spent.length === 0) return range;
  const spentOnHits = values.filter((value, cell) => value > 0 && hasHit[cell]).sort();
  const percentile = (sorted: Float32Array, share: number): number =>
    sorted[Math.ceil((sorted.length - 1) * share)] ?? 0;
  const usual = Math.max(percentile(spent, 0.75), percentile(spentOnHits, 0.75));
  return { ...range, top: Math.min(percentile(spent, 0.99), MAX_TOP_OVER_QUARTILE * usual) };
}
