// Builds, refits and compacts structures whose inputs are on the GPU.

import { groupsOf, sumOf } from "../model/collections.ts";
import type { StructureType } from "../model/structures.ts";
import { alignUp, GpuMemory, layOut } from "./gpu-memory.ts";
import type { BuildInput, StructureBuild, StructureSizes } from "./protocol.ts";

export interface BuildJob {
  type: StructureType;
  flags: number;
  compacted: boolean;
  inputs: BuildInput[];
  /** It is built over these, and then refitted to `inputs`. */
  baseInputs?: BuildInput[];
}

export interface BuiltStructure {
  handle: bigint;
  address: bigint;
  sizeBytes: number;
}

/** Keeps a submit short, and its scratch memory small. One BLAS cannot be divided. */
const MAX_BATCH_PRIMITIVES = 2_000_000;
const MAX_BATCH_STRUCTURES = 4096;

function batchesOf(jobs: readonly BuildJob[]): BuildJob[][] {
  let batch = 0;
  let load = 0;
  return groupsOf(jobs, ({ inputs }) => {
    const primitives = sumOf(inputs, ({ primitiveCount }) => primitiveCount);
    const share = Math.max(primitives / MAX_BATCH_PRIMITIVES, 1 / MAX_BATCH_STRUCTURES);
    if (load + share > 1) [batch, load] = [batch + 1, 0];
    load += share;
    return batch;
  });
}

function describe({ type, flags, inputs }: BuildJob): Pick<StructureBuild, "isTlas" | "flags" | "inputs"> {
  return { isTlas: type === "tlas", flags, inputs };
}

async function create(
  memory: GpuMemory,
  jobs: readonly BuildJob[],
  sizes: readonly number[],
): Promise<BuiltStructure[]> {
  const { offsets, totalBytes } = layOut(sizes);
  const places = jobs.map(({ type }, at) => ({
    isTlas: type === "tlas",
    offset: offsets[at],
    sizeBytes: sizes[at],
  }));
  const structures = await memory.createStructures(await memory.allocate(totalBytes), places);
  return structures.map((structure, at) => ({ ...structure, sizeBytes: sizes[at] }));
}

/** Returns the time of what a frame would repeat: the refit of a refitted structure, and else its build. */
async function fill(
  scratchMemory: GpuMemory,
  jobs: readonly BuildJob[],
  structures: readonly BuiltStructure[],
  sizes: readonly StructureSizes[],
): Promise<number> {
  const { runner } = scratchMemory;
  const { offsets, totalBytes } = layOut(sizes.map(({ scratchBytes }) => scratchBytes));
  const scratch = alignUp((await scratchMemory.allocate(totalBytes)).address);
  const builds = jobs.map((job, at) => ({
    ...describe(job),
    structure: structures[at].handle,
    scratch: scratch + BigInt(offsets[at]),
    isUpdate: job.baseInputs !== undefined,
  }));
  const bases = builds.flatMap((build, at) => {
    const inputs = jobs[at].baseInputs;
    return inputs ? { ...build, inputs, isUpdate: false } : [];
  });
  if (bases.length > 0) await runner.call("build", { builds: bases });
  return (await runner.call("build", { builds })).ns;
}

async function buildBatch(
  memory: GpuMemory,
  jobs: readonly BuildJob[],
): Promise<{ structures: BuiltStructure[]; ns: number }> {
  const { runner } = memory;
  const temporary = new GpuMemory(runner);
  const { compacted } = jobs[0];
  const { sizes } = await runner.call("sizes", {
    builds: jobs.map((job) => ({ ...describe(job), structure: 0n, scratch: 0n, isUpdate: false })),
  });
  const fullSizes = sizes.map(({ structureBytes }) => structureBytes);
  const full = await create(compacted ? temporary : memory, jobs, fullSizes);
  let ns = await fill(temporary, jobs, full, sizes);
  let structures = full;
  if (compacted) {
    const sources = full.map(({ handle }) => handle);
    structures = await create(
      memory,
      jobs,
      (await runner.call("compactedSizes", { structures: sources })).sizes,
    );
    const copies = structures.map(({ handle }, at) => ({ source: sources[at], destination: handle }));
    ns += (await runner.call("compact", { copies })).ns;
  }
  await temporary.free();
  return { structures, ns };
}

/** Builds in as few calls as is safe, as a program should. The structures live until `memory` is freed. */
export async function buildStructures(
  memory: GpuMemory,
  jobs: readonly BuildJob[],
): Promise<{ structures: BuiltStructure[]; ns: number }> {
  const positions = new Map(jobs.map((job, at) => [job, at]));
  const built: BuiltStructure[] = [];
  let totalNs = 0;
  for (const batch of groupsOf(jobs, ({ compacted }) => compacted).flatMap(batchesOf)) {
    const { structures, ns } = await buildBatch(memory, batch);
    for (const [at, job] of batch.entries()) built[positions.get(job) ?? 0] = structures[at];
    totalNs += ns;
  }
  return { structures: built, ns: totalNs };
}
