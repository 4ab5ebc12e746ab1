// Decodes an .rgp file of the newer form, in which AMD's driver puts named chunks into an RDF container.
import * as v from "valibot";
import { type ByteSource, decodeCString } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { type Chunk, RdfFile } from "../rdf/file.ts";
import { positive } from "../schema.ts";
import { readCodeObject } from "./code-objects.ts";
import { readElf } from "./elf.ts";
import { Block, chars, Layout, u8, u32, u64 } from "./layout.ts";
import { type EngineTrace, type Profile, tolerating } from "./profile.ts";
import { GPU_NAME_BYTES, PIPELINE_NAME_BYTES } from "./records.ts";

const MAX_UNPACKED_TRACE_BYTES = 1 << 30;

/** The records of one kind of chunk, and the versions of it that are laid out so. */
interface Table<Values extends object> {
  versions: readonly number[];
  layout: Layout<Values>;
}

function table<Values extends object>(
  versions: readonly number[],
  ...layout: ConstructorParameters<typeof Layout<Values>>
): Table<Values> {
  return { versions, layout: new Layout(...layout) };
}

const GPUS = table([2, 3], "AsicInfo", 160 + GPU_NAME_BYTES, {
  pciId: u32(0),
  shaderClockHz: u64(8),
  timestampHz: u64(24),
  deviceId: u32(48),
  memoryBytes: u64(136),
  name: chars(160, GPU_NAME_BYTES),
});

const CALIBRATIONS = table([2], "ClockCalibration", 24, {
  pciId: u32(0),
  cpuTicks: u64(8),
  gpuTicks: u64(16),
});

const LOADER_EVENTS = table([3], "COLoadEvent", 40, {
  kind: u32(4),
  address: u64(8),
  internalHash: u64(16),
  internalHashHigh: u64(24),
});

const CORRELATIONS = table([3], "PsoCorrelation", 96, {
  apiHash: u64(8),
  internalHash: u64(16),
  internalHashHigh: u64(24),
  name: chars(32, PIPELINE_NAME_BYTES),
});

const QUEUES = table([1], "QueueInfo", 32, { id: u64(8), type: u8(24) });

const QUEUE_EVENTS = table([1], "QueueEvent", 72, {
  queueId: u64(8),
  kind: u32(16),
  frame: u64(24),
  positionInSubmit: u32(32),
  cpuTicks: u64(48),
  startTicks: u64(56),
  endTicks: u64(64),
});

const TRACE_HEADER = new Layout("SqttData", 8, { pciId: u32(0), engine: u32(4) });
const COUNTER_HEADER = new Layout("SpmSession", 16, { sampleCount: u32(12) });

const CPUS = v.object({ cpus: v.looseTuple([v.object({ cpuTimeClockFreq: positive })]) });
const SYSTEM_INFO = v.union([
  CPUS,
  v.pipe(
    v.object({ system: CPUS }),
    v.transform(({ system }) => system),
  ),
]);

class ChunkReader {
  readonly #file: RdfFile;
  readonly #log: WarningLog;

  constructor(file: RdfFile, log: WarningLog) {
    this.#file = file;
    this.#log = log;
  }

  /** Damage costs only the chunk that it hits. */
  async each(name: string, use: (chunk: Chunk) => Promise<unknown>): Promise<void> {
    for (const chunk of this.#file.named(name)) {
      await tolerating(this.#log, `The ${name} chunk at offset ${chunk.dataOffset}`, () => use(chunk));
    }
  }

  async data(chunk: Chunk): Promise<Block> {
    return new Block(await this.#file.data(chunk), chunk.dataOffset, []);
  }

  async header<Values extends object>(chunk: Chunk, layout: Layout<Values>): Promise<Values> {
    return new Block(await this.#file.header(chunk), chunk.headerOffset, []).read(layout);
  }

  /** The records of all chunks of a kind. With `count`, each chunk has that many, and more bytes may follow. */
  async records<Values extends object>(
    { versions, layout }: Table<Values>,
    count?: number,
  ): Promise<Values[]> {
    const list: Values[] = [];
    await this.each(layout.name, async (chunk) => {
      if (!versions.includes(chunk.version)) {
        const message = `The ${layout.name} chunks have version ${chunk.version}, which rayscope does not read, and were skipped.`;
        return this.#log.add("rgp-unknown-chunk", message);
      }
      const block = await this.data(chunk);
      block.readTable(list, layout, 0, count ?? Math.ceil(block.bytes.length / layout.sizeBytes));
    });
    return list;
  }
}

/** Only the description of the system, which the capturing tool adds, has the rate of the CPU's clock. */
async function readCpu(file: RdfFile): Promise<Profile["cpu"]> {
  const [chunk] = file.named("SystemInfo");
  const text = chunk && decodeCString(await file.data(chunk));
  const { success, output } = v.safeParse(v.pipe(v.string(), v.parseJson(), SYSTEM_INFO), text);
  return success ? { timestampHz: BigInt(output.cpus[0].cpuTimeClockFreq) } : undefined;
}

export async function readRdfProfile(source: ByteSource, log: WarningLog): Promise<Profile> {
  const file = await RdfFile.open(source, log);
  const chunks = new ChunkReader(file, log);

  const traces: EngineTrace[] = [];
  let tracedGpu: number | undefined;
  await chunks.each(TRACE_HEADER.name, async (chunk) => {
    const description = await chunks.header(chunk, TRACE_HEADER);
    tracedGpu ??= description.pciId;
    const { dataOffset: offset, storedBytes, compressed } = chunk;
    const sizeBytes = Math.max(0, Math.min(storedBytes, source.sizeBytes - offset));
    const unpack = compressed ? () => file.data(chunk, MAX_UNPACKED_TRACE_BYTES) : undefined;
    traces.push({ description, offset, sizeBytes, unpack });
    if (sizeBytes < storedBytes) throw new InputError("it is cut short");
  });
  // Every GPU of the machine is described, so the first may be an integrated one that did nothing.
  const gpus = await chunks.records(GPUS, 1);
  const gpu = gpus.find(({ pciId }) => pciId === tracedGpu) ?? gpus[0];
  const calibrations = (await chunks.records(CALIBRATIONS)).filter(({ pciId }) => pciId === gpu?.pciId);

  const codeObjects: Profile["codeObjects"] = [];
  await chunks.each("CodeObject", async (chunk) =>
    codeObjects.push(readCodeObject(readElf(await chunks.data(chunk)))),
  );
  const counters = { sampleCount: 0 };
  await chunks.each(COUNTER_HEADER.name, async (chunk) => {
    counters.sampleCount += (await chunks.header(chunk, COUNTER_HEADER)).sampleCount;
  });
  const queues = await chunks.records(QUEUES);
  const positions = new Map(queues.map(({ id }, position) => [id, position]));
  const queueEvents = (await chunks.records(QUEUE_EVENTS)).map((event) => ({
    ...event,
    queue: positions.get(event.queueId) ?? queues.length,
  }));
  return {
    source,
    dialect: "pal",
    cpu: await readCpu(file),
    gpu,
    codeObjects,
    loaderEvents: await chunks.records(LOADER_EVENTS),
    correlations: await chunks.records(CORRELATIONS),
    queues,
    queueEvents,
    calibrations,
    traces,
    counters,
    decoded: [],
  };
}
