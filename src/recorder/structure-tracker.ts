import { type BuildIndex, NONE, type Sequence, type StructureIndex } from "../model/common.ts";
import { InputError } from "../model/errors.ts";
import type { CaptureSink } from "../model/sink.ts";
import type {
  Build,
  BuildCounts,
  BuildKind,
  MemoryRace,
  Structure,
  StructureType,
} from "../model/structures.ts";
import { counted } from "../model/units.ts";
import type { WarningLog } from "../model/warnings.ts";
import type { BuildContent } from "./build-content.ts";
import { checkWhole } from "./checks.ts";

export interface StructureDescription {
  /** What instances and rays call it. Any unique non-zero number will do for a renderer without a GPU. */
  address?: bigint;
  sizeBytes?: number;
  name?: string;
  generic?: Structure["generic"];
  /** Any `id` will do that no other block of this device's memory has had. */
  allocation?: Structure["allocation"];
  /** Tells apart the address spaces of several devices. */
  device?: number;
}

/** Where and when a build ran, as far as the caller knows. */
export interface BuildContext extends Pick<Build, "submit" | "queue" | "batch" | "label"> {
  /** The structures that it reads without waiting for their latest builds. */
  missingBarrierAfter?: RecordedStructure[];
  memoryRaces?: RecordedRace[];
}

/** It is the latest build of `structure` that writes the memory. */
export type RecordedRace = Omit<MemoryRace, "build"> & { structure?: RecordedStructure };

export interface BuildOptions
  extends BuildContext,
    Pick<Build, "requiredBytes" | "scratch" | "instanceAddress"> {
  /** `BuildFlag` bits. */
  flags?: number;
  /** Makes this an update of that structure, which may be the one being written. */
  updateFrom?: RecordedStructure;
  /** Makes it an update even without `updateFrom`, whose handle may have been null or destroyed. */
  isUpdate?: boolean;
  /** For each geometry of a BLAS. */
  micromaps?: (RecordedStructure | undefined)[];
  /** For a TLAS whose instances are deferred: those of these that it turns out to hold are missing barriers too. */
  stillBuilding?: RecordedStructure[];
}

/** A structure from its creation to its destruction. Its name may be changed at any time. */
export interface RecordedStructure extends StructureDescription {
  readonly destroyedAt?: Sequence;
}

interface Lifetime extends StructureDescription {
  type?: StructureType;
  createdAt: Sequence;
  destroyedAt?: Sequence;
  current?: Version;
  /** The builds that are not in the capture, so far. */
  omitted: BuildCounts;
  /** Set once it is in the capture. */
  index?: StructureIndex;
}

/** A row of `Capture.structures`. A lifetime that is built as one type and then as the other takes a row for each. */
interface Row {
  lifetime: Lifetime;
  /** Set by its first build in the capture. */
  type?: StructureType;
  retypedAt?: Sequence;
}

interface Version {
  lifetime: Lifetime;
  build: Omit<
    Build,
    "structure" | "base" | "source" | "geometries" | "instanceCount" | "contentHash" | "memoryRaces"
  >;
  content: BuildContent;
  base?: Version;
  source?: Version;
  /** The builds that it did not wait for. Not their versions, which would keep each other alive. */
  unawaited: Sequence[];
  stillBuilding?: Sequence[];
  races?: (Omit<MemoryRace, "build"> & { sequence?: Sequence })[];
  micromaps?: BuildOptions["micromaps"];
  /** Set once it is in the capture. */
  index?: BuildIndex;
}

const COUNTED_AS: Record<BuildKind, keyof BuildCounts> = {
  build: "builds",
  update: "updates",
  copy: "copies",
  compact: "copies",
};

// A frame may turn out to be the captured one only at its first ray, so what it overwrites is held
// until it ends. This bounds that for a program that builds for long without presenting.
const MAX_HELD_BYTES = 256 << 20;
const VERSION_OVERHEAD_BYTES = 1024;

function latestBuilds(structures: RecordedStructure[] = []): Sequence[] {
  return structures.flatMap((structure) => (structure as Lifetime).current?.build.sequence ?? []);
}

function racesOf(races: RecordedRace[] = []): Version["races"] {
  if (races.length === 0) return undefined;
  return races.map(({ structure, ...race }) => ({
    ...race,
    sequence: (structure as Lifetime | undefined)?.current?.build.sequence,
  }));
}

/**
 * Follows the lives of acceleration structures. Until a frame is captured it holds only what that
 * frame could need, so memory does not grow with the length of the run.
 */
export class StructureTracker {
  readonly #sink: CaptureSink<unknown>;
  readonly #warnings: WarningLog;
  #sequence: Sequence = 0;
  #frame = 0;
  #capturing = false;

  /** The live structures, and those destroyed in this frame. */
  readonly #known = new Set<Lifetime>();
  readonly #builtTlases = new Set<Lifetime>();
  readonly #byAddress = new Map<bigint, Lifetime[]>();
  #destroyedInFrame: Lifetime[] = [];
  /** Versions that this frame has overwritten or destroyed. */
  #held = new Set<Version>();
  #heldBytes = 0;
  #droppedInFrame = 0;
  /** Versions whose link to their source must be cut, or a chain of updates would never be freed. */
  #linked: Version[] = [];

  readonly #rows: Row[] = [];
  readonly #builds: Build[] = [];
  readonly #buildBySequence = new Map<Sequence, BuildIndex>();
  readonly #writtenContent = new Set<bigint>();
  readonly #omitted: BuildCounts = { builds: 0, updates: 0, copies: 0 };

  constructor(sink: CaptureSink<unknown>, warnings: WarningLog) {
    this.#sink = sink;
    this.#warnings = warnings;
  }

  nextSequence(): Sequence {
    return ++this.#sequence;
  }

  create(description: StructureDescription): RecordedStructure {
    const omitted = { builds: 0, updates: 0, copies: 0 };
    const lifetime: Lifetime = { device: 0, ...description, createdAt: this.nextSequence(), omitted };
    this.#known.add(lifetime);
    if (lifetime.address) this.place(lifetime, lifetime.address);
    return lifetime;
  }

  place(structure: RecordedStructure, address: bigint): void {
    structure.address = address;
    this.#byAddress.set(address, [...this.#at(address), structure as Lifetime]);
  }

  destroy(structure: RecordedStructure): void {
    const lifetime = structure as Lifetime;
    if (lifetime.destroyedAt !== undefined) return;
    lifetime.destroyedAt = this.nextSequence();
    this.#destroyedInFrame.push(lifetime);
    this.#replaceVersion(lifetime, undefined);
  }

  // A game builds hundreds in each frame, and spreading these objects would take most of the time.
  build(structure: RecordedStructure, content: BuildContent, options: BuildOptions): void {
    const { flags = 0, updateFrom, micromaps, missingBarrierAfter, memoryRaces, stillBuilding } = options;
    checkWhole("A build's `flags`", flags);
    const source = (updateFrom as Lifetime | undefined)?.current;
    const isUpdate = updateFrom !== undefined || options.isUpdate;
    const build: Version["build"] = {
      sequence: this.nextSequence(),
      frame: this.#frame,
      kind: isUpdate ? "update" : "build",
      updateCount: isUpdate ? (source?.build.updateCount ?? 0) + 1 : 0,
      flags,
      submit: options.submit,
      queue: options.queue,
      batch: options.batch,
      label: options.label,
      requiredBytes: options.requiredBytes,
      scratch: options.scratch,
      instanceAddress: options.instanceAddress,
    };
    const base = source?.build.updateCount ? source.base : source;
    this.#add({
      lifetime: structure as Lifetime,
      content,
      base,
      source,
      unawaited: latestBuilds(missingBarrierAfter),
      stillBuilding: stillBuilding && latestBuilds(stillBuilding),
      races: racesOf(memoryRaces),
      micromaps,
      build,
    });
  }

  /** Returns false where the source holds nothing that was recorded. */
  copy(
    from: RecordedStructure,
    to: RecordedStructure,
    kind: "copy" | "compact",
    { missingBarrierAfter, memoryRaces, ...context }: BuildContext,
  ): boolean {
    const source = (from as Lifetime).current;
    if (!source) return false;
    const { flags, updateCount } = source.build;
    const build = { ...context, ...this.#stamp(), kind, flags, updateCount };
    this.#add({
      ...source,
      lifetime: to as Lifetime,
      build,
      source,
      unawaited: latestBuilds(missingBarrierAfter),
      stillBuilding: undefined,
      races: racesOf(memoryRaces),
      index: undefined,
    });
    return true;
  }

  /** The live structure at an address, preferring one that has been built. */
  find(address: bigint, device = 0): RecordedStructure | undefined {
    return this.#resolve(address, device, this.#sequence + 1);
  }

  /** The live top-level structures that have been built. */
  liveTlases(device = 0): RecordedStructure[] {
    return [...this.#builtTlases].filter((it) => it.device === device);
  }

  /** What a ray traced now would see of a TLAS, or `NONE`. */
  currentTlasBuild(structure: RecordedStructure | undefined): BuildIndex {
    const lifetime = structure as Lifetime | undefined;
    return (lifetime?.type === "tlas" ? lifetime.current?.index : undefined) ?? NONE;
  }

  beginFrame(frame: number): void {
    this.#frame = frame;
    this.#dropHeld();
    this.#droppedInFrame = 0;
  }

  /** Puts all that this frame can see, and all that it has built so far, in the capture. */
  startCapture(): void {
    if (this.#capturing) return;
    this.#capturing = true;
    const needed = new Set(this.#held);
    for (const { current } of this.#known) if (current) needed.add(current);
    for (const { base } of needed) if (base) needed.add(base);
    for (const version of [...needed].sort((a, b) => a.build.sequence - b.build.sequence))
      this.#commit(version);
    if (this.#droppedInFrame > 0) {
      this.#warnings.add(
        "builds-summarised",
        `${counted(this.#droppedInFrame, "build")} of the captured frame had been overwritten long before its ` +
          "first ray, and are only counted. Name the frame with --frame to keep them all.",
        this.#droppedInFrame,
      );
    }
    this.#dropHeld();
  }

  stopCapture(): void {
    this.#capturing = false;
  }

  tables(): { structures: Structure[]; builds: Build[]; omittedBuilds?: BuildCounts } {
    const ifAny = (counts: BuildCounts): BuildCounts | undefined =>
      Object.values(counts).some(Boolean) ? counts : undefined;
    const blocks = new Map<string, number>();
    const blockId = (key: string): number => blocks.get(key) ?? blocks.set(key, blocks.size).size - 1;
    const structures = this.#rows.map(({ lifetime, type = lifetime.type ?? "blas", retypedAt }) => {
      const { address, sizeBytes, name, generic, device, allocation: block } = lifetime;
      const allocation = block && { ...block, id: blockId(`${device} ${block.id}`) };
      const destroyedAt = retypedAt ?? lifetime.destroyedAt;
      const omittedBuilds = retypedAt === undefined ? ifAny(lifetime.omitted) : undefined;
      return { type, address, sizeBytes, name, generic, allocation, destroyedAt, omittedBuilds };
    });
    return { structures, builds: this.#builds, omittedBuilds: ifAny(this.#omitted) };
  }

  #stamp(): Pick<Build, "sequence" | "frame"> {
    return { sequence: this.nextSequence(), frame: this.#frame };
  }

  #add(version: Version): void {
    const { lifetime } = version;
    if (lifetime.destroyedAt !== undefined) {
      throw new InputError(
        `Structure ${lifetime.name ?? lifetime.address} was built after it was destroyed.`,
      );
    }
    lifetime.type = version.content.type;
    // Whatever else lay at this address has just been overwritten.
    for (const other of this.#at(lifetime.address)) {
      if (other !== lifetime && other.device === lifetime.device && other.current) this.destroy(other);
    }
    this.#countOmitted(version, 1);
    if (version.source) this.#linked.push(version);
    this.#replaceVersion(lifetime, version);
    if (this.#capturing) this.#commit(version);
  }

  #countOmitted({ lifetime, build }: Version, change: number): void {
    lifetime.omitted[COUNTED_AS[build.kind]] += change;
    this.#omitted[COUNTED_AS[build.kind]] += change;
  }

  #replaceVersion(lifetime: Lifetime, next: Version | undefined): void {
    const old = lifetime.current;
    lifetime.current = next;
    if (next?.content.type === "tlas") this.#builtTlases.add(lifetime);
    else this.#builtTlases.delete(lifetime);
    if (!old || old.index !== undefined) return;
    this.#held.add(old);
    this.#heldBytes += VERSION_OVERHEAD_BYTES + old.content.heldBytes;
    if (this.#heldBytes > MAX_HELD_BYTES) {
      this.#droppedInFrame += this.#held.size;
      this.#dropHeld();
    }
  }

  #dropHeld(): void {
    this.#held = new Set();
    this.#heldBytes = 0;
    for (const version of this.#linked) {
      if (version.index !== undefined || version.source?.index === undefined) version.source = undefined;
    }
    this.#linked = [];
    for (const lifetime of this.#destroyedInFrame) {
      this.#known.delete(lifetime);
      const { address = 0n } = lifetime;
      const others = this.#at(address).filter((other) => other !== lifetime);
      if (others.length > 0) this.#byAddress.set(address, others);
      else this.#byAddress.delete(address);
    }
    this.#destroyedInFrame = [];
  }

  #at(address: bigint | undefined): Lifetime[] {
    return this.#byAddress.get(address ?? 0n) ?? [];
  }

  #resolve(address: bigint, device: number | undefined, at: Sequence): Lifetime | undefined {
    const alive = this.#at(address).filter(
      (it) =>
        it.device === device && it.createdAt < at && (it.destroyedAt === undefined || it.destroyedAt > at),
    );
    return alive.find((it) => it.type !== undefined) ?? alive[0];
  }

  #indexOf(lifetime: Lifetime): StructureIndex {
    lifetime.index ??= this.#rows.push({ lifetime }) - 1;
    return lifetime.index;
  }

  #indexWrittenBy({ lifetime, content, build }: Version): StructureIndex {
    const row = this.#rows[this.#indexOf(lifetime)];
    row.type ??= content.type;
    if (row.type !== content.type) {
      row.retypedAt = build.sequence;
      lifetime.index = this.#rows.push({ lifetime, type: content.type }) - 1;
    }
    return this.#indexOf(lifetime);
  }

  #commit(version: Version): void {
    if (version.index !== undefined) return;
    const { lifetime, build } = version;
    const content = version.content.settle();
    const { summary, geometries, instances } = content;
    version.index = this.#builds.length;
    this.#buildBySequence.set(build.sequence, version.index);
    this.#countOmitted(version, -1);
    const structure = this.#indexWrittenBy(version);
    const blas =
      instances &&
      Uint32Array.from({ length: instances.count }, (_, instance) => {
        const target = this.#resolve(instances.blasAddress[instance], lifetime.device, build.sequence);
        return target ? this.#indexOf(target) : NONE;
      });
    const unawaited = this.#unawaitedBuilds(version, blas);
    this.#builds.push({
      ...build,
      ...summary,
      geometries: this.#withMicromaps(summary.geometries, version),
      structure,
      base: version.base?.index,
      source: version.source?.index,
      missingBarrierAfter: unawaited.length > 0 ? unawaited : undefined,
      memoryRaces: version.races?.map(({ sequence = 0, ...race }) => ({
        ...race,
        build: this.#buildBySequence.get(sequence),
      })),
      beforeTrigger: build.frame !== this.#frame || undefined,
    });
    if (geometries && !this.#writtenContent.has(summary.contentHash)) {
      this.#writtenContent.add(summary.contentHash);
      this.#sink.writeGeometry(summary.contentHash, geometries);
    }
    content.geometries = undefined;
    if (instances && blas) this.#sink.writeInstances(version.index, { ...instances, blas });
  }

  #withMicromaps(geometries: Build["geometries"], { micromaps }: Version): Build["geometries"] {
    if (!micromaps) return geometries;
    return geometries.map((geometry, position) => {
      if (!micromaps[position]) return geometry;
      const micromap = this.#indexOf(micromaps[position] as Lifetime);
      // One that was built on the host, or deserialised, has no build to give it a type.
      this.#rows[micromap].type ??= "micromap";
      return this.#rows[micromap].type === "micromap" ? { ...geometry, micromap } : geometry;
    });
  }

  #unawaitedBuilds({ unawaited, stillBuilding = [] }: Version, blas: Uint32Array | undefined): BuildIndex[] {
    const indices = (sequences: Sequence[]): BuildIndex[] =>
      sequences.flatMap((sequence) => this.#buildBySequence.get(sequence) ?? []);
    const held = new Set(stillBuilding.length > 0 ? blas : []);
    return [
      ...indices(unawaited),
      ...indices(stillBuilding).filter((it) => held.has(this.#builds[it].structure)),
    ];
  }
}
