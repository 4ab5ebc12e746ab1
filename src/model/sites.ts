// The shaders of a dispatch, and the instructions in them that begin rays.

import type { CaptureTables } from "./capture.ts";
import type { Dispatch } from "./dispatches.ts";
import { findPipeline, type ShaderStage, type SourceLocation } from "./pipelines.ts";

type Pipelines = Pick<CaptureTables, "pipelines">;

/** The shaders of a dispatch, which the `shader` and `innerShader` columns of its rays count. */
export function stagesOf({ pipelines }: Pipelines, dispatch: Dispatch): ShaderStage[] {
  return [dispatch.pipelineHash, ...(dispatch.otherPipelineHashes ?? [])].flatMap(
    (hash) => findPipeline(pipelines, hash)?.stages ?? [],
  );
}

/** A name for each of the stages. Where that of the code leaves two alike, their positions tell them apart. */
export function stageNames(stages: readonly ShaderStage[]): string[] {
  const plain = stages.map(({ name, entryPoint, kind }) => {
    if (!name) return entryPoint === "main" ? kind : entryPoint;
    return entryPoint === "main" ? baseName(name) : `${baseName(name)}:${entryPoint}`;
  });
  const uses = new Map<string, number>();
  for (const name of plain) uses.set(name, (uses.get(name) ?? 0) + 1);
  return plain.map((name, stage) => (uses.get(name) === 1 ? name : `${name} #${stage}`));
}

/** One trace or query instruction. */
export interface Site extends SourceLocation {
  /** What the `site` column of rays holds. */
  site: number;
  /** Its shader, by position in `stagesOf` and by name. */
  stage: number;
  shader: string;
  /** `camera.rgen:47`, where the shader has debug information. */
  source?: string;
}

export function sitesOf(capture: Pipelines, dispatch: Dispatch): Site[] {
  const stages = stagesOf(capture, dispatch);
  const names = stageNames(stages);
  return stages
    .flatMap(({ sites = [] }, stage) => sites.map((location) => ({ stage, location })))
    .map(({ stage, location }, site) => {
      const source = sourceText(location);
      return { site, stage, shader: names[stage], ...(source && { source }), ...location };
    });
}

/** How a site reads in a sentence or a table. */
export function siteName({ site, shader, source, function: inside }: Site): string {
  if (source) return inside ? `${source} in ${inside}` : source;
  return `site ${site} of ${shader}${inside && inside !== "main" ? ` in ${inside}` : ""}`;
}

export function sourceText({ file, line }: SourceLocation): string | undefined {
  return file && (line === undefined ? baseName(file) : `${baseName(file)}:${line}`);
}

function baseName(path: string): string {
  return path.split(/[/\\]/).at(-1) || path;
}
