import type { BuildIndex, QueueIndex, Sequence, StructureIndex } from "./common.ts";

/** A micromap says which parts of triangles are opaque. Its content is not recorded. */
export type StructureType = "blas" | "tlas" | "micromap";

/** One lifetime of an acceleration structure. An address that is used again belongs to another structure. */
export interface Structure {
  type: StructureType;
  address?: bigint;
  sizeBytes?: number;
  name?: string;
  /** Created without a type, as a layer for Direct3D does. Such a handle can outlive the program's use of it. */
  generic?: boolean;
  /** The block of device memory that holds it. Structures in one block share its `id`. */
  allocation?: { id: number; sizeBytes: number };
  /** Absent while the structure lived to the end of the capture. */
  destroyedAt?: Sequence;
  /** Builds that ran outside the captured frames and are only counted here, not listed in `Capture.builds`. */
  omittedBuilds?: BuildCounts;
}

export interface BuildCounts {
  builds: number;
  updates: number;
  copies: number;
}

export type BuildKind = "build" | "update" | "copy" | "compact";

/** One write to a structure, and so one version of its content. */
export interface Build {
  structure: StructureIndex;
  kind: BuildKind;
  sequence: Sequence;
  /** `BuildFlag` bits. A copy has those of its source. */
  flags: number;
  /** What a BLAS holds; empty for the other types. */
  geometries: GeometryInfo[];
  /** Entries of a TLAS, inactive ones included; 0 for a BLAS. */
  instanceCount: number;
  /** Equal for builds with equal inputs. That of a BLAS is the same in every run. */
  contentHash: bigint;
  /** For an update, or a copy of one: the full build whose tree shape it keeps, if that was seen. */
  base?: BuildIndex;
  /** Updates since the last full build. */
  updateCount?: number;
  /** The version that was updated or copied, if it is in the capture. */
  source?: BuildIndex;
  /** Set where the file holds the driver's own tree of this version. */
  hasTree?: boolean;
  /** True for a build from before a captured frame, kept because that frame sees its result. */
  beforeTrigger?: boolean;
  frame?: number;
  submit?: number;
  queue?: QueueIndex;
  /** Shared by the builds of one API call, which the GPU may run side by side, and by that call's span. */
  batch?: number;
  label?: string;
  /** What the driver asked for, to hold the result and to build it. */
  requiredBytes?: number;
  scratch?: { address: bigint; sizeBytes: number };
  /** Device address of a TLAS's instance array. */
  instanceAddress?: bigint;
  /** Earlier builds whose result it reads, with nothing in the program that makes it wait for them. */
  missingBarrierAfter?: BuildIndex[];
  /** Its other memory that earlier work may still be writing. */
  memoryRaces?: MemoryRace[];
}

export interface MemoryRace {
  memory: "scratch" | "storage" | "inputs";
  writer: "build" | "transfer";
  /** The build that writes it, if that is in the capture. */
  build?: BuildIndex;
}

export interface GeometryInfo {
  kind: "triangles" | "aabbs";
  /** `GeometryFlag` bits. */
  flags: number;
  primitiveCount: number;
  /** The debug name of the buffer with its vertices or boxes, or else of that with its indices. */
  name?: string;
  /** Its opacity micromap. */
  micromap?: StructureIndex;
  /** How the program laid the data out. Only a capture of API calls knows. */
  layout?: GeometryLayout;
}

export interface GeometryLayout {
  /** Of the vertices or the boxes. */
  address: bigint;
  strideBytes: number;
  /** Vulkan's name without its prefix, such as `R32G32B32_SFLOAT`. */
  vertexFormat?: string;
  maxVertex?: number;
  /** The highest vertex that a triangle names, `firstVertex` included. */
  highestVertex?: number;
  /** Absent without indices. */
  indexBits?: 16 | 32;
  indexAddress?: bigint;
  transformAddress?: bigint;
}

export interface TriangleGeometry {
  kind: "triangles";
  flags: number;
  /** x, y, z per vertex. A triangle with NaN in an x is inactive. */
  positions: Float32Array;
  /** Three per triangle. Without them, vertices are taken three at a time. */
  indices?: Uint32Array;
  /** Three rows of four, applied to the positions by the build. */
  transform?: Float32Array;
}

export interface AabbGeometry {
  kind: "aabbs";
  flags: number;
  /** Minimum x, y, z then maximum x, y, z per box. A box with NaN in its minimum x is inactive. */
  boxes: Float32Array;
}

export type Geometry = TriangleGeometry | AabbGeometry;

/** The entries of a TLAS as columns, in the program's order. */
export interface Instances {
  count: number;
  /** Object to world, three rows of four per instance. */
  transform: Float32Array;
  customIndex: Uint32Array;
  mask: Uint8Array;
  sbtOffset: Uint32Array;
  /** `InstanceFlag` bits. */
  flags: Uint8Array;
  /** As the program wrote it. 0 makes the instance inactive. */
  blasAddress: BigUint64Array;
  /** The structure that lived at that address when the TLAS was built, or `NONE`. */
  blas: Uint32Array;
}

export function allocateInstances(count: number): Instances {
  return {
    count,
    transform: new Float32Array(count * 12),
    customIndex: new Uint32Array(count),
    mask: new Uint8Array(count),
    sbtOffset: new Uint32Array(count),
    flags: new Uint8Array(count),
    blasAddress: new BigUint64Array(count),
    blas: new Uint32Array(count),
  };
}

export function primitiveCount(geometry: Geometry): number {
  if (geometry.kind === "aabbs") return Math.floor(geometry.boxes.length / 6);
  return Math.floor((geometry.indices?.length ?? geometry.positions.length / 3) / 3);
}

/** Nine floats per triangle in the space of its BLAS. An index past the last vertex gives NaN. */
export function triangleCorners(geometry: TriangleGeometry): Float32Array {
  const { positions, indices, transform: m } = geometry;
  const corners = new Float32Array(primitiveCount(geometry) * 9);
  for (let corner = 0, out = 0; out < corners.length; corner++, out += 3) {
    const at = (indices ? indices[corner] : corner) * 3;
    if (at + 2 >= positions.length) {
      corners.fill(Number.NaN, out, out + 3);
      continue;
    }
    const x = positions[at];
    const y = positions[at + 1];
    const z = positions[at + 2];
    corners[out] = m ? m[0] * x + m[1] * y + m[2] * z + m[3] : x;
    corners[out + 1] = m ? m[4] * x + m[5] * y + m[6] * z + m[7] : y;
    corners[out + 2] = m ? m[8] * x + m[9] * y + m[10] * z + m[11] : z;
  }
  return corners;
}

export function countPrimitives(build: Build, kind: GeometryInfo["kind"]): number {
  return build.geometries.reduce((sum, info) => sum + (info.kind === kind ? info.primitiveCount : 0), 0);
}
