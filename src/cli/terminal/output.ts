import { createColors } from "picocolors";
import stringWidth from "string-width";
import { hex64 } from "../../model/common.ts";
import { formatCount } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";

function colorsFor(stream: NodeJS.WriteStream): ReturnType<typeof createColors> {
  return createColors(Boolean(stream.isTTY && stream.hasColors()));
}

export const colors = colorsFor(process.stdout);
const noteColors = colorsFor(process.stderr);

/** The width that text and tables are fitted to. */
export const TERMINAL_COLUMNS = 100;

/** Stands in a table for a value that is not known. */
export const ABSENT = "–";

/** Text from a capture, with the characters that would command a terminal spelled out. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, spelledOut);
}

/** The same for JSON, which has spelled out the others. It reads back unchanged. */
export function plainJson(json: string): string {
  return json.replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, spelledOut);
}

function spelledOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** In columns of a terminal. The library is slow, and most text needs none of it. */
export function widthOf(text: string): number {
  return /^[ -~–×µ…→]*$/.test(text) ? text.length : stringWidth(text);
}

/** Breaks text at spaces, to fit the stream's terminal after `indent` columns. */
export function wrapped(text: string, indent: number, stream: NodeJS.WriteStream = process.stdout): string[] {
  const columns = Math.min(stream.columns || TERMINAL_COLUMNS, TERMINAL_COLUMNS) - indent;
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.length - 1;
    if (last >= 0 && widthOf(lines[last] + word) < columns) lines[last] += ` ${word}`;
    else lines.push(word);
  }
  return lines;
}

export function printLines(lines: readonly string[]): void {
  process.stdout.write(`${lines.join("\n")}\n`);
}

/** Hashes and addresses come out as hex strings, and what is `undefined` is left out. */
export function printJson(value: unknown): void {
  const text = JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? hex64(item) : item), 2);
  printLines([plainJson(text)]);
}

/** A terminal gets the message wrapped under its lead. A log keeps it on one line, to be searched. */
function printMessage(lead: string, message: string): void {
  const indent = widthOf(lead) + 1;
  // A message of several lines has a layout of its own.
  const fits = !process.stderr.isTTY || message.includes("\n");
  const lines = fits ? [message] : wrapped(message, indent, process.stderr);
  process.stderr.write(`${lead} ${lines.join(`\n${" ".repeat(indent)}`)}\n`);
}

export function printNote(message: string): void {
  printMessage(noteColors.dim("rayscope:"), plain(message));
}

export function printError(...lines: string[]): void {
  printMessage(noteColors.red("rayscope:"), lines.map(plain).join("\n"));
}

/** With `showsTimes` false, a warning that only concerns times is left out. */
export function printWarnings(warnings: readonly Warning[], { showsTimes = true } = {}): void {
  for (const { code, message } of warnings) {
    if (code === "cold-frame" && !showsTimes) continue;
    printMessage(noteColors.yellow("warning:"), `${plain(message)} ${noteColors.dim(`[${code}]`)}`);
  }
}

export function heading(title: string, remark = ""): string {
  return `${colors.bold(title)}${remark && `  ${colors.dim(remark)}`}`;
}

/** Joins the blocks that hold any text, with an empty line between them. */
export function paragraphs(blocks: readonly (readonly string[])[]): string[] {
  return blocks
    .filter((lines) => lines.some(Boolean))
    .flatMap((lines) => ["", ...lines])
    .slice(1);
}

export interface Column<Row> {
  title: string;
  align?: "right";
  /** A column that is `undefined` in every row is left out. */
  cell(row: Row): string | undefined;
}

/** A column of figures, which are counts unless `format` says otherwise. */
export function figureColumn<Row>(
  title: string,
  value: (row: Row) => number | undefined,
  format: (value: number) => string = formatCount,
): Column<Row> {
  return { title, align: "right", cell: (row) => optional(value(row), format) };
}

export function omittedLines(rowCount: number): string[] {
  return rowCount > 0 ? [colors.dim(`  … and ${formatCount(rowCount)} more`)] : [];
}

/** Indented and aligned lines, with at most `rowLimit` rows and a count of the others. */
export function table<Row>(
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  rowLimit = rows.length,
): string[] {
  const shown = rows.slice(0, rowLimit);
  const padded = columns.flatMap(({ title, align, cell }) => {
    const values = shown.map(cell);
    if (values.every((value) => value === undefined)) return [];
    const texts = [title, ...values.map((value) => plain(value ?? ABSENT))];
    const widths = texts.map((text) => widthOf(text));
    const width = widths.reduce((widest, next) => Math.max(widest, next));
    const gap = (row: number): string => " ".repeat(width - widths[row]);
    return [texts.map((text, row) => (align === "right" ? gap(row) + text : text + gap(row)))];
  });
  const line = (row: number): string => `  ${padded.map((column) => column[row]).join("  ")}`.trimEnd();
  return [
    colors.dim(line(0)),
    ...shown.map((_, row) => line(row + 1)),
    ...omittedLines(rows.length - shown.length),
  ];
}

/** Formats a value that may be absent, for `Column.cell`. */
export function optional<Value>(
  value: Value | undefined,
  format: (value: Value) => string,
): string | undefined {
  return value === undefined ? undefined : format(value);
}
