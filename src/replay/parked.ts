// Lists of the records that the kernel writes for parked rays. See kernel/trace/parking.ts.

import { PARKED_BLAS, PARKED_BYTES, PARKED_ROW, RAYS_PER_CHUNK } from "./layout.ts";

const ROW = PARKED_ROW / 4;
const BLAS = PARKED_BLAS / 4;

function nextRecord(records: Uint32Array, at: number): number {
  return at + records[at + PARKED_BYTES / 4] / 4;
}

export function awaitedBlases(records: Uint32Array): Set<number> {
  const blases = new Set<number>();
  for (let at = 0; at < records.length; at = nextRecord(records, at)) blases.add(records[at + BLAS]);
  return blases;
}

/** Turns rows of a chunk into rows of its job. */
export function renumberRows(records: Uint32Array, rowOf: (row: number) => number): void {
  for (let at = 0; at < records.length; at = nextRecord(records, at))
    records[at + ROW] = rowOf(records[at + ROW]);
}

export class ParkedRays {
  #records: Uint32Array;
  #length: number;

  constructor(records: Uint32Array = new Uint32Array()) {
    this.#records = records;
    this.#length = records.length;
  }

  get records(): Uint32Array {
    return this.#records.subarray(0, this.#length);
  }

  add(records: Uint32Array): void {
    if (this.#length + records.length > this.#records.length) {
      const grown = new Uint32Array(2 * this.#length + records.length);
      grown.set(this.records);
      this.#records = grown;
    }
    this.#records.set(records, this.#length);
    this.#length += records.length;
  }

  /** Moves the records of up to a chunk of rays whose BLAS has a root to `out`, and returns their rows. */
  take(blasRoots: Uint32Array, out: Uint32Array): number[] {
    const records = this.#records;
    const rows: number[] = [];
    let [kept, taken, at] = [0, 0, 0];
    while (at < this.#length && rows.length < RAYS_PER_CHUNK) {
      const end = nextRecord(records, at);
      if (blasRoots[records[at + BLAS]]) {
        rows.push(records[at + ROW]);
        while (at < end) out[taken++] = records[at++];
      } else while (at < end) records[kept++] = records[at++];
    }
    records.copyWithin(kept, at, this.#length);
    this.#length -= taken;
    return rows;
  }
}
