// What the host asks of the runner, and what that answers. The C side is generated from this file.
// Each request gets the reply of the same name. After `failed` the runner has ended.

import {
  blob,
  f64,
  flag,
  list,
  type MessageOf,
  record,
  size,
  text,
  Union,
  u32,
  u64,
  type ValueOf,
} from "../model/wire.ts";

/** The most that one `write` or `read` moves. */
export const TRANSFER_BYTES = 8 * 2 ** 20;

/** Values of `VkGeometryTypeKHR`. */
export const InputKind = { triangles: 0, boxes: 1, instances: 2 } as const;

const gpuBuffer = record("GpuBuffer", { handle: u64, memory: u64, address: u64 });

/** Packed float positions or boxes, or instances. Indices are 32-bit. The address 0 stands for none. */
const buildInput = record("BuildInput", {
  kind: u32,
  flags: u32,
  primitiveCount: u32,
  vertexCount: u32,
  data: u64,
  indices: u64,
  transform: u64,
});

/** An update is in place. */
const structureBuild = record("StructureBuild", {
  isTlas: flag,
  flags: u32,
  isUpdate: flag,
  structure: u64,
  scratch: u64,
  inputs: list(buildInput),
});

const structurePlace = record("StructurePlace", { isTlas: flag, offset: size, sizeBytes: size });
const structureSizes = record("StructureSizes", { structureBytes: size, scratchBytes: size });

const deviceFacts = record("DeviceFacts", {
  name: text,
  driverName: text,
  driverInfo: text,
  vendorId: u32,
  deviceId: u32,
  /** A `VkPhysicalDeviceType`. */
  deviceType: u32,
  hasPipelines: flag,
  hasQueries: flag,
});

export const requests = new Union("Request", {
  devices: {},
  open: { index: u32 },
  allocate: { sizeBytes: size },
  write: { buffer: gpuBuffer, offset: size, bytes: blob },
  read: { buffer: gpuBuffer, offset: size, sizeBytes: size },
  sizes: { builds: list(structureBuild) },
  create: { buffer: gpuBuffer, places: list(structurePlace) },
  build: { builds: list(structureBuild) },
  compactedSizes: { structures: list(u64) },
  compact: { copies: list(record("StructureCopy", { source: u64, destination: u64 })) },
  /** The size is in workgroups for queries, and else in launches. */
  trace: {
    usesQueries: flag,
    hasAnyHit: flag,
    hasIntersection: flag,
    width: u32,
    height: u32,
    depth: u32,
    constants: blob,
  },
  destroy: { structures: list(u64), buffers: list(gpuBuffer) },
  close: {},
});

export const replies = new Union("Reply", {
  devices: { hasLoader: flag, devices: list(deviceFacts) },
  open: {},
  allocate: { buffer: gpuBuffer },
  write: {},
  read: { bytes: blob },
  sizes: { sizes: list(structureSizes) },
  create: { structures: list(record("StructureHandle", { handle: u64, address: u64 })) },
  build: { ns: f64 },
  compactedSizes: { sizes: list(size) },
  compact: { ns: f64 },
  trace: { ns: f64 },
  destroy: {},
  close: {},
  /** `result` is a `VkResult`. */
  failed: { call: text, result: u32 },
});

export type Request<Type = string> = MessageOf<typeof requests, Type>;
export type Reply<Type = string> = MessageOf<typeof replies, Type>;
export type GpuBuffer = ValueOf<typeof gpuBuffer>;
export type BuildInput = ValueOf<typeof buildInput>;
export type StructureBuild = ValueOf<typeof structureBuild>;
export type StructurePlace = ValueOf<typeof structurePlace>;
export type StructureSizes = ValueOf<typeof structureSizes>;
