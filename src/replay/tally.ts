import { type Bank, type Block, freeBlock, wordsOf } from "./banks.ts";
import { type JobBank, type TallySize, tallyBytes } from "./jobs.ts";
import type { Lane } from "./lanes.ts";

/** The rows of all rays, the instances and the geometries; then tests and final hits per primitive. */
export interface RawTally {
  /** Each count is two words, the lower first. */
  rows: Uint32Array;
  primitives: Uint32Array;
}

interface Part {
  lane: Lane;
  block: Block;
  isUsed: boolean;
}

/** The parts of a tally. Each thread adds to one of its own, in each bank. */
export class TallyParts {
  readonly size: TallySize;
  rayCount = 0;
  #parts: Part[] = [];

  constructor(size: TallySize) {
    this.size = size;
  }

  reserve(lane: Lane, bank: Bank): Part {
    let part = this.#parts.find((one) => one.lane === lane && one.block.bank === bank);
    if (!part) {
      part = { lane, block: bank.allocate(tallyBytes(this.size)), isUsed: false };
      this.#parts.push(part);
    }
    return part;
  }

  /** For a job that is about to be sent. The first to use a part clears it. */
  use(lane: Lane, bank: Bank): JobBank["tally"] {
    const part = this.reserve(lane, bank);
    const isNew = !part.isUsed;
    part.isUsed = true;
    return { address: part.block.address, isNew };
  }

  /** Fetches the parts that are not in shared memory. What `sum` is given is valid during the call. */
  async read<Sum>(isShared: (lane: Lane) => boolean, sum: (parts: RawTally[]) => Sum): Promise<Sum> {
    const parts = this.#parts.filter(({ isUsed }) => isUsed);
    const copies = await Promise.all(
      parts.map(({ lane, block }) =>
        isShared(lane) ? undefined : lane.call("read", [block.bank.index, block.address, block.bytes]),
      ),
    );
    const rowBytes = tallyBytes({ ...this.size, primitives: 0 });
    return sum(
      parts.map(({ block }, at) => {
        const { buffer, byteOffset } = copies[at] ?? wordsOf(block);
        return {
          rows: new Uint32Array(buffer, byteOffset, rowBytes / 4),
          primitives: new Uint32Array(buffer, byteOffset + rowBytes, this.size.primitives * 2),
        };
      }),
    );
  }

  free(): void {
    for (const { block } of this.#parts) freeBlock(block);
    this.#parts = [];
  }
}
