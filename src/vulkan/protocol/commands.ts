// What the layer notes of a command buffer.

import type { Size3 } from "../../model/common.ts";
import { flag, list, type MessageOf, record, size, text, tuple, Union, u32, u64 } from "../../model/wire.ts";

export const PipelineType = { graphics: 0, compute: 1, rayTracing: 2 } as const;

/** How a descriptor set number is bound. */
export const SetSource = { none: 0, set: 1, push: 2, buffer: 3 } as const;

/** How the size of a launch is given. It is `unknown` where generated commands choose their pipelines too. */
export const Launch = { direct: 0, indirect: 1, indirectWithTables: 2, unknown: 3 } as const;

/** A program that never closes its labels loses the oldest. */
export const MAX_LABEL_DEPTH = 64;

/** Bytes that the layer's copies will have filled. It is empty where there was nothing to copy, or no memory. */
export const Region = record("Region", { offset: size, sizeBytes: size });

export const AddressRange = record("AddressRange", { address: u64, sizeBytes: size });

/** A binding that can hold acceleration structures. */
export const DescriptorBinding = record("DescriptorBinding", { binding: u32, count: u32 });
export const StructureWrite = record("StructureWrite", { binding: u32, element: u32, handles: list(u64) });

/** Its regions lie in its build's own inputs. The fields from `extended` on are for triangles. */
export const GeometrySource = record("GeometrySource", {
  geometryType: u32,
  flags: u32,
  primitiveCount: u32,
  address: u64,
  strideBytes: size,
  /** Boxes, instances, or the vertices from `firstVertex` on. */
  data: Region,
  /** The debug name of its buffer. */
  name: text,
  /** Its instances were gathered from an array of pointers. */
  hasPointers: flag,
  /** By motion, or anything else but an opacity micromap. */
  extended: flag,
  /** Special indices need no micromap, so its handle may still be 0. */
  hasMicromap: flag,
  micromap: u64,
  vertexFormat: u32,
  maxVertex: u32,
  firstVertex: u32,
  indexType: u32,
  indexAddress: u64,
  indices: Region,
  transformAddress: u64,
  transform: Region,
  /** Unless 0, `data` holds a vertex for each index instead, this far apart: the mesh is a small part of its buffer. */
  gatheredStrideBytes: u32,
  /** Indices from this one on point outside the buffer, and were not gathered. */
  gatheredLimit: u32,
});

export const BuildSource = record("BuildSource", {
  structureType: u32,
  flags: u32,
  isUpdate: flag,
  updateFrom: u64,
  target: u64,
  requiredBytes: size,
  scratchAddress: u64,
  scratchBytes: size,
  geometries: list(GeometrySource),
});

const TableSource = record("TableSource", {
  address: u64,
  strideBytes: size,
  sizeBytes: size,
  records: Region,
});

const size3 = tuple<number, Size3>(u32, 3);

/** The number of one of the command buffer's timestamps, or `NONE`. */
const timestamp = u32;

export const Command = new Union("Command", {
  // A submit starts with these three.
  /** A label that is open as it begins, outermost first. One of the queue `continues` if the last submit was in it too. */
  openLabel: { name: text, ofQueue: flag, continues: flag },
  /** No earlier submit has bound, or run, this pipeline. */
  firstBind: { pipeline: u64 },
  firstUse: { pipeline: u64 },

  /** The two ends of a command buffer's span, by the submit's own timestamps. */
  bufferBegin: { time: Region },
  bufferEnd: { time: Region },
  /**
   * Up to its `leave`, the commands are those of a command buffer, or of a secondary one inside another. Their regions lie
   * in these. An output is a stash of copies, followed by timestamps.
   */
  enter: { output: Region, stashBytes: size, tables: Region },
  leave: {},

  labelBegin: { name: text, time: timestamp },
  labelEnd: { time: timestamp },
  /** One of the program's, as its two stage masks. */
  barrier: { sourceMask: u64, targetMask: u64 },
  /** One of the program's, into a buffer that builds may read. */
  transfer: { written: AddressRange },
  /** Binds are a game's most frequent command here, so those that follow one another share one. */
  bindPipelines: { bindPoint: u32, pipelines: list(u64) },
  pushStructures: { bindPoint: u32, set: u32, layout: list(DescriptorBinding), write: StructureWrite },
  stackSize: { stackBytes: u32 },

  build: { builds: list(BuildSource), begin: timestamp, end: timestamp },
  /** Without a source, the target gets content that is not recorded. */
  copyStructure: {
    source: u64,
    target: u64,
    compact: flag,
    compactedSize: Region,
    begin: timestamp,
    end: timestamp,
  },
  /** The same, from a command that has no span. */
  overwrite: { target: u64 },

  /** In workgroups for compute. The size is zeros for an indirect launch. A render pass goes on until `passEnd`. */
  dispatch: {
    bindPoint: u32,
    launch: u32,
    first: size3,
    size: size3,
    pipeline: u64,
    begin: timestamp,
    end: timestamp,
  },
  /** Compute dispatches that share a span. The pipeline is 0 unless they all have the same. */
  dispatchRun: { count: u32, pipeline: u64, begin: timestamp, end: timestamp },
  passEnd: { end: timestamp },
  /** What the latest dispatch has bound, if it may trace. A render pass has one for each change between its draws. */
  bindings: {
    bindPoint: u32,
    pipeline: u64,
    sets: list(record("BoundSet", { source: u32, handle: u64 })),
    /** These regions lie in the tables. */
    inBuffers: list(record("BufferBinding", { set: u32, binding: u32, descriptors: Region })),
  },
  /** Ends a dispatch that may trace. */
  tracing: {
    rayCounter: Region,
    logCounter: Region,
    indirectArguments: Region,
    /** Generated commands have arguments for each sequence, and may have a count of those that ran. */
    sequenceStrideBytes: u32,
    sequenceCount: Region,
    tables: list(TableSource),
  },
});

export type CommandNamed<Type = string> = MessageOf<typeof Command, Type>;
