import { NONE } from "../model/common.ts";
import { buildBlas } from "./blas.ts";
import { ChunkColumns, type Rows } from "./chunks.ts";
import type { BlasDescription } from "./description.ts";
import type { BlasImage } from "./image.ts";
import {
  type JobBank,
  type JobScene,
  type TableJob,
  type TraceJob,
  type TraceProgress,
  type TraceReply,
  type TraceSettings,
  tallyBytes,
} from "./jobs.ts";
import { COST_ROW_BYTES, RAYS_PER_CHUNK, TAG_DONE, TAG_LEAVE, TAG_MASK } from "./layout.ts";
import { ParkedRays, renumberRows } from "./parked.ts";
import {
  allocateResults,
  type Candidate,
  type CandidateFilter,
  CHILD_ORDERS,
  type RayResults,
} from "./results.ts";
import { nextRowOffset, strideOf } from "./table.ts";
import { createMemory, growTo, instantiate, isShared, viewIn } from "./wasm.ts";

/** See kernel/trace/index.ts. */
interface TracerExports {
  setWorkspace(address: number, stacks: number, stackBytes: number): void;
  setScene(tlas: number, root: number, geometries: number, blasRoots: number): void;
  setTable(address: number, strideRows: number): void;
  setDecider(decider: number): void;
  setTally(total: number, geometries: number, primitives: number): void;
  setChildOrder(order: number): void;
  startChunk(firstRow: number, endRow: number, extraFlags: number, resumed: number, parked: number): void;
  advance(): number;
  parkedEnd(): number;
  stepFirstRay(): number;
  firstRayInstance(): number;
  firstRayHitT(): number;
}

/** Takes the fields of a `Candidate`, and returns the distance of the hit or NaN. */
type KernelFilter = (...fields: number[]) => number;

function rowOfJob(rows: Rows, row: number): number {
  return Array.isArray(rows) ? rows[row] : rows.start + row;
}

function kernelFilter(accept: CandidateFilter, rows: Rows): KernelFilter {
  const candidate = {} as Candidate;
  return (row, instance, geometry, primitive, t, u, v, hitKind) => {
    candidate.ray = rowOfJob(rows, row);
    candidate.instance = instance;
    candidate.geometry = geometry;
    candidate.primitive = primitive;
    candidate.t = t;
    candidate.u = u;
    candidate.v = v;
    candidate.hitKind = hitKind;
    const answer = accept(candidate);
    return typeof answer === "number" ? answer : answer ? t : Number.NaN;
  };
}

/** The kernel, as one thread runs it in one bank. */
class Tracer {
  readonly memory: WebAssembly.Memory;
  readonly #kernel: TracerExports;
  readonly #columns = new WeakMap<TraceJob, { buffer: ArrayBuffer; columns: ChunkColumns }>();
  #filter: KernelFilter = () => Number.NaN;

  constructor(memory: WebAssembly.Memory) {
    this.memory = memory;
    const filter: KernelFilter = (...fields) => this.#filter(...fields);
    this.#kernel = instantiate(isShared(memory) ? "sharedTracer" : "tracer", {
      env: { memory },
      decide: { filter },
    });
  }

  prepare(job: TraceSettings & JobScene, bank: JobBank): void {
    const { memory } = this;
    const kernel = this.#kernel;
    const { scratch, blasRoots, tally } = bank;
    growTo(memory, bank.endBytes);
    for (const { address, words } of bank.missing)
      viewIn(memory, Uint32Array, address, words.length).set(words);
    viewIn(memory, Uint32Array, scratch + job.scratch.blasRoots, blasRoots.length).set(blasRoots);
    kernel.setWorkspace(scratch, scratch + job.scratch.stacks, job.scratch.stackBytes);
    kernel.setScene(bank.tlas, job.root, job.geometries, scratch + job.scratch.blasRoots);
    kernel.setDecider(job.decider);
    kernel.setChildOrder(CHILD_ORDERS.indexOf(job.childOrder ?? "nearest"));
    if (!tally || !job.tally) {
      kernel.setTally(0, 0, 0);
      return;
    }
    const { instances, geometries, primitives } = job.tally;
    if (tally.isNew) viewIn(memory, Uint32Array, tally.address, tallyBytes(job.tally) / 4).fill(0);
    const row = (index: number): number => tally.address + index * COST_ROW_BYTES;
    kernel.setTally(row(0), row(1 + instances), primitives && row(1 + instances + geometries));
  }

  /** Traces a chunk of fresh rays, given as a range, or of resumed ones. Returns the records of those it parked. */
  run(
    job: TraceJob,
    { scratch, tlas }: JobBank,
    rows: Rows,
    { results, visits }: TraceProgress,
  ): Uint32Array {
    const kernel = this.#kernel;
    const parked = scratch + job.scratch.parked;
    this.#columnsOf(job, scratch, results).writeRays(rows);
    kernel.setTable(scratch, strideOf(RAYS_PER_CHUNK));
    if (Array.isArray(rows))
      kernel.startChunk(0, rows.length, job.extraFlags, scratch + job.scratch.resumed, parked);
    else kernel.startChunk(0, rows.end - rows.start, job.extraFlags, 0, parked);
    if (job.isFollowed) this.#follow(tlas, visits);
    else {
      if (job.accept) this.#filter = kernelFilter(job.accept, rows);
      while (kernel.advance());
      this.#columnsOf(job, scratch, results).readResults(rows);
    }
    const records = this.#parkedRecords(parked);
    renumberRows(records, (row) => rowOfJob(rows, row));
    return records;
  }

  /** Takes chunks of a table, and traces them where they lie, until none is left. */
  runTable({ table, extraFlags, ...job }: TableJob, { scratch }: JobBank): ParkedRays {
    const kernel = this.#kernel;
    const parkedAt = scratch + job.scratch.parked;
    const parked = new ParkedRays();
    const nextRow = viewIn(this.memory, Uint32Array, table.address + nextRowOffset(table.count), 1);
    kernel.setTable(table.address, strideOf(table.count));
    for (;;) {
      const start = Atomics.add(nextRow, 0, RAYS_PER_CHUNK);
      if (start >= table.count) return parked;
      kernel.startChunk(start, Math.min(start + RAYS_PER_CHUNK, table.count), extraFlags, 0, parkedAt);
      while (kernel.advance());
      parked.add(this.#parkedRecords(parkedAt));
    }
  }

  #parkedRecords(address: number): Uint32Array {
    return viewIn(this.memory, Uint32Array, address, ((this.#kernel.parkedEnd() >>> 0) - address) / 4);
  }

  #columnsOf(job: TraceJob, scratch: number, results: RayResults): ChunkColumns {
    const { buffer } = this.memory;
    let known = this.#columns.get(job);
    // A filter can make the memory grow, which ends all views of it.
    if (known?.buffer !== buffer) {
      known = { buffer, columns: new ChunkColumns(buffer, scratch, job.rays, results) };
      this.#columns.set(job, known);
    }
    return known.columns;
  }

  #follow(tlas: number, visits: TraceProgress["visits"]): void {
    const kernel = this.#kernel;
    for (let instance = NONE; ; instance = kernel.firstRayInstance() >>> 0) {
      const reference = kernel.stepFirstRay() >>> 0;
      if ((reference & TAG_MASK) === TAG_DONE) return;
      if ((reference & TAG_MASK) === TAG_LEAVE) continue;
      visits.push({
        instance,
        reference: reference - (instance === NONE ? tlas : 0),
        hitT: kernel.firstRayHitT(),
      });
    }
  }
}

/** All that one thread does. */
export class KernelRunner {
  /** By the index of their bank. */
  readonly #tracers: Tracer[] = [];

  build(description: BlasDescription): BlasImage {
    return buildBlas(description);
  }

  /** Takes rays from bank to bank, until each has ended or waits for a BLAS that none has. */
  trace(job: TraceJob): TraceReply {
    const { rays, banks, scratch } = job;
    const tracers = this.#prepare(job);
    const progress = job.progress ?? {
      results: job.results ?? allocateResults(rays.count),
      parked: new Uint32Array(),
      visits: [],
    };
    const parked = new ParkedRays(progress.parked);
    for (let start = 0; start < rays.count && !job.progress; start += RAYS_PER_CHUNK) {
      const end = Math.min(start + RAYS_PER_CHUNK, rays.count);
      parked.add(tracers[0].run(job, banks[0], { start, end }, progress));
    }
    for (let at = 0, idleBanks = 0; idleBanks < banks.length; ) {
      const [bank, tracer] = [banks[at], tracers[at]];
      const room = viewIn(
        tracer.memory,
        Uint32Array,
        bank.scratch + scratch.resumed,
        (scratch.parked - scratch.resumed) / 4,
      );
      const rows = parked.take(bank.blasRoots, room);
      if (rows.length > 0) {
        parked.add(tracer.run(job, bank, rows, progress));
        idleBanks = 0;
      } else {
        idleBanks++;
        at = (at + 1) % banks.length;
      }
    }
    return { ...progress, parked: parked.records, rays };
  }

  /** Returns the records of the rays that it parked. */
  traceTable(job: TableJob): Uint32Array {
    return this.#prepare(job)[0].runTable(job, job.banks[0]).records;
  }

  /** A block of this thread's copy of a bank. */
  read(bank: number, address: number, bytes: number): Uint32Array {
    return viewIn(this.#tracers[bank].memory, Uint32Array, address, bytes / 4).slice();
  }

  #prepare(job: TraceSettings & JobScene): Tracer[] {
    return job.banks.map((bank) => {
      this.#tracers[bank.index] ??= new Tracer(bank.memory ?? createMemory(false));
      this.#tracers[bank.index].prepare(job, bank);
      return this.#tracers[bank.index];
    });
  }
}
