// A figure for each instance or primitive of a scene.

import { sumOf } from "../../model/collections.ts";
import { jointProvenance, type Provenance } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { BuildFlag, GeometryFlag, InstanceFlag } from "../../model/flags.ts";
import { type Geometry, primitiveCount } from "../../model/structures.ts";
import type { Tree } from "../../model/tree.ts";
import type { BlasCost } from "../../replay/index.ts";
import { primitiveStarts } from "../../replay/primitives.ts";
import { blasTreeStatistics, primitiveMeasures, type TreeStatistics } from "../statistics/trees.ts";
import type { RayCosts } from "../traversal/ray-costs.ts";
import { type SceneSteps, sceneSteps } from "./causes.ts";
import type { SceneKey } from "./places.ts";
import type { DescribedScene, Scenes } from "./scenes.ts";

/** An instance's value comes first; where that is NaN or absent, its primitives have their own. */
export interface PropertyValues {
  instances?: Float32Array;
  /** Numbered through all BLASes. */
  primitives?: Float32Array;
  /** Set for figures of trees or of a replay. */
  provenance?: Provenance;
}

interface Sources {
  scenes: Scenes;
  key: SceneKey;
  costs(): Promise<RayCosts>;
}

/** Spreads figures per instance, BLAS, geometry or primitive over a scene. */
class Figures {
  readonly scene: DescribedScene;
  /** Of what was asked for. */
  provenance?: Provenance;
  readonly #sources: Sources;

  constructor(scene: DescribedScene, sources: Sources) {
    this.scene = scene;
    this.#sources = sources;
  }

  perInstance(value: (instance: number) => number): PropertyValues {
    return { instances: Float32Array.from({ length: this.scene.instances.count }, (_, at) => value(at)) };
  }

  perBlas(values: readonly number[]): PropertyValues {
    return this.perInstance((instance) => values[this.scene.instances.blas[instance]]);
  }

  perPrimitive(ofBlases: readonly ArrayLike<number>[]): PropertyValues {
    return { primitives: joined(ofBlases) };
  }

  perGeometry(value: (geometry: Geometry, index: number) => number): PropertyValues {
    const filled = (geometry: Geometry, index: number): Float32Array =>
      new Float32Array(primitiveCount(geometry)).fill(value(geometry, index));
    return this.perPrimitive(this.scene.blases.flatMap(({ geometries }) => geometries.map(filled)));
  }

  /** The value has a bit for each of `bits` that is set. */
  buildFlags(...bits: number[]): PropertyValues {
    return this.perBlas(this.scene.blases.map(({ flags }) => classOf(flags, bits)));
  }

  instanceFlags(...bits: number[]): PropertyValues {
    return this.perInstance((instance) => classOf(this.scene.instances.flags[instance], bits));
  }

  async trees(): Promise<{ tlasTree: Tree; blasTrees: readonly Tree[] }> {
    const scene = await this.#sources.scenes.load(this.#sources.key);
    this.provenance = jointProvenance(scene.blasTrees);
    return scene;
  }

  /** Per BLAS, a value per primitive: NaN for one that is in no leaf. */
  async measures(name: "fit" | "depth"): Promise<Float32Array[]> {
    const { blasTrees } = await this.trees();
    return blasTrees.map((tree, at) => {
      const measures = primitiveMeasures(tree, this.scene.blases[at].geometries);
      return joined(
        measures.map((it) => it.fit.map((fit, row) => (Number.isNaN(fit) ? fit : it[name][row]))),
      );
    });
  }

  async perTree(figure: (statistics: TreeStatistics) => number | undefined): Promise<PropertyValues> {
    const { blasTrees } = await this.trees();
    return this.perBlas(
      blasTrees.map(
        (tree, at) => figure(blasTreeStatistics(tree, this.scene.blases[at].geometries)) ?? Number.NaN,
      ),
    );
  }

  /** Numbered as this scene is. For a BLAS alone, the sum over all its instances. */
  async cost(): Promise<{ steps: ArrayLike<number>; hits: ArrayLike<number>; blases: BlasCost[] }> {
    const { isTlas, tlasBuild, blasBuilds } = this.scene;
    const costs = await this.#sources.costs();
    const instances = costs.instances.get(tlasBuild);
    const blases = blasBuilds.flatMap((build) => costs.blases.get(build) ?? []);
    if (blases.length < blasBuilds.length || (isTlas && !instances))
      throw new InputError("No recorded ray met this version of the structure. Choose another colouring.");
    this.provenance = "modelled";
    if (instances) return { steps: instances.steps, hits: instances.finalHits, blases };
    return { steps: [blases[0].total.steps], hits: [blases[0].total.finalHits], blases };
  }

  async steps(): Promise<SceneSteps> {
    const { steps } = await this.cost();
    return sceneSteps(
      this.#sources.scenes.capture,
      this.scene,
      steps,
      (await this.#sources.costs()).stepCount,
    );
  }
}

function joined(parts: readonly ArrayLike<number>[]): Float32Array {
  const values = new Float32Array(sumOf(parts, ({ length }) => length));
  let at = 0;
  for (const part of parts) {
    values.set(part, at);
    at += part.length;
  }
  return values;
}

function classOf(flags: number, bits: number[]): number {
  return bits.reduce((sum, bit, at) => sum + (flags & bit ? 1 << at : 0), 0);
}

function countUses(count: number, numbers: Iterable<number>): Uint32Array {
  const uses = new Uint32Array(count);
  for (const number of numbers) uses[number]++;
  return uses;
}

const notOpaque = ({ flags }: Geometry): number => Number(!(flags & GeometryFlag.opaque));

const PROPERTIES = {
  blas: (it) => it.perBlas([...it.scene.blases.keys()]),
  instance: (it) => it.perInstance((instance) => instance),
  geometry: (it) => it.perGeometry((_, index) => index),
  async "object-cost"(it) {
    const { objects, objectOf } = await it.steps();
    return it.perInstance((instance) => objects[objectOf[instance]].steps);
  },
  cost: async (it) => ({ instances: Float32Array.from((await it.cost()).steps) }),
  "blas-cost": async (it) => it.perBlas((await it.cost()).blases.map(({ total }) => total.steps)),
  tests: async (it) =>
    it.perPrimitive((await it.cost()).blases.map(({ primitives }) => primitives?.tests ?? [])),
  async "never-hit"(it) {
    const { hits, blases } = await it.cost();
    return {
      ...it.perInstance((instance) => (hits[instance] === 0 ? 2 : Number.NaN)),
      ...it.perPrimitive(
        blases.map(({ primitives }) => primitives?.finalHits.map((count) => +(count === 0)) ?? []),
      ),
    };
  },
  fit: async (it) => it.perPrimitive(await it.measures("fit")),
  "mean-fit": (it) => it.perTree(({ fit }) => fit?.mean),
  "min-fit": (it) => it.perTree(({ fit }) => fit?.min),
  depth: async (it) => it.perPrimitive(await it.measures("depth")),
  "mean-depth": (it) => it.perTree(({ meanDepth }) => meanDepth),
  "max-depth": (it) => it.perTree(({ maxDepth }) => maxDepth),
  preference: (it) => it.buildFlags(BuildFlag.preferFastTrace, BuildFlag.preferFastBuild),
  update: (it) => it.buildFlags(BuildFlag.allowUpdate),
  compaction: (it) => it.buildFlags(BuildFlag.allowCompaction),
  "low-memory": (it) => it.buildFlags(BuildFlag.lowMemory),
  mask: (it) => it.perInstance((instance) => it.scene.instances.mask[instance]),
  "forced-opacity": (it) => it.instanceFlags(InstanceFlag.forceOpaque, InstanceFlag.forceNoOpaque),
  "cull-disable": (it) => it.instanceFlags(InstanceFlag.cullDisable),
  "flip-facing": (it) => it.instanceFlags(InstanceFlag.flipFacing),
  opacity: (it) => ({
    ...it.perGeometry(notOpaque),
    ...it.perInstance((instance) => {
      const flags = it.scene.instances.flags[instance];
      return flags & InstanceFlag.forceOpaque ? 0 : flags & InstanceFlag.forceNoOpaque ? 1 : Number.NaN;
    }),
  }),
  "geometry-opacity": (it) => it.perGeometry(notOpaque),
  "instance-count": (it) => it.perBlas([...countUses(it.scene.blases.length, it.scene.instances.blas)]),
  "primitive-count": (it) =>
    it.perBlas(it.scene.blases.map(({ geometries }) => primitiveStarts(geometries)[geometries.length])),
  async rebraided(it) {
    const uses = countUses(it.scene.instances.count, (await it.trees()).tlasTree.itemPrimitive);
    return it.perInstance((instance) => +(uses[instance] > 1));
  },
  async split(it) {
    const splits = (await it.trees()).blasTrees.map(({ itemGeometry, itemPrimitive }, at) => {
      const starts = primitiveStarts(it.scene.blases[at].geometries);
      const numbers = itemPrimitive.map((primitive, item) => starts[itemGeometry[item]] + primitive);
      return countUses(starts[starts.length - 1], numbers).map((uses) => +(uses > 1));
    });
    return it.perPrimitive(splits);
  },
} satisfies Record<string, (it: Figures) => PropertyValues | Promise<PropertyValues>>;
export type SceneProperty = keyof typeof PROPERTIES;

export async function propertyValues(name: SceneProperty, sources: Sources): Promise<PropertyValues> {
  const figures = new Figures(await sources.scenes.describe(sources.key), sources);
  return { ...(await PROPERTIES[name](figures)), provenance: figures.provenance };
}

export async function stepsOfScene(sources: Sources): Promise<SceneSteps> {
  return new Figures(await sources.scenes.describe(sources.key), sources).steps();
}
