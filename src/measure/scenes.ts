// Puts scenes on the GPU. A BLAS that several of them hold is built once.

import type { Placement } from "../analysis/what-if/draft.ts";
import { groupsOf, sumOf } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import { BuildFlag, GeometryFlag } from "../model/flags.ts";
import { type Geometry, primitiveCount } from "../model/structures.ts";
import { formatCount } from "../model/units.ts";
import type { BlasDescription } from "../replay/index.ts";
import { type BuildJob, type BuiltStructure, buildStructures } from "./builds.ts";
import { GpuMemory } from "./gpu-memory.ts";
import { type BuildInput, InputKind } from "./protocol.ts";
import type { Runner } from "./runner.ts";
import { isValidTransform, validGeometries, validInstanceFlags } from "./valid-inputs.ts";
import type { BuildSettings, PlannedScene } from "./variant.ts";

interface GpuStructure extends BuiltStructure {
  job: BuildJob;
  memory: GpuMemory;
}

export interface GpuScene {
  tlas: GpuStructure;
  blases: GpuStructure[];
  /** Of the table that leads intersection shaders to their boxes; 0 in a scene of triangles alone. */
  boxTable: bigint;
}

interface Instance {
  placement: Placement;
  blas: GpuStructure;
}

/** One way to build one description. It takes two BLASes where a merge has mixed triangles and boxes. */
interface BlasEntry {
  description: BlasDescription;
  settings: BuildSettings;
  built: GpuStructure[];
}

const INSTANCE_BYTES = 64;
/** What every device allows, of instances in a TLAS and of geometries in a BLAS. */
const MAX_ENTRIES = 2 ** 24 - 1;

export function structureBytes(scenes: readonly GpuScene[]): number {
  return sumOf(
    new Set(scenes.flatMap(({ tlas, blases }) => [tlas, ...blases])),
    ({ sizeBytes }) => sizeBytes,
  );
}

function arraysOf(geometry: Geometry | undefined): ArrayBufferView[] {
  if (!geometry) return [];
  if (geometry.kind === "aabbs") return [geometry.boxes];
  return [geometry.positions, geometry.indices, geometry.transform].flatMap((array) =>
    array ? [array] : [],
  );
}

function inputOf(geometry: Geometry, flags: number, addresses: Map<ArrayBufferView, bigint>): BuildInput {
  const addressOf = (array?: ArrayBufferView): bigint => (array && addresses.get(array)) ?? 0n;
  const mesh = geometry.kind === "triangles" ? geometry : undefined;
  return {
    kind: mesh ? InputKind.triangles : InputKind.boxes,
    flags: flags & (GeometryFlag.opaque | GeometryFlag.noDuplicateAnyHit),
    primitiveCount: primitiveCount(geometry),
    vertexCount: Math.floor((mesh?.positions.length ?? 0) / 3),
    data: addressOf(arraysOf(geometry)[0]),
    indices: addressOf(mesh?.indices),
    transform: addressOf(mesh?.transform),
  };
}

function holdsBoxes({ job }: GpuStructure): boolean {
  return job.inputs[0].kind === InputKind.boxes;
}

async function buildBlases(memory: GpuMemory, entries: readonly BlasEntry[]): Promise<void> {
  const parts = entries.flatMap((entry) => {
    const base = entry.settings.flags & BuildFlag.allowUpdate ? entry.description.base : undefined;
    const valid = validGeometries({ ...entry.description, base });
    return groupsOf(valid, ({ current }) => current.kind).map((geometries) => ({ entry, geometries }));
  });
  const addresses = await memory.uploadAll(
    parts.flatMap(({ geometries }) =>
      geometries.flatMap(({ current, base }) => [current, base].flatMap(arraysOf)),
    ),
  );
  const jobs = parts.map(({ entry, geometries }): BuildJob => {
    const bases = geometries.flatMap(({ current, base }) =>
      base ? inputOf(base, current.flags, addresses) : [],
    );
    return {
      type: "blas",
      ...entry.settings,
      inputs: geometries.map(({ current }) => inputOf(current, current.flags, addresses)),
      baseInputs: bases.length > 0 ? bases : undefined,
    };
  });
  const { structures } = await buildStructures(memory, jobs);
  for (const [at, { entry }] of parts.entries())
    entry.built.push({ ...structures[at], job: jobs[at], memory });
}

/** As `VkAccelerationStructureInstanceKHR`. Hit record 0 is for triangles, and 1 for boxes. */
function packInstances(
  instances: readonly Instance[],
  firstBoxEntries: Map<GpuStructure, number>,
  transformOf: (placement: Placement) => ArrayLike<number>,
): ArrayBufferView {
  const floats = new Float32Array((instances.length * INSTANCE_BYTES) / 4);
  const words = new Uint32Array(floats.buffer);
  const addresses = new BigUint64Array(floats.buffer);
  for (const [row, { placement, blas }] of instances.entries()) {
    floats.set(transformOf(placement), row * 16);
    words[row * 16 + 12] = (firstBoxEntries.get(blas) ?? 0) | (placement.mask << 24);
    words[row * 16 + 13] = Number(holdsBoxes(blas)) | (validInstanceFlags(placement.flags) << 24);
    addresses[row * 8 + 7] = blas.address;
  }
  return floats;
}

async function buildTlas(
  memory: GpuMemory,
  instances: readonly Instance[],
  settings: BuildSettings,
): Promise<GpuScene> {
  const blases = [...new Set(instances.map(({ blas }) => blas))];
  const entryCount = Math.max(
    instances.length,
    sumOf(blases, ({ job }) => job.inputs.length),
  );
  if (entryCount > MAX_ENTRIES) {
    throw new InputError(
      `A scene has ${formatCount(entryCount)} instances or geometries, and measure takes ${formatCount(MAX_ENTRIES)}.`,
    );
  }
  const boxAddresses: bigint[] = [];
  const firstBoxEntries = new Map<GpuStructure, number>();
  for (const blas of blases.filter(holdsBoxes)) {
    firstBoxEntries.set(blas, boxAddresses.length);
    for (const { data } of blas.job.inputs) boxAddresses.push(data);
  }
  const inputsOf = async (
    transformOf: (placement: Placement) => ArrayLike<number>,
  ): Promise<BuildInput[]> => {
    const data = await memory.upload(packInstances(instances, firstBoxEntries, transformOf));
    const unused = { flags: 0, vertexCount: 0, indices: 0n, transform: 0n };
    return [{ kind: InputKind.instances, primitiveCount: instances.length, data, ...unused }];
  };
  const baseTransformOf = ({ baseTransform, transform }: Placement): ArrayLike<number> =>
    baseTransform && isValidTransform(baseTransform) ? baseTransform : transform;
  const isRefit =
    settings.flags & BuildFlag.allowUpdate && instances.some(({ placement }) => placement.baseTransform);
  const job: BuildJob = {
    type: "tlas",
    ...settings,
    inputs: await inputsOf(({ transform }) => transform),
    baseInputs: isRefit ? await inputsOf(baseTransformOf) : undefined,
  };
  const { structures } = await buildStructures(memory, [job]);
  const boxTable = boxAddresses.length > 0 ? await memory.upload(BigUint64Array.from(boxAddresses)) : 0n;
  return { tlas: { ...structures[0], job, memory }, blases, boxTable };
}

export class SceneLoader {
  readonly #runner: Runner;
  readonly #entries = new Map<readonly Geometry[], BlasEntry[]>();
  readonly #memories = new Set<GpuMemory>();

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  async load({ draft, settingsOf }: PlannedScene): Promise<GpuScene> {
    const fresh: BlasEntry[] = [];
    const placed = draft.placements
      .filter(({ transform }) => isValidTransform(transform))
      .map((placement) => {
        const settings = settingsOf(placement.structure, placement.blas.flags);
        return { placement, entry: this.#entryOf(placement.blas, settings, fresh) };
      });
    if (fresh.length > 0) await buildBlases(this.#newMemory(), fresh);
    const instances = placed.flatMap(({ placement, entry }) =>
      entry.built.map((blas) => ({ placement, blas })),
    );
    return buildTlas(this.#newMemory(), instances, settingsOf(draft.tlas, draft.flags));
  }

  /** Builds the structures of some scenes once more, in memory of their own. Returns the time that took. */
  async timeBuilds(scenes: readonly GpuScene[]): Promise<number> {
    const memory = new GpuMemory(this.#runner);
    let totalNs = 0;
    for (const level of [new Set(scenes.flatMap(({ blases }) => blases)), scenes.map(({ tlas }) => tlas)]) {
      totalNs += (
        await buildStructures(
          memory,
          [...level].map(({ job }) => job),
        )
      ).ns;
    }
    await memory.free();
    return totalNs;
  }

  /** Frees the memory that none of these scenes needs. */
  async keepOnly(scenes: readonly GpuScene[]): Promise<void> {
    const needed = new Set(
      scenes.flatMap(({ tlas, blases }) => [tlas, ...blases].map(({ memory }) => memory)),
    );
    for (const [geometries, entries] of this.#entries) {
      const kept = entries.filter(({ built }) => needed.has(built[0]?.memory));
      if (kept.length > 0) this.#entries.set(geometries, kept);
      else this.#entries.delete(geometries);
    }
    for (const memory of this.#memories)
      if (!needed.has(memory) && this.#memories.delete(memory)) await memory.free();
  }

  #newMemory(): GpuMemory {
    const memory = new GpuMemory(this.#runner);
    this.#memories.add(memory);
    return memory;
  }

  #entryOf(description: BlasDescription, settings: BuildSettings, fresh: BlasEntry[]): BlasEntry {
    const entries = this.#entries.get(description.geometries) ?? [];
    const known = entries.find(
      (entry) =>
        entry.description.base === description.base &&
        entry.settings.flags === settings.flags &&
        entry.settings.compacted === settings.compacted,
    );
    if (known) return known;
    const entry = { description, settings, built: [] };
    this.#entries.set(description.geometries, [...entries, entry]);
    fresh.push(entry);
    return entry;
  }
}
