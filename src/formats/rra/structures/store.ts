// The structures of a file: their tables, and their contents on demand.

import { sumOf } from "../../../model/collections.ts";
import { type BuildIndex, NONE } from "../../../model/common.ts";
import { InputError } from "../../../model/errors.ts";
import { geometryHash, instancesHash, loadContentHasher } from "../../../model/hashes.ts";
import { structureName } from "../../../model/scene.ts";
import { transformBox } from "../../../model/space.ts";
import {
  allocateInstances,
  type Build,
  type Geometry,
  type Instances,
  primitiveCount,
  type Structure,
} from "../../../model/structures.ts";
import { boundChildren, DEFECT_DESCRIPTIONS, type Tree } from "../../../model/tree.ts";
import { counted } from "../../../model/units.ts";
import type { WarningLog } from "../../../model/warnings.ts";
import type { Chunk, RdfFile } from "../../rdf/file.ts";
import { addressKey, ChunkName, canonicalAddress, isNewerThan, STRUCTURE_VERSION } from "../chunks.ts";
import type { Notes, StructureNote } from "../notes.ts";
import {
  BUILD_FLAG_MASK,
  HEADER_BYTES,
  HeaderWord,
  Info,
  MAX_STRUCTURE_BYTES,
  MoreInfo,
  RADV_HEADER_BYTES,
  WAS_UPDATE,
} from "./layout.ts";
import {
  type ChunkHeader,
  isRadv,
  type Producer,
  parseChunkHeader,
  StructureMemory,
  type StructurePlace,
} from "./memory.ts";
import { type DecodedBlas, decodeBlas } from "./read-blas.ts";
import { type DecodedTlas, decodeTlas } from "./read-tlas.ts";
import { straighten } from "./straighten.ts";

// Opening a file decodes every structure, for its hash. So much of that is kept for the reads that follow.
const KEPT_BYTES = 256 << 20;
// Inactive primitives and instances, which take memory here but no room in RADV's files.
const MAX_UNSTORED_PER_STRUCTURE = 1 << 20;
const MAX_UNSTORED_PER_FILE = 1 << 23;
const DECODED_ENTRY_BYTES = 64;
// Vulkan's alignment of a structure.
const ADDRESS_ALIGNMENT = 256n;
// The box of a BLAS that is empty or missing.
const POINT = new Float32Array(6);

type Content = Partial<DecodedBlas & DecodedTlas> & { tree: Tree; resolved?: Instances };

type Losses = Pick<Content, "roundedBoxCount"> &
  Pick<Tree, "defects" | "defectCount"> & { rotatedNodeCount?: number };

interface Entry extends StructurePlace {
  chunk: Chunk;
  note?: StructureNote;
  level?: number;
  /** Absent for an empty structure. */
  bounds?: Float32Array;
}

function producerOf({ name }: Chunk, { headerBytes }: ChunkHeader, notes: Notes | undefined): Producer {
  if (headerBytes !== RADV_HEADER_BYTES) return notes ? "rayscope" : "amd";
  return name === ChunkName.earlyStructure ? "early-radv" : "radv";
}

function decode(memory: StructureMemory): Content {
  return memory.type === "blas" ? decodeBlas(memory) : decodeTlas(memory);
}

/**
 * RADV 25.0 gives a chunk the structure's own address, and RADV 26 that less its parent links. Releases
 * in between are told by which reading gives aligned addresses.
 */
function storesOwnAddresses(entries: readonly Entry[]): boolean {
  const isAligned = (address: bigint): number => Number(address % ADDRESS_ALIGNMENT === 0n);
  const votes = entries.reduce(
    (sum, { address, headerAt }) =>
      sum + isAligned(address) - isAligned(address + BigInt(headerAt - HEADER_BYTES)),
    0,
  );
  return votes === 0 ? entries.every(({ level }) => level === 0) : votes > 0;
}

export class StructureStore {
  /** A file holds one version of each, so these two have the same order. */
  readonly structures: Structure[] = [];
  readonly builds: Build[] = [];
  /** Of the file as a whole. */
  producer: Producer = "amd";
  readonly #file: RdfFile;
  readonly #log: WarningLog;
  readonly #entries: Entry[] = [];
  readonly #blasByKey = new Map<bigint, BuildIndex>();
  readonly #tlasByKey = new Map<bigint, BuildIndex>();
  readonly #kept = new Map<BuildIndex, Content>();
  #keptBytes = 0;
  #unstoredRoom = MAX_UNSTORED_PER_FILE;
  #last: { build: BuildIndex; content: Promise<Content> } | undefined;

  constructor(file: RdfFile, log: WarningLog) {
    this.#file = file;
    this.#log = log;
  }

  get isRadv(): boolean {
    return isRadv(this.producer);
  }

  /** RADV 25.0 and earlier leave the RT IP level unset. */
  get isOldRadv(): boolean {
    return this.isRadv && this.#entries.every(({ level }) => level === 0);
  }

  /** What `load` will find in a driver's file, unless its first structure is damaged. */
  async likelyProducer(): Promise<Producer> {
    const [chunk] = this.#file.named(ChunkName.structure, ChunkName.earlyStructure);
    const header = chunk && (await this.#readHeader(chunk).catch(() => undefined));
    return header ? producerOf(chunk, header, undefined) : this.producer;
  }

  /** Reads the tables. `names` are by `addressKey`. */
  async load(names: ReadonlyMap<bigint, string>, notes: Notes | undefined): Promise<void> {
    const chunks = this.#file.named(ChunkName.structure, ChunkName.earlyStructure);
    const losses: Losses[] = [];
    const tlasAddresses = new Set<bigint>();
    if (notes) this.producer = "rayscope";
    for (const [position, chunk] of chunks.entries()) {
      try {
        const chunkHeader = await this.#readHeader(chunk);
        // AMD's driver writes a TLAS once for each time that it was built, always as it was last.
        if (this.producer === "amd" && !chunkHeader.isBlas && tlasAddresses.has(chunkHeader.address))
          continue;
        const { tree, roundedBoxCount, rotatedNodes } = await this.#add(chunk, chunkHeader, position, notes);
        if (!chunkHeader.isBlas) tlasAddresses.add(chunkHeader.address);
        losses.push({
          defects: tree.defects,
          defectCount: tree.defectCount,
          roundedBoxCount,
          rotatedNodeCount: rotatedNodes?.length,
        });
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        this.#log.add(
          "file-damaged",
          `The structure at offset ${chunk.dataOffset} was skipped: ${error.message}.`,
        );
      }
    }
    this.#placeStructures(names);
    const hash = await loadContentHasher();
    for (const [index, build] of this.builds.entries()) {
      this.#warnOfLosses(index, losses[index]);
      if (this.structures[index].type === "tlas")
        build.contentHash = instancesHash(hash, await this.instances(index));
    }
  }

  /** The TLAS that rays name by an address, or `NONE`. */
  tlasAt(address: bigint): BuildIndex {
    return this.#tlasByKey.get(addressKey(address)) ?? NONE;
  }

  async tree(build: BuildIndex): Promise<Tree | undefined> {
    if (!this.builds[build].hasTree) return undefined;
    const content = await this.#content(build);
    const { tree, instances, rotatedNodes } = content;
    if (instances && rotatedNodes?.length) {
      const { blas, transform } = await this.instances(build);
      straighten(tree, rotatedNodes, (leaf, at) => {
        const instance = tree.itemPrimitive[leaf];
        const bounds = this.#entries[blas[instance]]?.bounds ?? POINT;
        transformBox(bounds, 0, transform, instance * 12, tree.childBounds.subarray(at, at + 6));
      });
      content.rotatedNodes = [];
    }
    return tree;
  }

  async geometry(build: BuildIndex): Promise<Geometry[]> {
    return (await this.#content(build)).geometries ?? [];
  }

  async instances(build: BuildIndex): Promise<Instances> {
    const content = await this.#content(build);
    content.resolved ??= this.#resolve(build, content.instances ?? allocateInstances(0));
    return content.resolved;
  }

  #resolve(build: BuildIndex, stored: Instances): Instances {
    const blas = new Uint32Array(stored.count);
    const isOfRadv = this.#entries[build].headerBytes === RADV_HEADER_BYTES;
    const blasAddress = stored.blasAddress.map((key, index) => {
      blas[index] = this.#blasByKey.get(key) ?? NONE;
      const metadataBytes = isOfRadv ? HEADER_BYTES : stored.blas[index];
      return this.structures[blas[index]]?.address ?? (key && canonicalAddress(key - BigInt(metadataBytes)));
    });
    return { ...stored, blas, blasAddress };
  }

  async #readHeader(chunk: Chunk): Promise<ChunkHeader> {
    if (isNewerThan(chunk.version, STRUCTURE_VERSION)) {
      throw new InputError(`its version is ${chunk.version >>> 16}, which needs a newer rayscope`);
    }
    return parseChunkHeader(await this.#file.header(chunk));
  }

  async #add(
    chunk: Chunk,
    chunkHeader: ChunkHeader,
    position: number,
    notes: Notes | undefined,
  ): Promise<Content> {
    const note = notes && (notes.structures[position] ?? { modelled: true });
    const unstoredRoom = Math.min(MAX_UNSTORED_PER_STRUCTURE, this.#unstoredRoom);
    const entry = {
      ...chunkHeader,
      chunk,
      note,
      unstoredRoom,
      producer: producerOf(chunk, chunkHeader, notes),
    };
    const memory = await this.#open(entry);
    const content = decode(memory);
    const { geometries = [], instances } = content;
    const { header } = memory;
    const flags = header[HeaderWord.info] >>> Info.buildFlagsShift;
    const isCompacted = header[HeaderWord.moreInfo] & MoreInfo.compacted;
    const index = this.builds.length;
    const bounds = content.tree.nodeCount > 0 ? new Float32Array(6) : undefined;
    if (bounds) boundChildren(content.tree, 0, bounds);
    this.#entries.push({ ...entry, level: header[HeaderWord.level], bounds });
    if (memory.isRadv) this.producer = memory.producer;
    this.structures.push({
      type: memory.type,
      sizeBytes: note ? note.sizeBytes : header[HeaderWord.totalBytes],
    });
    this.builds.push({
      structure: index,
      kind: flags & WAS_UPDATE ? "update" : isCompacted ? "compact" : "build",
      sequence: index,
      flags: flags & BUILD_FLAG_MASK,
      geometries: geometries.map((geometry) => ({
        kind: geometry.kind,
        flags: geometry.flags,
        primitiveCount: primitiveCount(geometry),
      })),
      instanceCount: instances?.count ?? 0,
      contentHash: geometryHash(await loadContentHasher(), geometries),
      hasTree: !note?.modelled,
      // The file does not say when anything was built.
      beforeTrigger: true,
    });
    const entryCount = instances?.count ?? sumOf(geometries, primitiveCount);
    const unstoredCount = Math.max(0, entryCount - memory.words.length);
    this.#unstoredRoom -= unstoredCount;
    const sizeBytes = memory.words.byteLength + unstoredCount * DECODED_ENTRY_BYTES;
    if (this.#keptBytes + sizeBytes <= KEPT_BYTES) {
      this.#kept.set(index, content);
      this.#keptBytes += sizeBytes;
    } else {
      this.#last = { build: index, content: Promise.resolve(content) };
    }
    return content;
  }

  async #open(entry: Entry): Promise<StructureMemory> {
    return new StructureMemory(await this.#file.data(entry.chunk, MAX_STRUCTURE_BYTES), entry);
  }

  async #content(build: BuildIndex): Promise<Content> {
    const kept = this.#kept.get(build);
    if (kept) return kept;
    if (this.#last?.build !== build)
      this.#last = { build, content: this.#open(this.#entries[build]).then(decode) };
    return this.#last.content;
  }

  /** Finds the address that the program saw, and those by which instances and rays name each structure. */
  #placeStructures(names: ReadonlyMap<bigint, string>): void {
    const areOwn = this.isRadv && storesOwnAddresses(this.#entries);
    for (const [index, { address, headerAt, headerBytes, note }] of this.#entries.entries()) {
      const structure = this.structures[index];
      const isOfRadv = headerBytes === RADV_HEADER_BYTES;
      const headerAddress = address + BigInt(areOwn ? HEADER_BYTES : headerAt);
      const ownAddress = isOfRadv ? canonicalAddress(headerAddress - BigInt(HEADER_BYTES)) : address;
      structure.address = note ? note.address : ownAddress;
      structure.name = names.get(addressKey(headerAddress)) ?? names.get(addressKey(ownAddress));
      if (structure.type === "blas") this.#blasByKey.set(addressKey(headerAddress), index);
      else this.#tlasByKey.set(addressKey(isOfRadv ? ownAddress : headerAddress), index);
    }
  }

  #warnOfLosses(build: BuildIndex, losses: Losses): void {
    const { roundedBoxCount = 0, rotatedNodeCount = 0, defects: [defect] = [], defectCount = 1 } = losses;
    const name = structureName(this, build);
    if (defect) {
      this.#log.add(
        "tree-damaged",
        `${name}, at offset ${this.#entries[build].chunk.dataOffset} of the file, lost ` +
          `${counted(defectCount, "branch", "branches")}: child ${defect.slot} of its node at byte ` +
          `${defect.nodeOffset} ${DEFECT_DESCRIPTIONS[defect.kind]}. Run \`rayscope check\` for the list.`,
        defectCount,
      );
    }
    if (roundedBoxCount > 0) {
      this.#log.add(
        "aabbs-rounded",
        `RADV stored ${counted(roundedBoxCount, "AABB")} of ${name} rounded outwards to 16-bit floats. ` +
          "`rayscope capture` records the exact ones.",
        roundedBoxCount,
      );
    }
    if (rotatedNodeCount > 0) {
      this.#log.add(
        "rotated-boxes",
        "The driver turned some boxes to fit their contents. rayscope shows and replays boxes along the axes " +
          "in their place, which can be looser; the driver's own step counts are not affected.",
        rotatedNodeCount,
      );
    }
  }
}
