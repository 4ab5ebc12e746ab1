import type { Capture } from "../model/capture.ts";
import { lastAtOrBelow, sumOf } from "../model/collections.ts";
import { type BuildIndex, NONE, type Sequence } from "../model/common.ts";
import { BuildHistory, structureName } from "../model/scene.ts";
import type { Tree } from "../model/tree.ts";
import type { CapturedScene } from "./api.ts";
import type { BlasDescription, TreeShape } from "./description.ts";
import { checkBlasSize, checkTlasSize } from "./limits.ts";
import { RecentCache } from "./recent-cache.ts";

// These bound what a long capture holds on to. The primitives are on top of those of its largest scene.
const KEPT_PRIMITIVES = 16_000_000;
const KEPT_SCENES = 8;

/** The BLAS versions behind a TLAS version at some moment. Equal scenes have equal keys. */
interface Contents {
  key: string;
  blasBuilds: BuildIndex[];
  isChecked?: boolean;
}

/** Describes the structures of a capture, giving the same object for the same version. */
export class CapturedScenes {
  readonly #capture: Capture;
  readonly #shape: TreeShape | undefined;
  readonly #history: BuildHistory;
  /** Of all builds, rising. */
  readonly #buildSequences: Sequence[];
  readonly #blases = new RecentCache<BuildIndex, Promise<BlasDescription>>(KEPT_PRIMITIVES);
  readonly #scenes = new RecentCache<string, Promise<CapturedScene>>(KEPT_SCENES);
  readonly #contents = new RecentCache<string, Promise<Contents>>(KEPT_SCENES);
  readonly #targets = new Map<BuildIndex, Promise<number[]>>();

  constructor(capture: Capture, shape?: TreeShape) {
    this.#capture = capture;
    // An object whose fields are all absent, as from a command line, overrides nothing.
    this.#shape = Object.values(shape ?? {}).some(Boolean) ? shape : undefined;
    this.#history = new BuildHistory(capture);
    this.#buildSequences = capture.builds.map(({ sequence }) => sequence).sort((a, b) => a - b);
  }

  isTlas(build: BuildIndex): boolean {
    return this.#capture.structures[this.#capture.builds[build]?.structure]?.type === "tlas";
  }

  async driverTree(build: BuildIndex): Promise<Tree | undefined> {
    return this.#capture.builds[build].hasTree && !this.#shape ? this.#capture.readTree(build) : undefined;
  }

  blas(build: BuildIndex): Promise<BlasDescription> {
    const capture = this.#capture;
    const { flags, base } = capture.builds[build];
    const read = async (): Promise<BlasDescription> => ({
      flags,
      shape: this.#shape,
      geometries: await capture.readGeometry(build),
      base: base === undefined ? undefined : await capture.readGeometry(base),
      tree: await this.driverTree(build),
    });
    return this.#blases.get(build, 1 + this.#countPrimitives(build), read);
  }

  /** Refuses a build that is past the limits, without reading it. */
  checkSize(build: BuildIndex): void {
    const { structure, instanceCount } = this.#capture.builds[build];
    const name = (): string => structureName(this.#capture, structure);
    checkBlasSize(this.#countPrimitives(build), name);
    checkTlasSize(instanceCount, name);
  }

  /** The key of a scene's `contents`, once all of it is known to be within the limits. */
  async checkedKey(tlas: BuildIndex, sequence = this.#firstUse(tlas)): Promise<string> {
    this.checkSize(tlas);
    const contents = await this.contents(tlas, sequence);
    if (!contents.isChecked) for (const build of contents.blasBuilds) this.checkSize(build);
    contents.isChecked = true;
    return contents.key;
  }

  contents(tlas: BuildIndex, sequence: Sequence): Promise<Contents> {
    // Dispatches with no build between them see the same BLASes.
    const lastBuild = lastAtOrBelow(this.#buildSequences, sequence - 1, (built) => built);
    return this.#contents.get(`${tlas}@${lastBuild}`, 1, async () => {
      const blasBuilds = await this.#blasBuilds(tlas, sequence);
      return { key: `${tlas}:${blasBuilds.join()}`, blasBuilds };
    });
  }

  async describe(tlas: BuildIndex, sequence = this.#firstUse(tlas)): Promise<CapturedScene> {
    const { key, blasBuilds } = await this.contents(tlas, sequence);
    return this.#scenes.get(key, 1, () => this.#read(tlas, blasBuilds));
  }

  #countPrimitives(build: BuildIndex): number {
    return sumOf(this.#capture.builds[build].geometries, ({ primitiveCount }) => primitiveCount);
  }

  /** For a TLAS that no dispatch uses, the moment just after its build. */
  #firstUse(tlas: BuildIndex): Sequence {
    const user = this.#capture.dispatches.find(({ tlasBuilds }) => tlasBuilds.includes(tlas));
    return user?.sequence ?? this.#capture.builds[tlas].sequence + 1;
  }

  async #blasBuilds(tlas: BuildIndex, sequence: Sequence): Promise<BuildIndex[]> {
    const capture = this.#capture;
    const targets =
      this.#targets.get(tlas) ??
      capture
        .readInstances(tlas)
        .then(({ blas }) => [...new Set(blas)].filter((index) => capture.structures[index]?.type === "blas"));
    this.#targets.set(tlas, targets);
    const builds = (await targets).flatMap((structure) => this.#history.buildAt(structure, sequence) ?? []);
    return builds.sort((a, b) => a - b);
  }

  async #read(tlasBuild: BuildIndex, blasBuilds: BuildIndex[]): Promise<CapturedScene> {
    const capture = this.#capture;
    const { flags, base } = capture.builds[tlasBuild];
    const instances = await capture.readInstances(tlasBuild);
    const positions = new Map(
      blasBuilds.map((build, position) => [capture.builds[build].structure, position]),
    );
    const primitiveCount = sumOf(blasBuilds, (build) => this.#countPrimitives(build));
    this.#blases.limit = Math.max(this.#blases.limit, primitiveCount + KEPT_PRIMITIVES);
    const blases: BlasDescription[] = [];
    for (const build of blasBuilds) blases.push(await this.blas(build));
    return {
      tlasBuild,
      blasBuilds,
      flags,
      shape: this.#shape,
      blases,
      instances: { ...instances, blas: instances.blas.map((structure) => positions.get(structure) ?? NONE) },
      baseTransforms: base === undefined ? undefined : (await capture.readInstances(base)).transform,
      tree: await this.driverTree(tlasBuild),
    };
  }
}
