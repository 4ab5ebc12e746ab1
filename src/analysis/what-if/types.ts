import type { StructureIndex } from "../../model/common.ts";
import type { Counter, TreeShape } from "../../replay/index.ts";

export const BLAS_CHANGES = [
  "split",
  "merge",
  "align",
  "split-triangles",
  "drop-degenerate",
  "opaque",
  "rebuild",
  "fast-trace",
] as const;
export type BlasChange = (typeof BLAS_CHANGES)[number];

/** A change to the captured scene, as plain data. */
export type WhatIf =
  | { kind: BlasChange; structures: StructureIndex[] }
  /** Instances are numbered as in the captured TLAS; `structures` stands for all instances of those BLASes. */
  | {
      kind: "drop" | "merge-instances";
      instances: number[];
      structures?: StructureIndex[];
      tlas?: StructureIndex;
    }
  | { kind: "reshape"; shape: TreeShape };

/** A total over all rays of the capture, before and after. From a sample it is scaled up. */
export interface Change {
  before: number;
  after: number;
  /** Half the width of the 95% interval of `after - before`. Absent where nothing was sampled. */
  error?: number;
}

/** Every figure is modelled. */
export interface WhatIfReport {
  whatIfs: WhatIf[];
  /** The rays that were replayed, and their part of all. */
  rayCount: number;
  sampleShare: number;
  /** The counters, weighted into one figure by `WORK_WEIGHTS`. */
  work: Change;
  counters: Record<Counter, Change>;
  /** Of the trees of the largest scene. */
  memoryBytes: Change;
  /** Of the replayed rays, those that now hit at another distance, or hit where they missed, or the reverse. */
  changedRayCount: number;
}
