/** What a spreadsheet would run as a formula, also behind blanks. */
const FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;

/**
 * One line of CSV (RFC 4180, with a line feed at its end). NULL is nothing and empty text is `""`. Text
 * that could be a formula gets an apostrophe in front, except in the columns that `numeric` marks.
 */
export function csvLine(
  cells: readonly (string | number | boolean | null)[],
  numeric: readonly boolean[] = [],
): string {
  const fields = cells.map((cell, column) => {
    if (typeof cell !== "string" || numeric[column]) return cell ?? "";
    const text = FORMULA.test(cell) ? `'${cell}` : cell;
    // Semicolons and tabs are quoted too, as some spreadsheets split on them.
    return text === "" || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  });
  return `${fields.join(",")}\n`;
}
