// The CSV form, as Mesa prints it or a spreadsheet has saved it.
import type { EventPairer } from "./pairing.ts";
import { linesOf, parseArguments } from "./parse-lines.ts";

// A spreadsheet may have changed the separator, quoted the fields and padded the rows.
const CSV_ROW =
  /(?<!\d|\d"?[,;\t] ?"?)(\d{1,9})"?([,;\t]) ?"?(\d{1,9})"?\2 ?"?(\d{1,20})"?\2 ?"?([a-z]\w*)"?(?:\2(.*)|\s*)$/is;
const COLUMNS = ["frame", "batch", "time_ns", "event"];
/** Mesa's four columns in any order, perhaps with others among them. */
export const CSV_HEADING = new RegExp(
  `^${COLUMNS.map((name) => `(?=.{0,400}\\b${name}"? *(?:[,;\\t]|$))`).join("")}`,
  "im",
);

function cellsOf(line: string, separator: string): string[] {
  const cell = new RegExp(`${separator}( ?"(?:[^"]|"")*"(?=${separator}|$)|[^${separator}]*)`, "g");
  return Array.from(`${separator}${line}`.matchAll(cell), ([, text]) => text);
}

/** Where the heading is not Mesa's, gives a function that puts a row's cells into Mesa's order. */
function rowArranger(heading: string): ((line: string) => string) | undefined {
  if (/(?<![,;\t]\W{0,2})\bframe\W{1,4}batch\W{1,4}time_ns\W{1,4}event\W*$/i.test(heading)) return undefined;
  const separator = /\b(?:frame|batch)"? *([,;\t])/i.exec(heading)?.[1] ?? ",";
  const names = cellsOf(heading, separator).map((name) => name.replace(/\W/g, "").toLowerCase());
  const positions = COLUMNS.map((name) => names.indexOf(name));
  return (line) => {
    const cells = cellsOf(line, separator);
    // Arguments have no heading, but a tool may have made one up. Other columns, such as row numbers, hold none.
    const isArgument = (cell: string, at: number): boolean =>
      !positions.includes(at) && (/^"? ?\w+=/.test(cell) || (!names[at] && /[^\d"]/.test(cell)));
    const others = cells.filter((cell, at) => isArgument(cell.trim(), at));
    return [...positions.map((at) => cells[at]?.trim()), ...others].join(separator);
  };
}

function csvArguments(rest: string, separator: string): string {
  const cells = rest.split(separator).map((cell) => cell.replace(/^ ?"(.*)"$/s, "$1").replaceAll('""', '"'));
  while (cells.length > 0 && cells[cells.length - 1].trim() === "") cells.pop();
  return cells.join(",").replace(/^ ?"(.*)"$/s, "$1");
}

export function parseCsv(text: string, log: EventPairer): void {
  let lastBatch: string | undefined;
  let arrange: ((line: string) => string) | undefined;
  for (const { line, place } of linesOf(text)) {
    const [, frame, separator, batch, time, name, rest = ""] = CSV_ROW.exec(arrange?.(line) ?? line) ?? [];
    if (name === undefined) {
      if (/_(begin|end)_/.test(line))
        log.damage(place, "the row is not frame,batch,time_ns,event and was left out");
      else if (CSV_HEADING.test(line)) arrange = rowArranger(line);
      else if (/\w/.test(line)) log.skip(place);
      continue;
    }
    const list = csvArguments(rest, separator);
    const context = /(?:^|[, ])ctx=(\d{1,9})\s*$/.exec(list);
    log.frame = Number(frame);
    log.context = Number(context?.[1] ?? 0);
    const thisBatch = `${log.context} ${frame} ${batch}`;
    if (thisBatch !== lastBatch) log.beginBatch();
    lastBatch = thisBatch;
    log.add({ name, timeNs: BigInt(time), args: parseArguments(list.slice(0, context?.index)), place });
  }
}
