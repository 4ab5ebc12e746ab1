import type { DuckDBAppender, DuckDBConnection, DuckDBType } from "@duckdb/node-api";
import { TABLES } from "../analysis/tables/index.ts";
import {
  type ColumnData,
  type ColumnInfo,
  type ColumnType,
  cellReader,
  SQL_TYPES,
  type TableBatch,
  type TableContext,
} from "../analysis/tables/table.ts";
import type { TableNeed } from "./sql-needs.ts";

export type DuckDb = typeof import("@duckdb/node-api");
export type ProgressListener = (loadedRows: number, totalRows: number) => void;

/** Text is stored as positions in one list of labels, because handing DuckDB a string per ray is slow. */
const STORED_TYPES = {
  uint32: "UINTEGER",
  int64: "DOUBLE",
  float: "FLOAT",
  double: "DOUBLE",
  boolean: "BOOLEAN",
  text: "UINTEGER",
} as const satisfies Record<ColumnType, keyof DuckDb>;

const CHUNK_ROWS = 2048;

/** Shows each table as a view over compact columns in the database `stored`. */
export class TableLoader {
  readonly #duckdb: DuckDb;
  readonly #connection: DuckDBConnection;
  readonly #labels = new Map<string, number>();

  /** Defines every table, with all its columns and no rows. */
  static async create(duckdb: DuckDb, connection: DuckDBConnection): Promise<TableLoader> {
    const views = TABLES.map(({ name, columns }) => {
      const nulls = columns.map((column) => `NULL::${SQL_TYPES[column.type]} AS "${column.name}"`);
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
    const totalRows = needs.reduce((sum, { table }) => sum + table.rowCount(context.capture), 0);
    let loadedRows = 0;
    for (const { table, columns } of needs) {
      const definitions = columns.map(({ name, type }) => `"${name}" ${STORED_TYPES[type]}`);
      const appender = await this.#createTable(table.name, definitions);
      for await (const batch of table.read(context, columns)) {
        this.#append(appender, columns, batch);
        loadedRows += batch.rowCount;
        onProgress(loadedRows, totalRows);
      }
      appender.closeSync();
    }
    await this.#storeLabels();
    for (const { table, columns } of needs) {
      const shown = columns.map(({ name, type }) => {
        const value =
          type === "text" ? `getvariable('labels')["${name}"]` : `TRY_CAST("${name}" AS ${SQL_TYPES[type]})`;
        return `${value} AS "${name}"`;
      });
      await this.#connection.run(
        `CREATE OR REPLACE VIEW ${table.name} AS SELECT ${shown.join()} FROM stored.stored_${table.name}`,
      );
    }
  }

  async #createTable(name: string, definitions: string[]): Promise<DuckDBAppender> {
    await this.#connection.run(`CREATE TABLE stored.stored_${name} (${definitions.join()})`);
    return this.#connection.createAppender(`stored_${name}`, "main", "stored");
  }

  #append(appender: DuckDBAppender, columns: readonly ColumnInfo[], batch: TableBatch): void {
    const types: DuckDBType[] = columns.map(({ type }) => this.#duckdb[STORED_TYPES[type]]);
    const readers = columns.map(({ type }, index) => this.#storedReader(type, batch.columns[index]));
    const chunk = this.#duckdb.DuckDBDataChunk.create(types);
    for (let first = 0; first < batch.rowCount; first += CHUNK_ROWS) {
      const count = Math.min(CHUNK_ROWS, batch.rowCount - first);
      chunk.reset();
      chunk.rowCount = count;
      for (const [index, read] of readers.entries()) {
        const vector = chunk.getColumnVector(index);
        for (let row = 0; row < count; row++) vector.setItem(row, read(first + row));
        vector.flush();
      }
      appender.appendDataChunk(chunk);
    }
  }

  #storedReader(type: ColumnType, data: ColumnData): ReturnType<typeof cellReader> {
    const positions = data.labels?.map((label) => {
      if (label === undefined) return null;
      // SQL's lists count from 1.
      if (!this.#labels.has(label)) this.#labels.set(label, this.#labels.size + 1);
      return this.#labels.get(label);
    });
    return positions ? (row) => positions[data.values[row]] ?? null : cellReader(type, data);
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
