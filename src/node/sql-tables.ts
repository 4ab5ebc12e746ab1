import type { DuckDBAppender, DuckDBConnection } from "@duckdb/node-api";
import { TABLES } from "../analysis/tables/index.ts";
import {
  type ColumnData,
  type ColumnInfo,
  type ColumnType,
  SQL_TYPES,
  type TableBatch,
  type TableContext,
} from "../analysis/tables/table.ts";
import { sumOf } from "../model/collections.ts";
import { NONE } from "../model/common.ts";
import { letSignalsIn } from "./signals.ts";
import type { TableNeed } from "./sql-needs.ts";

export type DuckDb = typeof import("@duckdb/node-api") & { bindings: typeof import("@duckdb/node-bindings") };
export type ProgressListener = (loadedRows: number, totalRows: number) => void;

/**
 * Handing DuckDB a string or a NULL at a time is slow, so columns are copied in as plain arrays: text as
 * positions in one list of labels, and NULL as `NONE` or NaN. The views undo that.
 */
const STORED_TYPES = {
  uint32: "UINTEGER",
  int64: "DOUBLE",
  float: "FLOAT",
  double: "DOUBLE",
  boolean: "UINTEGER",
  text: "UINTEGER",
} as const satisfies Record<ColumnType, keyof DuckDb>;

type StoredArray = Uint32Array<ArrayBuffer> | Float32Array<ArrayBuffer> | Float64Array<ArrayBuffer>;

const CHUNK_ROWS = 2048;

/** Shows each table as a view over compact columns in the database `stored`. */
export class TableLoader {
  readonly #duckdb: DuckDb;
  readonly #connection: DuckDBConnection;
  readonly #labels = new Map<string, number>();
  /** In the other float columns, NaN is a value. */
  readonly #nanIsNull = new Set<ColumnInfo>();

  /** Defines every table without rows. Modelled columns are there only where needed, so that `*` keeps its width. */
  static async create(
    duckdb: DuckDb,
    connection: DuckDBConnection,
    needs: readonly TableNeed[],
  ): Promise<TableLoader> {
    const needed = new Set(needs.flatMap(({ columns }) => columns));
    const views = TABLES.map(({ name, columns }) => {
      const nulls = columns
        .filter((column) => !column.modelled || needed.has(column))
        .map((column) => `NULL::${SQL_TYPES[column.type]} AS "${column.name}"`);
      return `CREATE VIEW ${name} AS SELECT ${nulls.join()} WHERE false`;
    });
    await connection.run(["ATTACH ':memory:' AS stored", ...views].join(";"));
    return new TableLoader(duckdb, connection);
  }

  private constructor(duckdb: DuckDb, connection: DuckDBConnection) {
    this.#duckdb = duckdb;
    this.#connection = connection;
  }

  async load(
    needs: readonly TableNeed[],
    context: TableContext,
    onProgress: ProgressListener,
  ): Promise<void> {
    const totalRows = sumOf(needs, ({ table }) => table.rowCount(context.capture) ?? 0);
    let loadedRows = 0;
    for (const { table, columns } of needs) {
      const definitions = columns.map(({ name, type }) => `"${name}" ${STORED_TYPES[type]}`);
      const appender = await this.#createTable(table.name, definitions);
      for await (const batch of table.read(context, columns)) {
        this.#append(appender, columns, batch);
        loadedRows += batch.rowCount;
        onProgress(loadedRows, totalRows);
        await letSignalsIn();
      }
      appender.closeSync();
    }
    await this.#storeLabels();
    for (const { table, columns } of needs) {
      const shown = columns.map((column) => `${this.#shownValue(column)} AS "${column.name}"`);
      await this.#connection.run(
        `CREATE OR REPLACE VIEW ${table.name} AS SELECT ${shown.join()} FROM stored.stored_${table.name}`,
      );
    }
  }

  async #createTable(name: string, definitions: string[]): Promise<DuckDBAppender> {
    await this.#connection.run(`CREATE TABLE stored.stored_${name} (${definitions.join()})`);
    return this.#connection.createAppender(`stored_${name}`, "main", "stored");
  }

  #shownValue(column: ColumnInfo): string {
    const { name, type } = column;
    const canBeNull = STORED_TYPES[type] === "UINTEGER" || this.#nanIsNull.has(column);
    const absent = STORED_TYPES[type] === "UINTEGER" ? NONE : "'NaN'";
    const value = canBeNull ? `nullif("${name}", ${absent})` : `"${name}"`;
    return type === "text" ? `getvariable('labels')[${value}]` : `TRY_CAST(${value} AS ${SQL_TYPES[type]})`;
  }

  #append(appender: DuckDBAppender, columns: readonly ColumnInfo[], batch: TableBatch): void {
    const { bindings, DuckDBDataChunk } = this.#duckdb;
    const arrays = columns.map((column, index) => this.#storedArray(column, batch.columns[index]));
    const chunk = DuckDBDataChunk.create(columns.map(({ type }) => this.#duckdb[STORED_TYPES[type]]));
    const vectors = columns.map((_, index) => bindings.data_chunk_get_vector(chunk.chunk, index));
    for (let first = 0; first < batch.rowCount; first += CHUNK_ROWS) {
      const count = Math.min(CHUNK_ROWS, batch.rowCount - first);
      chunk.rowCount = count;
      for (const [index, { buffer, BYTES_PER_ELEMENT: size }] of arrays.entries()) {
        bindings.copy_data_to_vector(vectors[index], 0, buffer, first * size, count * size);
      }
      appender.appendDataChunk(chunk);
    }
  }

  #storedArray(column: ColumnInfo, { values, absent, labels }: ColumnData): StoredArray {
    const storedType = STORED_TYPES[column.type];
    if (storedType !== "UINTEGER") {
      if (Number.isNaN(absent)) this.#nanIsNull.add(column);
      return storedType === "FLOAT" ? new Float32Array(values) : new Float64Array(values);
    }
    const array = new Uint32Array(values);
    if (labels) {
      const positions = labels.map((label) => this.#labelPosition(label));
      for (let row = 0; row < array.length; row++) array[row] = positions[array[row]] ?? NONE;
    } else if (Number.isNaN(absent)) {
      for (let row = 0; row < array.length; row++) if (Number.isNaN(values[row])) array[row] = NONE;
    }
    return array;
  }

  /** SQL's lists count from 1. */
  #labelPosition(label: string | undefined): number {
    if (label === undefined) return NONE;
    const position = this.#labels.get(label) ?? this.#labels.size + 1;
    this.#labels.set(label, position);
    return position;
  }

  async #storeLabels(): Promise<void> {
    const appender = await this.#createTable("labels", ["text VARCHAR"]);
    for (const label of this.#labels.keys()) {
      appender.appendVarchar(label);
      appender.endRow();
    }
    appender.closeSync();
    await this.#connection.run(
      "SET VARIABLE labels = (SELECT coalesce(list(text ORDER BY rowid), []) FROM stored.stored_labels)",
    );
  }
}
