import { formatCount } from "../../model/units.ts";
import type { Column } from "../output.ts";

/** Keeps both ends, since names often differ only in their last characters. */
export function shortened(text: string, limit: number): string {
  const letters = [...text];
  if (letters.length <= limit) return text;
  const tail = Math.floor(limit / 2);
  return `${letters.slice(0, limit - tail - 1).join("")}…${letters.slice(-tail).join("")}`;
}

export function countColumn<Row>(title: string, count: (row: Row) => number): Column<Row> {
  return { title, align: "right", cell: (row) => formatCount(count(row)) };
}

/** A column that is left out where every row has 0. */
export function rareCountColumns<Row>(
  rows: readonly Row[],
  title: string,
  count: (row: Row) => number,
): Column<Row>[] {
  return rows.some((row) => count(row) > 0) ? [countColumn(title, count)] : [];
}

export function decimalColumn<Row>(
  title: string,
  decimals: number,
  value: (row: Row) => number | undefined,
): Column<Row> {
  return { title, align: "right", cell: (row) => value(row)?.toFixed(decimals) };
}
