import { type Cell, csvLine, shortFloat } from "../../library/read-table.ts";
import { REGION_SHEETS, type RegionKey } from "../rays/region-sheets.ts";
import { progressOf, yieldToEventLoop } from "../worker/progress.ts";
import { type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";
import { formatCell } from "./cells.ts";
import { orderRows } from "./order.ts";
import type { ColumnHeading, RowTarget, Sheet } from "./sheet.ts";
import { readSheet, type TableKey } from "./sheets.ts";

const KEPT_SHEETS = 3;
const CSV_ROWS_PER_PIECE = 10_000;
/** The width of a column is that of its cells in sight, and of this many from all over the table. */
const MEASURED_ROWS = 200;

export type SheetKey = TableKey | RegionKey;

interface TableRequest {
  sheet: SheetKey;
  filter: string;
  sort: string;
}

export interface TablePage {
  columns: (ColumnHeading & { letterCount: number })[];
  totalCount: number;
  /** After the filter. */
  rowCount: number;
  first: number;
  rows: { cells: Cell[]; target?: RowTarget }[];
}

const cachesOf = perSession(() => ({
  sheets: new SharedWork<Sheet>(KEPT_SHEETS),
  orders: new SharedWork<Uint32Array>(1),
}));

async function openTable(
  job: Job,
  { sheet: key, filter, sort }: TableRequest,
): Promise<[Sheet, Uint32Array]> {
  const session = job.session();
  const { sheets, orders } = cachesOf(session);
  const sheet = await sheets.get(key, job, (reporter) =>
    "region" in key
      ? REGION_SHEETS[key.name](session, reporter, key)
      : readSheet(session.capture, reporter, key),
  );
  const order = await orders.get([key, filter, sort], job, async (reporter) => {
    // Typing asks for many orders, of which only the last is wanted.
    await yieldToEventLoop();
    reporter.report({ activity: "Sorting" });
    return orderRows(sheet, filter, sort);
  });
  return [sheet, order];
}

async function tablePage(
  job: Job,
  request: TableRequest & { first: number; count: number },
): Promise<TablePage> {
  const [{ columns, rowCount, targetOf }, order] = await openTable(job, request);
  const measured = Array.from({ length: Math.min(rowCount, MEASURED_ROWS) }, (_, at) =>
    rowCount <= MEASURED_ROWS ? at : Math.floor(((at + 1) * (rowCount - 1)) / MEASURED_ROWS),
  );
  const { first, count } = request;
  const shown = [...order.subarray(first, first + count)];
  return {
    columns: columns.map(({ cell, ...heading }) => ({
      ...heading,
      letterCount: Math.max(
        0,
        ...[...measured, ...shown].map((row) => formatCell(heading, cell(row)).length),
      ),
    })),
    totalCount: rowCount,
    rowCount: order.length,
    first,
    rows: shown.map((row) => ({
      cells: columns.map(({ cell }) => cell(row)),
      target: targetOf(row),
    })),
  };
}

/** The rows as they are shown, with their exact values. A modelled column says so in its name. */
async function tableCsv(job: Job, request: TableRequest): Promise<Blob> {
  const [{ columns }, order] = await openTable(job, request);
  const onProgress = progressOf(job, "Writing CSV");
  const names = columns.map(({ name, provenance }) =>
    provenance === "modelled" && !name.startsWith("modelled_") ? `modelled_${name}` : name,
  );
  const pieces = [new Blob([csvLine(names)])];
  const lineOf = (row: number): string =>
    csvLine(
      columns.map(({ cell, type }) => {
        const value = cell(row);
        return type === "float" && typeof value === "number" ? shortFloat(value) : value;
      }),
    );
  for (let first = 0; first < order.length; first += CSV_ROWS_PER_PIECE) {
    pieces.push(new Blob([Array.from(order.subarray(first, first + CSV_ROWS_PER_PIECE), lineOf).join("")]));
    await yieldToEventLoop();
    onProgress(first, order.length);
  }
  return new Blob(pieces, { type: "text/csv" });
}

export const tablesServices = { tablePage, tableCsv };
