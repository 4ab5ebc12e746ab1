import type { WorkerPool } from "./api.ts";
import type { BlasDescription } from "./description.ts";
import type { BlasImage } from "./image.ts";
import { type Lane, LocalLane, RemoteLane } from "./lanes.ts";

// One thread reads the rays for all workers, and cannot keep more of them busy.
export const MAX_WORKERS = 16;
// It also bounds each BLAS and copies it in and out, which takes over a tenth as long as the build.
const MAX_BUILDING_WORKERS = 8;
// A smaller BLAS is built sooner than it is sent to a worker and back.
const MIN_PRIMITIVES_FOR_WORKER = 256;
// A build needs four times the memory of its result, and a worker a copy of its input. These bound both.
const BUILDS_PER_WORKER = 2;
const PRIMITIVES_IN_BUILDS = 2_000_000;

/** The threads of an engine. It shares out work. */
export class ThreadPool {
  readonly local = new LocalLane();
  readonly #pool: WorkerPool | undefined;
  readonly #workers: RemoteLane[] = [];
  readonly #waitingBuilds = new Set<{ primitiveCount: number; start(): void }>();
  readonly #underWay = { builds: 0, primitives: 0 };

  constructor(pool?: WorkerPool) {
    this.#pool = pool;
  }

  get size(): number {
    return Math.min(this.#pool?.size || 1, MAX_WORKERS);
  }

  get hasWorkers(): boolean {
    return Boolean(this.#pool?.size);
  }

  get isIdle(): boolean {
    return [this.local, ...this.#workers].every(({ pending }) => pending === 0);
  }

  /** The least busy of the first `maxWorkers`, or a new one where all are busy. It is `avoided` only if it must be. */
  pick(maxWorkers = this.size, avoided?: Lane): Lane {
    if (!this.#pool?.size || maxWorkers < 1) return this.local;
    const [idlest] = this.#workers
      .slice(0, maxWorkers)
      .sort((a, b) => Number(a === avoided) - Number(b === avoided) || a.pending - b.pending);
    const isFull = this.#workers.length >= Math.min(maxWorkers, this.size);
    if (idlest && (idlest.pending === 0 || isFull)) return idlest;
    const worker = new RemoteLane(this.#pool);
    this.#workers.push(worker);
    return worker;
  }

  async build(blas: BlasDescription, primitiveCount: number): Promise<BlasImage> {
    await new Promise<void>((start) => {
      this.#waitingBuilds.add({ primitiveCount, start });
      this.#startBuilds();
    });
    try {
      return await (primitiveCount < MIN_PRIMITIVES_FOR_WORKER
        ? this.local
        : this.pick(MAX_BUILDING_WORKERS)
      ).call("build", [blas]);
    } finally {
      this.#underWay.builds--;
      this.#underWay.primitives -= primitiveCount;
      this.#startBuilds();
    }
  }

  close(): void {
    for (const worker of this.#workers) worker.close();
  }

  #startBuilds(): void {
    const underWay = this.#underWay;
    for (const build of this.#waitingBuilds) {
      const isFull =
        underWay.builds >= Math.min(this.size, MAX_BUILDING_WORKERS) * BUILDS_PER_WORKER ||
        underWay.primitives >= PRIMITIVES_IN_BUILDS;
      if (isFull) return;
      this.#waitingBuilds.delete(build);
      underWay.builds++;
      underWay.primitives += build.primitiveCount;
      build.start();
    }
  }
}
