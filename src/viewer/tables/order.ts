import type { Cell } from "../../analysis/tables/table.ts";
import { InputError } from "../../model/errors.ts";
import type { Sheet, SheetColumn } from "./sheet.ts";

/** A comparison such as `area < 0.5`, a quoted phrase, or a word. */
const TERM = /(\w+)\s*(<=|>=|!=|[<>=])\s*(?:"([^"]*)"|(\S*))|"([^"]*)"|(\S+)/g;

const COMPARISONS: Record<string, (cell: number | string, value: number | string) => boolean> = {
  "<": (cell, value) => cell < value,
  "<=": (cell, value) => cell <= value,
  ">": (cell, value) => cell > value,
  ">=": (cell, value) => cell >= value,
  "=": (cell, value) => cell === value,
  "!=": (cell, value) => cell !== value,
};

type RowTest = (row: number) => boolean;

function comparison({ columns }: Sheet, name: string, operator: string, text: string): RowTest {
  const found = columns.find((it) => it.name === name.toLowerCase());
  if (!found) throw new InputError(`This table has no column "${name}". Use a name from its heading.`);
  if (text === "") return () => true;
  const isText = found.type === "text" || found.type === "boolean";
  const number = Number(text.replaceAll(",", ""));
  if (!isText && Number.isNaN(number))
    throw new InputError(`${found.name} holds numbers, and "${text}" is none.`);
  const value = isText ? text.toLowerCase() : found.type === "float" ? Math.fround(number) : number;
  const compare = COMPARISONS[operator];
  return (row) => {
    const cell = found.cell(row);
    return cell !== null && compare(isText ? String(cell).toLowerCase() : Number(cell), value);
  };
}

function search({ columns }: Sheet, phrase: string): RowTest {
  const texts = columns.filter(({ type }) => type === "text");
  const known = new Map<Cell, boolean>();
  const matches = (cell: Cell): boolean => {
    if (!known.has(cell))
      known.set(cell, cell !== null && String(cell).toLowerCase().includes(phrase.toLowerCase()));
    return known.get(cell) === true;
  };
  return (row) => texts.some(({ cell }) => matches(cell(row)));
}

/** Numbers that order as the cells do, with NaN for an absent one. */
function sortKeys({ cell, type }: SheetColumn, rowCount: number): Float64Array {
  const keys = new Float64Array(rowCount);
  if (type !== "text") return keys.map((_, row) => Number(cell(row) ?? Number.NaN));
  const texts = new Set<string>();
  for (let row = 0; row < rowCount; row++) if (cell(row) !== null) texts.add(String(cell(row)));
  // Digits count as numbers in a name, but not in an address.
  const numeric = ![...texts].every((text) => text.startsWith("0x"));
  const sorted = [...texts].sort(new Intl.Collator("en", { numeric }).compare);
  const ranks = new Map<Cell, number>(sorted.map((text, rank) => [text, rank]));
  return keys.map((_, row) => ranks.get(cell(row)) ?? Number.NaN);
}

/** The rows that meet every term of the filter. `sort` names a column, after a minus for falling order. */
export function orderRows(sheet: Sheet, filter: string, sort: string): Uint32Array {
  const tests = [...filter.matchAll(TERM)].map(([, name, operator, quoted, bare, phrase, word]) =>
    name ? comparison(sheet, name, operator, quoted ?? bare) : search(sheet, phrase ?? word),
  );
  const all = new Uint32Array(sheet.rowCount).map((_, row) => row);
  const rows = tests.length === 0 ? all : all.filter((row) => tests.every((test) => test(row)));
  const sorted = sheet.columns.find(({ name }) => name === sort.replace(/^-/, ""));
  if (!sorted) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  const keys = sortKeys(sorted, sheet.rowCount).map((key) => (Number.isNaN(key) ? Infinity : key * sign));
  return rows.sort((a, b) => keys[a] - keys[b] || a - b);
}
