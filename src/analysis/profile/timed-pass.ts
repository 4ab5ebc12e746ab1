import type { CaptureTables } from "../../model/capture.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import type { DispatchIndex } from "../../model/common.ts";
import { type Dispatch, launchCount, recordedLaunchCount } from "../../model/dispatches.ts";
import { findPipeline, type ShaderKind, type ShaderStage } from "../../model/pipelines.ts";
import { Activity, type DispatchClock, type TimeSum, Z_95 } from "../../model/shader-times.ts";
import { type Site, sitesOf, sourceText, stageNames, stagesOf } from "../../model/sites.ts";
import { timedRayCount } from "../../model/time-sums.ts";
import { formatShare } from "../../model/units.ts";
import { passTimes } from "./pass-times.ts";
import type { ProfilePart, SiteProfile, TimeFilter, TimeShare } from "./types.ts";

export type ProfiledTables = Pick<CaptureTables, "dispatches" | "pipelines" | "timeline">;
export type PartKey = NonNullable<TimeFilter["part"]>;

/** With more moves than this to a ray, too little of traversal lies between two readings of one clock. */
const MAX_MOVES_PER_RAY = 0.01;
const MIN_NOTED_SLOWDOWN = 1.5;

const LAUNCH_KINDS: Record<Dispatch["kind"], ShaderKind> = {
  "ray-tracing": "raygen",
  compute: "compute",
  graphics: "fragment",
};
const CALLS_OF_KIND: Partial<Record<ShaderKind, "anyHitCount" | "intersectionCount" | "callableCount">> = {
  "any-hit": "anyHitCount",
  intersection: "intersectionCount",
  callable: "callableCount",
};

/** Turns the ticks of one dispatch into shares and times. */
export class TimedPass {
  readonly index: DispatchIndex;
  readonly dispatch: Dispatch;
  readonly clock: DispatchClock;
  readonly stages: ShaderStage[];
  readonly names: string[];
  readonly sites: Site[];
  /** False where the driver moves invocations between subgroups. Shares are then of the shaders' time alone. */
  readonly hasTraversal: boolean;
  /** Of the recorded launches. */
  readonly totalTicks: number;
  readonly timeNs: number | undefined;
  /** What a recorded tick adds to the pass. */
  readonly nsPerTick: number | undefined;
  readonly #launchStage: number;
  /** The rays with times, of those that were traced. */
  readonly #keptShare: number;
  readonly #raylessTicks: number;
  readonly #squaredTicks: number;
  /** Of the recorded run against the others. NaN where there are none. */
  readonly #slowdown: number;

  /** Nothing for a dispatch whose shaders were not timed. */
  static of(tables: ProfiledTables, index: DispatchIndex): TimedPass | undefined {
    const { clock } = tables.dispatches[index];
    const pass = clock && new TimedPass(tables, index, clock);
    return pass && pass.totalTicks > 0 && pass.#launchStage >= 0 ? pass : undefined;
  }

  private constructor(tables: ProfiledTables, index: DispatchIndex, clock: DispatchClock) {
    const dispatch = tables.dispatches[index];
    const { rayCount, lostRayCount, size } = dispatch;
    this.index = index;
    this.dispatch = dispatch;
    this.clock = clock;
    this.stages = stagesOf(tables, dispatch);
    this.names = stageNames(this.stages);
    this.sites = sitesOf(tables, dispatch);
    const group = findPipeline(tables.pipelines, dispatch.pipelineHash)?.groups?.[
      dispatch.bindingTables?.raygen?.groups?.[0] ?? -1
    ];
    this.#launchStage =
      group?.general ?? this.stages.findIndex(({ kind }) => kind === LAUNCH_KINDS[dispatch.kind]);

    const timedCount = timedRayCount(dispatch);
    const keptShare = timedCount < rayCount + lostRayCount ? timedCount / (rayCount + lostRayCount) : 1;
    this.#keptShare = keptShare;
    const recordedShare = (keptShare * recordedLaunchCount(dispatch)) / launchCount(size);
    this.hasTraversal = clock.moveCount * recordedShare <= timedCount * MAX_MOVES_PER_RAY;
    this.#raylessTicks = clock.raylessTicks * keptShare;
    this.totalTicks = this.#raylessTicks + sumOf(this.counted(clock.sums), ({ ticks }) => ticks);
    this.#squaredTicks = sumOf(this.counted(clock.sums), ({ squaredTicks }) => squaredTicks);

    const time = passTimes(tables).get(index);
    const recorded = tables.timeline.spans.find((span) => span.dispatch === index && !span.firstUse);
    this.#slowdown = (recorded?.durationNs ?? Number.NaN) / (time?.medianNs ?? Number.NaN);
    // Where the pass never ran without recording, the clocks say how much of it that was.
    const ownShare = this.totalTicks / (this.totalTicks + clock.recordingTicks * recordedShare);
    this.timeNs =
      time && Math.round(time.medianNs * (time.basis === "recording" && this.hasTraversal ? ownShare : 1));
    this.nsPerTick =
      this.hasTraversal && this.timeNs !== undefined
        ? (this.timeNs * recordedShare) / this.totalTicks
        : undefined;
  }

  /** The shader that took some time. A hit group without a closest-hit shader runs one of rayscope's, which counts as traversal. */
  partOf(activity: number, site: number, stage: number): PartKey {
    if (activity === Activity.launch) return this.sites[site]?.stage ?? this.#launchStage;
    return stage < this.stages.length ? stage : "traversal";
  }

  /** Without what could not be measured. */
  counted<Sum extends TimeSum>(sums: readonly Sum[]): Sum[] {
    return sums.filter(
      ({ activity, site, stage }) => this.hasTraversal || this.partOf(activity, site, stage) !== "traversal",
    );
  }

  byPart<Sum extends TimeSum>(sums: readonly Sum[]): Map<PartKey, Sum[]> {
    return groupBy(this.counted(sums), ({ activity, site, stage }) => this.partOf(activity, site, stage));
  }

  nameOf(part: PartKey): Pick<ProfilePart, "kind" | "name"> {
    return part === "traversal"
      ? { kind: part, name: part }
      : { kind: this.stages[part].kind, name: this.names[part] };
  }

  /** Of the time that no ray holds, the share that belongs to a part. */
  raylessShare(part: PartKey): number {
    return part === this.#launchStage ? this.#raylessTicks / this.totalTicks : 0;
  }

  timeOf(share: number): number | undefined {
    return this.hasTraversal && this.timeNs !== undefined ? Math.round(share * this.timeNs) : undefined;
  }

  shareOf(sums: readonly TimeSum[]): number {
    return sumOf(sums, ({ ticks }) => ticks) / this.totalTicks;
  }

  /** The calls in sums of one shader. A ray names only one of its inner shaders, so those of a kind are scaled to its total. */
  callsIn(part: PartKey, sums: readonly TimeSum[]): number {
    const count = part === "traversal" ? undefined : CALLS_OF_KIND[this.stages[part].kind];
    if (!count)
      return sumOf(sums, (sum) =>
        part !== "traversal" || sum.activity === Activity.traversal ? sum.rayCount : 0,
      );
    return Math.round(sumOf(sums, (sum) => sum[count]) * this.#callScale(count));
  }

  figures(sums: readonly TimeSum[], callCount: number | undefined, extraShare = 0): TimeShare {
    const ticks = sumOf(sums, (sum) => sum.ticks);
    const share = ticks / this.totalTicks + extraShare;
    const lanes = sumOf(sums, ({ laneTicks }) => laneTicks) / ticks;
    return {
      share,
      margin: this.#marginOf(
        share,
        sumOf(sums, ({ squaredTicks }) => squaredTicks),
      ),
      timeNs: this.timeOf(share),
      callCount,
      nsPerCall:
        this.nsPerTick && callCount ? (share * this.totalTicks * this.nsPerTick) / callCount : undefined,
      activeLaneShare: ticks > 0 ? Math.min(1, lanes / this.clock.subgroupSize) : undefined,
    };
  }

  parts(): ProfilePart[] {
    const { kind } = this.dispatch;
    const byPart = this.byPart(this.clock.sums);
    if (this.#raylessTicks > 0 && !byPart.has(this.#launchStage)) byPart.set(this.#launchStage, []);
    // A render pass shades a pixel any number of times.
    const launches =
      kind === "graphics" ? undefined : Math.round(recordedLaunchCount(this.dispatch) * this.#keptShare);
    const parts = [...byPart].map(([part, sums]): ProfilePart => {
      const named = this.nameOf(part);
      const figures = this.figures(
        sums,
        named.kind === LAUNCH_KINDS[kind] ? launches : this.callsIn(part, sums),
        this.raylessShare(part),
      );
      if (part === "traversal") return { ...named, ...figures };
      return { ...named, stage: part, source: sourceText(this.stages[part].source ?? {}), ...figures };
    });
    return parts.sort((a, b) => b.share - a.share);
  }

  /** The sites that began a ray, in their order. */
  siteProfiles(): SiteProfile[] {
    const bySite = groupBy(
      this.clock.sums.filter(({ activity }) => activity !== Activity.launch),
      ({ site }) => site,
    );
    return this.sites.flatMap((site) => {
      const sums = bySite.get(site.site);
      if (!sums) return [];
      const rayCount = this.callsIn("traversal", sums);
      const { share, timeNs, nsPerCall } = this.figures(this.counted(sums), rayCount);
      const traversal = this.byPart(sums).get("traversal");
      return {
        ...site,
        rayCount,
        share,
        timeNs,
        traversalShare: traversal && this.shareOf(traversal),
        nsPerRay: nsPerCall,
      };
    });
  }

  notes(): string[] {
    const { kind } = this.dispatch;
    return [
      !this.hasTraversal &&
        "The driver moves invocations between subgroups, so traversal could not be timed. Shares are of the time in shaders.",
      this.#slowdown >= MIN_NOTED_SLOWDOWN &&
        `Timing and recording made the pass ${this.#slowdown.toFixed(1)} times as slow. The probes' own time is left out, but traversal may still get too large a share, and a shader that only computes too small a one.`,
      kind === "graphics" &&
        "Shares are of the fragment shaders that trace rays, and the time is that of the whole render pass.",
      this.#keptShare < 1 &&
        `Shares are of the first ${formatShare(this.#keptShare, 0)} of the rays, as the others did not fit.`,
    ].flatMap((note) => note || []);
  }

  /** A lap of its own moves a share by what the others lack of the whole, and one of theirs by the share. */
  #marginOf(share: number, squaredTicks: number): number {
    const variance =
      squaredTicks * (1 - share) ** 2 + Math.max(0, this.#squaredTicks - squaredTicks) * share ** 2;
    return (Z_95 * Math.sqrt(variance)) / this.totalTicks;
  }

  readonly #callScales = new Map<string, number>();

  #callScale(count: "anyHitCount" | "intersectionCount" | "callableCount"): number {
    const known = this.#callScales.get(count);
    if (known !== undefined) return known;
    const inner = this.clock.sums.filter(({ activity }) => activity === Activity.inner);
    const named = inner.filter(({ stage }) => CALLS_OF_KIND[this.stages[stage]?.kind] === count);
    const scale = sumOf(inner, (sum) => sum[count]) / (sumOf(named, (sum) => sum[count]) || 1);
    this.#callScales.set(count, scale);
    return scale;
  }
}
