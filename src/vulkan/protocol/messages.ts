// What the layer tells the host. The layer gets these numbers through a generated header.
//
// A message is a u32 type, a u32 length and that many bytes of little-endian fields, unaligned. Text and
// blobs have a u32 length in front, lists a u32 count. A reply is a u32 length and its fields.
// The fields of each message are those that its reader in this folder takes, in that order.

export const PROTOCOL_VERSION = 1;

export const Message = {
  device: 1,
  structureAddress: 2,
  calibration: 3,
  warning: 4,
  objectName: 5,
  structureCreated: 6,
  structureDestroyed: 7,
  moduleCreated: 8,
  moduleDestroyed: 9,
  /** Answered with the shaders to use in place of the program's. */
  pipelineRequest: 10,
  pipelineCreated: 11,
  pipelineDestroyed: 12,
  setAllocated: 13,
  setsFreed: 14,
  poolReset: 15,
  descriptorWrite: 16,
  descriptorCopy: 17,
  descriptorEncoded: 18,
  queueLabelBegin: 19,
  queueLabelEnd: 20,
  /** Where it may trace rays, answered with the room to record them in. */
  submit: 21,
  /** The driver refused the submit. */
  submitFailed: 22,
  /** A finished submit comes as `executed`, then pieces of its readback, then pieces of its tokens. */
  executed: 23,
  readback: 24,
  tokens: 25,
  present: 26,
  shaderObject: 27,
} as const;

/** What a command buffer holds. A command is a u32 type and its fields. */
export const Command = {
  /** A command buffer, or a secondary one inside another. */
  execute: 1,
  bindPipeline: 2,
  labelBegin: 3,
  labelEnd: 4,
  build: 5,
  copyStructure: 6,
  traceRays: 7,
  dispatch: 8,
  passBegin: 9,
  passEnd: 10,
  /** Draws of the open pass use a pipeline with ray queries, and these bindings. */
  draws: 11,
  pushStructures: 12,
  stackSize: 13,
  /** The two ends of a command buffer's span. Their timestamps are the submit's own. */
  bufferBegin: 14,
  bufferEnd: 15,
  /** One of the program's, as its two stage masks. */
  barrier: 16,
  /** A structure gets content that is not recorded. */
  overwrite: 17,
} as const;

/** How a descriptor set number is bound. */
export const SetSource = { none: 0, set: 1, push: 2, buffer: 3 } as const;

export const PipelineType = { graphics: 0, compute: 1, rayTracing: 2 } as const;

/** How the size of a launch is given. */
export const Launch = { direct: 0, indirect: 1, indirectWithTables: 2 } as const;

/** What the layer could not do. The host has the words for each. */
export const Trouble = {
  outOfMemory: 1,
  indirectBuild: 2,
  hostBuild: 3,
  deserialised: 4,
  specialSubmit: 5,
  deviceLost: 6,
  unknownStructure: 7,
  downloadFailed: 8,
} as const;

/** The variables through which the host configures the layer. */
export const Variable = {
  socket: "RAYSCOPE_SOCKET",
  /** A file with a u32 that the host raises during long work, to show that it is still there. */
  pulse: "RAYSCOPE_PULSE",
  headless: "RAYSCOPE_HEADLESS",
  /** How long the layer waits for a silent host before the program runs on alone. */
  timeoutMs: "RAYSCOPE_TIMEOUT_MS",
} as const;
