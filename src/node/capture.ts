import type { CaptureSink } from "../model/sink.ts";
import {
  type CaptureOptions as AllOptions,
  type CaptureResult,
  captureProgram as capture,
} from "../vulkan/capture-program.ts";

export { describeEnd } from "../vulkan/capture-program.ts";
export { diagnose as doctor } from "../vulkan/process/diagnosis.ts";
export { watchKey } from "../vulkan/process/key-trigger.ts";
export type { CaptureResult };

export interface CaptureOptions
  extends Pick<
    AllOptions,
    | "trigger"
    | "resolutionScale"
    | "bufferBytes"
    | "timingFrames"
    | "headless"
    | "image"
    | "raysOnly"
    | "frameLimit"
    | "environment"
    | "signal"
    | "onNote"
  > {}

/** Runs a Vulkan program until it ends, and records it into the sink. */
export const captureProgram: <Saved>(
  command: string[],
  sink: CaptureSink<Saved>,
  options?: CaptureOptions,
) => Promise<CaptureResult<Saved>> = capture;
