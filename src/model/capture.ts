import type { BuildIndex, DispatchIndex } from "./common.ts";
import type { Dispatch } from "./dispatches.ts";
import type { Picture, PictureInfo } from "./pictures.ts";
import type { Pipeline } from "./pipelines.ts";
import type { RayBatch } from "./rays.ts";
import { maskSecrets } from "./secrets.ts";
import {
  allocateInstances,
  type Build,
  type BuildCounts,
  type Geometry,
  type Instances,
  type Structure,
} from "./structures.ts";
import { emptyTimeline, type Timeline } from "./timeline.ts";
import type { Tree } from "./tree.ts";
import type { Warning } from "./warnings.ts";

export type FormatName = "rayscope" | "rra" | "rgp" | "u_trace" | "perfetto";

export const AMD_VENDOR_ID = 0x1002;

export interface Device {
  name: string;
  /** PCI ids, as Vulkan reports them. */
  vendorId?: number;
  deviceId?: number;
  driver?: string;
  memoryBytes?: number;
  limits?: DeviceLimits;
}

export interface DeviceLimits {
  maxGeometryCount: number;
  maxInstanceCount: number;
  maxPrimitiveCount: number;
  scratchAlignmentBytes: number;
  /** These are 0 on a device without ray tracing pipelines. */
  maxLaunchCount: number;
  handleSizeBytes: number;
  handleAlignmentBytes: number;
  tableAlignmentBytes: number;
  maxTableStrideBytes: number;
}

/** Where a capture came from. */
export interface Origin {
  /** The command line of the program, or the scene that was traced. Passwords and tokens are masked. */
  command?: string[];
  device?: Device;
  /** ISO 8601. */
  createdAt?: string;
  /** The frames whose rays were recorded, counted from 0. */
  frames?: number[];
  /** All builds of the run that the capture does not list, those of structures it does not list included. */
  omittedBuilds?: BuildCounts;
}

/** The small part of a capture, which is always in memory. */
export interface CaptureTables {
  origin: Origin;
  structures: Structure[];
  /** In order of execution, as are the dispatches. */
  builds: Build[];
  dispatches: Dispatch[];
  pipelines: Pipeline[];
  /** At most one for each captured frame. */
  pictures: PictureInfo[];
  timeline: Timeline;
  /** Grows when a later read meets damage. */
  warnings: Warning[];
}

/** The large part of a capture, read on demand. Callers must not change what it returns. */
export interface CaptureData {
  /** The inputs of a BLAS version, in the order of `Build.geometries`. */
  readGeometry(build: BuildIndex): Promise<Geometry[]>;
  readInstances(build: BuildIndex): Promise<Instances>;
  /** The driver's own tree, for builds with `hasTree`. */
  readTree(build: BuildIndex): Promise<Tree | undefined>;
  /** By its position in `pictures`. Absent, with a warning, where it is damaged. */
  readPicture(picture: number): Promise<Picture | undefined>;
  /** In order. Damage leaves a gap in `firstRay` and adds a warning. */
  readRays(dispatch: DispatchIndex): AsyncIterable<RayBatch>;
}

export interface Capture extends CaptureTables, CaptureData {
  format: FormatName;
}

export function emptyTables(): CaptureTables {
  return {
    origin: {},
    structures: [],
    builds: [],
    dispatches: [],
    pipelines: [],
    pictures: [],
    timeline: emptyTimeline(),
    warnings: [],
  };
}

export function withoutSecrets(origin: Origin): Origin {
  return origin.command ? { ...origin, command: maskSecrets(origin.command) } : origin;
}

/** A capture of whatever parts a format has; the rest is empty. */
export function createCapture(format: FormatName, parts: Partial<CaptureTables & CaptureData>): Capture {
  return {
    format,
    ...emptyTables(),
    readGeometry: async () => [],
    readInstances: async () => allocateInstances(0),
    readTree: async () => undefined,
    readPicture: async () => undefined,
    readRays: async function* () {},
    ...parts,
    origin: withoutSecrets(parts.origin ?? {}),
  };
}

/** The tables alone, which can be stored or posted to a worker. */
export function tablesOf(capture: CaptureTables): CaptureTables {
  const { origin, structures, builds, dispatches, pipelines, pictures, timeline, warnings } = capture;
  return { origin, structures, builds, dispatches, pipelines, pictures, timeline, warnings };
}
