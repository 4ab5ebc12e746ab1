// Which builds and transfers of a submit its later commands are sure to wait for. Only execution order is followed,
// by kind of work, and every doubt counts as a wait: what this finds is a race for certain.

import type { PipelineKind } from "../../model/pipelines.ts";
import type { RecordedRace, RecordedStructure } from "../../recorder/structure-tracker.ts";
import { type MemoryRange, PendingWrites } from "./pending-writes.ts";

export type Work = PipelineKind | "build" | "other";

const TOP_OF_PIPE = 0x1n;
const BOTTOM_OF_PIPE = 0x2000n;
const DRAW_INDIRECT = 0x2n;
const ALL_TRANSFER = 0x1000n;
const ALL_COMMANDS = 0x10000n;

/** The `VkPipelineStageFlagBits2` of each kind of work. Copies of structures count as builds. */
const STAGES = {
  build: 0x2000000n | 0x10000000n,
  "ray-tracing": 0x200000n | DRAW_INDIRECT,
  compute: 0x800n | DRAW_INDIRECT,
  graphics: 0x7fen | 0x8000n | 0x80000n | 0x100000n | 0x7000000000n,
  // Transfers and the host, through which one barrier can lead to another.
  other: ALL_TRANSFER | 0x4000n | 0xf00000000n,
} satisfies Record<Work, bigint>;

const ALL_WORK = Object.keys(STAGES) as Work[];
const KNOWN = Object.values(STAGES).reduce((all, bits) => all | bits, TOP_OF_PIPE | BOTTOM_OF_PIPE);

/** `everything` is the end of the pipeline that stands for all stages on this side of a barrier. */
function workIn(mask: bigint, everything: bigint): Work[] {
  if (mask & (ALL_COMMANDS | everything | ~KNOWN)) return ALL_WORK;
  return ALL_WORK.filter((work) => mask & STAGES[work]);
}

/** The commands of one kind of work, numbered from 1, and how far each kind has waited for them. */
class Progress {
  latest = 0;
  readonly awaitedUpTo: Record<Work, number> = {
    build: 0,
    "ray-tracing": 0,
    compute: 0,
    graphics: 0,
    other: 0,
  };
  readonly #own: Work;

  constructor(own: Work) {
    this.#own = own;
  }

  noteBarrier(sources: Work[], targets: Work[]): void {
    const finished = sources.map((work) => (work === this.#own ? this.latest : this.awaitedUpTo[work]));
    for (const work of targets) this.awaitedUpTo[work] = Math.max(this.awaitedUpTo[work], ...finished);
  }
}

/** What one build or copy writes. */
export interface Write {
  structure: RecordedStructure;
  scratch?: MemoryRange;
}

/** Memory that a build is sure to read or write if another's write covers `minOverlapBytes` of it. */
export interface Use extends MemoryRange {
  memory: RecordedRace["memory"];
  minOverlapBytes: number;
}

/** A structure's address need not be the start of its storage, so its first byte alone is certain. */
export const storageOf = ({ address = 0n }: RecordedStructure): MemoryRange => ({ address, sizeBytes: 1 });

export class BuildOrder {
  readonly #builds = new Progress("build");
  readonly #transfers = new Progress("other");
  readonly #writtenBy = new Map<RecordedStructure, number>();
  readonly #buildWrites = new PendingWrites<RecordedStructure>();
  readonly #transferWrites = new PendingWrites<undefined>();
  readonly #hasCopies: boolean;

  constructor({ hasCopies = false } = {}) {
    this.#hasCopies = hasCopies;
  }

  /** Call it after asking about the command's own reads. */
  noteWrites(writes: Write[]): void {
    const command = ++this.#builds.latest;
    for (const { structure, scratch } of writes) {
      this.#writtenBy.set(structure, command);
      this.#buildWrites.add(command, storageOf(structure), structure);
      if (scratch) this.#buildWrites.add(command, scratch, structure);
    }
  }

  noteTransfer(written: MemoryRange): void {
    this.#transferWrites.add(++this.#transfers.latest, written, undefined);
  }

  noteBarrier(sourceMask: bigint, targetMask: bigint): void {
    // The stage of all transfers includes that of copying structures.
    const widened = (mask: bigint): bigint =>
      this.#hasCopies && mask & ALL_TRANSFER ? mask | STAGES.build : mask;
    const sources = workIn(widened(sourceMask), BOTTOM_OF_PIPE);
    const targets = workIn(widened(targetMask), TOP_OF_PIPE);
    for (const progress of [this.#builds, this.#transfers]) progress.noteBarrier(sources, targets);
    this.#buildWrites.finish(this.#builds.awaitedUpTo.build);
    this.#transferWrites.finish(this.#transfers.awaitedUpTo.build);
  }

  /** The structures whose latest builds such work, recorded now, does not wait for. */
  unawaited(work: Work): RecordedStructure[] {
    if (this.#builds.awaitedUpTo[work] === this.#builds.latest) return [];
    return [...this.#writtenBy.keys()].filter((structure) => this.racesWith(work, structure));
  }

  /** Whether such work, recorded now, may start before the structure's latest build has finished. */
  racesWith(work: Work, structure: RecordedStructure | undefined): structure is RecordedStructure {
    return structure !== undefined && (this.#writtenBy.get(structure) ?? 0) > this.#builds.awaitedUpTo[work];
  }

  /** The earlier writes to its memory that a build, recorded now, does not wait for: one for each kind of memory. */
  memoryRaces(uses: () => Use[]): RecordedRace[] {
    if (this.#buildWrites.isEmpty && this.#transferWrites.isEmpty) return [];
    const races = new Map<Use["memory"], RecordedRace>();
    for (const { memory, minOverlapBytes, ...range } of uses()) {
      if (races.has(memory)) continue;
      const build = this.#buildWrites.find(range, minOverlapBytes);
      if (build) races.set(memory, { memory, writer: "build", structure: build.owner });
      else if (this.#transferWrites.find(range, minOverlapBytes))
        races.set(memory, { memory, writer: "transfer" });
    }
    return [...races.values()];
  }
}
