// Finds room in the banks for a scene's TLAS and for each job, and tells a thread where everything lies.

import { type Bank, type Banks, type Block, freeBlock, wordsOf } from "./banks.ts";
import type { BlasStore, StoredBlas } from "./blas-store.ts";
import { type JobBank, type JobScene, layOutScratch } from "./jobs.ts";
import type { Lane } from "./lanes.ts";
import type { TallyParts } from "./tally.ts";
import type { BuiltTlas } from "./tlas.ts";

interface BankShare {
  blasRoots: Uint32Array;
  blocks: Block[];
}

/** The BLASes of a scene that are built at some moment. There is always a bank, in which rays can start. */
export interface BuiltBlases {
  byBank: Map<Bank, BankShare>;
  stackDepth: number;
}

export class Placement {
  readonly #banks: Banks;
  readonly #store: BlasStore;
  readonly #tlas: BuiltTlas;
  readonly #blases: readonly StoredBlas[];
  /** Every bank that has some of the BLASes has the TLAS too. */
  readonly #tlasBlocks = new Map<Bank, Block>();
  /** A frame can have thousands of small dispatches in a scene of as many BLASes. */
  #known: { built: BuiltBlases; buildCount: number } | undefined;

  constructor(banks: Banks, store: BlasStore, tlas: BuiltTlas, blases: readonly StoredBlas[]) {
    this.#banks = banks;
    this.#store = store;
    this.#tlas = tlas;
    this.#blases = blases;
  }

  builtBlases(): BuiltBlases {
    this.#banks.checkOpen();
    const { buildCount } = this.#store;
    if (this.#known?.buildCount !== buildCount) this.#known = { built: this.#findBuilt(), buildCount };
    return this.#known.built;
  }

  #findBuilt(): BuiltBlases {
    const byBank = new Map<Bank, BankShare>();
    const shareOf = (bank: Bank): BankShare => {
      const share = byBank.get(bank) ?? { blasRoots: new Uint32Array(this.#blases.length), blocks: [] };
      byBank.set(bank, share);
      return share;
    };
    let stackDepth = 0;
    for (const [position, { built }] of this.#blases.entries()) {
      if (!built) continue;
      const { blasRoots, blocks } = shareOf(built.block.bank);
      blasRoots[position] = built.block.address + built.root;
      blocks.push(built.block);
      stackDepth = Math.max(stackDepth, built.stackDepth);
    }
    if (byBank.size === 0) shareOf(this.#banks.roomFor(0));
    return { byBank, stackDepth };
  }

  /** Lends a lane its workspaces until `send` is done. */
  async withJob<Result>(
    lane: Lane,
    { byBank, stackDepth }: BuiltBlases,
    rayCount: number,
    tally: TallyParts | undefined,
    send: (scene: JobScene) => Promise<Result>,
  ): Promise<Result> {
    const { image, geometriesOffset } = this.#tlas;
    const scratch = layOutScratch(rayCount, this.#blases.length, image.stackDepth, stackDepth);
    const scratchBlocks: Block[] = [];
    try {
      // All that can fail comes first, as a lane is taken to have whatever was listed for it.
      for (const bank of byBank.keys()) {
        if (!this.#tlasBlocks.has(bank)) this.#tlasBlocks.set(bank, bank.load(image));
        scratchBlocks.push(bank.allocate(scratch.bytes));
        tally?.reserve(lane, bank);
      }
      const banks = [...byBank].map(([bank, { blasRoots, blocks }], at): JobBank => {
        const tlas = this.#tlasBlocks.get(bank) as Block;
        const isShared = this.#banks.areSharedWith(lane);
        return {
          index: bank.index,
          memory: isShared ? firstSentTo(lane, [bank])[0]?.memory : undefined,
          missing: isShared ? [] : firstSentTo(lane, [tlas, ...blocks]).map(copyOfBlock),
          endBytes: bank.endBytes,
          tlas: tlas.address,
          blasRoots,
          scratch: scratchBlocks[at].address,
          tally: tally?.use(lane, bank),
        };
      });
      return await send({
        banks,
        root: image.root,
        geometries: geometriesOffset,
        scratch,
        tally: tally?.size,
      });
    } finally {
      for (const block of scratchBlocks) freeBlock(block);
    }
  }

  free(): void {
    for (const block of this.#tlasBlocks.values()) freeBlock(block);
  }
}

/** Those that a lane has not been sent. From now on it counts as having them. */
function firstSentTo<Part extends Bank | Block>(lane: Lane, parts: Part[]): Part[] {
  const missing = [...new Set(parts)].filter((part) => !lane.sent.has(part));
  for (const part of missing) lane.sent.add(part);
  return missing;
}

function copyOfBlock(block: Block): JobBank["missing"][number] {
  return { address: block.address, words: wordsOf(block).slice() };
}
