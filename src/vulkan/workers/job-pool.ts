import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { type Job, type JobInput, type JobName, type JobResult, movedBuffers, runJob } from "./jobs.ts";

// The program needs processors too, and each thread takes memory.
const SHARE_OF_PROCESSORS = 3 / 4;
const MAX_THREADS = 12;
const MAX_IDLE_MS = 10_000;
// Until jobs have had this much input, starting threads takes longer than it saves.
const INLINE_BYTES = 1 << 19;

// From the sources too, workers run the built file: they do not inherit a TypeScript loader.
const WORKER_URL = new URL("../../../dist/vulkan/workers/worker.js", import.meta.url);

interface Task extends Job {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Jobs that run on one thread, in their order. That thread stays until `JobPool.endSeries`. */
export interface Series {
  worker?: Worker;
}

/** Runs jobs on threads, which start when there is work for them and end when there has long been none. */
export class JobPool {
  readonly maxThreads = Math.min(Math.ceil(availableParallelism() * SHARE_OF_PROCESSORS), MAX_THREADS);
  /** With the tasks that each has been sent. Only a series gives it more than one. */
  readonly #workers = new Map<Worker, Task[]>();
  /** The program waits for its shaders, so they go first. */
  readonly #waiting: Record<JobName, Task[]> = { instrumentStage: [], readLog: [], packTokens: [] };
  readonly #openSeries = new Set<Series>();
  readonly #idleTimer = setTimeout(() => this.#endIdleThreads(), MAX_IDLE_MS).unref();
  #inputBytes = 0;

  /** Much work is about to come. */
  prepare(): void {
    while (this.#workers.size < this.maxThreads) this.#assign(this.#start());
  }

  run<Name extends JobName>(
    name: Name,
    input: JobInput<Name>,
    sizeBytes: number,
    series?: Series,
  ): Promise<JobResult<Name>> {
    this.#inputBytes += sizeBytes;
    if (!series && this.#inputBytes <= INLINE_BYTES)
      return runJob({ name, input }) as Promise<JobResult<Name>>;
    return new Promise<unknown>((resolve, reject) => {
      const task = { name, input, resolve, reject };
      if (series) {
        series.worker ??=
          this.#freeWorker() ?? [...this.#workers].sort(([, a], [, b]) => a.length - b.length)[0][0];
        this.#openSeries.add(series);
        this.#send(series.worker, task);
        return;
      }
      this.#waiting[name].push(task);
      const worker = this.#freeWorker();
      if (worker) this.#assign(worker);
    }) as Promise<JobResult<Name>>;
  }

  endSeries(series: Series): void {
    this.#openSeries.delete(series);
  }

  /** Unfinished jobs never settle. */
  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const workers = [...this.#workers.keys()];
    await Promise.all(workers.map((worker) => worker.removeAllListeners("message").terminate()));
  }

  #freeWorker(): Worker | undefined {
    const idle = [...this.#workers].find(([, tasks]) => tasks.length === 0)?.[0];
    return idle ?? (this.#workers.size < this.maxThreads ? this.#start() : undefined);
  }

  #endIdleThreads(): void {
    const kept = new Set([...this.#openSeries].map(({ worker }) => worker));
    for (const [worker, tasks] of this.#workers) {
      if (tasks.length > 0 || kept.has(worker)) continue;
      this.#workers.delete(worker);
      void worker.terminate();
    }
  }

  #start(): Worker {
    const worker = new Worker(WORKER_URL, { execArgv: [] });
    const sent: Task[] = [];
    this.#workers.set(worker, sent);
    worker.on("message", (result) => {
      sent.shift()?.resolve(result);
      if (sent.length === 0) this.#assign(worker);
    });
    return worker.on("error", (error) => {
      const waiting = Object.values(this.#waiting).flatMap((tasks) => tasks.splice(0));
      for (const task of [...sent, ...waiting]) task.reject(error);
      this.#workers.delete(worker);
    });
  }

  #assign(worker: Worker): void {
    const task = Object.values(this.#waiting)
      .find((tasks) => tasks.length > 0)
      ?.shift();
    this.#idleTimer.refresh();
    if (task) this.#send(worker, task);
  }

  #send(worker: Worker, task: Task): void {
    const sent = this.#workers.get(worker);
    if (!sent) throw new Error("a thread failed in the middle of a series of jobs");
    sent.push(task);
    worker.postMessage({ name: task.name, input: task.input }, movedBuffers(task.input));
  }
}
