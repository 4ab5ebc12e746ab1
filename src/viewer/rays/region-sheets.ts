// The launches and the rays of a rectangle that is marked on a heatmap, as tables.

import type { Heatmap, HeatmapMetric } from "../../analysis/heatmap/index.ts";
import type { RayFilter } from "../../analysis/paths/filter.ts";
import { rayChooser, selectLaunches } from "../../library/launch.ts";
import {
  coordinatesOf,
  forEachCell,
  HEATMAP_METRICS,
  launchOf,
  type Region,
} from "../../library/painting.ts";
import { type LoadedColumn, readRayTable } from "../../library/read-table.ts";
import { sumOf } from "../../model/collections.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { formatCount } from "../../model/units.ts";
import { arranged, readingOptions, type Sheet } from "../tables/sheet.ts";
import { progressOf, type Reporter } from "../worker/progress.ts";
import type { Session } from "../worker/session.ts";
import { metricsOf } from "./metrics.ts";

/** Each takes about 350 bytes as a row. */
const MAX_RAYS = 500_000;

export interface RegionKey extends RayFilter {
  name: "launches" | "rays";
  dispatch: DispatchIndex;
  slice: number;
  region: Region;
}

const LAUNCH_COLUMNS: Partial<Record<HeatmapMetric, string>> = {
  rays: "ray_count",
  steps: "steps",
  instances: "instances_entered",
  "any-hits": "any_hit_count",
  intersections: "intersection_count",
  "hit-distance": "hit_distance",
  "hit-instance": "instance_index",
};

/** The cells of the rectangle that hold any ray. */
async function tracedCells(
  session: Session,
  reporter: Reporter,
  key: RegionKey,
): Promise<{ counts: Heatmap; cells: number[] }> {
  const counts = await session.heatmap(reporter, { ...key, metric: "rays" });
  const cells: number[] = [];
  forEachCell(counts, key.region, (cell) => counts.values[cell] > 0 && cells.push(cell));
  return { counts, cells };
}

/** A column per heatmap, so that the table says what the pictures do and a second rectangle costs nothing. */
async function launches(session: Session, reporter: Reporter, key: RegionKey): Promise<Sheet> {
  const dispatch = session.capture.dispatches[key.dispatch];
  const { counts, cells } = await tracedCells(session, reporter, key);
  const columns = ["launch_x", "launch_y", "launch_z"].map(
    (name, axis): LoadedColumn => ({
      name,
      type: "uint32",
      description: "Its place in the dispatch",
      cell: (row) => coordinatesOf(counts, cells[row])[axis] ?? key.slice,
    }),
  );
  for (const metric of metricsOf(dispatch)) {
    const name = LAUNCH_COLUMNS[metric];
    if (!name) continue;
    const { values, provenance } = await session.heatmap(reporter, { ...key, metric });
    columns.push({
      name,
      type: "float",
      description: HEATMAP_METRICS[metric].title,
      provenance: provenance === "modelled" ? provenance : undefined,
      cell: (row) => (Number.isNaN(values[cells[row]]) ? null : values[cells[row]]),
    });
  }
  return {
    rowCount: cells.length,
    columns,
    targetOf: (row) => ({ launch: launchOf(counts, dispatch.size, cells[row]) }),
  };
}

const FIRST_RAY_COLUMNS =
  "launch_x launch_y launch_z ray_index ray_kind bounce depth driver_steps modelled_steps outcome t blas_name modelled_occluder_name instance_index primitive_index flag_names";

/** Every rectangle of a dispatch has the same columns. */
async function rays(session: Session, reporter: Reporter, key: RegionKey): Promise<Sheet> {
  const { capture } = session;
  const { size, tlasBuilds, hasDriverCounters } = capture.dispatches[key.dispatch];
  const { counts, cells } = await tracedCells(session, reporter, key);
  // Only whole launches can be followed as paths.
  const all = await session.heatmap(reporter, { dispatch: key.dispatch, slice: key.slice, metric: "rays" });
  const wantedCount = sumOf(cells, (cell) => all.values[cell]);
  if (wantedCount > MAX_RAYS) {
    throw new InputError(
      `The rectangle holds ${formatCount(wantedCount)} rays, and a table at most ${formatCount(MAX_RAYS)}. ` +
        "Mark a smaller one, list its launches, or use `rayscope query`.",
    );
  }
  const selected = await selectLaunches(capture, {
    dispatch: key.dispatch,
    launches: new Set(cells.map((cell) => launchOf(counts, size, cell))),
    onProgress: progressOf(reporter, "Finding the rectangle's rays"),
  });
  const table = await readRayTable(
    capture,
    selected,
    readingOptions(reporter, "rays", tlasBuilds.length > 0),
  );
  const columns = table.columns.filter(({ name }) => hasDriverCounters || !name.startsWith("driver_"));
  const launchOfRow = selected.batches.flatMap(({ launch }) => [...launch]);
  const choose = rayChooser(capture, key.dispatch, key);
  const kept = choose
    ? selected.batches.flatMap((batch) => choose(batch).map((row) => batch.firstRay + row))
    : [...launchOfRow.keys()];
  const keptColumns = columns.map((column) => ({ ...column, cell: (row: number) => column.cell(kept[row]) }));
  return {
    ...arranged({ rowCount: kept.length, columns: keptColumns }, FIRST_RAY_COLUMNS.split(" ")),
    targetOf: (row) => ({ launch: launchOfRow[kept[row]], ray: selected.numbers[kept[row]] }),
  };
}

export const REGION_SHEETS = { launches, rays };
