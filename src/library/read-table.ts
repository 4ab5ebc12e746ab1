import { type SelectedRays, withOnlyRays } from "../analysis/launches/select.ts";
import { TABLES } from "../analysis/tables/index.ts";
import { type Cell, type ColumnInfo, cellReader, type Table } from "../analysis/tables/table.ts";
import type { Capture } from "../model/capture.ts";
import type { Provenance } from "../model/common.ts";
import { residentBuilds } from "../model/scene.ts";
import { type WorkOptions, withReplay } from "./work.ts";

export { type Cell, shortFloat } from "../analysis/tables/table.ts";

export { csvLine } from "../export/csv-line.ts";

export interface LoadedColumn extends Omit<ColumnInfo, "modelled"> {
  /** Set for a figure of trees or of a replay. */
  provenance?: Provenance;
  cell(row: number): Cell;
}

/** A table in memory, whose cells can be read in any order. */
export interface LoadedTable {
  rowCount: number;
  columns: LoadedColumn[];
}

export interface ReadTableOptions extends Pick<WorkOptions, "pool" | "onProgress"> {
  /** Adds the columns that need trees or a replay. */
  modelled?: boolean;
  /** Awaited after each batch of rows. */
  betweenBatches?(): Promise<void>;
}

function provenanceOf(capture: Capture, { name, modelled }: ColumnInfo): Provenance | undefined {
  if (!modelled) return undefined;
  const isDrivers =
    name.startsWith("tree_") && residentBuilds(capture).every((it) => capture.builds[it].hasTree);
  return isDrivers ? "measured" : "modelled";
}

/** `rowsFrom` is the capture, or a part of it that shares its trees. */
function load(
  capture: Capture,
  rowsFrom: Capture,
  name: string,
  options: ReadTableOptions,
): Promise<LoadedTable> {
  const { onProgress } = options;
  const table = TABLES.find((it) => it.name === name) as Table;
  const chosen = table.columns.filter(({ modelled }) => options.modelled || !modelled);
  const totalCount = table.rowCount(rowsFrom) ?? 0;
  return withReplay(capture, options, async (replay) => {
    const batches: { start: number; readers: LoadedColumn["cell"][] }[] = [];
    let rowCount = 0;
    for await (const batch of table.read({ capture: rowsFrom, replay, onProgress }, chosen)) {
      batches.push({
        start: rowCount,
        readers: batch.columns.map((data, at) => cellReader(chosen[at].type, data)),
      });
      rowCount += batch.rowCount;
      await options.betweenBatches?.();
      onProgress?.(rowCount, totalCount);
    }
    const batchOfRow = new Uint32Array(rowCount);
    for (const [at, { start }] of batches.entries()) batchOfRow.fill(at, start, batches[at + 1]?.start);
    const columns = chosen.map(
      (column, at): LoadedColumn => ({
        name: column.name,
        type: column.type,
        description: column.description,
        provenance: provenanceOf(capture, column),
        cell(row) {
          const { start, readers } = batches[batchOfRow[row]];
          return readers[at](row - start);
        },
      }),
    );
    return { rowCount, columns };
  });
}

/** One of the tables that SQL has. */
export function readTable(capture: Capture, name: string, options: ReadTableOptions): Promise<LoadedTable> {
  return load(capture, capture, name, options);
}

/** The rows of the table `rays` for some launches. */
export async function readRayTable(
  capture: Capture,
  selected: SelectedRays,
  options: ReadTableOptions,
): Promise<LoadedTable> {
  const { rowCount, columns } = await load(capture, withOnlyRays(capture, selected), "rays", options);
  // A selection numbers its rays afresh.
  const renumbered = (column: LoadedColumn): LoadedColumn => ({
    ...column,
    cell: (row) => selected.numbers[Number(column.cell(row) ?? -1)] ?? null,
  });
  const namesRay = ({ name }: LoadedColumn): boolean => /^(ray|parent|previous)_index$/.test(name);
  return { rowCount, columns: columns.map((column) => (namesRay(column) ? renumbered(column) : column)) };
}
