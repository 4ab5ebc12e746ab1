import { recordsTable } from "./binding-records.ts";
import { raysTable } from "./rays.ts";
import {
  buildsTable,
  dispatchesTable,
  functionsTable,
  pipelinesTable,
  spansTable,
  structuresTable,
} from "./records.ts";
import { geometriesTable, instancesTable, trianglesTable } from "./scene.ts";
import type { Table } from "./table.ts";
import { objectTimesTable, shaderTimesTable, sitesTable } from "./times.ts";

/** A capture as tables, for SQL, Parquet and CSV. */
export const TABLES: readonly Table[] = [
  structuresTable,
  buildsTable,
  instancesTable,
  geometriesTable,
  trianglesTable,
  dispatchesTable,
  raysTable,
  pipelinesTable,
  functionsTable,
  recordsTable,
  spansTable,
  shaderTimesTable,
  sitesTable,
  objectTimesTable,
];
