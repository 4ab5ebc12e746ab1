// Names for findings and their objects that hold from one capture to the next, where numbers and ranks do not.

import type { CaptureTables } from "../../model/capture.ts";
import { hex64 } from "../../model/common.ts";
import { BuildFlag } from "../../model/flags.ts";
import { findPipeline } from "../../model/pipelines.ts";
import type { Build } from "../../model/structures.ts";
import type { Culprit, Finding } from "./findings.ts";

/** A finding before it has its id. */
export interface UnnamedFinding extends Omit<Finding, "id"> {
  /**
   * Tells apart the findings of a rule that can make several: a word, or the object that this one is about. It must
   * depend on neither costs nor order.
   */
  subject?: string | Culprit;
}

function meshKey({ contentHash, flags, geometries }: Build, isRewritten: boolean): string {
  // A mesh that deforms keeps only its counts.
  if (isRewritten || flags & BuildFlag.allowUpdate)
    return `blas-${geometries.length}x${geometries.reduce((sum, info) => sum + info.primitiveCount, 0)}`;
  return `blas-${hex64(contentHash).slice(-8)}`;
}

/** Gives the function that finds a culprit's key. */
export function keysOf(tables: CaptureTables): (culprit: Culprit) => string {
  const { structures, builds, dispatches, pipelines } = tables;
  const latest = new Map<number, Build>();
  const rewritten = new Set<number>();
  for (const build of builds) {
    if (latest.has(build.structure)) rewritten.add(build.structure);
    latest.set(build.structure, build);
  }
  return ({ kind, name: shader, structure, dispatch, pipelineHash }) => {
    if (kind === "shader") return shader;
    if (kind === "dispatch" || kind === "pipeline") {
      // A pipeline's hash changes with every edit to a shader.
      const pipeline = findPipeline(pipelines, pipelineHash);
      const label = dispatch === undefined ? undefined : dispatches[dispatch].label;
      return label || pipeline?.name || pipeline?.stages?.[0]?.name || pipeline?.kind || kind;
    }
    if (structure === undefined) return kind;
    const { name, type, omittedBuilds } = structures[structure];
    const build = latest.get(structure);
    if (name || type === "tlas" || !build) return name || type;
    return meshKey(build, rewritten.has(structure) || omittedBuilds !== undefined);
  };
}

/** Gives each finding its id and each object its key. Findings that would share an id are numbered from the second. */
export function identify(tables: CaptureTables, findings: readonly UnnamedFinding[]): Finding[] {
  const keyOf = keysOf(tables);
  const counts = new Map<string, number>();
  return findings.map(({ subject, ...finding }) => {
    const about = typeof subject === "object" ? keyOf(subject) : subject;
    const id = about === undefined ? finding.rule : `${finding.rule}:${about}`;
    const count = (counts.get(id) ?? 0) + 1;
    counts.set(id, count);
    const objects = finding.objects.map((object) => ({ ...object, key: keyOf(object) }));
    return { id: count > 1 ? `${id}#${count}` : id, ...finding, objects };
  });
}
