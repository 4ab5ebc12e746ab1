import { Cancelled, type Reporter } from "./progress.ts";

interface Entry<Value> {
  result: Promise<Value>;
  waiting: Set<Reporter>;
}

/** Keeps the latest results by key. Jobs that ask for the same one share the work, which ends with the last of them. */
export class SharedWork<Value> {
  readonly #entries = new Map<string, Entry<Value>>();
  readonly #keptCount: number;

  constructor(keptCount: number) {
    this.#keptCount = keptCount;
  }

  async get(key: unknown, asker: Reporter, compute: (reporter: Reporter) => Promise<Value>): Promise<Value> {
    const name = JSON.stringify(key);
    const entry = this.#entries.get(name) ?? this.#start(name, asker, compute);
    this.#entries.delete(name);
    this.#entries.set(name, entry);
    for (const oldest of [...this.#entries.keys()].slice(0, -this.#keptCount)) this.#entries.delete(oldest);
    entry.waiting.add(asker);
    try {
      return await entry.result;
    } finally {
      entry.waiting.delete(asker);
    }
  }

  #start(name: string, asker: Reporter, compute: (reporter: Reporter) => Promise<Value>): Entry<Value> {
    const waiting = new Set([asker]);
    const forget = (): void => {
      if (this.#entries.get(name)?.waiting === waiting) this.#entries.delete(name);
    };
    const result = compute({
      report(progress) {
        for (const reporter of waiting) {
          try {
            reporter.report(progress);
          } catch {
            waiting.delete(reporter);
          }
        }
        if (waiting.size > 0) return;
        forget();
        throw new Cancelled();
      },
    });
    result.catch(forget);
    return { result, waiting };
  }
}
