import { once } from "node:events";
import { Command, Option } from "@commander-js/extra-typings";
import { type ColumnInfo, SQL_TYPES } from "../../analysis/tables/table.ts";
import { csvLine } from "../../export/csv-line.ts";
import type { Capture } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import { counted, formatCount } from "../../model/units.ts";
import { openFile } from "../../node/files.ts";
import type { QueryResult } from "../../node/sql.ts";
import { withLazyReplay } from "../lazy-replay.ts";
import { examples } from "../terminal/options.ts";
import {
  colors,
  heading,
  paragraphs,
  plain,
  printJson,
  printLines,
  printNote,
  printWarnings,
  table,
} from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

const TABLE_ROWS = 1000;

/** Waits for a slow reader, so that millions of rows do not pile up in memory. */
async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

function cellText(value: unknown): string {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

async function printAsJson({ columns, rows }: QueryResult): Promise<void> {
  const keys = columns.map(({ name }) => JSON.stringify(name));
  let separator = "[\n";
  for await (const chunk of rows) {
    const lines = chunk.map(
      (row) => `  {${row.map((value, at) => `${keys[at]}: ${JSON.stringify(value)}`).join(", ")}}`,
    );
    await write(separator + lines.join(",\n"));
    separator = ",\n";
  }
  await write(separator === "[\n" ? "[]\n" : "\n]\n");
}

async function printAsCsv({ columns, rows }: QueryResult): Promise<void> {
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

async function printAsTable({ columns, rows }: QueryResult): Promise<void> {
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

async function listTables(capture: Capture, { json, csv }: { json?: boolean; csv?: boolean }): Promise<void> {
  const { TABLES } = await import("../../analysis/tables/index.ts");
  const rows = TABLES.flatMap(({ name: table, columns }) =>
    columns.map(({ name, type, description }) => ({
      table,
      column: name,
      type: SQL_TYPES[type],
      description,
    })),
  );
  if (json) return printJson(rows);
  if (csv)
    return write([Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => csvLine(row)).join(""));
  const layout = [
    { title: "column", cell: (column: ColumnInfo) => column.name },
    { title: "type", cell: (column: ColumnInfo) => SQL_TYPES[column.type] },
    { title: "description", cell: (column: ColumnInfo) => column.description },
  ];
  const sections = TABLES.map(({ name, description, columns, rowCount }) => [
    heading(name, counted(rowCount(capture), "row")),
    colors.dim(`  ${description}.`),
    ...table(columns, layout).slice(1),
  ]);
  printLines(paragraphs(sections));
}

export const queryCommand = new Command("query")
  .summary("run SQL on a capture")
  .description("run SQL on a capture's structures, triangles, rays, pipelines and times")
  .argument("<file>", "a capture in any supported format")
  .argument("[sql]", "in DuckDB's dialect; without it, the tables and columns are listed")
  .option("--json", "print an array of rows")
  .addOption(new Option("--csv", "print CSV").conflicts("json"))
  .allowExcessArguments()
  // SQL may start with a comment, which looks like an option.
  .allowUnknownOption()
  .addHelpText(
    "after",
    examples(
      ["rayscope query frame.rayscope", "List the tables and their columns."],
      [
        'rayscope query frame.rayscope "SELECT outcome, count(*) FROM rays GROUP BY ALL"',
        "Count hits and misses.",
      ],
      [
        'rayscope query frame.rayscope "SELECT blas_name, avg(modelled_steps) FROM rays GROUP BY ALL"',
        "Replay the rays, and see what those that end on each BLAS cost.",
      ],
    ),
  )
  .action(async (path, sql, format, command) => {
    const option = command.args.find((word) => /^--?[a-z]\S*$/i.test(word));
    if (option) command.error(`unknown option '${option}'`);
    if (command.args.length > 2) throw new InputError("Put the SQL in quotes, so that it is one argument.");
    const capture = await openFile(path);
    if (sql !== undefined) {
      const { runQuery } = await import("../../node/sql.ts");
      const print = format.json ? printAsJson : format.csv ? printAsCsv : printAsTable;
      await withLazyReplay(capture, ({ replayDispatch }) =>
        runQuery(
          sql,
          { capture, replayDispatch, whileLoading: (load) => withProgress("Loading", load) },
          print,
        ),
      );
    } else await listTables(capture, format);
    printWarnings(capture.warnings, { showsTimes: /\bspans\b/i.test(sql ?? "") });
  });
