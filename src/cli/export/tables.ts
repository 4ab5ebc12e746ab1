import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import { TABLES } from "../../analysis/tables/index.ts";
import {
  type Cell,
  type ColumnInfo,
  type ColumnType,
  cellReader,
  ROWS_PER_BATCH,
  shortFloat,
} from "../../analysis/tables/table.ts";
import { csvLine } from "../../formats/csv/index.ts";
import { loadZstd } from "../../formats/zstd.ts";
import { InputError } from "../../model/errors.ts";
import type { Warning } from "../../model/warnings.ts";
import type { ExportJob } from "./exporter.ts";

const PARQUET_TYPES = {
  uint32: { type: "INT64" },
  int64: { type: "INT64" },
  float: { type: "FLOAT" },
  double: { type: "DOUBLE" },
  boolean: { type: "BOOLEAN" },
  text: { type: "BYTE_ARRAY", converted_type: "UTF8" },
} as const satisfies Record<ColumnType, unknown>;

interface RowRange {
  start: number;
  end: number;
  /** One per column. */
  readers: ((row: number) => Cell)[];
}

/** The chosen table's columns, and its rows in ranges of bounded size. */
function openTable(job: ExportJob): { columns: ColumnInfo[]; ranges: AsyncIterable<RowRange> } {
  const { capture, replay, options, onProgress } = job;
  const table = TABLES.find(({ name }) => name === (options.table ?? "rays").toLowerCase());
  if (!table) {
    throw new InputError(
      `there is no table ${options.table}. Choose from ${TABLES.map(({ name }) => name).join(", ")}.`,
    );
  }
  if (options.modelled && !table.columns.some(({ modelled }) => modelled)) {
    throw new InputError(`the table ${table.name} has no modelled columns. Leave out --modelled.`);
  }
  const columns = table.columns.filter(({ modelled }) => options.modelled || !modelled);
  const totalRows = table.rowCount(capture);
  const batches = table.read({ capture, replayDispatch: replay.replayDispatch }, columns);
  async function* ranges(): AsyncIterable<RowRange> {
    let doneRows = 0;
    for await (const batch of batches) {
      const readers = columns.map(({ type }, index) => cellReader(type, batch.columns[index]));
      for (let start = 0; start < batch.rowCount; start += ROWS_PER_BATCH) {
        yield { start, end: Math.min(batch.rowCount, start + ROWS_PER_BATCH), readers };
      }
      doneRows += batch.rowCount;
      onProgress(doneRows, totalRows);
    }
  }
  return { columns, ranges: ranges() };
}

export async function writeCsv(job: ExportJob): Promise<Warning[]> {
  const { columns, ranges } = openTable(job);
  const encoder = new TextEncoder();
  job.sink.write(encoder.encode(csvLine(columns.map(({ name }) => name))));
  for await (const { start, end, readers } of ranges) {
    const cells: Cell[] = [];
    const lines: string[] = [];
    for (let row = start; row < end; row++) {
      for (let index = 0; index < readers.length; index++) {
        const cell = readers[index](row);
        cells[index] = typeof cell === "number" && columns[index].type === "float" ? shortFloat(cell) : cell;
      }
      lines.push(csvLine(cells));
    }
    job.sink.write(encoder.encode(lines.join("")));
  }
  return [];
}

export async function writeParquet(job: ExportJob): Promise<Warning[]> {
  const { columns, ranges } = openTable(job);
  const zstd = await loadZstd();
  const buffer = new ByteWriter();
  const flush = (): void => {
    job.sink.write(buffer.getBytes());
    buffer.index = 0;
  };
  const fields = columns.map(({ name, type }) => ({
    name,
    repetition_type: "OPTIONAL" as const,
    ...PARQUET_TYPES[type],
  }));
  const parquet = new ParquetWriter({
    writer: buffer,
    schema: [{ name: "root", num_children: columns.length }, ...fields],
    codec: "ZSTD",
    compressors: { ZSTD: (bytes) => zstd.compress(bytes) },
    createdBy: "rayscope",
  });

  // Small batches, as of a BLAS with a few triangles, are joined so that row groups stay worth their headers.
  let columnData = columns.map(({ name }) => ({ name, data: [] as (Cell | bigint)[] }));
  const writeGroup = async (): Promise<void> => {
    await parquet.write({ columnData, rowGroupSize: 2 * ROWS_PER_BATCH });
    columnData = columns.map(({ name }) => ({ name, data: [] }));
    flush();
  };
  for await (const { start, end, readers } of ranges) {
    for (const [index, read] of readers.entries()) {
      const { data } = columnData[index];
      const isWhole = fields[index].type === "INT64";
      for (let row = start; row < end; row++) {
        const cell = read(row);
        data.push(isWhole ? wholeNumber(cell) : cell);
      }
    }
    if (columnData[0].data.length >= ROWS_PER_BATCH / 2) await writeGroup();
  }
  await writeGroup();
  await parquet.finish();
  flush();
  return [];
}

/** Most whole numbers in a table are small, and making each anew keeps the garbage collector busy. */
const SMALL_NUMBERS = Array.from({ length: 1 << 16 }, (_, value) => BigInt(value));

function wholeNumber(cell: Cell): bigint | null {
  return typeof cell === "number" && Number.isSafeInteger(cell)
    ? (SMALL_NUMBERS[cell] ?? BigInt(cell))
    : null;
}
