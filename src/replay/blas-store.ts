// The BLASes of an engine. Each is built when it is first needed, and kept while a scene has it or room is left.

import { sumOf } from "../model/collections.ts";
import type { Geometry } from "../model/structures.ts";
import type { Tree } from "../model/tree.ts";
import { type Banks, type Block, freeBlock, wordsOf } from "./banks.ts";
import { boundBlas, countBlasPrimitives, shapeOf } from "./blas.ts";
import type { BlasDescription } from "./description.ts";
import { type BlasImage, type ImageMap, nodeStrideBytes } from "./image.ts";
import { checkBlasSize } from "./limits.ts";
import { type LoadedImage, leafOffsets, unpackTree } from "./packets.ts";
import type { ThreadPool } from "./thread-pool.ts";

// Trees that no scene has are kept up to the larger of these, which bounds a long animation and a run of what-ifs.
const KEPT_PRIMITIVES = 8_000_000;
const PRIMITIVES_BEYOND_LARGEST_SCENE = 2_000_000;
// So many BLASes that start with the same geometry are remembered, to look for a tree among.
const MAX_ALIKE = 4;

export interface BuiltBlas extends Omit<BlasImage, "words"> {
  block: Block;
}

/** One tree, for all descriptions that differ only in the flags of their geometries. */
export class StoredBlas {
  readonly description: BlasDescription;
  readonly primitiveCount: number;
  built: BuiltBlas | undefined;
  building: Promise<BuiltBlas> | undefined;
  users = 0;
  #bounds: { box: Float32Array | undefined } | undefined;
  #leafOffsets: Uint32Array | undefined;

  constructor(description: BlasDescription) {
    // A caller's description may carry more, which need not survive the way to a worker.
    const { geometries, flags, shape, base, tree } = description;
    this.description = { geometries, flags, shape, base, tree };
    this.primitiveCount = countBlasPrimitives(description);
    checkBlasSize(this.primitiveCount);
  }

  /** Absent where its tree has no nodes. */
  get bounds(): Float32Array | undefined {
    this.#bounds ??= { box: boundBlas(this.description) };
    return this.#bounds.box;
  }

  /** Valid until the engine allocates. */
  get image(): LoadedImage {
    if (!this.built) throw new Error("The BLAS is not built");
    const { block } = this.built;
    return { ...this.built, words: wordsOf(block), address: block.address };
  }

  get map(): ImageMap {
    const { image } = this;
    const { address, nodeBytes } = image;
    this.#leafOffsets ??= leafOffsets(image);
    return { address, nodeBytes, nodeStrideBytes: nodeStrideBytes(image), leafOffsets: this.#leafOffsets };
  }

  get tree(): Tree {
    return this.description.tree ?? unpackTree(this.image);
  }
}

function arraysOf(geometry: Geometry): [object, object, object | undefined] {
  if (geometry.kind === "aabbs") return [geometry.boxes, geometry.boxes, undefined];
  return [geometry.positions, geometry.indices ?? geometry.positions, geometry.transform];
}

function haveOneTree(a: BlasDescription, b: BlasDescription): boolean {
  const isSame = (geometry: Geometry, index: number): boolean => {
    const other = b.geometries[index];
    const theirs = arraysOf(other);
    return geometry.kind === other.kind && arraysOf(geometry).every((array, at) => array === theirs[at]);
  };
  return (
    a.tree === b.tree &&
    a.base === b.base &&
    Object.values(shapeOf(a)).join() === Object.values(shapeOf(b)).join() &&
    a.geometries.length === b.geometries.length &&
    a.geometries.every(isSame)
  );
}

export class BlasStore {
  /** How many builds have finished. While it stays the same, so do the trees of every scene. */
  buildCount = 0;
  readonly #threads: ThreadPool;
  readonly #banks: Banks;
  readonly #byDescription = new WeakMap<BlasDescription, StoredBlas>();
  /** By the vertices and then the indices of the first geometry. */
  readonly #byArrays = new WeakMap<object, WeakMap<object, StoredBlas[]>>();
  /** Built, and in no scene. The one that has been so for longest comes first. */
  readonly #idle = new Set<StoredBlas>();
  #builtPrimitives = 0;
  #maxPrimitives = KEPT_PRIMITIVES;

  constructor(threads: ThreadPool, banks: Banks) {
    this.#threads = threads;
    this.#banks = banks;
  }

  /** Builds nothing. Pass the result to `release` when done. */
  retain(descriptions: readonly BlasDescription[]): StoredBlas[] {
    const blases = descriptions.map((description) => this.#find(description));
    for (const blas of blases) {
      blas.users++;
      this.#idle.delete(blas);
    }
    const scenePrimitives = sumOf(blases, ({ primitiveCount }) => primitiveCount + 1);
    this.#maxPrimitives = Math.max(this.#maxPrimitives, scenePrimitives + PRIMITIVES_BEYOND_LARGEST_SCENE);
    return blases;
  }

  release(blases: readonly StoredBlas[]): void {
    for (const blas of blases) if (--blas.users === 0 && blas.built) this.#idle.add(blas);
  }

  /** Lends a BLAS that is built. */
  async use<Result>(
    description: BlasDescription,
    task: (blas: StoredBlas, built: BuiltBlas) => Result,
  ): Promise<Result> {
    const [blas] = this.retain([description]);
    try {
      return task(blas, await this.build(blas));
    } finally {
      this.release([blas]);
    }
  }

  build(blas: StoredBlas): Promise<BuiltBlas> {
    blas.building ??= this.#build(blas);
    return blas.building;
  }

  async #build(blas: StoredBlas): Promise<BuiltBlas> {
    const image = await this.#threads.build(blas.description, blas.primitiveCount);
    const { words, ...facts } = image;
    this.#builtPrimitives += blas.primitiveCount + 1;
    this.#dropIdle();
    blas.built = { ...facts, block: this.#banks.roomFor(words.byteLength).load(image) };
    this.buildCount++;
    if (blas.users === 0) this.#idle.add(blas);
    return blas.built;
  }

  #dropIdle(): void {
    // Finding the oldest entry of a Set steps over all that were deleted, so it is done only when needed.
    if (this.#builtPrimitives <= this.#maxPrimitives) return;
    for (const blas of this.#idle) {
      if (this.#builtPrimitives <= this.#maxPrimitives) break;
      if (blas.built) freeBlock(blas.built.block);
      blas.built = blas.building = undefined;
      this.#builtPrimitives -= blas.primitiveCount + 1;
      this.#idle.delete(blas);
    }
  }

  #find(description: BlasDescription): StoredBlas {
    let blas = this.#byDescription.get(description);
    if (blas) return blas;
    const [first] = description.geometries;
    const [vertices, indices] = first ? arraysOf(first) : [description, description];
    const byIndices = this.#byArrays.get(vertices) ?? new WeakMap<object, StoredBlas[]>();
    const alike = byIndices.get(indices) ?? [];
    blas = alike.find((one) => haveOneTree(one.description, description));
    if (!blas) {
      blas = new StoredBlas(description);
      this.#byArrays.set(vertices, byIndices.set(indices, [blas, ...alike].slice(0, MAX_ALIKE)));
    }
    this.#byDescription.set(description, blas);
    return blas;
  }
}
