// The records of an .rgp file. Offsets in a chunk's records count from the end of the chunk header.
import { chars, Layout, u8, u16, u32, u64 } from "./layout.ts";

export const MAGIC = "B00P";

export const FILE_HEADER = new Layout("file header", 56, {
  magic: chars(0, 4),
  major: u32(4),
  minor: u32(8),
  flags: u32(12),
  firstChunkOffset: u32(16),
  // C's `struct tm`, in the writer's local time.
  second: u32(20),
  minute: u32(24),
  hour: u32(28),
  day: u32(32),
  monthFromZero: u32(36),
  yearsFrom1900: u32(40),
  weekday: u32(44),
  dayOfYear: u32(48),
  daylightSaving: u32(52),
});

export const CHUNK_HEADER = new Layout("chunk header", 16, {
  type: u8(0),
  index: u8(1),
  minor: u16(4),
  major: u16(6),
  sizeBytes: u32(8),
});

/** Each chunk's type, and the version of it that RADV writes. */
export const Chunk = {
  gpu: { type: 0, major: 0, minor: 5 },
  traceDescription: { type: 1, major: 0, minor: 2 },
  traceData: { type: 2, major: 0, minor: 0 },
  api: { type: 3, major: 0, minor: 2 },
  queueTimings: { type: 5, major: 1, minor: 1 },
  calibration: { type: 6, major: 0, minor: 0 },
  cpu: { type: 7, major: 0, minor: 0 },
  rawCounters: { type: 8, major: 2, minor: 0 },
  codeObjects: { type: 9, major: 0, minor: 0 },
  loaderEvents: { type: 10, major: 1, minor: 0 },
  correlations: { type: 11, major: 0, minor: 0 },
  derivedCounters: { type: 128, major: 0, minor: 0 },
} as const;

/** Chunks of AMD's driver that hold nothing for rayscope: counters of the data fabric, and its table of shader data. */
export const UNUSED_CHUNK_TYPES: ReadonlySet<number> = new Set([13, 14]);

export const CPU = new Layout("CPU description", 96, {
  vendor: chars(0, 16),
  brand: chars(16, 48),
  timestampHz: u64(72),
  clockMHz: u32(80),
  logicalCores: u32(84),
  physicalCores: u32(88),
  memoryMiB: u32(92),
});

/** The CPU vendor in rayscope's own files, whose markers hold times that a driver's do not. */
export const OWN_VENDOR = "rayscope";
/** The CPU brand in those of them whose spans were timed on the CPU. */
export const CPU_CLOCK_BRAND = "spans timed on the CPU";

export const GPU_NAME_BYTES = 256;

export const GPU = new Layout("GPU description", 752, {
  flags: u64(0),
  shaderClockHz: u64(8),
  memoryClockHz: u64(16),
  deviceId: u32(24),
  revision: u32(28),
  vgprsPerSimd: u32(32),
  sgprsPerSimd: u32(36),
  shaderEngines: u32(40),
  unitsPerEngine: u32(44),
  simdsPerUnit: u32(48),
  wavesPerSimd: u32(52),
  vgprMinimum: u32(56),
  vgprStep: u32(60),
  sgprMinimum: u32(64),
  sgprStep: u32(68),
  hardwareContexts: u32(72),
  deviceType: u32(76),
  graphicsLevel: u32(80),
  gpuIndex: u32(84),
  memoryBytes: u64(112),
  busWidthBits: u32(120),
  l2Bytes: u32(124),
  l1Bytes: u32(128),
  ldsBytes: u32(132),
  name: chars(136, GPU_NAME_BYTES),
  timestampHz: u64(408),
  maxShaderClockHz: u64(416),
  maxMemoryClockHz: u64(424),
  memoryOperationsPerClock: u32(432),
  memoryType: u32(436),
  ldsStepBytes: u32(440),
  gl1Bytes: u32(732),
  instructionCacheBytes: u32(736),
  scalarCacheBytes: u32(740),
  lastLevelCacheBytes: u32(744),
});

export const API = new Layout("API description", 544, {
  api: u32(0),
  major: u16(4),
  minor: u16(6),
  captureMode: u32(8),
  instructionTraceMode: u32(528),
  instructionTraceFilter: u64(536),
});

/** Opens the chunks of code objects, loader events and correlations. */
export const TABLE = new Layout("table header", 16, {
  chunkOffset: u32(0),
  flags: u32(4),
  /** Of the whole chunk for code objects, and of one record for the others. */
  sizeBytes: u32(8),
  count: u32(12),
});

export const CODE_OBJECT_LENGTH = new Layout("code object", 4, { sizeBytes: u32(0) });

export const LOAD_EVENT_KIND = 0;

export const LOADER_EVENT = new Layout("loader event", 40, {
  kind: u32(0),
  address: u64(8),
  internalHash: u64(16),
  internalHashHigh: u64(24),
  cpuTicks: u64(32),
});

export const PIPELINE_NAME_BYTES = 64;

export const CORRELATION = new Layout("PSO correlation", 88, {
  apiHash: u64(0),
  internalHash: u64(8),
  internalHashHigh: u64(16),
  name: chars(24, PIPELINE_NAME_BYTES),
});

export const QUEUE_TIMINGS = new Layout("queue timings header", 16, {
  queueCount: u32(0),
  queueTableBytes: u32(4),
  eventCount: u32(8),
  eventTableBytes: u32(12),
});

/** By `QUEUE.type`. */
export const QUEUE_KINDS = [undefined, "graphics", "compute", "transfer"] as const;

export const QUEUE = new Layout("queue", 24, {
  id: u64(0),
  context: u64(8),
  type: u8(16),
  engine: u8(17),
});

export const QueueEventKind = { submit: 0, signal: 1, wait: 2, present: 3 } as const;

export const QUEUE_EVENT = new Layout("queue event", 56, {
  kind: u32(0),
  commandBufferId: u32(4),
  frame: u64(8),
  queue: u32(16),
  positionInSubmit: u32(20),
  handle: u64(24),
  cpuTicks: u64(32),
  startTicks: u64(40),
  endTicks: u64(48),
});

export const CALIBRATION = new Layout("clock calibration", 24, { cpuTicks: u64(0), gpuTicks: u64(8) });

export const TRACE_DESCRIPTION = new Layout("trace description", 16, {
  engine: u32(0),
  version: u32(4),
  markerSpecVersion: u16(8),
  markerApiVersion: u16(10),
  detailedUnit: u32(12),
});

export const TRACE_DATA = new Layout("trace data header", 8, { offset: u32(0), sizeBytes: u32(4) });

export const RAW_COUNTERS = new Layout("counter header", 24, {
  flags: u32(0),
  headerBytes: u32(4),
  sampleCount: u32(8),
  counterCount: u32(12),
  descriptorBytes: u32(16),
  interval: u32(20),
});

export const RAW_COUNTER = new Layout("counter", 20, {
  block: u32(0),
  instance: u32(4),
  event: u32(8),
  dataOffset: u32(12),
  valueBytes: u32(16),
});

export const DERIVED_COUNTERS = new Layout("derived counter header", 28, {
  headerBytes: u32(0),
  flags: u32(4),
  sampleCount: u32(8),
  groupCount: u32(12),
  counterCount: u32(16),
  componentCount: u32(20),
  interval: u32(24),
});

/** Opens the record of a group, a counter or a component. The name follows its fixed part. */
export const DERIVED_COUNTER = new Layout("derived counter", 16, {
  sizeBytes: u32(0),
  fixedBytes: u32(4),
  nameBytes: u32(8),
  descriptionBytes: u32(12),
});
