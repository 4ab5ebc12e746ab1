import { checkFilter, isFiltered } from "../analysis/paths/filter.ts";
import { TABLES } from "../analysis/tables/index.ts";
import type { ColumnData, ColumnInfo } from "../analysis/tables/table.ts";
import { InputError } from "../model/errors.ts";
import type { ExportJob } from "./writer.ts";

/** One column of a batch. Every column has arrays of the same types, which keeps the writers' loops fast. */
export interface Cells {
  /** 0 or 1 for a boolean; for text, positions in `labels`. */
  values: Float64Array;
  /** 0 where the cell is NULL. */
  present: Uint8Array;
  labels: readonly (string | undefined)[];
}

export interface OpenTable {
  columns: ColumnInfo[];
  /** Each has the cells of every column. */
  batches: AsyncIterable<Cells[]>;
}

function cellsOf({ type }: ColumnInfo, { values: given, absent, labels }: ColumnData): Cells {
  const values = new Float64Array(given);
  const present = new Uint8Array(values.length);
  const isWhole = type === "uint32" || type === "int64";
  const nanIsNull = Number.isNaN(absent);
  const nullValue = absent ?? Number.NaN;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (labels) present[row] = labels[value] === undefined ? 0 : 1;
    else if (isWhole) present[row] = Number.isSafeInteger(value) && value !== nullValue ? 1 : 0;
    else present[row] = value === nullValue || (nanIsNull && Number.isNaN(value)) ? 0 : 1;
  }
  return { values, present, labels: labels ?? [] };
}

/** The table that `--table`, `--modelled` and the filter of rays choose. */
export function openTable({ capture, replay, options, onProgress }: ExportJob): OpenTable {
  const table = TABLES.find(({ name }) => name === (options.table ?? "rays").toLowerCase());
  if (!table) {
    throw new InputError(
      `there is no table ${options.table}. Choose from ${TABLES.map(({ name }) => name).join(", ")}.`,
    );
  }
  if (options.modelled && !table.columns.some(({ modelled }) => modelled)) {
    throw new InputError(`the table ${table.name} has no modelled columns. Leave out --modelled.`);
  }
  if (isFiltered(options) && table.name !== "rays") {
    throw new InputError(`the table ${table.name} holds no rays. Leave out --kind, --bounce and --site.`);
  }
  checkFilter(capture, options);
  const columns = table.columns.filter(({ modelled }) => options.modelled || !modelled);
  const totalRows = table.rowCount(capture) ?? 0;
  const source = table.read({ capture, replay, rayFilter: options }, columns);
  async function* batches(): AsyncIterable<Cells[]> {
    let doneRows = 0;
    for await (const batch of source) {
      yield columns.map((column, index) => cellsOf(column, batch.columns[index]));
      doneRows += batch.rowCount;
      onProgress(doneRows, totalRows);
    }
  }
  return { columns, batches: batches() };
}
