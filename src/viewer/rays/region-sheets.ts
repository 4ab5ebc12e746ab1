// The launches and the rays of a rectangle that is marked on a heatmap, as tables.

import { coordinatesOf, launchOf } from "../../analysis/heatmap/cells.ts";
import { forEachCell, type Region } from "../../analysis/heatmap/grid.ts";
import { HEATMAP_METRICS, type Heatmap, type HeatmapMetric } from "../../analysis/heatmap/index.ts";
import type { TableContext } from "../../analysis/tables/table.ts";
import { groupsOf, sumOf } from "../../model/collections.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { type RayBatch, selectRays } from "../../model/rays.ts";
import { formatCount } from "../../model/units.ts";
import type { RayResults } from "../../replay/index.ts";
import { arranged, column, type LinkedSheet, readSheet, sqlTable } from "../tables/sheet.ts";
import { progressOf, type Reporter } from "../worker/job.ts";
import type { Session } from "../worker/session.ts";
import { metricsOf } from "./metrics.ts";

/** Each takes about 350 bytes as a row. */
const MAX_RAYS = 500_000;

export interface RegionKey {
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
async function launches(session: Session, reporter: Reporter, key: RegionKey): Promise<LinkedSheet> {
  const dispatch = session.capture.dispatches[key.dispatch];
  const { counts, cells } = await tracedCells(session, reporter, key);
  const columns = ["launch_x", "launch_y"].map((name, axis) =>
    column(name, "uint32", "Its place in the dispatch", (row) => coordinatesOf(counts, cells[row])[axis]),
  );
  for (const metric of metricsOf(dispatch)) {
    const name = LAUNCH_COLUMNS[metric];
    if (!name) continue;
    const { values, provenance } = await session.heatmap(reporter, { ...key, metric });
    const cell = (row: number): number | null =>
      Number.isNaN(values[cells[row]]) ? null : values[cells[row]];
    const isModelled = provenance === "modelled";
    columns.push(
      column(name, "float", HEATMAP_METRICS[metric].title, cell, isModelled ? provenance : undefined),
    );
  }
  return {
    ...arranged({ rowCount: cells.length, columns }, []),
    targetOf: (row) => ({ launch: launchOf(counts, dispatch.size, cells[row]) }),
  };
}

interface FoundRays {
  /** Each names one TLAS, so that a replay keeps it in one piece. */
  batches: RayBatch[];
  /** Per ray of all batches: its number in the dispatch, and its launch. */
  numbers: number[];
  launches: number[];
}

async function findRays(session: Session, reporter: Reporter, key: RegionKey): Promise<FoundRays> {
  const { size, rayCount } = session.capture.dispatches[key.dispatch];
  const { counts, cells } = await tracedCells(session, reporter, key);
  const wantedCount = sumOf(cells, (cell) => counts.values[cell]);
  if (wantedCount > MAX_RAYS) {
    throw new InputError(
      `The rectangle holds ${formatCount(wantedCount)} rays, and a table at most ${formatCount(MAX_RAYS)}. ` +
        "Mark a smaller one, list its launches, or use `rayscope query`.",
    );
  }
  const wanted = new Set(cells.map((cell) => launchOf(counts, size, cell)));
  const onProgress = progressOf(reporter, "Finding the rectangle's rays");
  const found: FoundRays = { batches: [], numbers: [], launches: [] };
  for await (const batch of session.capture.readRays(key.dispatch)) {
    const matches: number[] = [];
    for (let row = 0; row < batch.count; row++) if (wanted.has(batch.launch[row])) matches.push(row);
    for (const rows of groupsOf(matches, (row) => batch.tlas[row])) {
      found.batches.push(selectRays(batch, rows));
      for (const row of rows) {
        found.numbers.push(batch.firstRay + row);
        found.launches.push(batch.launch[row]);
      }
    }
    onProgress(batch.firstRay + batch.count, rayCount);
  }
  return found;
}

/** The SQL table `rays` sees these batches as all that the capture has. */
function contextOf({ capture, replay }: Session, dispatch: DispatchIndex, batches: RayBatch[]): TableContext {
  return {
    capture: {
      ...capture,
      async *readRays(index) {
        if (index === dispatch) yield* batches;
      },
    },
    replay: {
      occluders: (rays) => replay.occluders(rays),
      async *replayDispatch(index) {
        if (index !== dispatch) return;
        const replayed: { rays: RayBatch; results: RayResults }[] = [];
        await replay.run({
          dispatches: [dispatch],
          sample: { batches, rayCount: sumOf(batches, ({ count }) => count), share: 1 },
          onRays: ({ rays, results }) => void replayed.push({ rays, results }),
        });
        yield* replayed;
      },
    },
  };
}

async function rays(session: Session, reporter: Reporter, key: RegionKey): Promise<LinkedSheet> {
  const found = await findRays(session, reporter, key);
  const canReplay = session.capture.dispatches[key.dispatch].tlasBuilds.length > 0;
  // These three are worked out from the place of a ray among all rays.
  const leftOut = ["dispatch_index", "ray_index", "depth"];
  const table = sqlTable("rays");
  const sheet = await readSheet(
    {
      ...table,
      rowCount: () => found.numbers.length,
      columns: table.columns.filter(
        ({ name, modelled }) => !leftOut.includes(name) && (canReplay || !modelled),
      ),
    },
    contextOf(session, key.dispatch, found.batches),
    progressOf(reporter, "Reading rays"),
  );
  const number = column("ray_index", "uint32", "Its number in the dispatch", (row) => found.numbers[row]);
  const first = [
    "launch_x",
    "launch_y",
    "ray_index",
    "driver_steps",
    "modelled_steps",
    "outcome",
    "t",
    "blas_name",
    "instance_index",
    "primitive_index",
    "flag_names",
  ];
  return {
    ...arranged({ ...sheet, columns: [number, ...sheet.columns] }, first),
    targetOf: (row) => ({ launch: found.launches[row], ray: found.numbers[row] }),
  };
}

export const REGION_SHEETS = { launches, rays };
