// The rows of a file's tables. Positions in other tables are checked afterwards, in links.ts.

import * as v from "valibot";
import type { Origin } from "../../model/capture.ts";
import {
  type BindingTable,
  type Dispatch,
  FOREIGN_RECORD,
  type HistorySettings,
  type StepTotals,
} from "../../model/dispatches.ts";
import type { PictureInfo } from "../../model/pictures.ts";
import type {
  Pipeline,
  PipelineFunction,
  ShaderGroup,
  ShaderStage,
  ShaderTraits,
  SourceLocation,
} from "../../model/pipelines.ts";
import { ACTIVITY_COUNT, type DispatchClock, type TimeSum } from "../../model/shader-times.ts";
import type {
  Build,
  BuildCounts,
  GeometryInfo,
  GeometryLayout,
  MemoryRace,
  Structure,
} from "../../model/structures.ts";
import type { ClockCalibration, PipelineBind, Queue, Span, Submit, Timeline } from "../../model/timeline.ts";
import type { Warning } from "../../model/warnings.ts";
import { device, positive, rayTotalFields, shapeOf, size3, u32, whole } from "../schema.ts";

const u64 = v.pipe(v.bigint(), v.minValue(0n));
const ns = v.pipe(v.number(), v.finite(), v.minValue(-(2 ** 80)), v.maxValue(2 ** 80));

const maybe = {
  whole: v.optional(whole),
  wholes: v.optional(v.array(whole)),
  u64: v.optional(u64),
  ns: v.optional(ns),
  text: v.optional(v.string()),
  boolean: v.optional(v.boolean()),
};

const pipelineKind = v.picklist(["ray-tracing", "compute", "graphics"]);
const shaderKind = v.picklist([
  "raygen",
  "miss",
  "closest-hit",
  "any-hit",
  "intersection",
  "callable",
  "compute",
  "vertex",
  "tessellation-control",
  "tessellation-evaluation",
  "geometry",
  "fragment",
  "task",
  "mesh",
  "unknown",
]);
export const provenance = v.picklist(["measured", "modelled"]);

const buildCounts = shapeOf<BuildCounts>()({ builds: whole, updates: whole, copies: whole });

const origin = shapeOf<Origin>()({
  command: v.optional(v.array(v.string())),
  device: v.optional(device),
  createdAt: maybe.text,
  frames: maybe.wholes,
  omittedBuilds: v.optional(buildCounts),
});

const structure = shapeOf<Structure>()({
  type: v.picklist(["blas", "tlas", "micromap"]),
  address: maybe.u64,
  sizeBytes: maybe.whole,
  name: maybe.text,
  generic: v.optional(v.boolean()),
  allocation: v.optional(v.object({ id: whole, sizeBytes: whole })),
  destroyedAt: maybe.whole,
  omittedBuilds: v.optional(buildCounts),
});

const geometryLayout = shapeOf<GeometryLayout>()({
  address: u64,
  strideBytes: whole,
  vertexFormat: maybe.text,
  maxVertex: maybe.whole,
  highestVertex: maybe.whole,
  indexBits: v.optional(v.picklist([16, 32])),
  indexAddress: maybe.u64,
  transformAddress: maybe.u64,
});

const geometryInfo = shapeOf<GeometryInfo>()({
  kind: v.picklist(["triangles", "aabbs"]),
  flags: u32,
  primitiveCount: whole,
  name: maybe.text,
  micromap: maybe.whole,
  layout: v.optional(geometryLayout),
});

const memoryRace = shapeOf<MemoryRace>()({
  memory: v.picklist(["scratch", "storage", "inputs"]),
  writer: v.picklist(["build", "transfer"]),
  build: maybe.whole,
});

const build = shapeOf<Build>()({
  structure: whole,
  kind: v.picklist(["build", "update", "copy", "compact"]),
  sequence: whole,
  flags: u32,
  geometries: v.array(geometryInfo),
  instanceCount: whole,
  contentHash: u64,
  base: maybe.whole,
  updateCount: maybe.whole,
  source: maybe.whole,
  hasTree: maybe.boolean,
  beforeTrigger: maybe.boolean,
  frame: maybe.whole,
  submit: maybe.whole,
  queue: maybe.whole,
  batch: maybe.whole,
  label: maybe.text,
  requiredBytes: maybe.whole,
  scratch: v.optional(v.object({ address: u64, sizeBytes: whole })),
  instanceAddress: maybe.u64,
  missingBarrierAfter: maybe.wholes,
  memoryRaces: v.optional(v.array(memoryRace)),
});

const stepTotals = shapeOf<StepTotals>()({
  provenance,
  rayCount: whole,
  iterations: whole,
  instancesEntered: whole,
});

const historySettings = shapeOf<HistorySettings>()({
  mode: u32,
  tokenMask: u32,
  strideBytes: u32,
  firstLaunch: u32,
  endLaunch: u32,
  traversalFlags: u32,
});

const bindingTable = v.optional(
  shapeOf<BindingTable>()({
    address: u64,
    sizeBytes: whole,
    strideBytes: whole,
    groups: v.optional(v.array(v.pipe(v.number(), v.integer(), v.minValue(FOREIGN_RECORD)))),
    distinctDataCount: maybe.whole,
    data: v.optional(v.custom<Uint8Array>((value) => value instanceof Uint8Array)),
    dataOf: maybe.whole,
  }),
);

const ticks = v.pipe(v.number(), v.finite(), v.minValue(0));

const timeSum = shapeOf<TimeSum>()({
  activity: v.pipe(whole, v.maxValue(ACTIVITY_COUNT - 1)),
  site: u32,
  stage: u32,
  ticks,
  laneTicks: ticks,
  squaredTicks: ticks,
  rayCount: whole,
  anyHitCount: whole,
  intersectionCount: whole,
  callableCount: whole,
});

const dispatchClock = shapeOf<DispatchClock>()({
  subgroupSize: positive,
  raylessTicks: ticks,
  recordingTicks: ticks,
  moveCount: whole,
  untimedRayCount: v.optional(whole),
  sums: v.array(timeSum),
});

const dispatch = shapeOf<Dispatch>()({
  kind: pipelineKind,
  sequence: whole,
  size: size3,
  resolutionScale: positive,
  ...rayTotalFields,
  lostRayCount: whole,
  launchLimit: maybe.whole,
  tlasBuilds: v.array(whole),
  hasNullTlas: maybe.boolean,
  hasDriverCounters: maybe.boolean,
  steps: v.optional(stepTotals),
  history: v.optional(historySettings),
  indirect: maybe.boolean,
  pipelineHash: maybe.u64,
  otherPipelineHashes: v.optional(v.array(u64)),
  clock: v.optional(dispatchClock),
  label: maybe.text,
  frame: maybe.whole,
  submit: maybe.whole,
  queue: maybe.whole,
  shaderCounts: v.optional(v.object({ hitRecords: whole, missRecords: whole, shaders: whole })),
  bindingTables: v.optional(
    v.object({ raygen: bindingTable, miss: bindingTable, hit: bindingTable, callable: bindingTable }),
  ),
  stackBytes: maybe.whole,
  missingBarrierAfter: maybe.wholes,
});

const pipelineFunction = shapeOf<PipelineFunction>()({
  name: v.string(),
  internalHash: u64,
  role: v.picklist([...shaderKind.options, "traversal", "prolog"]),
  stage: maybe.whole,
  stackBytes: maybe.whole,
  synthetic: maybe.boolean,
  address: maybe.u64,
  codeBytes: maybe.whole,
  vgprCount: maybe.whole,
  sgprCount: maybe.whole,
  scratchBytes: maybe.whole,
  ldsBytes: maybe.whole,
  waveSize: maybe.whole,
  sampledNs: maybe.ns,
  sampledEntryCount: maybe.whole,
});

const shaderTraits = shapeOf<ShaderTraits>()({
  tracesRays: v.boolean(),
  usesRayQueries: v.boolean(),
  canIgnoreHit: v.boolean(),
  hasSideEffects: v.boolean(),
  instructionCount: whole,
  reordersInvocations: maybe.boolean,
  workgroupSize: v.optional(size3),
  sharedMemoryBytes: maybe.whole,
  queryObjectCount: maybe.whole,
  hasDynamicQueryFlags: maybe.boolean,
});

const sourceLocation = shapeOf<SourceLocation>()({
  function: maybe.text,
  file: maybe.text,
  line: maybe.whole,
});

const shaderStage = shapeOf<ShaderStage>()({
  kind: shaderKind,
  entryPoint: v.string(),
  name: maybe.text,
  codeHash: maybe.u64,
  stackBytes: maybe.whole,
  traits: v.optional(shaderTraits),
  source: v.optional(sourceLocation),
  sites: v.optional(v.array(sourceLocation)),
  payloadMembers: v.optional(v.array(v.string())),
});

const shaderGroup = shapeOf<ShaderGroup>()({
  type: v.picklist(["general", "triangles", "procedural", "unknown"]),
  general: maybe.whole,
  closestHit: maybe.whole,
  anyHit: maybe.whole,
  intersection: maybe.whole,
});

const pipeline = shapeOf<Pipeline>()({
  apiHash: u64,
  kind: pipelineKind,
  name: maybe.text,
  functions: v.array(pipelineFunction),
  stages: v.optional(v.array(shaderStage)),
  groups: v.optional(v.array(shaderGroup)),
  flags: maybe.whole,
  maxRecursionDepth: maybe.whole,
  instrumented: maybe.boolean,
  digest: v.optional(v.picklist(["sha1", "blake3"])),
  onePiece: maybe.boolean,
  waveCount: maybe.whole,
  waveNs: maybe.ns,
});

const queue = shapeOf<Queue>()({
  name: v.string(),
  kind: v.optional(v.picklist(["graphics", "compute", "transfer"])),
});

const span = shapeOf<Span>()({
  queue: whole,
  stage: v.string(),
  name: v.string(),
  startNs: ns,
  durationNs: v.pipe(ns, v.minValue(0)),
  args: v.optional(v.record(v.string(), v.union([v.string(), v.pipe(v.number(), v.finite())]))),
  frame: maybe.whole,
  submit: maybe.whole,
  label: maybe.text,
  pipelineHash: maybe.u64,
  dispatch: maybe.whole,
  batch: maybe.whole,
  firstUse: maybe.boolean,
  recording: maybe.boolean,
});

const bind = shapeOf<PipelineBind>()({
  apiHash: u64,
  bindPoint: pipelineKind,
  queue: maybe.whole,
  submit: maybe.whole,
  beforeSpan: maybe.whole,
});

const submit = shapeOf<Submit>()({
  id: whole,
  queue: whole,
  frame: maybe.whole,
  cpuNs: v.optional(v.bigint()),
});

const calibration = shapeOf<ClockCalibration>()({ cpuNs: v.bigint(), gpuNs: v.bigint() });

type TimelineLists = "queues" | "spans" | "binds" | "submits" | "calibrations";

const clock = shapeOf<Omit<Timeline, TimelineLists>>()({
  originNs: v.bigint(),
  clock: v.optional(v.literal("cpu")),
});

const warning = shapeOf<Warning>()({ code: v.string(), message: v.string(), count: maybe.whole });

const picture = shapeOf<PictureInfo>()({
  frame: whole,
  width: whole,
  height: whole,
  source: maybe.text,
  toneMapped: v.optional(v.boolean()),
});

export const ROW_SCHEMAS = {
  origin,
  structure,
  build,
  dispatch,
  pipeline,
  clock,
  queue,
  span,
  bind,
  submit,
  calibration,
  warning,
  picture,
};
