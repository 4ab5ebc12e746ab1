// Decodes an .rgp file of the older form, a chain of numbered chunks, and writes a file out again.
import { type ByteSink, type ByteSource, decodeCString } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import { counted, formatBytes } from "../../model/units.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { readCodeObject } from "./code-objects.ts";
import { readElf } from "./elf.ts";
import { Block, type DecodedRange, type ValuesOf } from "./layout.ts";
import { type Dialect, type Profile, tolerating } from "./profile.ts";
import {
  API,
  CALIBRATION,
  CHUNK_HEADER,
  Chunk,
  CODE_OBJECT_LENGTH,
  CORRELATION,
  CPU,
  DERIVED_COUNTER,
  DERIVED_COUNTERS,
  FILE_HEADER,
  GPU,
  LOADER_EVENT,
  OWN_VENDOR,
  QUEUE,
  QUEUE_EVENT,
  QUEUE_TIMINGS,
  RAW_COUNTER,
  RAW_COUNTERS,
  TABLE,
  TRACE_DATA,
  TRACE_DESCRIPTION,
  UNUSED_CHUNK_TYPES,
} from "./records.ts";

const MAX_CHUNKS = 1 << 16;
const COPY_STEP_BYTES = 1 << 23;
const TIMESTAMP_BYTES = 8;
const RADV_CPU_HZ = 1_000_000_000n;

export interface RgpFile extends Profile {
  header: ValuesOf<typeof FILE_HEADER>;
  chunks: (ValuesOf<typeof CHUNK_HEADER> & { offset: number })[];
  cpu?: ValuesOf<typeof CPU>;
  gpu?: ValuesOf<typeof GPU>;
  api?: ValuesOf<typeof API>;
  loaderEvents: ValuesOf<typeof LOADER_EVENT>[];
  traceDescriptions: Map<number, ValuesOf<typeof TRACE_DESCRIPTION>>;
  counters: { sampleCount: number; raw: ValuesOf<typeof RAW_COUNTER>[]; derivedNames: string[] };
}

/** The part of a chunk after its header, as far as the file holds it. */
interface ChunkBody {
  index: number;
  offset: number;
  sizeBytes: number;
  load(at?: number, sizeBytes?: number): Promise<Block>;
}

type ChunkReader = (file: RgpFile, body: ChunkBody, log: WarningLog) => Promise<void>;

const READERS: Record<keyof typeof Chunk, ChunkReader> = {
  async cpu(file, body) {
    file.cpu = (await body.load()).read(CPU);
  },
  async gpu(file, body) {
    file.gpu = (await body.load()).read(GPU);
  },
  async api(file, body) {
    file.api = (await body.load()).read(API);
  },
  async calibration(file, body) {
    file.calibrations.push((await body.load()).read(CALIBRATION));
  },
  async codeObjects(file, body, log) {
    const { count } = (await body.load(0, TABLE.sizeBytes)).read(TABLE);
    for (let index = 0, at = TABLE.sizeBytes; index < count; index++) {
      const { sizeBytes } = (await body.load(at, CODE_OBJECT_LENGTH.sizeBytes)).read(CODE_OBJECT_LENGTH);
      if (sizeBytes === 0) throw new InputError(`the code object at offset ${body.offset + at} is empty`);
      at += CODE_OBJECT_LENGTH.sizeBytes;
      const image = (await body.load(at, sizeBytes)).part("code object", 0, sizeBytes);
      await tolerating(log, `The code object at offset ${image.offset}`, () =>
        file.codeObjects.push(readCodeObject(readElf(image))),
      );
      at += sizeBytes;
    }
  },
  async loaderEvents(file, body) {
    const block = await body.load();
    const { count, sizeBytes } = block.read(TABLE);
    block.readTable(file.loaderEvents, LOADER_EVENT, TABLE.sizeBytes, count, sizeBytes);
  },
  async correlations(file, body) {
    const block = await body.load();
    const { count, sizeBytes } = block.read(TABLE);
    block.readTable(file.correlations, CORRELATION, TABLE.sizeBytes, count, sizeBytes);
  },
  async queueTimings(file, body) {
    const block = await body.load();
    const { queueCount, queueTableBytes, eventCount } = block.read(QUEUE_TIMINGS);
    block.readTable(file.queues, QUEUE, QUEUE_TIMINGS.sizeBytes, queueCount);
    block.readTable(file.queueEvents, QUEUE_EVENT, QUEUE_TIMINGS.sizeBytes + queueTableBytes, eventCount);
  },
  async traceDescription(file, body) {
    file.traceDescriptions.set(body.index, (await body.load()).read(TRACE_DESCRIPTION));
  },
  async traceData(file, body) {
    const claimedBytes = (await body.load(0, TRACE_DATA.sizeBytes)).read(TRACE_DATA).sizeBytes;
    const offset = body.offset + TRACE_DATA.sizeBytes;
    const sizeBytes = Math.min(claimedBytes, body.sizeBytes - TRACE_DATA.sizeBytes);
    file.traces.push({ description: file.traceDescriptions.get(body.index), offset, sizeBytes });
    if (sizeBytes < claimedBytes) throw new InputError(`the thread trace at offset ${offset} is cut short`);
  },
  async rawCounters({ counters }, body) {
    const header = (await body.load(0, RAW_COUNTERS.sizeBytes)).read(RAW_COUNTERS);
    const { sampleCount, counterCount, descriptorBytes } = header;
    const tableAt = RAW_COUNTERS.sizeBytes + sampleCount * TIMESTAMP_BYTES;
    const table = await body.load(tableAt, counterCount * descriptorBytes);
    table.readTable(counters.raw, RAW_COUNTER, 0, counterCount, descriptorBytes);
    counters.sampleCount = sampleCount;
  },
  async derivedCounters({ counters }, body) {
    const block = await body.load();
    const { sampleCount, groupCount, counterCount, componentCount } = block.read(DERIVED_COUNTERS);
    let at = DERIVED_COUNTERS.sizeBytes + sampleCount * TIMESTAMP_BYTES;
    for (let index = 0; index < groupCount + counterCount + componentCount; index++) {
      const { sizeBytes, fixedBytes, nameBytes } = block.read(DERIVED_COUNTER, at);
      const record = block.part("derived counter", at, Math.max(sizeBytes, DERIVED_COUNTER.sizeBytes));
      const name = decodeCString(record.part("counter name", fixedBytes, nameBytes).bytes);
      if (index >= groupCount && index < groupCount + counterCount) counters.derivedNames.push(name);
      at += record.bytes.length;
    }
    counters.sampleCount = sampleCount;
  },
};

const READERS_BY_TYPE = new Map<number, ChunkReader>(
  Object.entries(Chunk).map(([name, { type }]) => [type, READERS[name as keyof typeof Chunk]]),
);

/** No field names the driver. RADV counts CPU time in nanoseconds everywhere, and has kept to older versions. */
function dialectOf({ cpu, codeObjects, chunks }: RgpFile): Dialect {
  if (cpu && decodeCString(cpu.vendor) === OWN_VENDOR) return "rayscope";
  const { type, minor } = Chunk.loaderEvents;
  const hasPalVersions =
    codeObjects.length > 0
      ? codeObjects.every(({ isPal }) => isPal)
      : chunks.some((chunk) => chunk.type === type && chunk.minor > minor);
  return hasPalVersions || (cpu && cpu.timestampHz !== RADV_CPU_HZ) ? "pal" : "radv";
}

export async function readRgpFile(source: ByteSource, log: WarningLog): Promise<RgpFile> {
  const decoded: DecodedRange[] = [];
  const load = async (offset: number, sizeBytes: number): Promise<Block> =>
    new Block(await source.read(offset, sizeBytes), offset, decoded);
  if (source.sizeBytes < FILE_HEADER.sizeBytes + CHUNK_HEADER.sizeBytes) {
    throw new InputError(`the .rgp file ends after ${counted(source.sizeBytes, "byte")}. Copy it again.`);
  }
  const header = (await load(0, FILE_HEADER.sizeBytes)).read(FILE_HEADER);
  if (header.major !== 1) {
    throw new InputError(
      `it is an .rgp file of version ${header.major}.${header.minor}; rayscope reads 1.x.`,
    );
  }
  const file: RgpFile = {
    source,
    dialect: "radv",
    header,
    chunks: [],
    codeObjects: [],
    loaderEvents: [],
    correlations: [],
    queues: [],
    queueEvents: [],
    calibrations: [],
    traceDescriptions: new Map(),
    traces: [],
    counters: { sampleCount: 0, raw: [], derivedNames: [] },
    decoded,
  };
  let offset = header.firstChunkOffset;
  while (offset + CHUNK_HEADER.sizeBytes <= source.sizeBytes && file.chunks.length < MAX_CHUNKS) {
    const chunk = (await load(offset, CHUNK_HEADER.sizeBytes)).read(CHUNK_HEADER);
    if (chunk.sizeBytes < CHUNK_HEADER.sizeBytes) break;
    file.chunks.push({ ...chunk, offset });
    const start = offset + CHUNK_HEADER.sizeBytes;
    const heldBytes = Math.min(offset + chunk.sizeBytes, source.sizeBytes) - start;
    const body: ChunkBody = {
      index: chunk.index,
      offset: start,
      sizeBytes: heldBytes,
      load: (at = 0, sizeBytes = heldBytes) =>
        load(start + at, Math.max(0, Math.min(sizeBytes, heldBytes - at))),
    };
    const subject = `The chunk of type ${chunk.type} at offset ${offset}`;
    const reader = READERS_BY_TYPE.get(chunk.type);
    if (reader) await tolerating(log, subject, () => reader(file, body, log));
    else if (!UNUSED_CHUNK_TYPES.has(chunk.type))
      log.add("rgp-unknown-chunk", `${subject} is of no known kind, and was skipped.`);
    offset += chunk.sizeBytes;
  }
  if (file.chunks.length === 0) {
    throw new InputError(
      `the .rgp file is damaged: there is no chunk at offset ${offset}. Capture it again.`,
    );
  }
  if (offset > source.sizeBytes) {
    const place = `inside the chunk at offset ${file.chunks[file.chunks.length - 1].offset}`;
    log.add("rgp-truncated", `The file ends ${place}; what came after is lost. Copy or capture it again.`);
  } else if (offset < source.sizeBytes) {
    const rest = formatBytes(source.sizeBytes - offset);
    log.add("rgp-damaged", `No chunk can be read at offset ${offset}; the last ${rest} were skipped.`);
  }
  return { ...file, dialect: dialectOf(file) };
}

/** Encodes what was decoded from its values, and copies what lies between: machine code, payloads, damage. */
export async function writeRgpFile({ source, decoded }: Profile, sink: ByteSink): Promise<void> {
  let position = 0;
  const copyUpTo = async (end: number): Promise<void> => {
    while (position < end) {
      const bytes = await source.read(position, Math.min(end - position, COPY_STEP_BYTES));
      if (bytes.length === 0) throw new InputError(`${source.name}: it shrank while it was being read.`);
      sink.write(bytes);
      position += bytes.length;
    }
  };
  for (const range of decoded.toSorted((a, b) => a.offset - b.offset)) {
    // Records overlap only in a damaged file.
    if (range.offset < position) continue;
    await copyUpTo(range.offset);
    const bytes = range.encode();
    sink.write(bytes);
    position += bytes.length;
  }
  await copyUpTo(source.sizeBytes);
}
