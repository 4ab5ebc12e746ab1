import { type Cell, csvLine, shortFloat } from "../../library/read-table.ts";
import { InputError } from "../../model/errors.ts";
import { REGION_SHEETS, type RegionKey } from "../rays/region-sheets.ts";
import { progressOf, yieldToEventLoop } from "../worker/progress.ts";
import { type Job, perSession } from "../worker/session.ts";
import { SharedWork } from "../worker/shared-work.ts";
import { formatCell } from "./cells.ts";
import { orderRows } from "./order.ts";
import { type ColumnHeading, isSelected, type RowTarget, type Selected, type Sheet } from "./sheet.ts";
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
  /** `row` is its place in the table as it is without filter or order. */
  rows: { row: number; cells: Cell[]; target?: RowTarget }[];
  /** A filter that cannot be read keeps no row. The heading stays, as it holds the names to use. */
  filterError?: string;
}

const cachesOf = perSession(() => ({
  sheets: new SharedWork<Sheet>(KEPT_SHEETS),
  orders: new SharedWork<Uint32Array>(1),
}));

function openSheet(job: Job, key: SheetKey): Promise<Sheet> {
  const session = job.session();
  return cachesOf(session).sheets.get(key, job, (reporter) =>
    "region" in key
      ? REGION_SHEETS[key.name](session, reporter, key)
      : readSheet(session.capture, reporter, key),
  );
}

function orderOf(job: Job, sheet: Sheet, { sheet: key, filter, sort }: TableRequest): Promise<Uint32Array> {
  return cachesOf(job.session()).orders.get([key, filter, sort], job, async (reporter) => {
    // Typing asks for many orders, of which only the last is wanted.
    await yieldToEventLoop();
    reporter.report({ activity: "Sorting" });
    return orderRows(sheet, filter, sort);
  });
}

async function tablePage(
  job: Job,
  request: TableRequest & { first: number; count: number },
): Promise<TablePage> {
  const sheet = await openSheet(job, request.sheet);
  const { columns, rowCount, targetOf } = sheet;
  let filterError: string | undefined;
  const order = await orderOf(job, sheet, request).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    filterError = error.message;
    return new Uint32Array();
  });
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
    filterError,
    rows: shown.map((row) => ({
      row,
      cells: columns.map(({ cell }) => cell(row)),
      target: targetOf(row),
    })),
  };
}

/** Where the marked row, or else the first that is selected, stands in the order. -1 where there is none. */
async function tablePosition(
  job: Job,
  { row: marked, selected, ...request }: TableRequest & { row?: number; selected: Selected },
): Promise<number> {
  const sheet = await openSheet(job, request.sheet);
  const order = await orderOf(job, sheet, request);
  return order.findIndex((row) =>
    marked === undefined ? isSelected(sheet.targetOf(row), selected) : row === marked,
  );
}

/** The rows as they are shown, with their exact values. A modelled column says so in its name. */
async function tableCsv(job: Job, request: TableRequest): Promise<Blob> {
  const sheet = await openSheet(job, request.sheet);
  const { columns } = sheet;
  const order = await orderOf(job, sheet, request);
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

export const tablesServices = { tablePage, tablePosition, tableCsv };
