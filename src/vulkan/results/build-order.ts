// Which structure builds of a submit its later commands are sure to wait for. Only execution order is followed,
// by kind of work, and every doubt counts as a wait: what this finds is a race for certain.

import type { PipelineKind } from "../../model/pipelines.ts";
import type { RecordedStructure } from "../../recorder/structure-tracker.ts";

export type Work = PipelineKind | "build" | "other";

const TOP_OF_PIPE = 0x1n;
const BOTTOM_OF_PIPE = 0x2000n;
const DRAW_INDIRECT = 0x2n;
const ALL_COMMANDS = 0x10000n;

/** The `VkPipelineStageFlagBits2` of each kind of work. Copies of structures count as builds. */
const STAGES = {
  build: 0x2000000n | 0x10000000n,
  "ray-tracing": 0x200000n | DRAW_INDIRECT,
  compute: 0x800n | DRAW_INDIRECT,
  graphics: 0x7fen | 0x8000n | 0x80000n | 0x100000n | 0x7000000000n,
  // Transfers and the host, through which one barrier can lead to another.
  other: 0x1000n | 0x4000n | 0xf00000000n,
} satisfies Record<Work, bigint>;

const ALL_WORK = Object.keys(STAGES) as Work[];
const KNOWN = Object.values(STAGES).reduce((all, bits) => all | bits, TOP_OF_PIPE | BOTTOM_OF_PIPE);

/** `everything` is the end of the pipeline that stands for all stages on this side of a barrier. */
function workIn(mask: bigint, everything: bigint): Work[] {
  if (mask & (ALL_COMMANDS | everything | ~KNOWN)) return ALL_WORK;
  return ALL_WORK.filter((work) => mask & STAGES[work]);
}

export class BuildOrder {
  /** Build and copy commands are numbered from 1. */
  #latest = 0;
  readonly #writtenBy = new Map<RecordedStructure, number>();
  readonly #awaitedUpTo: Record<Work, number> = {
    build: 0,
    "ray-tracing": 0,
    compute: 0,
    graphics: 0,
    other: 0,
  };

  /** Call it after asking about the command's own reads. */
  noteWrites(structures: RecordedStructure[]): void {
    this.#latest++;
    for (const structure of structures) this.#writtenBy.set(structure, this.#latest);
  }

  noteBarrier(sourceMask: bigint, targetMask: bigint): void {
    const finished = workIn(sourceMask, BOTTOM_OF_PIPE).map((work) =>
      work === "build" ? this.#latest : this.#awaitedUpTo[work],
    );
    for (const work of workIn(targetMask, TOP_OF_PIPE))
      this.#awaitedUpTo[work] = Math.max(this.#awaitedUpTo[work], ...finished);
  }

  /** The structures whose latest builds such work, recorded now, does not wait for. */
  unawaited(work: Work): RecordedStructure[] {
    if (this.#awaitedUpTo[work] === this.#latest) return [];
    return [...this.#writtenBy.keys()].filter((structure) => this.racesWith(work, structure));
  }

  /** Whether such work, recorded now, may start before the structure's latest build has finished. */
  racesWith(work: Work, structure: RecordedStructure | undefined): structure is RecordedStructure {
    return structure !== undefined && (this.#writtenBy.get(structure) ?? 0) > this.#awaitedUpTo[work];
  }
}
