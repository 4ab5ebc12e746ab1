import { NONE } from "../model/common.ts";
import { RayFlag } from "../model/flags.ts";
import { RAYS_PER_BATCH, type RayBatch } from "../model/rays.ts";
import type { Tree } from "../model/tree.ts";
import type { LazyScene, Tally, TraceOptions } from "./api.ts";
import { type Bank, type Banks, type Block, freeBlock, wordsOf } from "./banks.ts";
import { mapAhead } from "./batches.ts";
import type { BlasStore, StoredBlas } from "./blas-store.ts";
import { combinedFlags, type RayInputs, selectInputs } from "./chunks.ts";
import { sumTallies } from "./cost.ts";
import { isAllOpaque, type SceneDescription } from "./description.ts";
import {
  type JobBank,
  layOutScratch,
  type TraceJob,
  type TraceProgress,
  type TraceReply,
  type TraceRequest,
  tallyBytes,
} from "./jobs.ts";
import { buffersOf, type Lane } from "./lanes.ts";
import {
  DECIDE_ACCEPT_ALL,
  DECIDE_BY_FILTER,
  DECIDE_BY_RECORDED_DISTANCE,
  DECIDE_BY_RECORDED_IDS,
} from "./layout.ts";
import { awaitedBlases } from "./parked.ts";
import {
  allocateResults,
  type CandidateFilter,
  type RayResults,
  type Rays,
  resultColumns,
  type Visit,
} from "./results.ts";
import { columnsIn, type SpareBuffers } from "./spare-buffers.ts";
import { TallyParts } from "./tally.ts";
import type { ThreadPool } from "./thread-pool.ts";
import type { BuiltTlas } from "./tlas.ts";
import { nameVisits } from "./visits.ts";

interface EngineParts {
  threads: ThreadPool;
  banks: Banks;
  store: BlasStore;
  spare: SpareBuffers;
}

// Each worker has a tally, and without shared memory a copy of the trees. Large ones leave room for fewer workers.
const MAX_BYTES_IN_TALLIES = 512 * 2 ** 20;
const MAX_BYTES_IN_COPIES = 2 * 2 ** 30;

export class LoadedScene implements LazyScene {
  readonly description: SceneDescription;
  readonly tlasTree: Tree;
  readonly #engine: EngineParts;
  readonly #tlas: BuiltTlas;
  readonly #blases: readonly StoredBlas[];
  readonly #isAllOpaque: boolean;
  /** Every bank that has some of the BLASes has the TLAS too. */
  readonly #tlasBlocks = new Map<Bank, Block>();
  readonly #tallies = new Map<Tally, TallyParts>();
  /** Its owner, and each call that is under way. Memory is freed after the last. */
  #users = 1;
  #isReleased = false;

  /** Takes over the retained `blases`. */
  constructor(
    engine: EngineParts,
    description: SceneDescription,
    tlas: BuiltTlas,
    blases: readonly StoredBlas[],
  ) {
    this.description = description;
    this.tlasTree = tlas.tree;
    this.#engine = engine;
    this.#tlas = tlas;
    this.#blases = blases;
    this.#isAllOpaque = isAllOpaque(description);
  }

  /** Builds every BLAS, and copies their trees out. */
  buildTrees(): Promise<Tree[]> {
    return this.#whileLoaded(async () => {
      await this.#build(this.#blases);
      return this.#blases.map(({ tree }) => tree);
    });
  }

  replay(rays: RayBatch, options: TraceOptions = {}): Promise<RayResults> {
    return this.#spread(rays, this.#recordDecider(), options);
  }

  trace(rays: Rays, options: TraceOptions & { accept?: CandidateFilter } = {}): Promise<RayResults> {
    return this.#spread(rays, options.accept ? DECIDE_BY_FILTER : DECIDE_ACCEPT_ALL, options);
  }

  recycle(results: RayResults): void {
    this.#engine.spare.give(results.t.buffer);
  }

  async visits(rays: Rays | RayBatch, row: number, { extraFlags = 0 }: TraceOptions = {}): Promise<Visit[]> {
    if (!(row >= 0 && row < rays.count)) throw new RangeError(`There is no ray in row ${row}`);
    const decider = "outcome" in rays ? this.#recordDecider() : DECIDE_ACCEPT_ALL;
    const { blas } = this.description.instances;
    return this.#whileLoaded(async () => {
      const { visits } = await this.#finish({ rays, decider, extraFlags, isFollowed: true }, row, row + 1);
      return nameVisits(visits, (instance) =>
        instance === NONE ? this.#tlas.map : this.#blases[blas[instance]].map,
      );
    });
  }

  createTally({ perPrimitive = false }: { perPrimitive?: boolean } = {}): Tally {
    const { instances } = this.description;
    const { firstGeometry, firstPrimitive } = this.#tlas;
    const parts = new TallyParts({
      instances: instances.count,
      geometries: firstGeometry[this.#blases.length],
      primitives: perPrimitive ? firstPrimitive[this.#blases.length] : 0,
    });
    const tally: Tally = {
      finish: () =>
        this.#whileLoaded(async () => {
          if (!this.#tallies.delete(tally)) throw new Error("The tally is finished");
          try {
            const cost = await parts.read(
              (lane) => this.#shares(lane),
              (raw) => sumTallies(raw, { ...parts.size, perPrimitive }, instances, this.#tlas),
            );
            return { rayCount: parts.rayCount, ...cost };
          } finally {
            parts.free();
          }
        }),
    };
    this.#tallies.set(tally, parts);
    return tally;
  }

  release(): void {
    if (this.#isReleased) return;
    this.#isReleased = true;
    this.#leave();
  }

  #leave(): void {
    if (--this.#users > 0) return;
    for (const block of this.#tlasBlocks.values()) freeBlock(block);
    for (const parts of this.#tallies.values()) parts.free();
    this.#engine.store.release(this.#blases);
  }

  async #whileLoaded<Result>(task: () => Promise<Result>): Promise<Result> {
    if (this.#isReleased) throw new Error("The scene was released");
    this.#users++;
    try {
      return await task();
    } finally {
      this.#leave();
    }
  }

  #recordDecider(): number {
    return this.description.renumbered ? DECIDE_BY_RECORDED_DISTANCE : DECIDE_BY_RECORDED_IDS;
  }

  #shares(lane: Lane): boolean {
    return !lane.isRemote || this.#engine.banks.areShared;
  }

  async #build(blases: readonly StoredBlas[]): Promise<void> {
    await Promise.all(blases.map((blas) => this.#engine.store.build(blas)));
  }

  /** Gives a usual batch to one thread, and shares a larger one out. */
  #spread(
    rays: RayInputs,
    decider: number,
    options: TraceOptions & { accept?: CandidateFilter },
  ): Promise<RayResults> {
    return this.#whileLoaded(async () => {
      const { extraFlags = 0, childOrder, accept } = options;
      const tally = options.tally && this.#tallies.get(options.tally);
      if (options.tally && !tally) throw new Error("The tally is finished, or belongs to another scene");
      if (tally) tally.rayCount += rays.count;
      const tracePart = async (start: number, end: number, willRecycle = true): Promise<RayResults> => {
        const count = end - start;
        const results = willRecycle
          ? allocateResults(count, columnsIn(this.#engine.spare.take(count)))
          : undefined;
        const request = { rays, decider, extraFlags, childOrder, accept, results };
        return (await this.#finish(request, start, end, tally)).results;
      };
      if (accept || this.#engine.threads.size === 1 || rays.count <= RAYS_PER_BATCH)
        return tracePart(0, rays.count, Boolean(options.willRecycle));
      const results = allocateResults(rays.count);
      const partSize = RAYS_PER_BATCH / 2;
      const starts = Array.from({ length: Math.ceil(rays.count / partSize) }, (_, index) => index * partSize);
      const parts = mapAhead(starts, 2 * this.#engine.threads.size, (start) =>
        tracePart(start, Math.min(start + partSize, rays.count)),
      );
      let row = 0;
      for await (const part of parts) {
        for (const name of resultColumns(part)) results[name].set(part[name], row);
        row += part.count;
        this.recycle(part);
      }
      return results;
    });
  }

  /** Traces some rows of the rays to their end, and builds the BLASes that they enter on the way. */
  async #finish(
    request: TraceRequest,
    start: number,
    end: number,
    tally?: TallyParts,
  ): Promise<TraceProgress> {
    const withRecord = this.#mayReadRecord(request, start, end);
    const { threads, spare } = this.#engine;
    const pick = (): Lane => (request.accept ? threads.local : this.#pickLane(tally));
    const copyTo = !request.accept && threads.hasWorkers ? spare.take(end - start) : undefined;
    let job = { ...request, rays: selectInputs(request.rays, start, end, { withRecord, copyTo }) };
    for (;;) {
      const { rays, ...progress } = await this.#runOn(pick(), job, tally);
      if (progress.parked.length === 0) {
        if (copyTo) spare.give(rays.origin.buffer);
        return progress;
      }
      await this.#build([...awaitedBlases(progress.parked)].map((position) => this.#blases[position]));
      job = { ...request, results: undefined, rays, progress };
    }
  }

  /** The recorded outcomes are two fifths of what is copied of a ray. */
  #mayReadRecord({ rays, decider, extraFlags }: TraceRequest, start: number, end: number): boolean {
    if (decider !== DECIDE_BY_RECORDED_IDS && decider !== DECIDE_BY_RECORDED_DISTANCE) return false;
    return !this.#isAllOpaque || ((extraFlags | combinedFlags(rays, start, end)) & RayFlag.noOpaque) !== 0;
  }

  #pickLane(tally?: TallyParts): Lane {
    const { threads, banks } = this.#engine;
    const forTallies = tally ? Math.ceil(MAX_BYTES_IN_TALLIES / tallyBytes(tally.size)) : threads.size;
    const forCopies = banks.areShared ? threads.size : Math.floor(MAX_BYTES_IN_COPIES / banks.usedBytes);
    return threads.pick(Math.min(forTallies, forCopies));
  }

  async #runOn(lane: Lane, request: TraceRequest, tally?: TallyParts): Promise<TraceReply> {
    const { image, geometriesOffset } = this.#tlas;
    this.#engine.banks.checkOpen();
    const { byBank, blasDepth } = this.#builtBlases();
    const scratch = layOutScratch(request.rays.count, this.#blases.length, image.stackDepth, blasDepth);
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
        const isShared = this.#shares(lane);
        return {
          index: bank.index,
          memory: isShared ? bank.memory : undefined,
          missing: isShared ? [] : missingOn(lane, [tlas, ...blocks]),
          endBytes: bank.endBytes,
          tlas: tlas.address,
          blasRoots,
          scratch: scratchBlocks[at].address,
          tally: tally?.use(lane, bank),
        };
      });
      const job: TraceJob = {
        ...request,
        banks,
        root: image.root,
        geometries: geometriesOffset,
        scratch,
        tally: tally?.size,
      };
      return await lane.call("trace", [job], lane.isRemote ? [...buffersOf(job)] : []);
    } finally {
      for (const block of scratchBlocks) freeBlock(block);
    }
  }

  /** There is always a bank, in which rays can start. */
  #builtBlases(): { byBank: Map<Bank, { blasRoots: Uint32Array; blocks: Block[] }>; blasDepth: number } {
    const byBank = new Map<Bank, { blasRoots: Uint32Array; blocks: Block[] }>();
    const shareOf = (bank: Bank): { blasRoots: Uint32Array; blocks: Block[] } => {
      const share = byBank.get(bank) ?? { blasRoots: new Uint32Array(this.#blases.length), blocks: [] };
      byBank.set(bank, share);
      return share;
    };
    let blasDepth = 0;
    for (const [position, { built }] of this.#blases.entries()) {
      if (!built) continue;
      const { blasRoots, blocks } = shareOf(built.block.bank);
      blasRoots[position] = built.block.address + built.root;
      blocks.push(built.block);
      blasDepth = Math.max(blasDepth, built.stackDepth);
    }
    if (byBank.size === 0) shareOf(this.#engine.banks.roomFor(0));
    return { byBank, blasDepth };
  }
}

/** Copies of the blocks that a lane has not been sent. */
function missingOn(lane: Lane, blocks: Block[]): JobBank["missing"] {
  const missing = [...new Set(blocks)].filter((block) => !lane.copied.has(block));
  for (const block of missing) lane.copied.add(block);
  return missing.map((block) => ({ address: block.address, words: wordsOf(block).slice() }));
}
