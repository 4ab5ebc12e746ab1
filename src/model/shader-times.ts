// What instrumented shaders measure of themselves. docs/profile.md has the method.

import type { CaptureTables } from "./capture.ts";
import type { Dispatch } from "./dispatches.ts";
import type { ShaderStage, SourceLocation } from "./pipelines.ts";

/** The four times of a ray, by their position in its `ticks` and `activeLanes`. */
export const Activity = {
  traversal: 0,
  /** Its closest-hit or miss shader, without the rays that this traces. */
  shader: 1,
  /** Its any-hit, intersection and callable shaders. */
  inner: 2,
  /** The ray generation, compute or fragment shader, from this ray up to the next that is no shadow ray. */
  launch: 3,
} as const;
export const ACTIVITY_COUNT = 4;

/** What the clocks of a dispatch counted besides the times of its rays. */
export interface DispatchClock {
  subgroupSize: number;
  /** False where lanes were counted through memory, as some stage has no subgroup operations. */
  subgroupOperations: boolean;
  /** The time of the launches that traced no ray. */
  raylessTicks: number;
  /** The time that recording took, in all launches. No other figure holds it. */
  recordingTicks: number;
  /** How often the driver moved an invocation to another subgroup, other than on request. */
  moveCount: number;
}

/** Marks an absent value in a 16-bit column. */
export const NONE_16 = 0xffff;

// Ticks are stored in a byte, as a float with 5 bits of exponent and 3 of mantissa. One ray's are within 6%, and sums
// are far closer. The code 0 is no time, and the largest code means absent.
const MANTISSA_SHIFT = 20;
const CODE_BIAS = (127 - 2) << 3;
const MAX_CODE = 0xfe;

/** The code of a count of ticks, from the bits of its 32-bit float. */
export function tickCode(floatBits: number): number {
  return Math.max(0, Math.min(MAX_CODE, ((floatBits + (1 << (MANTISSA_SHIFT - 1))) >> MANTISSA_SHIFT) - CODE_BIAS));
}

export const TICKS_OF_CODE = new Float32Array(
  Uint32Array.from({ length: 256 }, (_, code) => (code === 0 || code > MAX_CODE ? 0 : (code + CODE_BIAS) << MANTISSA_SHIFT)).buffer,
);

/** Only so many members of a payload are checked. */
export const MAX_PAYLOAD_MEMBERS = 32;
export type FaultValue = "nan" | "infinity";

/** A value of the `payloadFault` column, in which 0 is none. */
export function payloadFault(member: number, value: FaultValue): number {
  return 1 + member * 2 + Number(value === "infinity");
}

export function readPayloadFault(fault: number): { member: number; value: FaultValue } | undefined {
  const member = (fault - 1) >> 1;
  if (member < 0 || member >= MAX_PAYLOAD_MEMBERS) return undefined;
  return { member, value: fault % 2 === 1 ? "nan" : "infinity" };
}

type Pipelines = Pick<CaptureTables, "pipelines">;

/** The shaders of a dispatch, which the `shader` and `innerShader` columns of its rays count. */
export function stagesOf({ pipelines }: Pipelines, dispatch: Dispatch): ShaderStage[] {
  return [dispatch.pipelineHash, ...(dispatch.otherPipelineHashes ?? [])].flatMap(
    (hash) => pipelines.find(({ apiHash }) => apiHash === hash)?.stages ?? [],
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
