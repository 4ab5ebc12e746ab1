// All that a diff or a budget needs of one capture, as plain data.

import type { Capture, Device, FormatName } from "../../model/capture.ts";
import { sumOf } from "../../model/collections.ts";
import { hex64, type Size3 } from "../../model/common.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import type { Pipeline, PipelineKind } from "../../model/pipelines.ts";
import { stagesOf } from "../../model/sites.ts";
import { byStart, isLabel, type Span, Stage } from "../../model/timeline.ts";
import type { CaptureReplay } from "../../replay/index.ts";
import type { FramePart } from "../profile/index.ts";
import { hasBuildHistory } from "../statistics/build-history.ts";
import { summarize } from "../statistics/summary.ts";
import { framePeriods, frameTime } from "../timing/frame-times.ts";
import { type FrameTime, frameTimes } from "../timing/index.ts";
import { addFigures, type Figures, sumFigures, type TimeName } from "./figures.ts";
import { type Tables, tablesReader } from "./inputs/records.ts";
import { profileShaders, type ShaderProfile } from "./inputs/shaders.ts";
import { type ObjectProfile, profileObjects } from "./objects.ts";
import { profileParts } from "./shader-times.ts";
import { measureTraversal, type TraversalOptions } from "./traversal.ts";

/** A stage, a debug label with all that is inside it, or a pipeline. */
export interface PassProfile {
  name: string;
  figures: Figures;
  time?: FrameTime;
}

export interface PipelineProfile extends PassProfile {
  apiHash: bigint;
  kind?: PipelineKind;
  /** False where `name` is only its hash. */
  named: boolean;
  shaderHashes: bigint[];
  shaders: ShaderProfile[];
  flags?: number;
  maxRecursionDepth?: number;
  /** Those of its dispatch with most rays. */
  tables: Tables;
}

/** What must be alike in two captures for their figures to be comparable. */
export interface Conditions {
  format: FormatName;
  device?: Device;
  clock: "gpu" | "cpu";
  /** The captured frames, which figures of rays and builds are divided by. */
  frameCount: number;
  /** Whether those include the program's first frame, and so the builds of its start. */
  hasFirstFrame?: boolean;
  /** The distinct sizes and scales of its dispatches. */
  launches: { size: Size3; resolutionScale: number; workgroupSize?: Size3 }[];
  lostRayCount: number;
  damaged: boolean;
  hasDriverTrees: boolean;
  /** Set where modelled figures were scaled up from this part of the rays. */
  sampleShare?: number;
}

export interface Profile {
  conditions: Conditions;
  totals: Figures;
  times: Partial<Record<TimeName, FrameTime>>;
  objects: ObjectProfile[];
  stages: PassProfile[];
  labels: PassProfile[];
  pipelines: PipelineProfile[];
  /** Traversal and each shader, where they were timed. */
  parts: FramePart[];
}

export interface ProfileOptions extends TraversalOptions {
  /** Without it there are no modelled figures. */
  replay?: CaptureReplay;
}

/** Sums the figures of the dispatches that `chosen` picks. There are none where it picks none. */
type RayFigures = (chosen: (dispatch: Dispatch) => boolean) => Figures;

function rayFigures(
  dispatches: readonly Dispatch[],
  replayed: Figures[] | undefined,
  frameCount: number,
): RayFigures {
  const rows = dispatches.map(({ rayCount, hitCount, anyHitCount, intersectionCount }, index) => ({
    dispatchCount: 1,
    rayCount,
    hitCount,
    anyHitCount,
    intersectionCount,
    ...replayed?.[index],
  }));
  return (chosen) => {
    const figures: Figures = {};
    addFigures(figures, sumFigures(rows.filter((_, index) => chosen(dispatches[index]))), 1 / frameCount);
    if (figures.work !== undefined && figures.rayCount) figures.workPerRay = figures.work / figures.rayCount;
    return figures;
  };
}

function sceneTotals(capture: Capture, objects: readonly ObjectProfile[]): Figures {
  if (objects.length === 0) return {};
  const { structureBytes, blasCount, instanceCount, triangleCount, aabbCount } = summarize(capture);
  const { buildCount, updateCount, builtPrimitiveCount } = sumFigures(objects.map(({ figures }) => figures));
  return {
    structureBytes,
    blasCount,
    instanceCount,
    triangleCount,
    aabbCount,
    buildCount,
    updateCount,
    builtPrimitiveCount,
  };
}

function frameTotals({ timeline, dispatches }: Capture): Profile["times"] {
  const periods = framePeriods(timeline.spans.toSorted(byStart));
  const tracing = new Set<bigint | undefined>(dispatches.flatMap(({ pipelineHash }) => pipelineHash ?? []));
  const timeOf = (spans: readonly Span[]): FrameTime | undefined =>
    spans.length > 0 ? frameTime(spans, periods) : undefined;
  const traces = periods.spans.filter(
    ({ stage, dispatch, pipelineHash }) =>
      stage === Stage.rays || dispatch !== undefined || tracing.has(pipelineHash),
  );
  // A loading screen, or a read-back at the end, is no frame of the kind that is being compared.
  const traced = new Set(traces.map(periods.periodOf));
  const inFrames = periods.spans.filter((span) => traced.size === 0 || traced.has(periods.periodOf(span)));
  return {
    traceTime: timeOf(traces),
    buildTime: timeOf(periods.spans.filter(({ stage }) => stage === Stage.build)),
    // A frame's own span, like a label on a queue, also covers the time in which the GPU waited.
    totalTime: timeOf(inFrames.filter((span) => span.stage !== Stage.frame && !isLabel(span))),
  };
}

function compiledFigures({ functions }: Pipeline): Figures {
  const known = (field: "stackBytes" | "codeBytes" | "vgprCount"): number[] =>
    functions.flatMap((each) => (each.synthetic ? [] : (each[field] ?? [])));
  const over = (values: number[], combine: (a: number, b: number) => number): number | undefined =>
    values.length > 0 ? values.reduce((a, b) => combine(a, b)) : undefined;
  return {
    stackBytes: over(known("stackBytes"), Math.max),
    codeBytes: over(known("codeBytes"), (a, b) => a + b),
    vgprCount: over(known("vgprCount"), Math.max),
  };
}

function profilePasses(
  capture: Capture,
  raysOf: RayFigures,
): Pick<Profile, "stages" | "labels" | "pipelines"> {
  const times = frameTimes(capture);
  const labelTimes = new Map(times.labels.map(({ name, ...time }) => [name, time]));
  const paths = new Set([...labelTimes.keys(), ...capture.dispatches.flatMap(({ label }) => label || [])]);
  const timed = new Map(times.pipelines.map(({ apiHash, name, ...time }) => [apiHash, { name, time }]));
  const listed = new Map(capture.pipelines.map((pipeline) => [pipeline.apiHash, pipeline]));
  const tablesOf = tablesReader(capture);
  const byRays = [...capture.dispatches.entries()].sort(([, a], [, b]) => a.rayCount - b.rayCount);
  const busiest = new Map(byRays.map(([index, { pipelineHash }]) => [pipelineHash, index]));
  return {
    stages: times.stages.map(({ name, ...time }) => ({ name, figures: {}, time })),
    labels: [...paths].map((name) => ({
      name,
      figures: raysOf(({ label = "" }) => label === name || label.startsWith(`${name}/`)),
      time: labelTimes.get(name),
    })),
    pipelines: [...new Set([...timed.keys(), ...listed.keys()])].map((apiHash) => {
      const pipeline = listed.get(apiHash);
      const dispatch = busiest.get(apiHash);
      const name = pipeline?.name || timed.get(apiHash)?.name || hex64(apiHash);
      return {
        name,
        named: name !== hex64(apiHash),
        apiHash,
        kind: pipeline?.kind,
        shaders: profileShaders(pipeline?.stages ?? []),
        flags: pipeline?.flags,
        maxRecursionDepth: pipeline?.maxRecursionDepth,
        tables: dispatch === undefined ? {} : tablesOf(dispatch),
        shaderHashes: [
          ...(pipeline?.stages?.flatMap(({ codeHash }) => codeHash ?? []) ?? []),
          ...(pipeline?.functions.map(({ internalHash }) => internalHash) ?? []),
        ],
        figures: {
          ...raysOf(({ pipelineHash }) => pipelineHash === apiHash),
          ...(pipeline && compiledFigures(pipeline)),
        },
        time: timed.get(apiHash)?.time,
      };
    }),
  };
}

export async function profileCapture(capture: Capture, options: ProfileOptions = {}): Promise<Profile> {
  const { origin, dispatches, builds } = capture;
  const frameCount = origin.frames?.length || 1;
  const canReplay = dispatches.some(({ rayCount, tlasBuilds }) => rayCount > 0 && tlasBuilds.length > 0);
  const traversal =
    options.replay && canReplay ? await measureTraversal(capture, options.replay, options) : undefined;
  const objects = await profileObjects(capture, traversal, frameCount);
  const raysOf = rayFigures(dispatches, traversal?.dispatches, frameCount);
  const launches = new Map(
    dispatches.map((dispatch) => {
      const { size, resolutionScale } = dispatch;
      const workgroupSize = stagesOf(capture, dispatch)[0]?.traits?.workgroupSize;
      return [`${size}/${resolutionScale}/${workgroupSize}`, { size, resolutionScale, workgroupSize }];
    }),
  );
  return {
    conditions: {
      format: capture.format,
      device: origin.device,
      clock: capture.timeline.clock ?? "gpu",
      frameCount,
      hasFirstFrame: hasBuildHistory(capture) ? origin.frames?.includes(0) : undefined,
      launches: [...launches.values()],
      lostRayCount: sumOf(dispatches, ({ lostRayCount }) => lostRayCount),
      damaged: capture.warnings.some(({ code }) => code === "file-damaged"),
      hasDriverTrees: builds.some(({ hasTree }) => hasTree),
      sampleShare: traversal?.sampleShare,
    },
    totals: { ...raysOf(() => true), ...sceneTotals(capture, objects) },
    times: frameTotals(capture),
    objects,
    ...profilePasses(capture, raysOf),
    parts: profileParts(capture),
  };
}
