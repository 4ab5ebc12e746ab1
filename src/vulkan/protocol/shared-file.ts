// The file that every device of every process maps, so that the layer knows the trigger's state without asking.
// It holds the words, and then the settings.

import { flag, list, record, size, text, u32 } from "../../model/wire.ts";

export const SHARED_FILE = "shared";

/** Frames are stored plus 1, so that 0 means none. */
export const SharedWord = {
  // The host writes these.
  /** Rises for as long as its process runs. */
  heartbeat: 0,
  /** How often the user has asked for a frame. */
  requestCount: 1,
  consumedKib: 2,

  // The layer writes the rest.
  spooledKib: 16,
  streamCount: 17,
  fileCount: 18,
  frameCount: 19,
  submitCount: 20,
  tracingSubmitCount: 21,
  /** Commands that build or copy structures. */
  batchCount: 22,
  /** The live devices that have built a structure. */
  buildingDeviceCount: 23,
  servedRequestCount: 24,
  /** The latest frame for which requests were looked at, which was chosen, and of which anything was captured. */
  askedFrame: 25,
  requestedFrame: 26,
  capturedFrame: 27,
  /** The frames that the default trigger has used up. */
  triedFrameCount: 28,
  /** Recorded submits that either held rays or have yet to say. */
  promisingSubmitCount: 29,
  /** A `LinkFailure`. */
  failure: 30,
  count: 32,
} as const;

/** Why the layer stopped following the program. */
export const LinkFailure = { hostGone: 1, timedOut: 2, spoolFull: 3 } as const;

const NumberRange = record("NumberRange", { first: u32, last: u32 });

export const Settings = record("Settings", {
  frames: list(NumberRange),
  submits: list(NumberRange),
  labels: list(text),
  triggerPath: text,
  /** Whether to put a `trigger` request to the host in each frame. */
  asksEachFrame: flag,
  /** So many frames that may trace are captured unasked, until one has rays. */
  maxTriedFrames: u32,
  /** 0 for none. */
  frameLimit: u32,
  timingFrames: u32,
  resolutionScale: u32,
  /** 0 leaves it to the layer. */
  bufferBytes: size,
  /** Shaders are not timed. */
  raysOnly: flag,
  /** With more than this in the spool, the program waits for the host. */
  maxSpoolKib: u32,
  vertexFormats: list(record("VertexFormat", { format: u32, sizeBytes: u32 })),
  /** Those of the swapchains whose pictures are wanted. Empty where none is. */
  pixelFormats: list(record("PixelFormat", { format: u32, sizeBytes: u32 })),
});
