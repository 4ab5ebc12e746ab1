import { TABLES } from "../../analysis/tables/index.ts";
import {
  type Cell,
  type ColumnInfo,
  cellReader,
  type Table,
  type TableContext,
} from "../../analysis/tables/table.ts";
import type { DispatchIndex, Provenance } from "../../model/common.ts";
import type { SceneObject } from "../state/selection.ts";
import { yieldToEventLoop } from "../worker/job.ts";

export interface ColumnHeading extends Omit<ColumnInfo, "modelled"> {
  provenance?: Provenance;
}

export interface SheetColumn extends ColumnHeading {
  cell(row: number): Cell;
}

/** A table whose cells can be read in any order. */
export interface Sheet {
  rowCount: number;
  columns: SheetColumn[];
}

export type RowTarget = SceneObject | { dispatch: DispatchIndex } | { launch: number; ray?: number };

export interface LinkedSheet extends Sheet {
  targetOf(row: number): RowTarget | undefined;
}

export function column(
  name: string,
  type: ColumnInfo["type"],
  description: string,
  cell: (row: number) => Cell | undefined,
  provenance?: Provenance,
): SheetColumn {
  return { name, type, description, provenance, cell: (row) => cell(row) ?? null };
}

/** One of the tables that SQL has. */
export function sqlTable(name: string): Table {
  return TABLES.find((it) => it.name === name) as Table;
}

export async function readSheet(
  table: Table,
  context: TableContext,
  onProgress: (done: number, total: number) => void,
): Promise<Sheet> {
  const batches: { start: number; readers: ((row: number) => Cell)[] }[] = [];
  const total = table.rowCount(context.capture);
  let rowCount = 0;
  for await (const batch of table.read(context, table.columns)) {
    batches.push({
      start: rowCount,
      readers: batch.columns.map((data, at) => cellReader(table.columns[at].type, data)),
    });
    rowCount += batch.rowCount;
    await yieldToEventLoop();
    onProgress(rowCount, total);
  }
  const batchOfRow = new Uint32Array(rowCount);
  for (const [at, { start }] of batches.entries()) batchOfRow.fill(at, start, batches[at + 1]?.start);
  const columns = table.columns.map(({ name, type, description, modelled }, at) => {
    const cell = (row: number): Cell => {
      const { start, readers } = batches[batchOfRow[row]];
      return readers[at](row - start);
    };
    return column(name, type, description, cell, modelled ? "modelled" : undefined);
  });
  return { rowCount, columns };
}

/** A column that is known to exist and to hold numbers. An absent one reads as -1, which indexes nothing. */
export function numbersIn({ columns }: Sheet, name: string): (row: number) => number {
  const { cell } = columns.find((it) => it.name === name) as SheetColumn;
  return (row) => Number(cell(row) ?? -1);
}

/** Puts the named columns first, and leaves out those that no row has. */
export function arranged({ rowCount, columns }: Sheet, first: readonly string[]): Sheet {
  const rank = ({ name }: SheetColumn): number => (first.includes(name) ? first.indexOf(name) : first.length);
  const isUsed = ({ cell }: SheetColumn): boolean => {
    for (let row = 0; row < rowCount; row++) if (cell(row) !== null) return true;
    return rowCount === 0;
  };
  return { rowCount, columns: columns.filter(isUsed).sort((a, b) => rank(a) - rank(b)) };
}
