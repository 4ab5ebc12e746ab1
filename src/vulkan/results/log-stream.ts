// The way of one dispatch's log through the workers, to its clock and the times of its rays.

import { sumOf } from "../../model/collections.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import { clamp } from "../../model/vectors.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { JobPool, Series } from "../workers/job-pool.ts";
import type { TokenJob } from "../workers/pack-tokens.ts";
import type { LogContext, LogResult, Shard } from "./laps/reader.ts";
import type { Piece } from "./pieces.ts";

const TIMES_LOST =
  "The clocks in the shaders filled their part of the ray buffer, so later rays have no times. Give that part its largest size with --buffer-size 6GiB, or trace fewer rays in a submit.";

/** Several times the entries that a GPU writes while one of its subgroups runs. */
const TURN_ENTRIES = 2 ** 20;
const MIN_TURNS_PER_SHARD = 2;
/** Every shard reads the whole log, so more would gain little. */
const MAX_SHARDS = 4;
/** The other threads pack rays meanwhile. */
const THREADS_PER_SHARD = 2;

type Clock = NonNullable<LogResult["clock"]>;
export type PageTimes = Pick<TokenJob, "times" | "timedCount">;

/** What has come of a shard. */
interface Reading {
  id: number;
  shard: Shard;
  series: Series;
  jobs: Promise<void>[];
  pages: (ArrayBuffer | undefined)[];
  clock?: Clock;
}

/** A thread reads the logs of all devices. */
let readingCount = 0;

export class LogStream {
  readonly context: LogContext;
  readonly #dispatch: Dispatch;
  readonly #pool: JobPool;
  readonly #warnings: WarningLog;
  readonly #readings: Reading[];
  #takenCount = 0;

  constructor(
    dispatch: Dispatch,
    context: LogContext,
    pool: JobPool,
    warnings: WarningLog,
    turnEntries = TURN_ENTRIES,
  ) {
    const { subgroupSize, entryCount, tokenCount, keptShare } = context;
    this.context = context;
    this.#dispatch = dispatch;
    this.#pool = pool;
    this.#warnings = warnings;
    const useful = Math.min(
      entryCount / (MIN_TURNS_PER_SHARD * turnEntries),
      pool.maxThreads / THREADS_PER_SHARD,
    );
    const count = clamp(Math.floor(useful), 1, MAX_SHARDS);
    this.#readings = Array.from({ length: count }, (_, index) => ({
      id: readingCount++,
      shard: { index, count, turnEntries },
      series: {},
      jobs: [],
      pages: [],
    }));
    const untimedRayCount = keptShare === 0 ? tokenCount : 0;
    this.#setClock([{ subgroupSize, raylessTicks: 0, recordingTicks: 0, moveCount: 0, untimedRayCount }]);
  }

  /** Resolves once the piece has been read. */
  async add(piece: Piece<unknown>): Promise<void> {
    await Promise.all(this.#readings.map((reading) => this.#read(reading, piece)));
  }

  /** The times for the next piece of its tokens, which come after the whole log. */
  async nextPage({ firstRay, tokenCount }: Pick<TokenJob, "firstRay" | "tokenCount">): Promise<PageTimes> {
    const number = this.#takenCount++;
    const times: ArrayBuffer[] = [];
    let timedCount = tokenCount;
    for (const reading of this.#readings) {
      const { jobs, pages } = reading;
      for (const job of jobs) if (pages.length <= number) await job;
      const page = pages[number];
      if (!page) return {};
      pages[number] = undefined;
      times.push(page);
      const untimedCount = reading.clock?.untimedRayCount ?? 0;
      timedCount = Math.min(timedCount, this.context.tokenCount - untimedCount - firstRay);
    }
    return { times, timedCount };
  }

  end(): void {
    for (const { series } of this.#readings) this.#pool.endSeries(series);
  }

  #read(reading: Reading, { start, end, blocks, sizeBytes }: Piece<unknown>): Promise<void> {
    const { context } = this;
    const { id, shard } = reading;
    const series = end - start < context.entryCount ? reading.series : undefined;
    const job = this.#pool
      .run("readLog", { entries: blocks, id, context, shard }, sizeBytes, series)
      .then((result) => {
        reading.pages.push(...result.pages);
        reading.clock = result.clock;
        const clocks = this.#readings.flatMap(({ clock }) => clock ?? []);
        if (clocks.length < shard.count) return;
        this.#setClock(clocks);
        this.end();
      });
    reading.jobs.push(job);
    return job;
  }

  #setClock(clocks: Clock[]): void {
    const untimedRayCount = Math.max(...clocks.map((clock) => clock.untimedRayCount ?? 0)) || undefined;
    this.#dispatch.clock = {
      subgroupSize: clocks[0].subgroupSize,
      raylessTicks: sumOf(clocks, ({ raylessTicks }) => raylessTicks),
      recordingTicks: sumOf(clocks, ({ recordingTicks }) => recordingTicks),
      moveCount: sumOf(clocks, ({ moveCount }) => moveCount),
      untimedRayCount,
      sums: [],
    };
    if (untimedRayCount) this.#warnings.add("shader-times-lost", TIMES_LOST);
  }
}
