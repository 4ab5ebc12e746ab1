// The figures that a diff compares and a budget limits. Their names are the keys of both.
import type { Provenance } from "../../model/common.ts";
import { formatBytes, formatCount, formatDuration, formatShare } from "../../model/units.ts";

export type Unit = "count" | "ratio" | "bytes" | "ns" | "share";

/** What a capture must hold to have a figure. */
export type Source = "rays" | "replay" | "structures" | "builds" | "pipelines" | "shaders" | "outcomes";

export interface FigureInfo {
  title: string;
  unit: Unit;
  provenance: Provenance;
  source: Source;
}

function figure(title: string, source: Source, unit: Unit = "count"): FigureInfo {
  return { title, unit, source, provenance: source === "replay" ? "modelled" : "measured" };
}

/** In the order of a report. Those of rays and builds are per captured frame. */
export const FIGURES = {
  work: figure("Traversal work", "replay"),
  workPerRay: figure("Work per ray", "replay", "ratio"),
  steps: figure("Steps", "replay"),
  triangleTests: figure("Triangle tests", "replay"),
  instancesEntered: figure("Instances entered", "replay"),
  anyHitCandidates: figure("Any-hit candidates", "replay"),
  dispatchCount: figure("Dispatches", "rays"),
  rayCount: figure("Rays", "rays"),
  hitCount: figure("Hits", "rays"),
  anyHitCount: figure("Any-hit calls", "rays"),
  intersectionCount: figure("Intersection calls", "rays"),
  driverSteps: figure("Driver's steps", "rays"),
  structureBytes: figure("Structure memory", "structures", "bytes"),
  blasCount: figure("BLASes", "structures"),
  instanceCount: figure("Instances", "structures"),
  triangleCount: figure("Triangles", "structures"),
  aabbCount: figure("AABBs", "structures"),
  buildCount: figure("Builds", "builds"),
  updateCount: figure("Updates", "builds"),
  builtPrimitiveCount: figure("Primitives built", "builds"),
  divergedLaunchCount: figure("Launches that end differently", "outcomes"),
  stackBytes: figure("Largest stack", "pipelines", "bytes"),
  codeBytes: figure("Code size", "pipelines", "bytes"),
  vgprCount: figure("Most vector registers", "pipelines"),
  instructionCount: figure("Instructions", "shaders"),
  share: figure("Share of the time", "shaders", "share"),
};
export type FigureName = keyof typeof FIGURES;
export const FIGURE_NAMES = Object.keys(FIGURES) as FigureName[];

/** A figure that the capture does not have is absent. */
export type Figures = Partial<Record<FigureName, number>>;

/** The times of a whole frame, by their titles. */
export const TIMES = {
  traceTime: "Tracing",
  buildTime: "Building",
  totalTime: "All work",
} as const;
export type TimeName = keyof typeof TIMES;

export function formatValue(value: number, unit: Unit): string {
  if (unit === "bytes") return formatBytes(value);
  if (unit === "share") return formatShare(value);
  if (unit === "ns") return formatDuration(value);
  const needsDecimals = unit === "ratio" || (!Number.isInteger(value) && Math.abs(value) < 100);
  return needsDecimals ? value.toFixed(2) : formatCount(value);
}

export function addFigures(total: Figures, more: Figures, factor = 1): void {
  for (const name of Object.keys(more) as FigureName[]) {
    const value = more[name];
    if (value !== undefined) total[name] = (total[name] ?? 0) + value * factor;
  }
}

/** A sum is absent if any of its parts is. */
export function sumFigures(parts: readonly Figures[]): Figures {
  const total: Figures = {};
  for (const part of parts) addFigures(total, part);
  for (const name of FIGURE_NAMES) if (parts.some((part) => part[name] === undefined)) delete total[name];
  return total;
}
