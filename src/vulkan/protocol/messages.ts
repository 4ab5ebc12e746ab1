// What the layer and its host tell each other. The layer's side is generated from this folder.
//
// The layer appends its messages to files in the session's folder, the spool, and the host reads them when it can.
// So the program never waits for a busy host, and what it has written outlives a crash. Only a `Request` waits.

import { RAYS_PER_BATCH } from "../../model/rays.ts";
import {
  blob,
  f32,
  flag,
  list,
  type MessageOf,
  record,
  size,
  text,
  tuple,
  Union,
  u32,
  u64,
} from "../../model/wire.ts";
import { TOKEN_BYTES } from "../../spirv/ray-buffer.ts";
import { AddressRange, DescriptorBinding, StructureWrite } from "./commands.ts";

export const PROTOCOL_VERSION = 2;

/** A device's stream of packets is cut into files of this size, named `STREAM-NUMBER`. */
export const SEGMENT_BYTES = 4 << 20;
/** A payload file holds one batch of rays. */
export const PAYLOAD_FILE_BYTES = RAYS_PER_BATCH * TOKEN_BYTES;

/** Bytes of any size: in the message if they are few, else in consecutively numbered files. */
export const Payload = record("Payload", { sizeBytes: size, bytes: blob, firstFile: u32 });

/** Some of a device's messages. The time orders those of several devices. */
export const Packet = new Union("Packet", { messages: { timeNs: u64, messages: blob } });

const QueueFacts = record("QueueFacts", { handle: u64, family: u32, flags: u32, timestampBits: u32 });

const DeviceLimits = record("DeviceLimits", {
  maxGeometryCount: size,
  maxInstanceCount: size,
  maxPrimitiveCount: size,
  scratchAlignmentBytes: u32,
  maxLaunchCount: u32,
  handleSizeBytes: u32,
  handleAlignmentBytes: u32,
  tableAlignmentBytes: u32,
  maxTableStrideBytes: u32,
});

export const StageSource = record("StageSource", {
  stageBit: u32,
  entryPoint: text,
  /** Its code is that of a module, or is chained to the stage, or is not known. */
  module: u64,
  code: blob,
  codeConcernsRays: flag,
  name: text,
  constants: list(record("Constant", { id: u32, value: blob })),
});

/** The shaders are in the order of VkShaderGroupShaderKHR. */
export const GroupSource = record("GroupSource", { groupType: u32, shaders: tuple(u32, 4) });

/** Ids count up within a device, over submits and pipelines alike. `number` is the one that users see. */
const SUBMIT = { id: size, queue: u64, frame: u32, number: u32 };

export const Message = new Union("Message", {
  device: {
    name: text,
    driverName: text,
    driverInfo: text,
    vendorId: u32,
    deviceId: u32,
    memoryBytes: size,
    nsPerTick: f32,
    limits: DeviceLimits,
    structureDescriptorBytes: u32,
    hasFragmentStores: flag,
    hasMultiview: flag,
    hasNullDescriptors: flag,
    hasShaderClock: flag,
    isCpu: flag,
    subgroupSize: u32,
    controlAddress: u64,
    queues: list(QueueFacts),
  },
  /** A `LayerWarning`. */
  warning: { warning: u32 },
  calibration: { cpuNs: u64, gpuTicks: u64 },
  objectName: { objectType: u32, handle: u64, name: text },

  structureCreated: {
    handle: u64,
    address: u64,
    sizeBytes: size,
    vulkanType: u32,
    allocationId: size,
    allocationBytes: size,
    /** 0 where several could be meant. */
    buffer: u64,
  },
  /** For a structure whose address the layer was not allowed to ask for when it was created. */
  structureAddress: { handle: u64, address: u64 },
  structureDestroyed: { handle: u64 },
  /** A buffer for structures in which none has been created yet. */
  bareStorage: { buffer: u64, range: AddressRange },
  storageDestroyed: { buffer: u64 },
  storageFreed: { allocationId: size },

  /** The host keeps the code only where it `concernsRays`. */
  moduleCreated: { handle: u64, concernsRays: flag, code: blob },
  moduleDestroyed: { handle: u64 },
  /** Where `concernsRays`, the layer goes on to request the shaders to use in place of the program's. */
  pipelineDescribed: {
    id: size,
    concernsRays: flag,
    bindPoint: u32,
    flags: u32,
    maxRecursionDepth: u32,
    allowEarlyTests: flag,
    /** Further state that tells pipelines apart. */
    state: blob,
    stages: list(StageSource),
    groups: list(GroupSource),
    libraries: list(u64),
  },
  /** The handle is 0 if creation failed. */
  pipelineCreated: { id: size, handle: u64, instrumented: flag, groupHandles: blob, stackSizes: list(size) },
  pipelineDestroyed: { handle: u64, frame: u32 },

  setAllocated: { pool: u64, set: u64, layout: list(DescriptorBinding) },
  setsFreed: { sets: list(u64) },
  poolReset: { pool: u64 },
  descriptorWrite: { set: u64, write: StructureWrite },
  descriptorCopy: {
    source: u64,
    sourceBinding: u32,
    sourceElement: u32,
    target: u64,
    binding: u32,
    element: u32,
    count: u32,
  },
  descriptorEncoded: { address: u64, descriptor: blob },

  /**
   * Sent at the submit, since the program may change its handles and descriptors afterwards. Unless it records rays, it
   * has only the commands that bear on structures; a submit with none of those is not reported.
   */
  submit: {
    ...SUBMIT,
    captured: flag,
    /** Else only its labelled dispatches are wanted. */
    whole: flag,
    traces: flag,
    /** Of its dispatches that may trace, at the resolution scale. */
    launchCount: size,
    slotCapacity: u32,
    /** Where the tables start in its readback. */
    tablesOffset: size,
    commands: blob,
  },
  /** The driver refused it. */
  submitFailed: { id: size },
  /** A reported submit has finished. Its log follows, and then its tokens. The readback is empty unless its commands need it. */
  executed: {
    id: size,
    firstBatch: u32,
    recorded: flag,
    tokenCount: u32,
    entryCount: u32,
    readback: Payload,
  },
  log: { entries: Payload },
  tokens: { tokens: Payload },
  /** What a submit's build read. It comes before any capture needs it, and never if none will. */
  inputs: { submit: size, build: u32, inputs: Payload },
  /** No more of that submit's will come. */
  inputsEnd: { submit: size },
  /** A finished submit of a frame whose times are kept. Those before a trigger come when it fires. */
  times: {
    ...SUBMIT,
    /** The id of the one before it on its queue. */
    previousId: size,
    cpuNs: u64,
    firstBatch: u32,
    recorded: flag,
    commands: blob,
    readback: blob,
  },
  /** Comes in order with the times. The labels of the queue itself that are deeper than this have ended. */
  queueLabelsEnd: { queue: u64, frame: u32, depth: u32 },
  capturedFrameEnd: { frame: u32 },
  /** What a captured frame is about to present, in rows without padding. */
  picture: { frame: u32, width: u32, height: u32, format: u32, colorSpace: u32, pixels: Payload },
});

export type MessageNamed<Type> = MessageOf<typeof Message, Type>;

/** Each goes over a connection of its own. A reply is a u32 length and its fields. */
export const Request = new Union("Request", {
  /** Has no reply. The connection stays open, and tells each side when the other has gone. */
  open: { version: u32, stream: u32 },
  /** Answered with a `PipelineReply`. */
  shaders: { stream: u32, pipeline: size },
  /** Answered once no more than this waits in the spool, or the host has read all that it can. */
  catchUp: { backlogKib: u32 },
  /** Answered with a flag: whether to capture this frame. */
  trigger: {},
  /** The program has presented its last frame. Answered once it has been told to end. */
  stop: { processId: u32 },
});

export const PipelineReply = record("PipelineReply", {
  /** The program named code that the layer never saw, and can be made to supply it. */
  demandsCode: flag,
  traces: flag,
  /** Its shaders could change the rays of an earlier dispatch, so they must record nothing. */
  isMuted: flag,
  workgroupSize: tuple(u32, 3),
  /** For each stage; empty where it stays as it is. */
  replacements: list(blob),
  /** For the hit groups that lack one. */
  addedClosestHit: blob,
  /** What to ask the driver once the pipeline exists. */
  groupCount: u32,
  stackQuestions: list(record("StackQuestion", { group: u32, shader: u32 })),
});

/** What the layer could not do. The host has the words for each. */
export const LayerWarning = {
  outOfMemory: 1,
  indirectBuild: 2,
  hostBuild: 3,
  deserialised: 4,
  specialSubmit: 5,
  deviceLost: 6,
  unknownStructure: 7,
  downloadFailed: 8,
  shaderObject: 9,
  timesDropped: 10,
  pictureUnreadable: 11,
  pictureFailed: 12,
  unknownBuild: 13,
  nvStructure: 14,
  clusterBuild: 15,
  partitionedBuild: 16,
  descriptorHeap: 17,
  inheritedPredicate: 18,
} as const;

/** The variables through which the host configures the layer. */
export const Variable = {
  socket: "RAYSCOPE_SOCKET",
  /** Holds the spool and the shared file. */
  folder: "RAYSCOPE_FOLDER",
  headless: "RAYSCOPE_HEADLESS",
  /** How long the layer waits for a host that shows no sign of life, before the program runs on alone. */
  timeoutMs: "RAYSCOPE_TIMEOUT_MS",
} as const;
