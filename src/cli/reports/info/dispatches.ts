import type { DispatchStatistics } from "../../../analysis/statistics/index.ts";
import type { Info } from "../../../library/info.ts";
import { formatShare, formatSize } from "../../../model/units.ts";
import { type Column, figureColumn, heading } from "../../terminal/output.ts";
import { decimalColumn, fittedTable, rareCountColumns } from "./cells.ts";

const labelColumn: Column<DispatchStatistics> = { title: "Label", cell: ({ label }) => label };

function describeSize({ size, resolutionScale }: DispatchStatistics): string {
  return resolutionScale === 1 ? formatSize(size) : `${formatSize(size)} /${resolutionScale}`;
}

function describeHits({ hitCount, rayCount }: DispatchStatistics): string | undefined {
  return rayCount > 0 ? formatShare(hitCount / rayCount) : undefined;
}

function remarks(rows: readonly DispatchStatistics[]): string {
  const sources = new Set(rows.flatMap(({ steps }) => steps?.provenance ?? []));
  return [
    sources.size > 0 && `steps are ${[...sources].join(" or ")}`,
    rows.some((row) => row.resolutionScale > 1) && "/N: every Nth launch along each axis was kept",
  ]
    .filter(Boolean)
    .join("; ");
}

export function dispatchLines({ dispatches: rows }: Info, rowLimit: number): string[] {
  if (rows.length === 0) return [];
  const lines = fittedTable(
    rows,
    [
      figureColumn("#", (row) => row.dispatch, String),
      labelColumn,
      { title: "Size", cell: describeSize },
      figureColumn("Rays", (row) => row.rayCount),
      decimalColumn("/launch", 2, (row) => row.raysPerLaunch),
      { title: "Hits", align: "right", cell: describeHits },
      ...rareCountColumns(rows, "Unknown", (row) => row.unknownCount),
      ...rareCountColumns(rows, "Lost", (row) => row.lostRayCount),
      figureColumn("Any-hit", (row) => row.anyHitCount),
      ...rareCountColumns(rows, "Intersect", (row) => row.intersectionCount),
      decimalColumn("Steps/ray", 1, (row) => row.stepsPerRay),
    ],
    labelColumn,
    rowLimit,
  );
  return [heading("Dispatches", remarks(rows)), ...lines];
}
