import { totalmem } from "node:os";
import { resolve } from "node:path";
import type { ValueOf } from "../../model/wire.ts";
import { DEFAULT_TIMING_FRAMES } from "../../recorder/recorder.ts";
import type { Settings } from "../protocol/shared-file.ts";
import { pixelFormatSizes } from "../results/pixels.ts";
import { vertexFormatSizes } from "../results/vertex-formats.ts";
import type { Range, TriggerOptions } from "../triggers.ts";

export interface LayerOptions {
  /** By default, the first frame that traces rays. */
  trigger?: TriggerOptions;
  resolutionScale?: number;
  /** GPU memory for the rays of one submit. By default it follows the launches and the device. */
  bufferBytes?: number;
  /** Leaves the clocks and the check of payloads out of the shaders, which then cost least. */
  raysOnly?: boolean;
  /** How many frames on each side of a captured one are kept for their times. */
  timingFrames?: number;
  /** Ends the program once it has presented this many frames. */
  frameLimit?: number;
  /** False leaves out the picture that a captured frame presents. */
  image?: boolean;
  /** With more than this waiting in temporary files, the program waits for the host. */
  maxSpoolBytes?: number;
}

/** A shader may hold a ray query that its first frames do not reach. */
const MAX_EMPTY_FRAMES = 16;
const MAX_SPOOL_BYTES = 4 * 2 ** 30;
const SPOOL_SHARE_OF_MEMORY = 1 / 8;

const toWord = (value: number): number => Math.min(value, 0xffffffff);

export function layerSettings(options: LayerOptions): ValueOf<typeof Settings> {
  const { frames = [], submits = [], labels = [], requests = [], file, poll } = options.trigger ?? {};
  const hasConditions =
    [frames, submits, labels, requests].some((list) => list.length > 0) || file !== undefined || poll;
  const rangeOf = ([first, last]: Range): { first: number; last: number } => ({
    first: toWord(first),
    last: toWord(last),
  });
  const { maxSpoolBytes = Math.min(MAX_SPOOL_BYTES, totalmem() * SPOOL_SHARE_OF_MEMORY) } = options;
  return {
    frames: frames.map(rangeOf),
    submits: submits.map(rangeOf),
    labels,
    triggerPath: file ? resolve(file) : "",
    asksEachFrame: requests.length > 0,
    maxTriedFrames: hasConditions ? 0 : MAX_EMPTY_FRAMES,
    frameLimit: toWord(options.frameLimit ?? 0),
    timingFrames: toWord(options.timingFrames ?? DEFAULT_TIMING_FRAMES),
    resolutionScale: options.resolutionScale ?? 1,
    bufferBytes: Math.min(Math.ceil(options.bufferBytes ?? 0), Number.MAX_SAFE_INTEGER),
    raysOnly: options.raysOnly ?? false,
    maxSpoolKib: Math.floor(maxSpoolBytes / 1024),
    vertexFormats: vertexFormatSizes(),
    pixelFormats: options.image === false ? [] : pixelFormatSizes(),
  };
}
