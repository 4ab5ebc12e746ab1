export interface MemoryRange {
  address: bigint;
  sizeBytes: number;
}

interface PendingWrite<Owner> extends MemoryRange {
  command: number;
  owner: Owner;
}

const PAGE_BITS = 18n;

function* pagesOf({ address, sizeBytes }: MemoryRange): Generator<number> {
  const last = Number((address + BigInt(sizeBytes - 1)) >> PAGE_BITS);
  for (let page = Number(address >> PAGE_BITS); page <= last; page++) yield page;
}

function overlapBytes(a: MemoryRange, b: MemoryRange): number {
  const apart = Number(b.address - a.address);
  return Math.min(a.sizeBytes, apart + b.sizeBytes) - Math.max(0, apart);
}

/** The writes of numbered commands that may still be running. */
export class PendingWrites<Owner> {
  /** Most are waited for before anything asks about them, and are never sorted into pages. */
  #unsorted: PendingWrite<Owner>[] = [];
  readonly #byPage = new Map<number, PendingWrite<Owner>[]>();
  #latest = 0;
  #finished = 0;

  get isEmpty(): boolean {
    return this.#finished >= this.#latest;
  }

  add(command: number, { address, sizeBytes }: MemoryRange, owner: Owner): void {
    if (!address || sizeBytes === 0) return;
    this.#unsorted.push({ address, sizeBytes, command, owner });
    this.#latest = command;
  }

  /** This command is over, and so are all before it. */
  finish(command: number): void {
    this.#finished = command;
    if (!this.isEmpty) return;
    this.#unsorted = [];
    this.#byPage.clear();
  }

  find(range: MemoryRange, minOverlapBytes: number): { owner: Owner } | undefined {
    if (this.isEmpty || !range.address || range.sizeBytes === 0) return undefined;
    for (const write of this.#unsorted.splice(0)) {
      for (const page of pagesOf(write)) {
        if (!this.#byPage.get(page)?.push(write)) this.#byPage.set(page, [write]);
      }
    }
    // A write that must cover all of it covers its first byte.
    for (const page of pagesOf(minOverlapBytes < range.sizeBytes ? range : { ...range, sizeBytes: 1 })) {
      const found = this.#byPage
        .get(page)
        ?.findLast(
          (write) => write.command > this.#finished && overlapBytes(range, write) >= minOverlapBytes,
        );
      if (found) return found;
    }
    return undefined;
  }
}
