// The library writes the headers and the footer. Pages are made here from whole typed arrays, because its own
// encoders take a JavaScript value per cell, and so several times as long.
import { ByteWriter } from "hyparquet-writer";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { type ColumnInfo, type ColumnType, ROWS_PER_BATCH } from "../analysis/tables/table.ts";
import { loadZstd, type Zstd } from "../formats/zstd.ts";
import { bytesOf } from "../model/bytes.ts";
import { sumOf } from "../model/collections.ts";
import type { Warning } from "../model/warnings.ts";
import { type Cells, openTable } from "./tables.ts";
import type { ExportJob } from "./writer.ts";

type PageHeader = Parameters<typeof writePageHeader>[1];
type RowGroup = Parameters<typeof writeMetadata>[1]["row_groups"][number];
type ColumnChunk = RowGroup["columns"][number];

const MAGIC = new TextEncoder().encode("PAR1");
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

/** One column of a row group. */
interface GatheredColumn {
  /** A flag per row. */
  present: Uint8Array;
  /** Without the NULLs. For text, positions in `dictionary`. */
  values: Float64Array;
  dictionary: string[];
}

/** Returns how many were copied. Text becomes its position in the dictionary. */
function copyPresent({ values, present }: Cells, positions: Float64Array, target: Float64Array): number {
  const isText = positions.length > 0;
  if (!isText && !present.includes(0)) {
    target.set(values);
    return values.length;
  }
  let count = 0;
  for (let row = 0; row < values.length; row++) {
    if (present[row]) target[count++] = isText ? positions[values[row] | 0] : values[row];
  }
  return count;
}

function gather(pieces: readonly Cells[]): GatheredColumn {
  const present = new Uint8Array(sumOf(pieces, ({ values }) => values.length));
  const values = new Float64Array(present.length);
  const dictionary = new Map<string, number>();
  const positionOf = (label = ""): number => {
    if (!dictionary.has(label)) dictionary.set(label, dictionary.size);
    return dictionary.get(label) ?? 0;
  };
  let firstRow = 0;
  let count = 0;
  for (const piece of pieces) {
    const positions = Float64Array.from(piece.labels, (label) => positionOf(label));
    count += copyPresent(piece, positions, values.subarray(count));
    present.set(piece.present, firstRow);
    firstRow += piece.present.length;
  }
  return { present, values: values.subarray(0, count), dictionary: [...dictionary.keys()] };
}

function packBits(flags: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(Math.ceil(flags.length / 8));
  for (let at = 0; at < flags.length; at++) bytes[at >> 3] |= flags[at] << (at & 7);
  return bytes;
}

function packInt64(values: Float64Array): Uint8Array {
  const words = new Int32Array(values.length * 2);
  for (let at = 0; at < values.length; at++) {
    words[at * 2] = values[at];
    words[at * 2 + 1] = Math.floor(values[at] / 2 ** 32);
  }
  return bytesOf(words);
}

/** One bit-packed run of Parquet's hybrid encoding, which counts in groups of eight values. */
function appendPackedRun(page: ByteWriter, bytes: Uint8Array, bitWidth: number): void {
  const groupCount = Math.ceil(bytes.length / bitWidth);
  page.appendVarInt(groupCount * 2 + 1);
  page.appendBytes(bytes);
  page.appendBytes(new Uint8Array(groupCount * bitWidth - bytes.length));
}

function dataPage(type: ColumnType, { present, values, dictionary }: GatheredColumn): Uint8Array {
  const levels = new ByteWriter();
  appendPackedRun(levels, packBits(present), 1);
  const page = new ByteWriter();
  page.appendUint32(levels.offset);
  page.appendBytes(levels.getBytes());
  if (type === "text") {
    const positions = dictionary.length <= 256 ? new Uint8Array(values) : new Uint32Array(values);
    const bitWidth = positions.BYTES_PER_ELEMENT * 8;
    page.appendUint8(bitWidth);
    appendPackedRun(page, bytesOf(positions), bitWidth);
  } else if (type === "boolean") page.appendBytes(packBits(new Uint8Array(values)));
  else if (type === "float") page.appendBytes(bytesOf(new Float32Array(values)));
  else page.appendBytes(type === "double" ? bytesOf(values) : packInt64(values));
  return page.getBytes();
}

function dictionaryPage(dictionary: readonly string[]): Uint8Array {
  const page = new ByteWriter();
  const encoder = new TextEncoder();
  for (const bytes of dictionary.map((text) => encoder.encode(text))) {
    page.appendUint32(bytes.length);
    page.appendBytes(bytes);
  }
  return page.getBytes();
}

function appendColumn(
  file: ByteWriter,
  zstd: Zstd,
  { name, type }: ColumnInfo,
  column: GatheredColumn,
): ColumnChunk {
  const start = file.offset;
  let savedBytes = 0;
  const appendPage = (header: Omit<PageHeader, `${string}_page_size`>, page: Uint8Array): bigint => {
    const offset = BigInt(file.offset);
    const compressed = zstd.compress(page);
    writePageHeader(file, {
      ...header,
      uncompressed_page_size: page.length,
      compressed_page_size: compressed.length,
    });
    file.appendBytes(compressed);
    savedBytes += page.length - compressed.length;
    return offset;
  };
  const { dictionary, present } = column;
  const encoding = type === "text" ? "RLE_DICTIONARY" : "PLAIN";
  const dictionaryOffset =
    type === "text"
      ? appendPage(
          {
            type: "DICTIONARY_PAGE",
            dictionary_page_header: { num_values: dictionary.length, encoding: "PLAIN" },
          },
          dictionaryPage(dictionary),
        )
      : undefined;
  const levels = { definition_level_encoding: "RLE", repetition_level_encoding: "RLE" } as const;
  const dataOffset = appendPage(
    { type: "DATA_PAGE", data_page_header: { num_values: present.length, encoding, ...levels } },
    dataPage(type, column),
  );
  return {
    file_offset: BigInt(start),
    meta_data: {
      type: PARQUET_TYPES[type].type,
      encodings: [...new Set(["PLAIN", "RLE", encoding] as const)],
      path_in_schema: [name],
      codec: "ZSTD",
      num_values: BigInt(present.length),
      total_compressed_size: BigInt(file.offset - start),
      total_uncompressed_size: BigInt(file.offset - start + savedBytes),
      data_page_offset: dataOffset,
      dictionary_page_offset: dictionaryOffset,
    },
  };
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
  const zstd = await loadZstd();
  // Its `offset` counts from the start of the file, and its `index` from the last flush.
  const file = new ByteWriter();
  const flush = (): void => {
    job.sink.write(file.getBytes());
    file.index = 0;
  };
  file.appendBytes(MAGIC);

  const rowGroups: RowGroup[] = [];
  for await (const { group, rowCount } of grouped(batches)) {
    const chunks = columns.map((column, index) =>
      appendColumn(file, zstd, column, gather(group.map((batch) => batch[index]))),
    );
    const sizeBytes = sumOf(chunks, (chunk) => Number(chunk.meta_data?.total_uncompressed_size));
    rowGroups.push({ columns: chunks, num_rows: BigInt(rowCount), total_byte_size: BigInt(sizeBytes) });
    flush();
  }

  const fields = columns.map(({ name, type }) => ({
    name,
    repetition_type: "OPTIONAL" as const,
    ...PARQUET_TYPES[type],
  }));
  writeMetadata(file, {
    version: 1,
    created_by: "rayscope",
    schema: [{ name: "root", num_children: columns.length }, ...fields],
    num_rows: BigInt(sumOf(rowGroups, (group) => Number(group.num_rows))),
    row_groups: rowGroups,
    metadata_length: 0,
  });
  file.appendBytes(MAGIC);
  flush();
  return [];
}
