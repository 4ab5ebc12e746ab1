// What `measure` takes and reports. All of it is plain data.

import type { Saving } from "../analysis/advisor/findings.ts";
import type { WhatIf } from "../analysis/what-if/types.ts";
import type { DispatchIndex, Size3, StructureIndex } from "../model/common.ts";
import type { BuildFlag } from "../model/flags.ts";
import type { Warning } from "../model/warnings.ts";

export const TRACE_METHODS = ["pipeline", "queries"] as const;
export type TraceMethod = (typeof TRACE_METHODS)[number];

/** A change whose effect only a driver knows. */
export type DriverWhatIf =
  | { kind: "add-flag" | "remove-flag"; flag: keyof typeof BuildFlag; structures: StructureIndex[] }
  | { kind: "compact"; structures: StructureIndex[] }
  | { kind: "trace-with"; method: TraceMethod }
  /** Each ray gets a launch of its own, beside rays like it. That bounds what reordering can win. */
  | { kind: "sort-rays" };

export type MeasuredWhatIf = Exclude<WhatIf, { kind: "reshape" }> | DriverWhatIf;

export interface GpuDevice {
  /** Its position among the machine's devices. */
  index: number;
  name: string;
  vendorId: number;
  deviceId: number;
  driver: string;
  isSoftware: boolean;
  traceMethods: TraceMethod[];
}

export interface Quartiles {
  lowerNs: number;
  upperNs: number;
}

export interface TraceTime {
  /** The median over the rounds. */
  traceNs: number;
  traceQuartiles: Quartiles;
}

/** Builds and bytes are those of the largest scene that a dispatch sees. */
export interface Costs extends TraceTime {
  /** To refit what was refitted, and to build and compact the rest. */
  buildNs: number;
  buildQuartiles: Quartiles;
  structureBytes: number;
}

/** After less before, so a saving is negative. */
export interface TimeChange {
  ns: number;
  /** The noise: the 95% interval of `ns`. */
  lowNs: number;
  highNs: number;
  /** `none` where that interval holds 0. */
  verdict: "faster" | "slower" | "none";
}

export interface SiteTime extends TraceTime {
  site: number;
  /** Its file and line, where the shader says. */
  source?: string;
  rayCount: number;
}

export interface DispatchTime {
  dispatch: DispatchIndex;
  label?: string;
  size: Size3;
  /** The rays that were traced. */
  rayCount: number;
  method: TraceMethod;
  /** The program traced this many rays for each of them, and the times are scaled to that. Absent for 1. */
  scaledBy?: number;
  /** What the program's own pass took, shading included. Absent on another device, or where no clean run was timed. */
  programNs?: number;
  before: TraceTime;
  after?: TraceTime;
  change?: TimeChange;
  /** The rays of each site, traced alone. Absent where the file does not name sites. */
  sites?: SiteTime[];
}

export interface MeasureReport {
  device: GpuDevice;
  provenance: "measured";
  /** Equal for runs over the same rays and structures with the same what-ifs. */
  workload: string;
  rayCount: number;
  /** Of the rays with a known outcome, those that end where the capture says. */
  agreement: { compared: number; agreed: number };
  before: Costs;
  /** These three only with what-ifs. */
  whatIfs?: MeasuredWhatIf[];
  after?: Costs;
  change?: {
    trace: TimeChange;
    build: TimeChange;
    /** Rays that now hit at another distance, or hit where they missed, or the reverse. */
    changedRayCount: number;
  };
  /** The sum over the dispatches, where each has one. */
  programNs?: number;
  dispatches: DispatchTime[];
  warnings: Warning[];
}

/** How `check` measured its findings. */
export interface Measurement extends Pick<MeasureReport, "device" | "rayCount" | "agreement" | "programNs"> {
  fixCount: number;
  /** Of the unchanged frame. */
  traceNs: number;
}

/** What the fix of one finding does on a device. */
export interface MeasuredFix {
  /** Of trace time. */
  saving: Saving;
  /** Of the structures' memory. Negative where the fix takes more. */
  savedBytes: number;
  measurement: Measurement;
  warnings: Warning[];
}
