import { shortened } from "../../../model/names.ts";
import {
  type Column,
  figureColumn,
  optional,
  plain,
  TERMINAL_COLUMNS,
  table,
  widthOf,
} from "../../terminal/output.ts";

const MIN_NAME_LETTERS = 14;

/** A table whose one column of names takes the room that the others leave in a terminal. */
export function fittedTable<Row>(
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  names: Column<Row>,
  rowLimit: number,
): string[] {
  const others = table(
    rows,
    columns.filter((column) => column !== names),
    rowLimit,
  );
  const takenColumns = others.reduce((widest, line) => Math.max(widest, widthOf(line)), 0);
  const limit = Math.max(MIN_NAME_LETTERS, TERMINAL_COLUMNS - takenColumns - 2);
  const fitted = {
    ...names,
    cell: (row: Row) => optional(names.cell(row), (name) => shortened(plain(name), limit)),
  };
  return table(
    rows,
    columns.map((column) => (column === names ? fitted : column)),
    rowLimit,
  );
}

/** A column that is left out where every row has 0. */
export function rareCountColumns<Row>(
  rows: readonly Row[],
  title: string,
  count: (row: Row) => number,
): Column<Row>[] {
  return rows.some((row) => count(row) > 0) ? [figureColumn(title, count)] : [];
}

export function decimalColumn<Row>(
  title: string,
  decimals: number,
  value: (row: Row) => number | undefined,
): Column<Row> {
  return figureColumn(title, value, (figure) => figure.toFixed(decimals));
}
