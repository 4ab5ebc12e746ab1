import type { Warning } from "../../model/warnings.ts";
import type { Changes, TimeChange } from "./changes.ts";
import type { FigureInfo, FigureName, TimeName } from "./figures.ts";
import type { RayChange } from "./inputs/rays.ts";
import type { ObjectChange } from "./object-changes.ts";
import type { Outcomes } from "./outcomes/index.ts";
import type { PassChange, PipelineChange } from "./pass-changes.ts";
import type { Conditions } from "./profile.ts";
import type { ShaderTimeChange } from "./shader-times.ts";

export interface DiffFacts {
  before: Conditions;
  after: Conditions;
  /** The unit of each figure that this diff may name, and whether it is measured or modelled. */
  figures: Record<FigureName, Pick<FigureInfo, "unit" | "provenance">>;
  totals: Changes;
  times: Partial<Record<TimeName, TimeChange>>;
  /** Each list has the largest change first, and includes what did not change. */
  objects: ObjectChange[];
  stages: PassChange[];
  labels: PassChange[];
  pipelines: PipelineChange[];
  shaderTimes: ShaderTimeChange[];
  /** These two come from reading the rays of both captures side by side. */
  rays?: RayChange[];
  outcomes?: Outcomes;
  /** Why some figures cannot be compared. */
  warnings: Warning[];
}

export interface Diff extends DiffFacts {
  /** The gist, in a few sentences. */
  summary: string[];
}
