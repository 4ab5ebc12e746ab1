// A WebAssembly memory ends at 4 GiB, so an engine has as many as its trees need. The calling thread lays them out.

import { formatBytes } from "../model/units.ts";
import { type Image, loadImage } from "./image.ts";
import { HEAP_START, READ_AHEAD_BYTES } from "./layout.ts";
import { TooLargeError } from "./limits.ts";
import { createMemory, growTo, isShared, MAX_MEMORY_BYTES, viewIn } from "./wasm.ts";

const ALIGNMENT_BYTES = 128;
/** The rest of a bank is for TLASes, tallies and the workspaces of threads. */
const BLAS_BYTES_PER_BANK = 2 * 2 ** 30;

export interface Block {
  bank: Bank;
  address: number;
  bytes: number;
}

/** One memory, and its allocator. */
export class Bank {
  readonly index: number;
  readonly memory: WebAssembly.Memory;
  usedBytes = 0;
  /** Unused ranges by rising address. The last one runs to the limit. */
  readonly #gaps = [{ start: HEAP_START, end: MAX_MEMORY_BYTES - READ_AHEAD_BYTES }];

  constructor(index: number, memory: WebAssembly.Memory) {
    this.index = index;
    this.memory = memory;
  }

  /** Nothing is read past this. */
  get endBytes(): number {
    return this.#gaps[this.#gaps.length - 1].start + READ_AHEAD_BYTES;
  }

  /** The content is whatever was there before. */
  allocate(wantedBytes: number): Block {
    const bytes = Math.ceil(Math.max(wantedBytes, 1) / ALIGNMENT_BYTES) * ALIGNMENT_BYTES;
    const gap = this.#gaps.find(({ start, end }) => end - start > bytes);
    if (!gap) {
      throw new TooLargeError(
        `a part of the scene needs ${formatBytes(bytes)} in one piece, which replay has no room for. ` +
          "Capture a smaller part of the scene.",
      );
    }
    growTo(this.memory, gap.start + bytes + READ_AHEAD_BYTES);
    gap.start += bytes;
    this.usedBytes += bytes;
    return { bank: this, address: gap.start - bytes, bytes };
  }

  free({ address, bytes }: Block): void {
    const freed = { start: address, end: address + bytes };
    let first = this.#gaps.findIndex(({ start }) => start > address);
    let merged = 0;
    if (this.#gaps[first].start === freed.end) {
      freed.end = this.#gaps[first].end;
      merged++;
    }
    if (this.#gaps[first - 1]?.end === address) {
      freed.start = this.#gaps[--first].start;
      merged++;
    }
    this.#gaps.splice(first, merged, freed);
    this.usedBytes -= bytes;
  }

  load(image: Image): Block {
    const block = this.allocate(image.words.byteLength);
    loadImage(image, wordsOf(block), block.address);
    return block;
  }
}

/** Valid until the next `allocate`. */
export function wordsOf({ bank, address, bytes }: Block): Uint32Array {
  return viewIn(bank.memory, Uint32Array, address, bytes / 4);
}

export function freeBlock(block: Block): void {
  block.bank.free(block);
}

// Only the garbage collector frees a memory, and it is in no hurry. Until then, the next engine can use it.
let spareMemories: WeakRef<WebAssembly.Memory>[] = [];

function takeMemory(shared: boolean): WebAssembly.Memory {
  const spare = spareMemories.flatMap((handle) => handle.deref() ?? []);
  const memory = spare.find((one) => isShared(one) === shared) ?? createMemory(shared);
  spareMemories = spare.filter((one) => one !== memory).map((one) => new WeakRef(one));
  return memory;
}

export class Banks {
  readonly areShared: boolean;
  readonly #banks: Bank[] = [];
  #isClosed = false;

  constructor(areShared: boolean) {
    this.areShared = areShared;
  }

  get usedBytes(): number {
    return this.#banks.reduce((sum, { usedBytes }) => sum + usedBytes, 0);
  }

  areSharedWith({ isRemote }: { isRemote: boolean }): boolean {
    return !isRemote || this.areShared;
  }

  /** The first with room for a BLAS of this size. */
  roomFor(bytes: number): Bank {
    this.checkOpen();
    let bank = this.#banks.find(({ usedBytes }) => usedBytes + bytes <= BLAS_BYTES_PER_BANK);
    if (!bank) {
      bank = new Bank(this.#banks.length, takeMemory(this.areShared));
      this.#banks.push(bank);
    }
    return bank;
  }

  checkOpen(): void {
    if (this.#isClosed) throw new Error("The replay engine was closed");
  }

  /** A memory that a thread may still write to must not be used again. */
  close({ areIdle }: { areIdle: boolean }): void {
    this.#isClosed = true;
    const banks = this.#banks.splice(0);
    if (areIdle) spareMemories.push(...banks.map(({ memory }) => new WeakRef(memory)));
  }
}
