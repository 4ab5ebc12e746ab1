import { RdfFile } from "../../src/formats/rdf/file.ts";
import { RdfWriter } from "../../src/formats/rdf/writer.ts";
import { rraFormat } from "../../src/formats/rra/index.ts";
import { BytesSink, bytesSource } from "../../src/model/bytes.ts";
import { RAY_COLUMNS, rayColumns } from "../../src/model/rays.ts";
import { WarningLog } from "../../src/model/warnings.ts";
import { createReplay } from "../../src/replay/index.ts";
import { readSample } from "../support/samples.ts";

export const SAMPLES = [
  "radv-25.0.7-navi21-a",
  "radv-25.0.7-navi21-a-scale2",
  "radv-25.0.7-navi21-edge",
  "radv-26.2.6-gfx1201-a",
  "radv-26.2.6-navi31-a",
  "radv-26.2.6-navi31-a-scale2",
  "radv-26.2.6-navi31-edge",
];

export const sampleBytes = (name) => readSample(`rra/${name}.rra.xz`);
export const sampleTruth = (name) => JSON.parse(new TextDecoder().decode(readSample(`rra/${name}.json.xz`)));
export const readRra = (bytes) => rraFormat.reader.read(bytesSource(bytes));
export const warningCodes = ({ warnings }) => [...new Set(warnings.map(({ code }) => code))];

/** An object per ray. */
export async function listRays(capture, dispatch) {
  const rays = [];
  for await (const batch of capture.readRays(dispatch)) {
    const columns = rayColumns(batch);
    for (let row = 0; row < batch.count; row++) {
      const cell = (name, values) =>
        RAY_COLUMNS[name][1] === 1 ? values[row] : [...values.subarray(row * 3, row * 3 + 3)];
      rays.push(Object.fromEntries(columns.map(([name, values]) => [name, cell(name, values)])));
    }
  }
  return rays;
}

export async function exportRra(capture) {
  const sink = new BytesSink();
  const replay = createReplay(capture);
  const warnings = await rraFormat.writers[0].write(capture, sink, { traversal: async () => replay });
  return { bytes: sink.bytes(), warnings };
}

/** All that a capture holds, apart from its format and warnings. */
export async function contentOf(capture) {
  const { origin, structures, builds, dispatches } = capture;
  const each = (list, read) => Promise.all([...list.keys()].map(read));
  return {
    origin,
    structures,
    builds,
    dispatches,
    geometries: await each(builds, capture.readGeometry),
    instances: await each(builds, capture.readInstances),
    trees: await each(builds, capture.readTree),
    rays: await each(dispatches, (index) => listRays(capture, index)),
  };
}

/** The chunks of a file, with headers and data that may be changed. */
export async function unpackChunks(bytes) {
  const file = await RdfFile.open(bytesSource(bytes), new WarningLog());
  const chunks = [];
  for (const chunk of file.chunks) {
    const [header, data] = [
      Uint8Array.from(await file.header(chunk)),
      Uint8Array.from(await file.data(chunk)),
    ];
    chunks.push({ name: chunk.name, version: chunk.version, header, data });
  }
  return chunks;
}

export async function packChunks(chunks, encoding = { compress: false }) {
  const sink = new BytesSink();
  const file = await RdfWriter.create(sink, encoding);
  for (const { name, version = 1, data, header } of chunks) file.add(name, version, data, header);
  file.finish();
  return sink.bytes();
}

/** Views of a structure chunk from its header on, in which a node's byte offset over 4 is its position. */
export function nodeViews({ header, data }) {
  const [headerAt, headerBytes] = new Uint32Array(header.buffer).subarray(4);
  const start = headerAt + headerBytes - 128;
  const length = Math.floor((data.length - start) / 4);
  return {
    words: new Uint32Array(data.buffer, start, length),
    floats: new Float32Array(data.buffer, start, length),
  };
}
