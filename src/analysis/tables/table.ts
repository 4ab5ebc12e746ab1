import type { Capture } from "../../model/capture.ts";
import { NONE } from "../../model/common.ts";
import { flagNames } from "../../model/flags.ts";
import type { ProgressListener } from "../../model/progress.ts";
import { structureName } from "../../model/scene.ts";
import type { CaptureReplay } from "../../replay/index.ts";
import type { RayFilter } from "../paths/filter.ts";

/** Users see both kinds of whole number as signed 64-bit, so that a difference cannot overflow. */
export const SQL_TYPES = {
  uint32: "BIGINT",
  int64: "BIGINT",
  float: "FLOAT",
  double: "DOUBLE",
  boolean: "BOOLEAN",
  text: "VARCHAR",
} as const;
export type ColumnType = keyof typeof SQL_TYPES;

export interface ColumnInfo {
  name: string;
  type: ColumnType;
  description: string;
  /** Needs trees or a replay, and so is left out unless it is asked for. */
  modelled?: boolean;
}

/** One column of one batch. */
export interface ColumnData {
  /** 0 or 1 for a boolean; for text, positions in `labels`. */
  values: ArrayLike<number>;
  /** The value that stands for NULL. Where it is not NaN, a NaN is what the program really gave. */
  absent?: number;
  /** A position without a label is NULL. */
  labels?: readonly (string | undefined)[];
}

export interface TableBatch {
  rowCount: number;
  /** In the order in which they were asked for. */
  columns: ColumnData[];
}

export interface TableContext {
  capture: Capture;
  /** Used only for modelled columns. */
  replay: CaptureReplay;
  /** Chooses rows of the table `rays`. */
  rayFilter?: RayFilter;
  /** Of the work that comes before the first batch, such as a replay of all rays. */
  onProgress?: ProgressListener;
}

export interface Table {
  name: string;
  description: string;
  columns: readonly ColumnInfo[];
  /** Cheap, and true unless the file is damaged. Absent where only the rays can tell. */
  rowCount(capture: Capture): number | undefined;
  /** Computes only the chosen columns, which must be among `columns`. */
  read(context: TableContext, columns: readonly ColumnInfo[]): AsyncIterable<TableBatch>;
}

/** A column with the way to get it from `Part`, which is whatever a table makes one batch from. */
export interface Column<Part> extends ColumnInfo {
  read(part: Part, context: TableContext): ColumnData | Promise<ColumnData>;
}

export const ROWS_PER_BATCH = 65536;

function atRows(data: ColumnData, rows: readonly number[] | undefined): ColumnData {
  if (!rows) return data;
  const values = new Float64Array(rows.length);
  for (let at = 0; at < rows.length; at++) values[at] = data.values[rows[at]];
  return { ...data, values };
}

/** Of a part with `chosenRows`, only those are given. */
export function defineTable<Part extends { count: number; chosenRows?: number[] }>(definition: {
  name: string;
  description: string;
  columns: readonly Column<Part>[];
  rowCount(capture: Capture): number | undefined;
  parts(context: TableContext, columns: readonly ColumnInfo[]): AsyncIterable<Part>;
}): Table {
  const { parts, ...table } = definition;
  return {
    ...table,
    async *read(context, chosen) {
      const columns = chosen.flatMap(({ name }) => table.columns.filter((column) => column.name === name));
      for await (const part of parts(context, chosen)) {
        const batch: TableBatch = { rowCount: part.chosenRows?.length ?? part.count, columns: [] };
        for (const column of columns)
          batch.columns.push(atRows(await column.read(part, context), part.chosenRows));
        yield batch;
      }
    },
  };
}

/** Gives a function that defines the columns of one table in a line each. */
export function columnMaker<Part>(): (
  name: string,
  type: ColumnType,
  description: string,
  read: Column<Part>["read"],
) => Column<Part> {
  return (name, type, description, read) => ({ name, type, description, read });
}

/** A column of the model, in which `NONE` is absent. A column that it lacks is all NULL. */
export function stored(values: ArrayLike<number> | undefined, count = 0): ColumnData {
  return { values: values ?? new Uint32Array(count).fill(NONE), absent: NONE };
}

/** Numbers that are worked out row by row. Nothing, or NaN, is NULL. */
export function computed(count: number, value: (row: number) => number | undefined): ColumnData {
  const values = new Float64Array(count);
  for (let row = 0; row < count; row++) values[row] = value(row) ?? Number.NaN;
  return { values, absent: Number.NaN };
}

/** The same number in every row. */
export function constant(count: number, value: number | boolean): ColumnData {
  return stored(new Uint32Array(count).fill(Number(value)));
}

/** One of several interleaved values, such as the y of x, y, z. */
export function lane(source: Float32Array, lanes: number, index: number): ColumnData {
  const values = new Float32Array(source.length / lanes);
  for (let row = 0; row < values.length; row++) values[row] = source[row * lanes + index];
  return { values };
}

/** Text that depends on a key per row, and is made once per distinct key. */
export function labelled<Key>(
  count: number,
  keyOf: (row: number) => Key,
  label: (key: Key) => string | undefined,
): ColumnData {
  const positions = new Map<Key, number>();
  const labels: (string | undefined)[] = [];
  const values = new Uint32Array(count);
  let previous: Key | undefined;
  for (let row = 0, position = 0; row < count; row++) {
    const key = keyOf(row);
    if (row === 0 || key !== previous) {
      position = positions.get(key) ?? labels.push(label(key)) - 1;
      positions.set(key, position);
      previous = key;
    }
    values[row] = position;
  }
  return { values, labels };
}

/** The same text in every row. */
export function repeated(count: number, text: string | undefined): ColumnData {
  return { values: new Uint8Array(count), labels: [text] };
}

export function flagText(table: Record<string, number>, value: number): string {
  return flagNames(table, value).join("|");
}

export function flagTexts(table: Record<string, number>, flags: ArrayLike<number>): ColumnData {
  return labelled(
    flags.length,
    (row) => flags[row],
    (value) => flagText(table, value),
  );
}

export function structureNames(capture: Capture, structures: Uint32Array): ColumnData {
  return labelled(
    structures.length,
    (row) => structures[row],
    (index) => capture.structures[index] && structureName(capture, index),
  );
}

export type Cell = number | string | boolean | null;

export function cellReader(type: ColumnType, { values, absent, labels }: ColumnData): (row: number) => Cell {
  if (labels) return (row) => labels[values[row]] ?? null;
  if (type === "boolean") return (row) => (Object.is(values[row], absent) ? null : values[row] !== 0);
  return (row) => (Object.is(values[row], absent) ? null : values[row]);
}

const POWERS_OF_TEN = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

/** The shortest decimal that reads back as the same 32-bit float: 0.001, not 0.0010000000474974513. */
export function shortFloat(value: number): number {
  if (!Number.isFinite(value) || (Number.isInteger(value) && Math.abs(value) < 2 ** 24)) return value;
  const exponent = Math.floor(Math.log10(Math.abs(value)));
  for (let digits = 6; digits < 9; digits++) {
    // Arithmetic is several times faster than text, and exact while the power of ten is.
    const power = POWERS_OF_TEN[digits - 1 - exponent];
    const short = power ? Math.round(value * power) / power : Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return Number(value.toPrecision(9));
}
