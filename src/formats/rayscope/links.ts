// Rows name each other by position. Whoever reads a capture may follow any such link without checking it.
import type { CaptureTables } from "../../model/capture.ts";
import type { BuildIndex } from "../../model/common.ts";
import type { Pipeline } from "../../model/pipelines.ts";
import { typeOfBuild } from "../../model/scene.ts";
import type { WarningLog } from "../../model/warnings.ts";

type IsSound = (position: number) => boolean;

const below =
  (count: number): IsSound =>
  (position) =>
    position < count;

class LinkCutter {
  readonly #log: WarningLog;

  constructor(log: WarningLog) {
    this.#log = log;
  }

  one<Key extends string>(row: { [K in Key]?: number }, key: Key, isSound: IsSound): void {
    const position = row[key];
    if (position === undefined || isSound(position)) return;
    delete row[key];
    this.#warn(key);
  }

  list<Key extends string>(row: { [K in Key]?: number[] }, key: Key, isSound: IsSound): void {
    const positions = row[key];
    const kept = [...new Set(positions)].filter(isSound);
    if (positions === undefined || kept.length === positions.length) return;
    row[key] = kept;
    this.#warn(key);
  }

  /** For a list whose order carries meaning, and so stands or falls as a whole. */
  wholeList<Key extends string>(row: { [K in Key]?: number[] }, key: Key, isSound: IsSound): void {
    if (row[key]?.every(isSound) !== false) return;
    delete row[key];
    this.#warn(key);
  }

  #warn(key: string): void {
    this.#log.add("file-damaged", `The field ${key} names rows that it cannot mean, and was left out there.`);
  }
}

function cutInScene(tables: CaptureTables, cut: LinkCutter): void {
  const { builds, dispatches, pipelines, timeline } = tables;
  const isQueue = below(timeline.queues.length);
  const isMicromap = (structure: number): boolean => tables.structures[structure]?.type === "micromap";
  for (const [index, build] of builds.entries()) {
    // Links that only lead backwards cannot form a cycle.
    const isForerunner = (other: BuildIndex): boolean =>
      other < index && typeOfBuild(tables, other) === typeOfBuild(tables, index);
    cut.one(build, "base", isForerunner);
    cut.one(build, "source", isForerunner);
    cut.list(build, "missingBarrierAfter", below(index));
    cut.one(build, "queue", isQueue);
    for (const race of build.memoryRaces ?? []) cut.one(race, "build", below(index));
    for (const geometry of build.geometries) cut.one(geometry, "micromap", isMicromap);
  }
  const isTlas = (build: BuildIndex): boolean =>
    build < builds.length && typeOfBuild(tables, build) === "tlas";
  const groupCounts = new Map<bigint | undefined, number | undefined>(
    pipelines.map(({ apiHash, groups }) => [apiHash, groups?.length]),
  );
  for (const dispatch of dispatches) {
    cut.list(dispatch, "tlasBuilds", isTlas);
    cut.list(dispatch, "missingBarrierAfter", below(builds.length));
    cut.one(dispatch, "queue", isQueue);
    const isGroup = below(groupCounts.get(dispatch.pipelineHash) ?? Number.POSITIVE_INFINITY);
    for (const table of Object.values(dispatch.bindingTables ?? {})) cut.wholeList(table, "groups", isGroup);
  }
}

function cutInPipeline({ stages, functions, groups = [] }: Pipeline, cut: LinkCutter): void {
  // A driver's records number their stages without listing them.
  const isStage = below(stages?.length ?? Number.POSITIVE_INFINITY);
  for (const shader of functions) cut.one(shader, "stage", isStage);
  for (const group of groups) {
    for (const key of ["general", "closestHit", "anyHit", "intersection"] as const)
      cut.one(group, key, isStage);
  }
}

/** Removes the optional links that lead nowhere, or to the wrong kind of row. */
export function cutBrokenLinks(tables: CaptureTables, log: WarningLog): void {
  const cut = new LinkCutter(log);
  cutInScene(tables, cut);
  for (const pipeline of tables.pipelines) cutInPipeline(pipeline, cut);
  const { queues, spans, binds } = tables.timeline;
  for (const span of spans) cut.one(span, "dispatch", below(tables.dispatches.length));
  for (const bind of binds) {
    cut.one(bind, "queue", below(queues.length));
    cut.one(bind, "beforeSpan", below(spans.length + 1));
  }
}
