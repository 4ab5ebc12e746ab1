import type { RayGroup } from "../../../analysis/paths/groups.ts";
import type { Info } from "../../../library/info.ts";
import { formatShare } from "../../../model/units.ts";
import { colors, figureColumn, heading, table } from "../../terminal/output.ts";
import { decimalColumn, rareCountColumns } from "./cells.ts";

export function rayLines({ rayGroups: rows, summary }: Info): string[] {
  if (!rows) return [];
  if (rows.length === 0) return [heading("Rays"), colors.dim("  None.")];
  const lines = table<RayGroup>(rows, [
    figureColumn("Dispatch", (row) => row.dispatch, String),
    figureColumn("Site", (row) => row.site, String),
    { title: "Source", cell: (row) => row.source },
    { title: "Kind", cell: (row) => row.kind },
    figureColumn("Bounce", (row) => row.bounce, String),
    figureColumn("Rays", (row) => row.rayCount),
    figureColumn("Of all", (row) => row.rayCount / summary.rayCount, formatShare),
    figureColumn("Hits", (row) => row.hitCount / row.rayCount, formatShare),
    ...rareCountColumns(rows, "Unknown", (row) => row.unknownCount),
    figureColumn("Any-hit", (row) => row.anyHitCount),
    ...rareCountColumns(rows, "Intersect", (row) => row.intersectionCount),
    decimalColumn("Steps/ray", 1, ({ driverSteps, rayCount }) => driverSteps && driverSteps / rayCount),
  ]);
  return [heading("Rays"), ...lines];
}
