import { isFiltered, type RayFilter } from "../analysis/paths/filter.ts";
import { countRays, mergeGroups, type RayGroup } from "../analysis/paths/groups.ts";
import { RAY_GROUPINGS, type RayGrouping } from "../analysis/paths/kinds.ts";
import { type FramePart, frameParts, splitsOf } from "../analysis/profile/index.ts";
import {
  addTreeStatistics,
  type BuildGroup,
  buildStatistics,
  type DispatchStatistics,
  dispatchStatistics,
  type PipelineStatistics,
  pipelineStatistics,
  type SceneStatistics,
  sceneStatistics,
} from "../analysis/statistics/index.ts";
import { type Summary, summarize } from "../analysis/statistics/summary.ts";
import { type FrameTimes, frameTimes, type TimeTotals, timeTotals } from "../analysis/timing/index.ts";
import type { Capture } from "../model/capture.ts";
import { InputError } from "../model/errors.ts";
import type { WorkOptions } from "./work.ts";

export interface InfoOptions extends RayFilter, Pick<WorkOptions, "pool"> {
  /** Adds tree statistics even where the trees must be modelled, which is slow. */
  full?: boolean;
  /** What to count the rays by. With `full` or a filter, by default their site, bounce and kind. */
  by?: readonly RayGrouping[];
}

export interface Info extends Pick<Capture, "format" | "origin" | "warnings">, SceneStatistics {
  summary: Summary;
  builds: BuildGroup[];
  dispatches: DispatchStatistics[];
  /** Only with `by`, `full` or a filter, as it needs every ray to be read. */
  rayGroups?: RayGroup[];
  pipelines: PipelineStatistics[];
  stages: TimeTotals["stages"];
  /** Traversal and each shader, over all passes. Absent where no shader was timed. */
  parts?: FramePart[];
  /** Absent where nothing was timed. */
  timing?: Pick<TimeTotals, "clock" | "pipelines" | "labels"> & { perFrame: FrameTimes };
}

async function rayGroupsOf(capture: Capture, options: InfoOptions): Promise<RayGroup[] | undefined> {
  const isWanted = options.by || isFiltered(options) || (options.full && capture.dispatches.length > 0);
  if (!isWanted) return undefined;
  const { by = ["site", "bounce", "kind"], kind, bounce, site } = options;
  const wrong = by.find((field) => !RAY_GROUPINGS.includes(field));
  if (wrong)
    throw new InputError(`Rays cannot be counted by "${wrong}". Choose from ${RAY_GROUPINGS.join(", ")}.`);
  return mergeGroups(await countRays(capture, { kind, bounce, site }), by);
}

/** What a capture holds: its structures, builds, dispatches, pipelines and times. By default it reads no rays. */
export async function info(capture: Capture, options: InfoOptions = {}): Promise<Info> {
  const scene = await sceneStatistics(capture);
  if (options.full) {
    // Loading replay would add a fifth to the time of a plain `info`.
    const { withReplay } = await import("./work.ts");
    await withReplay(capture, options, (replay) =>
      addTreeStatistics(capture, scene, (build) =>
        capture.builds[build].hasTree ? capture.readTree(build) : replay.tree(build),
      ),
    );
  } else await addTreeStatistics(capture, scene);
  const { stages, clock, pipelines, labels } = timeTotals(capture);
  const parts = frameParts(splitsOf(capture));
  const isTimed = capture.timeline.spans.length > 0;
  return {
    format: capture.format,
    origin: capture.origin,
    summary: summarize(capture),
    ...scene,
    builds: buildStatistics(capture),
    dispatches: dispatchStatistics(capture),
    rayGroups: await rayGroupsOf(capture, options),
    pipelines: pipelineStatistics(capture),
    stages,
    parts: parts.length > 0 ? parts : undefined,
    timing: isTimed ? { clock, pipelines, labels, perFrame: frameTimes(capture) } : undefined,
    warnings: capture.warnings,
  };
}
