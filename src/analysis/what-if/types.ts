import type { StructureIndex } from "../../model/common.ts";
import type { Counter, TreeShape } from "../../replay/index.ts";

export type BlasChange = "split" | "align" | "split-triangles" | "drop-degenerate" | "rebuild" | "fast-trace";

/** Instances as the captured TLAS numbers them, and all those of some BLASes. */
export interface InstanceChoice {
  instances?: number[];
  structures?: StructureIndex[];
  /** The TLAS that the numbers are of. By default they apply to each. */
  tlas?: StructureIndex;
}

/** A change to the captured frame, as plain data. `rebuild` and `fast-trace` take a TLAS too. */
export type WhatIf =
  | { kind: BlasChange; structures: StructureIndex[] }
  /** `geometries` are those of every structure, and `geometriesOfEach` has a list for each. By default it is all. */
  | { kind: "opaque"; structures: StructureIndex[]; geometries?: number[]; geometriesOfEach?: number[][] }
  | ({ kind: "drop" } & InstanceChoice)
  /** `sets` divides the instances among several BLASes. */
  | ({ kind: "merge"; sets?: number[][] } & InstanceChoice)
  /** BLASes that are placed together become one, which is instanced as they were. */
  | { kind: "join"; structures: StructureIndex[]; tlas?: StructureIndex }
  | { kind: "reshape"; shape: TreeShape }
  /** Rays that skip the closest-hit shader end at their first hit. */
  | { kind: "first-hit" };

/** A total over all rays of the capture, before and after. From a sample it is scaled up. */
export interface Change {
  before: number;
  after: number;
  /** Half the width of the 95% interval of `after - before`. Absent where nothing was sampled. */
  margin?: number;
}

/** The part of traversal time that a change would save on a GPU. Negative where it costs. */
export interface TimeEstimate {
  timeShare: number;
  /** It holds the measured saving in at least 9 cases of 10. */
  range: { low: number; high: number };
}

export interface WhatIfReport {
  provenance: "modelled";
  whatIfs: WhatIf[];
  /** The rays that were replayed. */
  rayCount: number;
  /** Their part of all rays. Absent where they are all. */
  sampleShare?: number;
  /** The counters, weighted into one figure by `WORK_WEIGHTS`. */
  work: Change;
  /** Absent without rays. */
  estimate?: TimeEstimate;
  counters: Record<Counter, Change>;
  /** Of the trees of the largest scene. */
  structureBytes: Change;
  /** Of the replayed rays, those that now hit at another distance, or hit where they missed, or the reverse. */
  changedRayCount: number;
}
