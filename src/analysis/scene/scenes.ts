import type { Capture } from "../../model/capture.ts";
import { type BuildIndex, NONE } from "../../model/common.ts";
import { IDENTITY, transformAt } from "../../model/space.ts";
import { allocateInstances, type Instances } from "../../model/structures.ts";
import type { Tree } from "../../model/tree.ts";
import type { Affine } from "../../model/vectors.ts";
import type { CapturedScene, CaptureReplay, Scene } from "../../replay/index.ts";
import { RecentCache } from "../../replay/recent-cache.ts";
import { ALL_VISIBLE, hidesParts, nodesOfBuild, type SceneKey, visibleInstances } from "./places.ts";
import { withoutNodes } from "./tree-walk.ts";

const KEPT_SCENES = 3;

export interface DescribedScene extends CapturedScene {
  isTlas: boolean;
  instances: Instances;
}

/** The scenes of a capture. The latest few stay loaded. */
export class Scenes {
  readonly capture: Capture;
  readonly replay: CaptureReplay;
  readonly #described = new RecentCache<string, Promise<DescribedScene>>(KEPT_SCENES);
  readonly #loaded = new RecentCache<string, Promise<Scene>>(KEPT_SCENES, (dropped) => {
    dropped.then((scene) => scene.release()).catch(() => {});
  });

  constructor(capture: Capture, replay: CaptureReplay) {
    this.capture = capture;
    this.replay = replay;
  }

  describe(key: SceneKey): Promise<DescribedScene> {
    return this.#described.get(`${key.build} ${key.dispatch}`, 1, () => this.#read(key));
  }

  /** With its trees. What `visibility` hides keeps its place in them, but no ray enters it. */
  async load(key: SceneKey, visibility = ALL_VISIBLE): Promise<Scene> {
    const { engine } = this.replay;
    const scene = await this.describe(key);
    const whole = await this.#loaded.get(`${key.build} ${key.dispatch}`, 1, () => engine.load(scene));
    if (visibility.mask === 0xff && !hidesParts(visibility)) return whole;
    return this.#loaded.get(JSON.stringify([key, visibility]), 1, () => {
      const blases = scene.blases.map((blas, at) => {
        const hidden = nodesOfBuild(visibility.hiddenNodes, scene.blasBuilds[at]);
        return hidden.length === 0 ? blas : { ...blas, tree: withoutNodes(whole.blasTrees[at], hidden) };
      });
      const instances = { ...scene.instances, mask: visibleInstances(scene.instances.mask, visibility) };
      return engine.load({ ...scene, tree: whole.tlasTree, blases, instances });
    });
  }

  /** The tree of an instance's BLAS with its build, or without an instance that of the TLAS. */
  async treeOf(
    key: SceneKey,
    instance?: number,
  ): Promise<{ tree?: Tree; build?: BuildIndex; transform: Affine }> {
    const { tlasTree, blasTrees } = await this.load(key);
    if (instance === undefined) return { tree: tlasTree, transform: IDENTITY };
    const { blasBuilds, instances } = await this.describe(key);
    const blas = instances.blas[instance];
    return {
      tree: blasTrees[blas],
      build: blasBuilds[blas],
      transform: transformAt(instances.transform, instance),
    };
  }

  async #read({ build, dispatch }: SceneKey): Promise<DescribedScene> {
    const { capture, replay } = this;
    const { structure, flags } = capture.builds[build];
    if (capture.structures[structure].type === "tlas") {
      const scene = await replay.describe(build, capture.dispatches[dispatch ?? -1]?.sequence);
      const instances = { ...(await capture.readInstances(build)), blas: scene.instances.blas };
      return { ...scene, instances, isTlas: true };
    }
    const instances = allocateInstances(1);
    instances.transform.set(IDENTITY);
    instances.mask.fill(0xff);
    const blas = { flags, geometries: await capture.readGeometry(build), tree: await replay.tree(build) };
    return { isTlas: false, tlasBuild: NONE, blasBuilds: [build], flags: 0, blases: [blas], instances };
  }
}
