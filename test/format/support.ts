import { expect } from "vitest";
import { computeHeatmap } from "../../src/analysis/heatmap/index.ts";
import { TABLES } from "../../src/analysis/tables/index.ts";
import { infoLines } from "../../src/cli/reports/info/report.ts";
import { WRITERS } from "../../src/export/writers.ts";
import {
  CHUNK_HEADER_BYTES,
  ChunkKind,
  decodeChunkHeader,
  encodeChunkHeader,
  FILE_HEADER_BYTES,
  FORMAT_VERSION,
  loadCodecs,
} from "../../src/formats/rayscope/chunks.ts";
import { decodeRecord, recordEncoder } from "../../src/formats/rayscope/records.ts";
import { writeRayscope } from "../../src/formats/rayscope/writer.ts";
import { decompress } from "../../src/formats/zstd/decompress.ts";
import { check, diff, info, openCapture, replay, writeCapture } from "../../src/index.ts";
import { BytesSink, bytesOf, bytesSource, concatBytes } from "../../src/model/bytes.ts";
import { tablesOf } from "../../src/model/capture.ts";
import { InputError } from "../../src/model/errors.ts";

export const open = (bytes) => openCapture(bytesSource(bytes, "test.rayscope"));
export const messagesOf = ({ warnings }) => warnings.map(({ message }) => message).join("\n");

export async function bytesFor(capture) {
  const sink = new BytesSink();
  await writeRayscope(capture, sink);
  return sink.bytes();
}

/** All that a capture holds, apart from its format. */
export async function wholeOf(capture) {
  const each = (list, read) => Promise.all([...list.keys()].map(read));
  const batchesOf = async (dispatch) => {
    const batches = [];
    for await (const batch of capture.readRays(dispatch)) batches.push(batch);
    return batches;
  };
  return {
    geometries: await each(capture.builds, capture.readGeometry),
    instances: await each(capture.builds, capture.readInstances),
    trees: await each(capture.builds, capture.readTree),
    rays: await each(capture.dispatches, batchesOf),
    pixels: await each(capture.pictures, capture.readPicture),
    ...tablesOf(capture),
  };
}

/** The chunks of a .rayscope file but its index, each with its decoded `record`. Every record must be one chunk. */
export async function unpackRecords(bytes) {
  const { hash } = await loadCodecs();
  const chunks = [];
  for (let at = FILE_HEADER_BYTES; ; ) {
    const { kind, key, part, partCount, storedBytes, plainBytes } = decodeChunkHeader(
      bytes.subarray(at),
      hash,
    );
    if (kind === ChunkKind.index) return chunks;
    at += CHUNK_HEADER_BYTES + storedBytes;
    const record = decodeRecord(decompress(bytes.subarray(at - storedBytes, at), plainBytes));
    // A table's second copy would hide damage to the first.
    const isRepeat = kind !== ChunkKind.rays && chunks.some((it) => it.kind === kind && it.key === key);
    if (!isRepeat) chunks.push({ kind, key, part, partCount, record });
  }
}

/** A file whose checksums are all right. A chunk's `plain` bytes, if it has them, replace its record. */
export async function packRecords(chunks, changeIndex = (places) => places) {
  const { compress, hash } = await loadCodecs();
  const magic = new TextEncoder().encode("RAYSCOPE");
  const version = chunks.some(({ kind }) => kind === ChunkKind.table) ? 1 : FORMAT_VERSION;
  const parts = [magic, bytesOf(Uint32Array.of(version, 0))];
  const append = ({ record, plain = recordEncoder()(record), ...identity }) => {
    const stored = compress(plain);
    const header = {
      ...identity,
      storedBytes: stored.length,
      plainBytes: plain.length,
      checksum: hash([stored]),
    };
    const offset = parts.reduce((sum, { length }) => sum + length, 0);
    parts.push(encodeChunkHeader(header, hash), stored);
    return { ...header, offset };
  };
  const record = changeIndex(chunks.map(append));
  const { offset } = append({ kind: ChunkKind.index, key: 0n, part: 0, partCount: 1, record });
  return concatBytes([...parts, bytesOf(BigUint64Array.of(BigInt(offset))), magic]);
}

/** For tests of mutations, which take minutes in the long mode. */
export const LONG = { timeout: 7_200_000 };

async function unlessRefused(task) {
  try {
    await task();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
}

async function readSqlTables(capture) {
  for (const { read, columns } of TABLES) {
    const measured = columns.filter(({ modelled }) => !modelled);
    for await (const batch of read({ capture }, measured))
      expect(batch.columns).toHaveLength(measured.length);
  }
}

/** Does with a capture what the commands do. Each may refuse it with an `InputError`, and throw nothing else. */
export async function useCapture(capture) {
  await unlessRefused(async () => infoLines(capture, await info(capture, { full: true }), { full: true }));
  await unlessRefused(() => check(capture));
  await unlessRefused(() => replay(capture));
  await unlessRefused(() => diff(capture, capture));
  await unlessRefused(() => readSqlTables(capture));
  await unlessRefused(() => computeHeatmap(capture, { dispatch: 0, metric: "rays" }));
  for (const { extensions } of WRITERS) {
    await unlessRefused(() => writeCapture({ ...capture }, extensions[0], new BytesSink()));
  }
  // The .rayscope reader checks every rule of the model, so it is the judge of the other readers too.
  if (capture.format !== "rayscope") {
    const copy = await open(await bytesFor({ ...capture, warnings: [] }));
    expect((await wholeOf(copy)).warnings).toEqual([]);
  }
}

/** `useCapture` takes far longer than reading, so outside the long mode only every `step`th capture gets it. */
export function sometimesUsingCapture(step = 12) {
  let count = 0;
  return (capture) =>
    process.env.RAYSCOPE_MUTATIONS || count++ % step === 0 ? useCapture(capture) : undefined;
}
