import { ByteWriter, type ColumnSource, ParquetWriter } from "hyparquet-writer";
import { type ColumnInfo, type ColumnType, ROWS_PER_BATCH } from "../analysis/tables/table.ts";
import { loadCompressor } from "../formats/zstd/compress.ts";
import type { Warning } from "../model/warnings.ts";
import { type Cells, openTable } from "./tables.ts";
import type { ExportJob } from "./writer.ts";

/** Small batches, as of a BLAS with a few triangles, are joined so that row groups stay worth their headers. */
const MIN_GROUP_ROWS = ROWS_PER_BATCH / 2;

const PARQUET_TYPES = {
  uint32: { type: "INT64" },
  int64: { type: "INT64" },
  float: { type: "FLOAT" },
  double: { type: "DOUBLE" },
  boolean: { type: "BOOLEAN" },
  text: { type: "BYTE_ARRAY", converted_type: "UTF8" },
} as const satisfies Record<ColumnType, unknown>;

function cellValue(type: ColumnType, value: number, labels: Cells["labels"]): unknown {
  if (type === "text") return labels[value];
  if (type === "boolean") return value !== 0;
  return type === "uint32" || type === "int64" ? BigInt(value) : value;
}

function columnSource({ name, type }: ColumnInfo, pieces: readonly Cells[], rowCount: number): ColumnSource {
  const data = new Array<unknown>(rowCount);
  let at = 0;
  for (const { values, present, labels } of pieces) {
    for (let row = 0; row < values.length; row++)
      data[at++] = present[row] ? cellValue(type, values[row], labels) : null;
  }
  // Looking for repeats among numbers costs much time, and zstd finds them too.
  return { name, data, encoding: type === "text" ? "RLE_DICTIONARY" : "PLAIN" };
}

/** Runs of batches that each make a row group. */
async function* grouped(
  batches: AsyncIterable<Cells[]>,
): AsyncIterable<{ group: Cells[][]; rowCount: number }> {
  let next = { group: [] as Cells[][], rowCount: 0 };
  for await (const batch of batches) {
    next.group.push(batch);
    next.rowCount += batch[0].values.length;
    if (next.rowCount < MIN_GROUP_ROWS) continue;
    yield next;
    next = { group: [], rowCount: 0 };
  }
  if (next.rowCount > 0) yield next;
}

export async function writeParquet(job: ExportJob): Promise<Warning[]> {
  const { columns, batches } = openTable(job);
  const compress = await loadCompressor();
  const buffer = new ByteWriter();
  // Its `offset` counts from the start of the file, and its `index` from the last flush.
  const flush = (): void => {
    job.sink.write(buffer.getBytes());
    buffer.index = 0;
  };
  const fields = columns.map(({ name, type }) => ({
    name,
    repetition_type: "OPTIONAL" as const,
    ...PARQUET_TYPES[type],
  }));
  const file = new ParquetWriter({
    writer: buffer,
    schema: [{ name: "root", num_children: columns.length }, ...fields],
    codec: "ZSTD",
    compressors: { ZSTD: compress },
    statistics: false,
    createdBy: "rayscope",
  });
  for await (const { group, rowCount } of grouped(batches)) {
    const columnData = columns.map((column, index) =>
      columnSource(
        column,
        group.map((batch) => batch[index]),
        rowCount,
      ),
    );
    await file.write({ columnData, rowGroupSize: rowCount, pageSize: 0 });
    flush();
  }
  await file.finish();
  flush();
  return [];
}
