import type { Provenance } from "../../model/common.ts";
import type { Unit } from "../diff/figures.ts";
import type { Comparison } from "./bounds.ts";
import type { LimitedFigure, Scope } from "./read.ts";

export interface LimitResult {
  line: number;
  scope: Scope;
  /** The object, label or pipeline. Of several that keep a limit, only the one nearest to it is listed. */
  name?: string;
  figure: LimitedFigure;
  unit: Unit;
  provenance: Provenance;
  /** As it was typed. */
  limit: string;
  value: number;
  comparison: Comparison;
  threshold: number;
  baseline?: number;
  /** `within-spread` is beyond its threshold by what the noise of two runs, or a rebuilt TLAS, could explain. It passes. */
  status: "kept" | "broken" | "within-spread";
  /** For a broken limit on the whole frame: the object that moved most that way since the baseline. */
  cause?: { name: string; delta: number };
  /** For a broken limit on diverged launches: the largest cause, in words. */
  reason?: string;
}
