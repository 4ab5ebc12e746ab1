import type { WorkerPool } from "./api.ts";
import { type Lane, LocalLane, RemoteLane } from "./lanes.ts";

/** The threads of an engine. It shares out work, and frees an image on all of them once no scene uses it. */
export class ThreadPool {
  readonly local = new LocalLane();
  readonly #pool: WorkerPool | undefined;
  readonly #workers: RemoteLane[] = [];
  readonly #users = new Map<number, number>();
  #lastId = 0;

  constructor(pool?: WorkerPool) {
    this.#pool = pool;
  }

  get size(): number {
    return this.#pool?.size || 1;
  }

  get lanes(): Lane[] {
    return [this.local, ...this.#workers];
  }

  newId(): number {
    return ++this.#lastId;
  }

  /** The least busy of the first `most` workers, or a new one where all are busy. */
  pick(most = this.size): Lane {
    if (!this.#pool?.size) return this.local;
    const [idlest] = this.#workers.slice(0, most).sort((a, b) => a.pending - b.pending);
    if (idlest && (idlest.pending === 0 || this.#workers.length >= Math.min(most, this.size))) return idlest;
    const worker = new RemoteLane(this.#pool);
    this.#workers.push(worker);
    return worker;
  }

  retain(ids: Iterable<number>): void {
    for (const id of ids) this.#users.set(id, (this.#users.get(id) ?? 0) + 1);
  }

  release(ids: Iterable<number>): void {
    const unused: number[] = [];
    for (const id of ids) {
      const users = (this.#users.get(id) ?? 1) - 1;
      if (users > 0) this.#users.set(id, users);
      else if (this.#users.delete(id)) unused.push(id);
    }
    for (const lane of this.lanes) {
      const held = unused.filter((id) => lane.loaded.delete(id));
      // A lane that fails here has ended, and its memory with it.
      if (held.length > 0) lane.call("unload", [held]).catch(() => {});
    }
  }

  close(): void {
    for (const worker of this.#workers) worker.close();
  }
}
