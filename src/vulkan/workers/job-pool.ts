import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { type Job, type JobInput, type JobName, type JobResult, runJob } from "./jobs.ts";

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

/** Runs jobs on threads, which start when there is work for them and end when there has long been none. */
export class JobPool {
  readonly #maxThreads = Math.min(Math.ceil(availableParallelism() * SHARE_OF_PROCESSORS), MAX_THREADS);
  /** With the task that each is running. */
  readonly #workers = new Map<Worker, Task | undefined>();
  /** The program waits for its shaders, so they go first. */
  readonly #waiting: Record<JobName, Task[]> = { instrumentStage: [], packTokens: [] };
  readonly #idleTimer = setTimeout(() => this.#endIdleThreads(), MAX_IDLE_MS).unref();
  #inputBytes = 0;

  /** Much work is about to come. */
  prepare(): void {
    while (this.#workers.size < this.#maxThreads) this.#assign(this.#start());
  }

  run<Name extends JobName>(name: Name, input: JobInput<Name>, sizeBytes: number): Promise<JobResult<Name>> {
    this.#inputBytes += sizeBytes;
    if (this.#inputBytes <= INLINE_BYTES) return runJob({ name, input }) as Promise<JobResult<Name>>;
    return new Promise<unknown>((resolve, reject) => {
      this.#waiting[name].push({ name, input, resolve, reject });
      const idle = [...this.#workers].find(([, task]) => !task)?.[0];
      if (idle || this.#workers.size < this.#maxThreads) this.#assign(idle ?? this.#start());
    }) as Promise<JobResult<Name>>;
  }

  /** Unfinished jobs never settle. */
  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const workers = [...this.#workers.keys()];
    await Promise.all(workers.map((worker) => worker.removeAllListeners("message").terminate()));
  }

  #endIdleThreads(): void {
    for (const [worker, task] of this.#workers) {
      if (task) continue;
      this.#workers.delete(worker);
      void worker.terminate();
    }
  }

  #start(): Worker {
    const worker = new Worker(WORKER_URL, { execArgv: [] });
    worker.on("message", (result) => {
      this.#workers.get(worker)?.resolve(result);
      this.#assign(worker);
    });
    return worker.on("error", (error) => {
      const waiting = Object.values(this.#waiting).flatMap((tasks) => tasks.splice(0));
      for (const task of [this.#workers.get(worker), ...waiting]) task?.reject(error);
      this.#workers.delete(worker);
    });
  }

  #assign(worker: Worker): void {
    const task = Object.values(this.#waiting)
      .find((tasks) => tasks.length > 0)
      ?.shift();
    this.#workers.set(worker, task);
    this.#idleTimer.refresh();
    if (task) worker.postMessage({ name: task.name, input: task.input });
  }
}
