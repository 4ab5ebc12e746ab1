// A report made of titled tables, which prints to a terminal or as Markdown.
import { ABSENT, type Column, heading, omittedLines, plain, table } from "./output.ts";

export interface SheetTable {
  title: string;
  remark?: string;
  /** Per row, a cell per column. A column without any cell is left out. */
  rows: (string | undefined)[][];
  columns: Pick<Column<never>, "title" | "align">[];
  /** The rows beyond the limit. */
  omitted: number;
}

export function sheetTable<Row>(
  caption: Pick<SheetTable, "title" | "remark">,
  rows: readonly Row[],
  columns: readonly Column<Row>[],
  rowLimit = rows.length,
): SheetTable[] {
  if (rows.length === 0) return [];
  const shown = rows.slice(0, rowLimit).map((row) => columns.map(({ cell }) => cell(row)));
  return [{ ...caption, rows: shown, columns: [...columns], omitted: rows.length - shown.length }];
}

export function terminalLines({ title, remark, rows, columns, omitted }: SheetTable): string[] {
  const cells = columns.map((column, at) => ({
    ...column,
    cell: (row: SheetTable["rows"][number]) => row[at],
  }));
  return [heading(title, remark), ...table(rows, cells), ...omittedLines(omitted)];
}

/**
 * Text that Markdown shows as it is. Links that a forge makes of mentions, issue numbers and addresses are found
 * after parsing, and a word joiner breaks those.
 */
export function markdownText(text: string): string {
  return plain(text)
    .replace(/[\\`*[\]<>|~&$]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&")
    .replace(/^( *)(?:([-+])|(\d+)([.)]))(?= )/, "$1$3\\$2$4")
    .replace(/[@#]|:(?=\S)|(?<=www)\./gi, "$&&#8288;");
}

export function markdownLines({ title, remark, rows, columns, omitted }: SheetTable): string[] {
  const used = [...columns.keys()].filter((at) => rows.some((row) => row[at] !== undefined));
  const line = (cell: (at: number) => string): string => `| ${used.map(cell).join(" | ")} |`;
  return [
    `**${title}**${remark ? ` (${remark})` : ""}`,
    "",
    line((at) => columns[at].title),
    line((at) => (columns[at].align === "right" ? "--:" : "---")),
    ...rows.map((row) => line((at) => markdownText(row[at] ?? ABSENT))),
    ...(omitted > 0 ? ["", `… and ${omitted} more`] : []),
  ];
}
