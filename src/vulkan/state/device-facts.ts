import type { Device, DeviceLimits } from "../../model/capture.ts";
import type { MessageNamed } from "../protocol/messages.ts";
import { GpuClock } from "./gpu-clock.ts";

export interface QueueFacts {
  handle: bigint;
  kind: "graphics" | "compute" | "transfer";
  timestampBits: number;
}

/** What the layer says of a device when the program creates it. */
export interface DeviceFacts extends Omit<MessageNamed<"device">, "queues"> {
  device: Device & { limits: DeviceLimits };
  clock: GpuClock;
  queues: QueueFacts[];
  /** It has a shader clock, and the user wants it used. */
  timesShaders: boolean;
  checksPayloads: boolean;
}

const GRAPHICS_QUEUE = 0x1;
const COMPUTE_QUEUE = 0x2;

export function deviceFacts(message: MessageNamed<"device">, { raysOnly = false } = {}): DeviceFacts {
  const { name, driverName, driverInfo, vendorId, deviceId, memoryBytes, limits } = message;
  return {
    ...message,
    timesShaders: message.hasShaderClock && !raysOnly,
    checksPayloads: !raysOnly,
    device: { name, driver: `${driverName} ${driverInfo}`.trim(), vendorId, deviceId, memoryBytes, limits },
    clock: new GpuClock(message.nsPerTick, Math.min(...message.queues.map((it) => it.timestampBits || 64))),
    queues: message.queues.map(({ handle, flags, timestampBits }) => {
      const kind = flags & GRAPHICS_QUEUE ? "graphics" : flags & COMPUTE_QUEUE ? "compute" : "transfer";
      return { handle, kind, timestampBits };
    }),
  };
}

/** For every stage that is instrumented, also one that rayscope adds to a pipeline. */
export function probeOptions({ timesShaders, isCpu }: DeviceFacts): { isTimed: boolean; allowTwin: boolean } {
  return { isTimed: timesShaders, allowTwin: !isCpu };
}
