// Tables are stored in segments, so that a commit writes only the rows that are new or have changed.
import type { CaptureTables } from "../../model/capture.ts";
import type { ROW_SCHEMAS } from "./table-schemas.ts";

interface TableLayout {
  id: number;
  row: keyof typeof ROW_SCHEMAS;
  /** Nothing can be read without such a table, so it is stored twice. */
  isVital?: boolean;
  /** Rows are added at the end, and do not change from commit to commit. */
  onlyGrows?: boolean;
}

export const TABLES = {
  structures: { id: 0, row: "structure", isVital: true },
  builds: { id: 1, row: "build", isVital: true, onlyGrows: true },
  dispatches: { id: 2, row: "dispatch", isVital: true, onlyGrows: true },
  pipelines: { id: 3, row: "pipeline" },
  warnings: { id: 4, row: "warning" },
  queues: { id: 5, row: "queue", isVital: true },
  calibrations: { id: 6, row: "calibration", onlyGrows: true },
  spans: { id: 7, row: "span", onlyGrows: true },
  binds: { id: 8, row: "bind", onlyGrows: true },
  submits: { id: 9, row: "submit", onlyGrows: true },
  pictures: { id: 10, row: "picture", onlyGrows: true },
} as const satisfies Record<string, TableLayout>;

export type TableName = keyof typeof TABLES;

/** An open capture has an object per row, and this many spans take most of Node's default heap. */
export const MAX_ROWS = 10_000_000;

export function layoutOf(name: TableName): TableLayout {
  return TABLES[name];
}

export function segmentKey(name: TableName, firstRow: number): bigint {
  return (BigInt(TABLES[name].id) << 32n) | BigInt(firstRow);
}

/** What a file holds, up to the place of this record. */
export interface Commit
  extends Pick<CaptureTables, "origin">,
    Pick<CaptureTables["timeline"], "originNs" | "clock"> {
  rowCounts: Partial<Record<TableName, number>>;
  /** Absent while the capture goes on. */
  isFinal?: boolean;
}
