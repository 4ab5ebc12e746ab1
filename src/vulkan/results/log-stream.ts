// The way of one dispatch's log through a worker, to its clock and the times of its rays.

import type { Dispatch } from "../../model/dispatches.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { JobPool, Series } from "../workers/job-pool.ts";
import type { LogContext, LogResult } from "./laps/reader.ts";
import type { Piece } from "./pieces.ts";

const TIMES_LOST =
  "The clocks in the shaders filled their part of the ray buffer, so later rays have no times. Give that part its largest size with --buffer-size 6GiB, or trace fewer rays in a submit.";

/** A thread reads the logs of all devices. */
let logCount = 0;

export class LogStream {
  readonly context: LogContext;
  readonly #dispatch: Dispatch;
  readonly #pool: JobPool;
  readonly #warnings: WarningLog;
  readonly #id = logCount++;
  readonly #series: Series = {};
  readonly #jobs: Promise<void>[] = [];
  readonly #pages: (ArrayBuffer | undefined)[] = [];
  #takenCount = 0;

  constructor(dispatch: Dispatch, context: LogContext, pool: JobPool, warnings: WarningLog) {
    const { subgroupSize, tokenCount, keptShare } = context;
    this.context = context;
    this.#dispatch = dispatch;
    this.#pool = pool;
    this.#warnings = warnings;
    const untimedRayCount = (keptShare === 0 && tokenCount) || undefined;
    this.#setClock({ subgroupSize, raylessTicks: 0, recordingTicks: 0, moveCount: 0, untimedRayCount });
  }

  /** Resolves once the piece has been read. */
  add({ start, end, blocks, sizeBytes }: Piece<unknown>): Promise<void> {
    const { context } = this;
    const series = end - start < context.entryCount ? this.#series : undefined;
    const reading = this.#pool.run("readLog", { entries: blocks, id: this.#id, context }, sizeBytes, series);
    const job = reading.then(({ pages, clock }) => {
      this.#pages.push(...pages);
      if (!clock) return;
      this.#setClock(clock);
      this.end();
    });
    this.#jobs.push(job);
    return job;
  }

  /** The times for the next piece of its tokens, which come after the whole log. */
  async nextPage(): Promise<ArrayBuffer | undefined> {
    const number = this.#takenCount++;
    for (const job of this.#jobs) if (this.#pages.length <= number) await job;
    const page = this.#pages[number];
    if (page) this.#pages[number] = undefined;
    return page;
  }

  end(): void {
    this.#pool.endSeries(this.#series);
  }

  #setClock(clock: NonNullable<LogResult["clock"]>): void {
    this.#dispatch.clock = { ...clock, sums: [] };
    if (clock.untimedRayCount) this.#warnings.add("shader-times-lost", TIMES_LOST);
  }
}
