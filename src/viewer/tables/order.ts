import type { Cell, LoadedColumn, LoadedTable } from "../../library/read-table.ts";
import { InputError } from "../../model/errors.ts";
import { parseBytes } from "../../model/units.ts";
import { formatCell } from "./cells.ts";

/** A comparison such as `area < 0.5` or `size_bytes > 1 MiB`, a quoted phrase, or a word. */
const TERM = /(\w+)\s*(<=|>=|!=|==|[<>=])\s*(?:"([^"]*)"|(\S*(?: [kmg]?i?b(?!\S))?))|"([^"]*)"|(\S+)/gi;
/** As the table shows a large number. Any other comma may be meant as a decimal point. */
const GROUPED_NUMBER = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/;
/** What keyboards and text editors put in the place of the plain signs. */
const PLAIN_SIGNS: Record<string, string> = { "“": '"', "”": '"', "−": "-", "≤": "<=", "≥": ">=", "≠": "!=" };

const COMPARISONS: Record<string, (cell: number | string, value: number | string) => boolean> = {
  "<": (cell, value) => cell < value,
  "<=": (cell, value) => cell <= value,
  ">": (cell, value) => cell > value,
  ">=": (cell, value) => cell >= value,
  "=": (cell, value) => cell === value,
  "!=": (cell, value) => cell !== value,
};

type RowTest = (row: number) => boolean;

function comparedValue({ name, type }: LoadedColumn, text: string): number | string {
  if (type === "boolean" && !/^(true|false)$/i.test(text))
    throw new InputError(`${name} is true or false, and "${text}" is neither.`);
  if (type === "text" || type === "boolean") return text.toLowerCase();
  const digits = GROUPED_NUMBER.test(text) ? text.replaceAll(",", "") : text;
  const number = (name.endsWith("_bytes") ? parseBytes(digits) : undefined) ?? Number(digits);
  if (Number.isNaN(number))
    throw new InputError(`${name} holds numbers such as 1500 or 0.25, and "${text}" is none.`);
  return type === "float" ? Math.fround(number) : number;
}

/** The table rounds, so what is typed as it is shown stands for every value that is shown so. */
function shownAs(column: LoadedColumn, text: string, value: number | string): string | undefined {
  if (typeof value === "string") return undefined;
  const shown = formatCell(column, value);
  const isTypedSo = column.name.endsWith("_bytes")
    ? /[kmg]/i.test(text) && parseBytes(shown) === value
    : Math.fround(Number(shown.replaceAll(",", ""))) === Math.fround(value);
  return isTypedSo ? shown : undefined;
}

/** Spares the formatting of cells that no rounding could make equal. */
function isNear(cell: number, value: number): boolean {
  return Math.abs(cell - value) <= Math.abs(value) / 100;
}

function comparison({ columns }: LoadedTable, name: string, operator: string, text: string): RowTest {
  const found = columns.find((it) => it.name === name.toLowerCase());
  if (!found) throw new InputError(`This table has no column "${name}". Use a name from its heading.`);
  if (text === "") return () => true;
  const value = comparedValue(found, text);
  const compare = COMPARISONS[operator === "==" ? "=" : operator];
  const shown = shownAs(found, text, value);
  return (row) => {
    const cell = found.cell(row);
    if (cell === null) return false;
    if (
      shown !== undefined &&
      operator.endsWith("=") &&
      isNear(Number(cell), Number(value)) &&
      formatCell(found, cell) === shown
    )
      return operator !== "!=";
    return compare(typeof value === "string" ? String(cell).toLowerCase() : Number(cell), value);
  };
}

function search({ columns }: LoadedTable, phrase: string): RowTest {
  const texts = columns.filter(({ type }) => type === "text");
  const known = new Map<Cell, boolean>();
  const matches = (cell: Cell): boolean => {
    if (!known.has(cell))
      known.set(cell, cell !== null && String(cell).toLowerCase().includes(phrase.toLowerCase()));
    return known.get(cell) === true;
  };
  return (row) => texts.some(({ cell }) => matches(cell(row)));
}

function parseFilter(sheet: LoadedTable, filter: string): RowTest[] {
  const plain = filter.replace(/\s/g, " ").replace(/[“”−≤≥≠]/g, (sign) => PLAIN_SIGNS[sign]);
  return [...plain.matchAll(TERM)].flatMap(([, name, operator, quoted, bare, phrase, word]) => {
    if (name) return comparison(sheet, name, operator, quoted ?? bare);
    // All terms must hold anyway.
    return /^(and|&&)$/i.test(word ?? "") ? [] : search(sheet, phrase ?? word);
  });
}

/** Numbers that order as the cells do, with NaN for an absent one. */
function sortKeys({ cell, type }: LoadedColumn, rowCount: number): Float64Array {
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
export function orderRows(sheet: LoadedTable, filter: string, sort: string): Uint32Array {
  const tests = parseFilter(sheet, filter);
  const all = new Uint32Array(sheet.rowCount).map((_, row) => row);
  const rows = tests.length === 0 ? all : all.filter((row) => tests.every((test) => test(row)));
  const sorted = sheet.columns.find(({ name }) => name === sort.replace(/^-/, ""));
  if (!sorted) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  const keys = sortKeys(sorted, sheet.rowCount).map((key) => (Number.isNaN(key) ? Infinity : key * sign));
  return rows.sort((a, b) => keys[a] - keys[b] || a - b);
}
