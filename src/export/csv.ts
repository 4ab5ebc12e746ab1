// Fields go straight into bytes: a string per cell costs several times as much.
import { type ColumnType, shortFloat } from "../analysis/tables/table.ts";
import type { ByteSink } from "../model/bytes.ts";
import type { Warning } from "../model/warnings.ts";
import { csvLine } from "./csv-line.ts";
import { type Cells, openTable } from "./tables.ts";
import type { ExportJob } from "./writer.ts";

const BUFFER_BYTES = 1 << 20;
/** More than the text of any number. */
const NUMBER_BYTES = 32;
/** Below this, JavaScript writes an exponent. */
const MIN_PLAIN_NUMBER = 1e-6;
const MAX_INT32 = 2 ** 31 - 1;
const [COMMA, NEWLINE, ZERO, MINUS, POINT] = [...",\n0-."].map((letter) => letter.charCodeAt(0));

class TextBuffer {
  readonly #sink: ByteSink;
  readonly #bytes = new Uint8Array(BUFFER_BYTES);
  #length = 0;

  constructor(sink: ByteSink) {
    this.#sink = sink;
  }

  addByte(byte: number): void {
    if (this.#length === BUFFER_BYTES) this.flush();
    this.#bytes[this.#length++] = byte;
  }

  addBytes(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at++) this.addByte(bytes[at]);
  }

  addNumber(value: number): void {
    if (this.#length + NUMBER_BYTES > BUFFER_BYTES) this.flush();
    const whole = value | 0;
    if (whole !== value || whole < 0) this.#addDecimal(value);
    else if (whole < 10) this.#bytes[this.#length++] = ZERO + whole;
    else this.#addDigits(whole, 0);
  }

  flush(): void {
    this.#sink.write(this.#bytes.subarray(0, this.#length));
    this.#length = 0;
  }

  /** The same text as `String` gives, which is left to spell only numbers of many digits. */
  #addDecimal(value: number): void {
    const size = Math.abs(value);
    if (size >= MIN_PLAIN_NUMBER) {
      for (let decimals = 0, power = 1; size * power <= MAX_INT32; decimals++, power *= 10) {
        const digits = Math.round(size * power) | 0;
        if (digits / power !== size) continue;
        if (value < 0) this.#bytes[this.#length++] = MINUS;
        this.#addDigits(digits, decimals);
        return;
      }
    }
    for (const letter of String(value)) this.#bytes[this.#length++] = letter.charCodeAt(0);
  }

  #addDigits(digits: number, decimals: number): void {
    let count = 1;
    for (let power = 10; power <= digits; power *= 10) count++;
    const bytes = this.#bytes;
    const start = this.#length;
    this.#length += decimals > 0 ? Math.max(count, decimals + 1) + 1 : count;
    const pointAt = decimals > 0 ? this.#length - decimals - 1 : -1;
    for (let at = this.#length - 1, rest = digits; at >= start; at--) {
      if (at === pointAt) bytes[at--] = POINT;
      bytes[at] = ZERO + (rest % 10);
      rest = (rest / 10) | 0;
    }
  }
}

const encoder = new TextEncoder();
const BOOLEAN_FIELDS = ["false", "true"].map((text) => encoder.encode(text));

/** The field that each value stands for, in a column that holds no numbers. */
function textFields(type: ColumnType, { labels }: Cells): Uint8Array[] | undefined {
  if (type === "boolean") return BOOLEAN_FIELDS;
  if (type !== "text") return undefined;
  return labels.map((label) => encoder.encode(csvLine([label ?? null]).slice(0, -1)));
}

/** Neighbours are often equal, as the range of rays is. */
function shorten(floats: Float64Array): void {
  for (let row = 0, previous = 0, short = 0; row < floats.length; row++) {
    if (floats[row] !== previous) short = shortFloat(floats[row]);
    previous = floats[row];
    floats[row] = short;
  }
}

function addRows(buffer: TextBuffer, types: readonly ColumnType[], batch: readonly Cells[]): void {
  const texts = batch.map((cells, column) => textFields(types[column], cells));
  for (const [column, { values }] of batch.entries()) if (types[column] === "float") shorten(values);
  for (let row = 0; row < batch[0].values.length; row++) {
    for (let column = 0; column < batch.length; column++) {
      if (column > 0) buffer.addByte(COMMA);
      const { values, present } = batch[column];
      if (!present[row]) continue;
      const fields = texts[column];
      if (fields) buffer.addBytes(fields[values[row] | 0]);
      else buffer.addNumber(values[row]);
    }
    buffer.addByte(NEWLINE);
  }
}

export async function writeCsv(job: ExportJob): Promise<Warning[]> {
  const { columns, batches } = openTable(job);
  const types = columns.map(({ type }) => type);
  const buffer = new TextBuffer(job.sink);
  buffer.addBytes(encoder.encode(csvLine(columns.map(({ name }) => name))));
  for await (const batch of batches) addRows(buffer, types, batch);
  buffer.flush();
  return [];
}
