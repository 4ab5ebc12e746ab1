// Gives rays to threads until they have ended, and builds the BLASes that they enter on the way.

import { type Banks, type Block, freeBlock } from "./banks.ts";
import { allEnded } from "./batches.ts";
import type { BlasStore, StoredBlas } from "./blas-store.ts";
import { copyInputs } from "./inputs.ts";
import { type RawVisit, type TraceReply, type TraceRequest, type TraceSettings, tallyBytes } from "./jobs.ts";
import { buffersOf, type Lane } from "./lanes.ts";
import { RAYS_PER_CHUNK } from "./layout.ts";
import { awaitedBlases, ParkedRays } from "./parked.ts";
import { type BuiltBlases, Placement } from "./placement.ts";
import { allocateResults, copyResults, type RayResults } from "./results.ts";
import type { SpareBuffers } from "./spare-buffers.ts";
import { nextRowOffset, type RayInputs, resultsIn, type Table, tableBytes } from "./table.ts";
import type { TallyParts } from "./tally.ts";
import type { ThreadPool } from "./thread-pool.ts";
import type { BuiltTlas } from "./tlas.ts";
import { viewIn } from "./wasm.ts";

export interface EngineParts {
  threads: ThreadPool;
  banks: Banks;
  store: BlasStore;
  spare: SpareBuffers;
}

// Each worker has a tally, and without shared memory a copy of the trees. Large ones leave room for fewer workers.
const MAX_BYTES_IN_TALLIES = 512 * 2 ** 20;
const MAX_BYTES_IN_COPIES = 2 * 2 ** 30;
// With fewer, the message to a second worker costs more than its help saves.
const MIN_RAYS_FOR_TWO_WORKERS = 4 * RAYS_PER_CHUNK;

export class Tracing {
  readonly #engine: EngineParts;
  readonly #blases: readonly StoredBlas[];
  readonly #placement: Placement;
  /** The tables in banks whose results have not been recycled. */
  readonly #lent = new Map<RayResults, Block>();

  constructor(engine: EngineParts, tlas: BuiltTlas, blases: readonly StoredBlas[]) {
    this.#engine = engine;
    this.#blases = blases;
    this.#placement = new Placement(engine.banks, engine.store, tlas, blases);
  }

  async trace(
    request: TraceRequest,
    { tally, willRecycle }: { tally?: TallyParts; willRecycle: boolean },
  ): Promise<RayResults> {
    const { threads, banks } = this.#engine;
    if (request.accept || !threads.hasWorkers || !banks.areShared)
      return (await this.#traceCopies(request, tally, willRecycle)).results;
    const results = await this.#traceInPlace(request, tally);
    if (willRecycle) return results;
    const kept = copyResults(results, allocateResults(results.count));
    this.recycle(results);
    return kept;
  }

  /** The visits of the only ray. */
  async follow(settings: TraceSettings, rays: RayInputs): Promise<RawVisit[]> {
    return (await this.#traceCopies({ ...settings, rays, isFollowed: true })).visits;
  }

  recycle(results: RayResults): void {
    const block = this.#lent.get(results);
    if (block) freeBlock(block);
    else if (results.t.buffer instanceof ArrayBuffer) this.#engine.spare.give(results.t.buffer);
    this.#lent.delete(results);
  }

  free(): void {
    for (const results of this.#lent.keys()) this.recycle(results);
    this.#placement.free();
  }

  /** The thread copies each chunk to its workspace, and the results back. */
  async #traceCopies(request: TraceRequest, tally?: TallyParts, willRecycle = false): Promise<TraceReply> {
    const { threads, spare } = this.#engine;
    const { count } = request.rays;
    // A worker is given the buffer of its rays, so that must not be the caller's.
    const isSent = !request.accept && threads.hasWorkers;
    const buffer = isSent || willRecycle ? spare.take(count) : undefined;
    const rays = buffer && isSent ? copyInputs(request.rays, buffer) : request.rays;
    const results = buffer && willRecycle ? resultsIn(buffer, { address: 0, count }) : undefined;
    const reply = await this.#resume(request, await this.#send({ ...request, rays, results }, tally), tally);
    if (isSent && !willRecycle) spare.give(reply.rays.origin.buffer);
    return reply;
  }

  /** The rays are copied once, to a table in shared memory, and the results are views of that. */
  async #traceInPlace({ rays: given, ...settings }: TraceRequest, tally?: TallyParts): Promise<RayResults> {
    const built = this.#placement.builtBlases();
    const [bank] = built.byBank.keys();
    const block = bank.allocate(tableBytes(given.count));
    const table = { address: block.address, count: given.count };
    const results = resultsIn(bank.memory.buffer, table);
    this.#lent.set(results, block);
    try {
      const rays = copyInputs(given, bank.memory.buffer, table.address);
      viewIn(bank.memory, Uint32Array, table.address + nextRowOffset(table.count), 1).fill(0);
      const parked = await this.#shareOut(settings, table, built, tally);
      await this.#resume(settings, { rays, results, parked, visits: [] }, tally);
      return results;
    } catch (error) {
      this.recycle(results);
      throw error;
    }
  }

  /**
   * Two workers take chunks of the table in turn, so that neither idles while the other has a costly batch or loses
   * its core. Returns the records of the rays that they parked.
   */
  async #shareOut(
    settings: TraceSettings,
    table: Table,
    built: BuiltBlases,
    tally?: TallyParts,
  ): Promise<Uint32Array> {
    const used: Lane[] = [];
    const start = async (): Promise<Uint32Array> => {
      const lane = this.#pickLane(tally, used[0]);
      if (used.includes(lane)) return new Uint32Array();
      used.push(lane);
      return this.#placement.withJob(lane, built, table.count, tally, (scene) =>
        lane.call("traceTable", [{ ...settings, ...scene, table }]),
      );
    };
    const jobs = table.count < MIN_RAYS_FOR_TWO_WORKERS ? [start()] : [start(), start()];
    const parked = new ParkedRays();
    for (const records of await allEnded(jobs)) parked.add(records);
    return parked.records;
  }

  async #resume(
    request: Omit<TraceRequest, "rays">,
    reply: TraceReply,
    tally?: TallyParts,
  ): Promise<TraceReply> {
    while (reply.parked.length > 0) {
      const awaited = [...awaitedBlases(reply.parked)];
      await Promise.all(awaited.map((position) => this.#engine.store.build(this.#blases[position])));
      const { rays, ...progress } = reply;
      reply = await this.#send({ ...request, rays, progress }, tally);
    }
    return reply;
  }

  #send(request: TraceRequest, tally?: TallyParts): Promise<TraceReply> {
    const built = this.#placement.builtBlases();
    const lane = request.accept ? this.#engine.threads.local : this.#pickLane(tally);
    return this.#placement.withJob(lane, built, request.rays.count, tally, (scene) => {
      const given = lane.isRemote ? buffersOf([request, scene.banks.map(({ missing }) => missing)]) : [];
      return lane.call("trace", [{ ...request, ...scene }], [...given]);
    });
  }

  #pickLane(tally?: TallyParts, avoided?: Lane): Lane {
    const { threads, banks } = this.#engine;
    const forTallies = tally ? Math.ceil(MAX_BYTES_IN_TALLIES / tallyBytes(tally.size)) : threads.size;
    const forCopies = banks.areShared ? threads.size : Math.floor(MAX_BYTES_IN_COPIES / banks.usedBytes);
    return threads.pick(Math.min(forTallies, forCopies), avoided);
  }
}
