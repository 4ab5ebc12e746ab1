// Writes a capture's pipelines and timeline in RADV's layout. What a capture does not know stays zero or absent.
import type { ByteSink } from "../../model/bytes.ts";
import type { CaptureTables, Origin } from "../../model/capture.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { InputError } from "../../model/errors.ts";
import type { Pipeline, PipelineFunction } from "../../model/pipelines.ts";
import type { Timeline } from "../../model/timeline.ts";
import { type Warning, WarningLog } from "../../model/warnings.ts";
import { encodeCodeObject } from "./code-objects.ts";
import { encodeChars } from "./layout.ts";
import {
  API,
  CALIBRATION,
  CHUNK_HEADER,
  Chunk,
  CODE_OBJECT_LENGTH,
  CORRELATION,
  CPU,
  CPU_CLOCK_BRAND,
  FILE_HEADER,
  GPU,
  GPU_NAME_BYTES,
  LOAD_EVENT_KIND,
  LOADER_EVENT,
  MAGIC,
  OWN_VENDOR,
  PIPELINE_NAME_BYTES,
  QUEUE,
  QUEUE_EVENT,
  QUEUE_KINDS,
  QUEUE_TIMINGS,
  TABLE,
  TRACE_DATA,
  TRACE_DESCRIPTION,
} from "./records.ts";
import { encodeStream } from "./trace/encoder.ts";
import { layOutTimeline } from "./write-timeline.ts";

const GIGAHERTZ = 1_000_000_000n;
const MS_PER_DAY = 86_400_000;
const VULKAN_API = 1;
// The file must name some AMD generation, since that decides how its markers are read.
const RDNA3_GRAPHICS_LEVEL = 12;
const RDNA3_TRACE_VERSION = 11;
/** By queue type. */
const QUEUE_ENGINES = [0, 1, 2, 4];

const utf8 = new TextEncoder();

function totalBytes(parts: readonly Uint8Array[]): number {
  return sumOf(parts, (part) => part.length);
}

/** Each is a chunk, and one byte numbers the chunks of a type. */
const MAX_CALIBRATIONS = 256;

class ChunkWriter {
  /** Where the next chunk goes. */
  offset = FILE_HEADER.sizeBytes;
  readonly #sink: ByteSink;
  readonly #counts = new Map<number, number>();

  constructor(sink: ByteSink) {
    this.#sink = sink;
  }

  write(chunk: (typeof Chunk)[keyof typeof Chunk], parts: readonly Uint8Array[]): void {
    const index = this.#counts.get(chunk.type) ?? 0;
    this.#counts.set(chunk.type, index + 1);
    const sizeBytes = CHUNK_HEADER.sizeBytes + totalBytes(parts);
    this.#sink.write(CHUNK_HEADER.encode({ ...chunk, index, sizeBytes }));
    for (const part of parts) this.#sink.write(part);
    this.offset += sizeBytes;
  }

  table(count: number, sizeBytes: number): Uint8Array {
    return TABLE.encode({ chunkOffset: this.offset, sizeBytes, count });
  }
}

function encodeHeader({ createdAt = "" }: Origin): Uint8Array {
  const fixed = {
    magic: utf8.encode(MAGIC),
    major: 1,
    minor: 5,
    flags: 1,
    firstChunkOffset: FILE_HEADER.sizeBytes,
  };
  // The header has no zone, so the time is kept as it is written.
  const date = new Date(`${createdAt.slice(0, 19)}Z`);
  if (Number.isNaN(date.getTime())) return FILE_HEADER.encode(fixed);
  return FILE_HEADER.encode({
    ...fixed,
    second: date.getUTCSeconds(),
    minute: date.getUTCMinutes(),
    hour: date.getUTCHours(),
    day: date.getUTCDate(),
    monthFromZero: date.getUTCMonth(),
    yearsFrom1900: date.getUTCFullYear() - 1900,
    weekday: date.getUTCDay(),
    dayOfYear: Math.floor((date.getTime() - Date.UTC(date.getUTCFullYear())) / MS_PER_DAY),
  });
}

function writeMachine(chunks: ChunkWriter, { origin: { device }, timeline }: CaptureTables): void {
  const brand = utf8.encode(timeline.clock === "cpu" ? CPU_CLOCK_BRAND : "");
  chunks.write(Chunk.cpu, [CPU.encode({ vendor: utf8.encode(OWN_VENDOR), brand, timestampHz: GIGAHERTZ })]);
  chunks.write(Chunk.gpu, [
    GPU.encode({
      name: encodeChars(device?.name ?? "", GPU_NAME_BYTES),
      deviceId: device?.deviceId,
      memoryBytes: BigInt(device?.memoryBytes ?? 0),
      shaderEngines: 1,
      graphicsLevel: RDNA3_GRAPHICS_LEVEL,
      timestampHz: GIGAHERTZ,
      shaderClockHz: GIGAHERTZ,
      memoryClockHz: GIGAHERTZ,
    }),
  ]);
  chunks.write(Chunk.api, [API.encode({ api: VULKAN_API })]);
}

/** A ray tracing pipeline has a record per function. The stages of any other share one. */
function recordsOf(
  pipeline: Pipeline,
): { pipeline: Pipeline; hash: bigint; functions: PipelineFunction[] }[] {
  const groups = groupBy(pipeline.functions, ({ internalHash }) => internalHash);
  if (groups.size === 0) groups.set(pipeline.apiHash, []);
  return [...groups].map(([hash, functions]) => ({ pipeline, hash, functions }));
}

function writePipelines(chunks: ChunkWriter, pipelines: readonly Pipeline[]): void {
  const records = pipelines.flatMap(recordsOf);
  if (records.length === 0) return;
  const objects = records.flatMap(({ pipeline, hash, functions }) => {
    const image = encodeCodeObject(pipeline, hash, functions);
    return [CODE_OBJECT_LENGTH.encode({ sizeBytes: image.length }), image];
  });
  const objectsChunkBytes = CHUNK_HEADER.sizeBytes + TABLE.sizeBytes + totalBytes(objects);
  chunks.write(Chunk.codeObjects, [chunks.table(records.length, objectsChunkBytes), ...objects]);
  const events = records.map(({ hash }) =>
    LOADER_EVENT.encode({ kind: LOAD_EVENT_KIND, internalHash: hash, internalHashHigh: hash }),
  );
  chunks.write(Chunk.loaderEvents, [chunks.table(records.length, LOADER_EVENT.sizeBytes), ...events]);
  const correlations = records.map(({ pipeline: { apiHash, name = "" }, hash }) =>
    CORRELATION.encode({
      apiHash,
      internalHash: hash,
      internalHashHigh: hash,
      name: encodeChars(name, PIPELINE_NAME_BYTES),
    }),
  );
  chunks.write(Chunk.correlations, [chunks.table(records.length, CORRELATION.sizeBytes), ...correlations]);
}

/** An .rgp file has no way to set apart the frames that were kept only for their times. */
function capturedTimeline({ origin, timeline }: CaptureTables): Timeline {
  const frames = new Set<number | undefined>(origin.frames);
  const spans = timeline.spans.filter(({ frame }) => frames.has(frame));
  return spans.length > 0 ? { ...timeline, spans } : timeline;
}

export function writeCapture(capture: CaptureTables, sink: ByteSink): Warning[] {
  const { origin, pipelines } = capture;
  const timeline = capturedTimeline(capture);
  const log = new WarningLog();
  const { queueEvents, markers } = layOutTimeline({ ...capture, timeline }, log);
  if (pipelines.length + queueEvents.length === 0) {
    throw new InputError(
      "an .rgp file holds pipelines and GPU times, and this capture has neither. Export it to .rra or .rayscope.",
    );
  }
  if (timeline.clock === "cpu") {
    log.add("rgp-cpu-times", "These spans were timed on the CPU. Other tools will show them as GPU times.");
  }
  if (timeline.spans.some(({ recording }) => recording)) {
    log.add(
      "rgp-recording-times",
      "These times include the cost of recording rays, which an .rgp file cannot say. `rayscope info` on the capture gives the program's own.",
    );
  }
  sink.write(encodeHeader(origin));
  const chunks = new ChunkWriter(sink);
  writeMachine(chunks, capture);
  writePipelines(chunks, pipelines);

  const queues = timeline.queues.map(({ kind }, index) => {
    const type = QUEUE_KINDS.indexOf(kind);
    return QUEUE.encode({ id: BigInt(index + 1), type, engine: QUEUE_ENGINES[type] });
  });
  const events = queueEvents.map((event) => QUEUE_EVENT.encode(event));
  const counts = QUEUE_TIMINGS.encode({
    queueCount: queues.length,
    queueTableBytes: totalBytes(queues),
    eventCount: events.length,
    eventTableBytes: totalBytes(events),
  });
  if (queues.length > 0) chunks.write(Chunk.queueTimings, [counts, ...queues, ...events]);
  const step = Math.ceil(timeline.calibrations.length / MAX_CALIBRATIONS);
  for (const { cpuNs, gpuNs } of timeline.calibrations.filter((_, index) => index % step === 0)) {
    chunks.write(Chunk.calibration, [CALIBRATION.encode({ cpuTicks: cpuNs, gpuTicks: gpuNs })]);
  }

  const stream = encodeStream(markers);
  chunks.write(Chunk.traceDescription, [
    TRACE_DESCRIPTION.encode({ version: RDNA3_TRACE_VERSION, markerSpecVersion: 1 }),
  ]);
  const offset = chunks.offset + CHUNK_HEADER.sizeBytes + TRACE_DATA.sizeBytes;
  chunks.write(Chunk.traceData, [TRACE_DATA.encode({ offset, sizeBytes: stream.length }), stream]);
  return log.list;
}
