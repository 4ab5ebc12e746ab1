import type { Device, DeviceLimits } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import type { Fields } from "../protocol/fields.ts";
import { PROTOCOL_VERSION } from "../protocol/messages.ts";

export interface QueueFacts {
  handle: bigint;
  family: number;
  kind: "graphics" | "compute" | "transfer";
  timestampBits: number;
}

/** What the layer says of a device when the program creates it. */
export interface DeviceFacts {
  processId: number;
  device: Device & { memoryBytes: number; limits: DeviceLimits };
  maxAllocationBytes: number;
  nsPerTick: number;
  structureDescriptorBytes: number;
  hasFragmentStores: boolean;
  hasShaderClock: boolean;
  subgroupSize: number;
  /** The stages with arithmetic subgroup operations, as `VkShaderStageFlags`. */
  subgroupStages: number;
  controlAddress: bigint;
  extensions: string[];
  queues: QueueFacts[];
}

const GRAPHICS_QUEUE = 0x1;
const COMPUTE_QUEUE = 0x2;

function readQueue(fields: Fields): QueueFacts {
  const [handle, family, flags, timestampBits] = [fields.u64(), fields.u32(), fields.u32(), fields.u32()];
  const kind = flags & GRAPHICS_QUEUE ? "graphics" : flags & COMPUTE_QUEUE ? "compute" : "transfer";
  return { handle, family, kind, timestampBits };
}

export function readDeviceFacts(fields: Fields): DeviceFacts {
  if (fields.u32() !== PROTOCOL_VERSION) {
    throw new InputError("the program loaded the layer of another rayscope version. Remove that one.");
  }
  const processId = fields.u32();
  const identity = {
    name: fields.text(),
    driver: `${fields.text()} ${fields.text()}`.trim(),
    vendorId: fields.u32(),
    deviceId: fields.u32(),
    memoryBytes: fields.size(),
  };
  const maxAllocationBytes = fields.size();
  const nsPerTick = fields.f32();
  const limits = {
    maxGeometryCount: fields.size(),
    maxInstanceCount: fields.size(),
    maxPrimitiveCount: fields.size(),
    scratchAlignmentBytes: fields.u32(),
    maxLaunchCount: fields.u32(),
    handleSizeBytes: fields.u32(),
    handleAlignmentBytes: fields.u32(),
    tableAlignmentBytes: fields.u32(),
    maxTableStrideBytes: fields.u32(),
  };
  return {
    processId,
    device: { ...identity, limits },
    maxAllocationBytes,
    nsPerTick,
    structureDescriptorBytes: fields.u32(),
    hasFragmentStores: fields.flag(),
    hasShaderClock: fields.flag(),
    subgroupSize: fields.u32(),
    subgroupStages: fields.u32(),
    controlAddress: fields.u64(),
    extensions: fields.list(() => fields.text()),
    queues: fields.list(() => readQueue(fields)),
  };
}

const PERIOD_FRACTION_BITS = 32n;

/** Exact for clocks far beyond what a number holds. */
export function ticksToNs({ nsPerTick }: DeviceFacts, ticks: bigint): bigint {
  return (ticks * BigInt(Math.round(nsPerTick * 2 ** Number(PERIOD_FRACTION_BITS)))) >> PERIOD_FRACTION_BITS;
}
