import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { DuckDBConnection, DuckDBValueConverter, Json } from "@duckdb/node-api";
import { shortFloat, type TableContext } from "../analysis/tables/table.ts";
import { errorMessage, InputError, MultilineError } from "../model/errors.ts";
import { onFile } from "./files.ts";
import { cleanUpAtEnd } from "./signals.ts";
import { analyseStatement } from "./sql-needs.ts";
import { type DuckDb, type ProgressListener, TableLoader } from "./sql-tables.ts";

export interface QueryResult {
  /** Repeated names get a number, so that each can be a key. */
  columns: { name: string; numeric: boolean }[];
  /** A few thousand at a time. What no JSON number holds, such as NaN or a huge integer, is text. */
  rows: AsyncIterable<Json[][]>;
}

export interface QueryOptions extends TableContext {
  /** Wraps the loading of tables, to show its progress. */
  whileLoading?(load: (onProgress: ProgressListener) => Promise<void>): Promise<void>;
}

/** Beyond this DuckDB spills to the temporary folder. A statement can raise it with `SET memory_limit`. */
const MEMORY_LIMIT = "1GiB";

/** Runs SQL on the tables of a capture. `use` gets the result of the last statement, which is valid until it returns. */
export async function runQuery<Result>(
  sql: string,
  options: QueryOptions,
  use: (result: QueryResult) => Promise<Result>,
): Promise<Result> {
  const duckdb = await loadDuckDb();
  const folder = onFile(tmpdir(), "write", () => mkdtempSync(join(tmpdir(), "rayscope-query-")));
  const removeFolder = (): void => rmSync(folder, { recursive: true, force: true });
  const cancelCleanUp = cleanUpAtEnd(removeFolder);
  const instance = await duckdb.DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    memory_limit: MEMORY_LIMIT,
    temp_directory: folder,
  });
  const connection = await instance.connect();
  try {
    const { needs, selectCount } = await analyseStatement(connection, sql);
    const loader = await TableLoader.create(duckdb, connection, needs);
    if (selectCount === 0) throw sqlMistake("The SQL holds no statement.");
    // Mistakes show against the empty tables, before anything slow is loaded.
    await asSqlMistake(async () =>
      selectCount === 1 ? connection.prepare(sql) : connection.extractStatements(sql),
    );
    const { whileLoading = (load) => load(() => {}) } = options;
    await whileLoading((onProgress) => loader.load(needs, options, onProgress));
    return await use(await execute(duckdb, connection, sql));
  } finally {
    connection.closeSync();
    instance.closeSync();
    cancelCleanUp();
    removeFolder();
  }
}

async function loadDuckDb(): Promise<DuckDb> {
  try {
    const { default: bindings } = await import("@duckdb/node-bindings");
    return { ...(await import("@duckdb/node-api")), bindings };
  } catch (error) {
    throw new InputError(
      `SQL needs the optional package @duckdb/node-api, which did not load (${errorMessage(error).split("\n")[0]}). ` +
        "Install rayscope with its optional dependencies, or write a table with `rayscope export -o rays.parquet`.",
    );
  }
}

function sqlMistake(error: unknown): InputError {
  const message = errorMessage(error).replace(/^Failed to extract statements: /, "");
  const remedy = "Run `rayscope query FILE` to list the tables and columns.";
  return new MultilineError([...message.split("\n"), remedy], { cause: error });
}

function asSqlMistake<Result>(run: () => Promise<Result>): Promise<Result> {
  return run().catch((error) => Promise.reject(sqlMistake(error)));
}

async function execute(duckdb: DuckDb, connection: DuckDBConnection, sql: string): Promise<QueryResult> {
  const result = await asSqlMistake(() => connection.stream(sql));
  const converter = jsonConverter(duckdb);
  const columns = result.deduplicatedColumnNames().map((name, index) => ({
    name,
    numeric: /^(U?\w*INT(EGER)?|FLOAT|DOUBLE|DECIMAL.*)$/.test(result.columnType(index).toString()),
  }));
  async function* rows(): AsyncIterable<Json[][]> {
    try {
      yield* result.yieldConvertedRows(converter);
    } catch (error) {
      throw sqlMistake(error);
    }
  }
  return { columns, rows: rows() };
}

/** DuckDB's own converter turns every 64-bit integer and decimal into text, counts and sums included. */
function jsonConverter(duckdb: DuckDb): DuckDBValueConverter<Json> {
  return (value, type, converter) => {
    if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    if (value instanceof duckdb.DuckDBDecimalValue) return value.toDouble();
    if (type.typeId === duckdb.DuckDBTypeId.FLOAT && Number.isFinite(value)) return shortFloat(Number(value));
    return duckdb.JsonDuckDBValueConverter(value, type, converter);
  };
}
