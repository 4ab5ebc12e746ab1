import { TABLES } from "../analysis/tables/index.ts";
import { SQL_TYPES } from "../analysis/tables/table.ts";
import type { Capture } from "../model/capture.ts";

export interface TableListing {
  name: string;
  description: string;
  /** Absent where only the rays can tell. */
  rowCount?: number;
  columns: { name: string; type: string; description: string }[];
}

/** The tables that SQL, CSV and Parquet have, with the SQL type of each column. */
export function listTables(capture: Capture): TableListing[] {
  return TABLES.map(({ name, description, rowCount, columns }) => ({
    name,
    description,
    rowCount: rowCount(capture),
    columns: columns.map(({ name, type, description }) => ({ name, type: SQL_TYPES[type], description })),
  }));
}
