// Feeds the log of a dispatch to the kernel, and takes the times of its rays as they become final.

import { decodeBase64 } from "../../../model/bytes.ts";
import type { DispatchClock } from "../../../model/shader-times.ts";
import { clamp } from "../../../model/vectors.ts";
import { ENTRY_BYTES } from "../../../spirv/log-layout.ts";
import { LAPS_BASE64 } from "./generated/kernel.ts";
import { PAGE_RAYS, RAY_WORDS } from "./layout.ts";

/** What the log of one dispatch means. It can be posted to a worker. */
export interface LogContext {
  /** Which of the submit's entries and tokens are its own. */
  entriesBefore: number;
  entryCount: number;
  tokensBefore: number;
  tokenCount: number;
  /** Of its entries, those that fitted the buffer. */
  keptShare: number;
  /** As the device reports it. */
  subgroupSize: number;
  /** No lap can have been longer. */
  maxTicks: number;
}

/**
 * A long log is read on several threads. Each goes through all of it, but follows only the subgroups that begin in its
 * turns. Those are long, so that most pages have the rays of one thread alone.
 */
export interface Shard {
  index: number;
  count: number;
  turnEntries: number;
}

const WHOLE: Shard = { index: 0, count: 1, turnEntries: 1 };

export interface LogResult {
  /**
   * The next pages of the dispatch, as layout.ts has them. They leave out rays whose times were cut off, and are empty
   * where all rays are of other shards.
   */
  pages: ArrayBuffer[];
  /** After its last entry. Those that did not fit are taken to be like the others. */
  clock?: Omit<DispatchClock, "sums">;
}

/** Its functions are described in kernel/. */
interface Kernel
  extends Record<"lastRay" | "raylessTicks" | "recordingTicks" | "moveCount", { value: number }> {
  memory: WebAssembly.Memory;
  begin(...context: number[]): number;
  setShard(index: number, count: number, turnEntries: number): void;
  read(sizeBytes: number, isLast: boolean): number;
  finish(): number;
  subgroupSize(): number;
  isPinned(page: number): number;
  hasTimes(page: number): number;
  pageAddress(page: number): number;
  dropPage(page: number): void;
}

/** It stays in the cache while the kernel reads it. */
const INPUT_BYTES = 1 << 17;
const MAX_LANES = 128;

let module: WebAssembly.Module | undefined;
/** Starting one takes longer than reading a small log. */
const idleKernels: Kernel[] = [];

function startKernel(): Kernel {
  module ??= new WebAssembly.Module(decodeBase64(LAPS_BASE64));
  return new WebAssembly.Instance(module).exports as unknown as Kernel;
}

/** The times of a page's first rays, from its part in each shard. No ray is in two. */
export function joinPages(parts: ArrayBuffer[], rayCount: number): Uint32Array {
  const words = new Uint32Array(rayCount * RAY_WORDS);
  for (const part of parts.map((buffer) => new Uint32Array(buffer).subarray(0, words.length)))
    for (let at = 0; at < part.length; at++) words[at] |= part[at];
  return words;
}

export class LogReader {
  readonly #context: LogContext;
  readonly #kernel = idleKernels.pop() ?? startKernel();
  readonly #isShared: boolean;
  readonly #input: number;
  /** At the start of the input: entries whose laps may go on in the next ones. */
  #heldBytes = 0;
  #entryCount = 0;
  #pageCount = 0;

  constructor(context: LogContext, shard = WHOLE) {
    const { entriesBefore, entryCount, tokensBefore, tokenCount, subgroupSize, maxTicks } = context;
    const lanes = clamp(subgroupSize, 1, MAX_LANES);
    this.#context = context;
    this.#isShared = shard.count > 1;
    this.#kernel.setShard(shard.index, shard.count, shard.turnEntries);
    this.#input = this.#kernel.begin(
      entriesBefore,
      entryCount,
      tokensBefore,
      tokenCount,
      lanes,
      maxTicks,
      INPUT_BYTES,
    );
  }

  /** Takes the next entries. */
  read(entries: Uint8Array): LogResult {
    const kernel = this.#kernel;
    this.#entryCount += entries.length / ENTRY_BYTES;
    const isLast = this.#entryCount >= this.#context.entryCount;
    for (let offset = 0; offset < entries.length; ) {
      const part = entries.subarray(offset, offset + INPUT_BYTES - this.#heldBytes);
      new Uint8Array(kernel.memory.buffer).set(part, this.#input + this.#heldBytes);
      offset += part.length;
      const sizeBytes = this.#heldBytes + part.length;
      const readBytes = kernel.read(sizeBytes, isLast && offset === entries.length);
      new Uint8Array(kernel.memory.buffer, this.#input).copyWithin(0, readBytes, sizeBytes);
      this.#heldBytes = sizeBytes - readBytes;
    }
    if (isLast) return this.#finish();
    // A lane may have taken a token some time before its entry names it.
    const pastCount = kernel.lastRay.value - PAGE_RAYS;
    const pages: ArrayBuffer[] = [];
    while (this.#pageEnd <= Math.min(pastCount, this.#tokensEnd) && !kernel.isPinned(this.#pageCount))
      pages.push(this.#takePage(this.#tokensEnd));
    return { pages };
  }

  #finish(): LogResult {
    const kernel = this.#kernel;
    const { keptShare } = this.#context;
    const firstOpen = kernel.finish();
    const end = keptShare < 1 ? clamp(firstOpen - 1, this.#pageStart, this.#tokensEnd) : this.#tokensEnd;
    const pages: ArrayBuffer[] = [];
    while (this.#pageStart < end) pages.push(this.#takePage(end));
    idleKernels.push(kernel);
    const clock = {
      subgroupSize: kernel.subgroupSize(),
      raylessTicks: kernel.raylessTicks.value / keptShare,
      recordingTicks: kernel.recordingTicks.value / keptShare,
      moveCount: Math.round(kernel.moveCount.value / keptShare),
      untimedRayCount: this.#tokensEnd - end || undefined,
    };
    return { pages, clock };
  }

  // These count the submit's tokens, and are of the next page to take.
  get #pageEnd(): number {
    return (Math.floor(this.#context.tokensBefore / PAGE_RAYS) + this.#pageCount + 1) * PAGE_RAYS;
  }

  get #pageStart(): number {
    return clamp(this.#pageEnd - PAGE_RAYS, this.#context.tokensBefore, this.#tokensEnd);
  }

  get #tokensEnd(): number {
    return this.#context.tokensBefore + this.#context.tokenCount;
  }

  #takePage(end: number): ArrayBuffer {
    const kernel = this.#kernel;
    if (this.#isShared && !kernel.hasTimes(this.#pageCount)) {
      this.#pageCount++;
      return new ArrayBuffer(0);
    }
    const address = kernel.pageAddress(this.#pageCount) >>> 0;
    const rayCount = Math.min(end, this.#pageEnd) - this.#pageStart;
    const page = kernel.memory.buffer.slice(address, address + rayCount * RAY_WORDS * 4);
    kernel.dropPage(this.#pageCount++);
    return page;
  }
}
