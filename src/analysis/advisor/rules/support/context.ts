import type { Capture } from "../../../../model/capture.ts";
import { groupsOf } from "../../../../model/collections.ts";
import type { BuildIndex, StructureIndex } from "../../../../model/common.ts";
import type { Dispatch } from "../../../../model/dispatches.ts";
import { findPipeline, type Pipeline } from "../../../../model/pipelines.ts";
import { BuildHistory, residentBuilds, structureName } from "../../../../model/scene.ts";
import type { Build, BuildCounts, Instances, StructureType } from "../../../../model/structures.ts";
import type { CaptureReplay } from "../../../../replay/index.ts";
import { builtPrimitiveCount, hasBuildHistory } from "../../../statistics/build-history.ts";
import type { Culprit, Vendor } from "../../findings.ts";
import { keysOf } from "../../identity.ts";
import { type Survey, surveyGeometries } from "./survey.ts";
import { Workload } from "./workload.ts";

/** A structure is taken for static once it has gone unchanged through this many further frames. */
export const FRAMES_TO_PROVE_STATIC = 2;

/** One version of a structure. */
export interface Version extends Build {
  index: BuildIndex;
  type: StructureType;
  /** Triangles and boxes, or instances. */
  primitiveCount: number;
}

export interface Premises {
  vendor: Vendor | undefined;
  /** The structures that the program may have given up unseen. The rules do not count them as live. */
  released: ReadonlySet<StructureIndex>;
  isWaived?(rule: string, object: Culprit): boolean;
}

/** What the rules share: the capture, and answers about it that are worked out once. */
export class Context {
  readonly capture: Capture;
  readonly replay: CaptureReplay;
  readonly vendor: Vendor | undefined;
  readonly history: BuildHistory;
  readonly versions: Version[];
  /** One version of each structure, as rays last saw it. */
  readonly blases: Version[];
  readonly tlases: Version[];
  readonly primitiveCount: number;
  readonly hasHistory: boolean;
  /** The last frame of which the capture knows anything. */
  readonly lastFrame: number;
  readonly workload: Workload;
  readonly #surveys = new Map<bigint, Promise<Survey>>();
  readonly #instances = new Map<BuildIndex, Promise<Instances>>();
  readonly #replacesStructures: boolean;
  readonly #isWaived: (rule: string, blas: Version) => boolean;

  constructor(capture: Capture, replay: CaptureReplay, { vendor, released, isWaived }: Premises) {
    const { builds, structures, dispatches, timeline, origin } = capture;
    this.capture = capture;
    this.replay = replay;
    this.vendor = vendor;
    this.history = new BuildHistory(capture);
    this.versions = builds.map((build, index) => ({
      ...build,
      index,
      type: structures[build.structure].type,
      primitiveCount: builtPrimitiveCount(build),
    }));
    const resident = residentBuilds(capture)
      .map((index) => this.versions[index])
      .filter(({ structure }) => !released.has(structure));
    this.blases = resident.filter(({ type }) => type === "blas");
    this.tlases = resident.filter(({ type }) => type === "tlas");
    this.primitiveCount = this.blases.reduce((sum, blas) => sum + blas.primitiveCount, 0);
    this.hasHistory = hasBuildHistory(capture);
    this.lastFrame = [builds, dispatches, timeline.spans]
      .flat()
      .reduce((last, { frame = 0 }) => Math.max(last, frame), 0);
    const unlistedBuilds = structures.reduce(
      (rest, { omittedBuilds }) => rest - (omittedBuilds?.builds ?? 0),
      origin.omittedBuilds?.builds ?? 0,
    );
    this.#replacesStructures = unlistedBuilds >= this.lastFrame;
    const keyOf = keysOf(capture);
    this.#isWaived = (rule, { structure }) => {
      const object: Culprit = { kind: "blas", name: structureName(capture, structure), structure };
      return isWaived?.(rule, { ...object, key: keyOf(object) }) ?? false;
    };
    this.workload = new Workload(this);
  }

  survey({ index, contentHash }: Version): Promise<Survey> {
    const survey = this.#surveys.get(contentHash) ?? this.capture.readGeometry(index).then(surveyGeometries);
    this.#surveys.set(contentHash, survey);
    return survey;
  }

  instances(tlas: BuildIndex): Promise<Instances> {
    const instances = this.#instances.get(tlas) ?? this.capture.readInstances(tlas);
    this.#instances.set(tlas, instances);
    return instances;
  }

  /** The structures that some TLAS version in the capture points to. */
  async instanced(): Promise<Set<StructureIndex>> {
    const targets = new Set<StructureIndex>();
    for (const { type, index } of this.versions) {
      if (type === "tlas") for (const target of (await this.instances(index)).blas) targets.add(target);
    }
    return targets;
  }

  /** Oldest first. */
  versionsOf(structure: StructureIndex): Version[] {
    return this.history.buildsOf(structure).map((index) => this.versions[index]);
  }

  /** All writes to a structure in the run, those outside the captured frames included. */
  writesTo(structure: StructureIndex): BuildCounts {
    const counts = { builds: 0, updates: 0, copies: 0, ...this.capture.structures[structure].omittedBuilds };
    for (const { kind } of this.versionsOf(structure)) {
      counts[kind === "build" ? "builds" : kind === "update" ? "updates" : "copies"]++;
    }
    return counts;
  }

  isWrittenOnce({ structure, updateCount }: Version): boolean {
    const { builds, updates, copies } = this.writesTo(structure);
    return builds + updates + copies === 1 && !updateCount;
  }

  /** The frames after its own through which a version is known to have stayed as it was. */
  unchangedFrames(version: Version): number {
    if (!this.hasHistory || !this.isWrittenOnce(version)) return 0;
    // A program that makes new structures frame by frame may have replaced this one after the last rays.
    const { destroyedAt = Infinity } = this.capture.structures[version.structure];
    const { dispatches } = this.capture;
    const lastSeen = dispatches.findLast(({ sequence }) => sequence < destroyedAt);
    const mayBeGone = destroyedAt < Infinity && (this.#replacesStructures || lastSeen !== dispatches.at(-1));
    return ((mayBeGone ? lastSeen?.frame : this.lastFrame) ?? 0) - (version.frame ?? this.lastFrame);
  }

  /** Whether it still lived when the last rays were traced. */
  isAlive({ structure }: Version): boolean {
    const { structures, dispatches } = this.capture;
    return (structures[structure].destroyedAt ?? Infinity) > (dispatches.at(-1)?.sequence ?? 0);
  }

  isStatic(version: Version): boolean {
    return this.unchangedFrames(version) >= FRAMES_TO_PROVE_STATIC;
  }

  /** Parts the suspects that a budget waives from the others, so that no waiver covers a finding on both. */
  waivedApart<Suspect>(
    rule: string,
    suspects: readonly Suspect[],
    blasOf: (suspect: Suspect) => Version,
  ): Suspect[][] {
    return groupsOf(suspects, (suspect) => this.#isWaived(rule, blasOf(suspect)));
  }

  pipelineOf({ pipelineHash }: Dispatch): Pipeline | undefined {
    return findPipeline(this.capture.pipelines, pipelineHash);
  }
}
