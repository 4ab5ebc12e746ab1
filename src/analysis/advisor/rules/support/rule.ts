import type { RayBatch } from "../../../../model/rays.ts";
import type { Vendor } from "../../findings.ts";
import type { UnnamedFinding } from "../../identity.ts";
import type { Context } from "./context.ts";
import type { Need } from "./needs.ts";

/** A finding before `check` has named its rule and scored it. */
export type Observation = Omit<UnnamedFinding, "rule" | "score">;

/** Sees every ray once, in the one pass that all rules share. */
export interface RayWatcher {
  add(batch: RayBatch): void;
  finish(): Observation[] | Promise<Observation[]>;
}

interface RuleFacts {
  id: string;
  summary: string;
  needs: Need[];
  /** Set where the advice holds only for the GPUs of some vendors. */
  vendors?: Vendor[];
  /** Rules that name the cause of which this one may see a symptom. See `dropSymptoms`. */
  yieldsTo?: string[];
}

export type Rule = RuleFacts &
  (
    | { find(context: Context): Observation[] | Promise<Observation[]> }
    | { watch(context: Context): RayWatcher }
  );
