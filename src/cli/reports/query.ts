import { once } from "node:events";
import type { TableListing } from "../../library/list-tables.ts";
import { csvLine } from "../../library/terms.ts";
import { counted, formatCount } from "../../model/units.ts";
import type { QueryResult } from "../../node/sql.ts";
import {
  colors,
  heading,
  paragraphs,
  plain,
  plainJson,
  printJson,
  printLines,
  printNote,
  table,
} from "../terminal/output.ts";

const TABLE_ROWS = 1000;

/** Waits for a slow reader, so that millions of rows do not pile up in memory. */
async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

function cellText(value: unknown): string {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export async function printAsJson({ columns, rows }: QueryResult): Promise<void> {
  const keys = columns.map(({ name }) => JSON.stringify(name));
  let separator = "[\n";
  for await (const chunk of rows) {
    const lines = chunk.map(
      (row) => `  {${row.map((value, at) => `${keys[at]}: ${JSON.stringify(value)}`).join(", ")}}`,
    );
    await write(separator + plainJson(lines.join(",\n")));
    separator = ",\n";
  }
  await write(separator === "[\n" ? "[]\n" : "\n]\n");
}

export async function printAsCsv({ columns, rows }: QueryResult): Promise<void> {
  const text = (value: unknown): string => (process.stdout.isTTY ? plain(cellText(value)) : cellText(value));
  const numeric = columns.map((column) => column.numeric);
  await write(csvLine(columns.map(({ name }) => text(name))));
  for await (const chunk of rows) {
    const lines = chunk.map((row) =>
      csvLine(
        row.map((value) => (value === null ? null : text(value))),
        numeric,
      ),
    );
    await write(lines.join(""));
  }
}

export async function printAsTable({ columns, rows }: QueryResult): Promise<void> {
  const shown: unknown[][] = [];
  for await (const chunk of rows) {
    if (shown.push(...chunk) > TABLE_ROWS) break;
  }
  if (shown.length === 0) return printNote("no rows");
  const layout = columns.map(({ name, numeric }, at) => ({
    title: name,
    align: numeric ? ("right" as const) : undefined,
    cell: (row: unknown[]) => (row[at] === null ? "NULL" : cellText(row[at])),
  }));
  printLines(table(shown.slice(0, TABLE_ROWS), layout));
  if (shown.length > TABLE_ROWS) {
    printNote(`these are the first ${formatCount(TABLE_ROWS)} rows; --csv and --json print them all`);
  }
}

export async function printTables(
  tables: readonly TableListing[],
  { json, csv }: { json?: boolean; csv?: boolean },
): Promise<void> {
  const rows = tables.flatMap(({ name: table, columns }) =>
    columns.map(({ name, ...rest }) => ({ table, column: name, ...rest })),
  );
  if (json) return printJson(rows);
  if (csv)
    return write([Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => csvLine(row)).join(""));
  const layout = (["name", "type", "description"] as const).map((title) => ({
    title,
    cell: (column: TableListing["columns"][number]) => column[title],
  }));
  const sections = tables.map(({ name, description, columns, rowCount }) => [
    heading(name, rowCount === undefined ? "" : counted(rowCount, "row")),
    colors.dim(`  ${description}.`),
    ...table(columns, layout).slice(1),
  ]);
  printLines(paragraphs(sections));
}
