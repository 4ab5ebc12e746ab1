import { NONE } from "../../model/common.ts";
import { PipelineFlag } from "../../model/flags.ts";
import type { PipelineKind, ShaderGroup } from "../../model/pipelines.ts";
import { pipelineApiHash } from "../../recorder/api-hash.ts";
import type { Recorder } from "../../recorder/recorder.ts";
import { emptyClosestHitShader } from "../../spirv/index.ts";
import { bytesKey, type Fields, type Reply } from "../protocol/fields.ts";
import { PipelineType } from "../protocol/messages.ts";
import type { DeviceFacts } from "./device-facts.ts";
import { clockOptions, type PreparedStage, type ShaderTable } from "./shaders.ts";

export const PIPELINE_KINDS: Record<number, PipelineKind> = {
  [PipelineType.graphics]: "graphics",
  [PipelineType.compute]: "compute",
  [PipelineType.rayTracing]: "ray-tracing",
};

const FAIL_ON_COMPILE_REQUIRED = 0x100;
const LIBRARY = 0x800;
const KEEP_BINARIES = 0x80000000;
// Derivatives, statistics and cache control change how a pipeline is made, not what it is.
const INCIDENTAL_FLAGS = 0x2 | 0x4 | 0x40 | 0x80 | FAIL_ON_COMPILE_REQUIRED | 0x200 | KEEP_BINARIES;

const GROUP_TYPES = ["general", "triangles", "procedural"] as const;
// In the order of VkShaderGroupShaderKHR, which is also that of a group's create info.
const GROUP_SHADERS = ["general", "closestHit", "anyHit", "intersection"] as const;

const NO_CODE = new Uint8Array();

/** A pipeline with the stages and groups of its libraries appended to its own, as Vulkan numbers them. */
export interface LivePipeline {
  apiHash: bigint;
  kind: PipelineKind;
  flags: number;
  maxRecursionDepth: number;
  stages: (Omit<PreparedStage, "replacement" | "gaps"> & { records: boolean })[];
  groups: ShaderGroup[];
  groupByHandle: Map<string, number>;
  /** False where the driver refused the instrumented shaders, and runs the program's own. */
  instrumented: boolean;
  used: boolean;
  /** The gaps of its stages, until it is first bound. */
  untoldGaps: PreparedStage["gaps"];
}

function readGroup(fields: Fields): ShaderGroup {
  const group: ShaderGroup = { type: GROUP_TYPES[fields.u32()] };
  for (const shader of GROUP_SHADERS) {
    const stage = fields.u32();
    if (stage !== NONE) group[shader] = stage;
  }
  return group;
}

function link(pipeline: LivePipeline, library: LivePipeline): void {
  for (const group of library.groups) {
    const moved = { ...group };
    for (const shader of GROUP_SHADERS)
      if (group[shader] !== undefined) moved[shader] = group[shader] + pipeline.stages.length;
    pipeline.groups.push(moved);
  }
  pipeline.untoldGaps.push(...library.untoldGaps);
  for (const entry of library.stages) pipeline.stages.push({ ...entry, stage: { ...entry.stage } });
}

/** For each stage, one group and role under which its stack size can be asked for. */
function stackQuestions({ groups, flags }: LivePipeline): Map<number, [group: number, shader: number]> {
  const questions = new Map<number, [number, number]>();
  for (const [index, group] of flags & LIBRARY ? [] : groups.entries()) {
    for (const [shader, name] of GROUP_SHADERS.entries()) {
      if (group[name] !== undefined) questions.set(group[name], [index, shader]);
    }
  }
  return questions;
}

/** A device's pipelines, from the layer's request for their shaders to their destruction. */
export class PipelineTable {
  readonly #recorder: Recorder<unknown>;
  readonly #facts: DeviceFacts;
  readonly #shaders: ShaderTable;
  readonly #requested = new Map<bigint, LivePipeline>();
  readonly #byHandle = new Map<bigint, LivePipeline>();

  constructor(recorder: Recorder<unknown>, facts: DeviceFacts, shaders: ShaderTable) {
    this.#recorder = recorder;
    this.#facts = facts;
    this.#shaders = shaders;
  }

  onRequest(fields: Fields): Reply {
    const [request, kind, flags, maxRecursionDepth] = [
      fields.u64(),
      PIPELINE_KINDS[fields.u32()],
      fields.u32(),
      fields.u32(),
    ];
    const [allowEarlyTests, state] = [fields.flag(), bytesKey(fields.blob())];
    const stages = fields.list(() => this.#shaders.readStage(fields, allowEarlyTests));
    const groups = fields.list(() => readGroup(fields));
    const libraries = fields.list(() => this.#byHandle.get(fields.u64()));
    const apiHash = pipelineApiHash([
      [kind, flags & ~INCIDENTAL_FLAGS, maxRecursionDepth, state],
      stages.map((stage) => stage.identity),
      groups.map((group) => [group.type, ...GROUP_SHADERS.map((shader) => group[shader])]),
      libraries.map((library) => library?.apiHash),
    ]);
    const pipeline: LivePipeline = {
      apiHash,
      kind,
      flags,
      maxRecursionDepth,
      groups: [...groups],
      groupByHandle: new Map(),
      stages: stages.map(({ replacement, gaps: _, ...stage }) => ({
        ...stage,
        records: replacement !== undefined,
      })),
      instrumented: true,
      used: false,
      untoldGaps: stages.flatMap((stage) => stage.gaps),
    };
    for (const library of libraries) if (library) link(pipeline, library);
    this.#requested.set(request, pipeline);

    const mayTrace = kind === "ray-tracing" || this.#facts.extensions.includes("VK_KHR_ray_query");
    const lacksCode = mayTrace && stages.some((stage) => stage.lacksCode);
    const canDemandCode = (flags & FAIL_ON_COMPILE_REQUIRED) !== 0;
    if (lacksCode && !canDemandCode) {
      const remedy = "Turn the program's pipeline binaries off for a capture.";
      this.#recorder.warnings.add(
        "pipeline-binary",
        `A pipeline came without shader code, so its rays are not recorded. ${remedy}`,
      );
    }
    const lacksClosestHit = groups.some(
      (group) => group.type !== "general" && group.closestHit === undefined,
    );
    const questions = stackQuestions(pipeline);
    return [
      Number(lacksCode && canDemandCode),
      Number(pipeline.stages.some((stage) => stage.records)),
      ...stages.map((stage) => stage.replacement ?? NO_CODE),
      lacksClosestHit
        ? emptyClosestHitShader(this.#facts.controlAddress, clockOptions(this.#facts, "closest-hit"))
        : NO_CODE,
      flags & LIBRARY ? 0 : pipeline.groups.length,
      questions.size,
      ...[...questions.values()].flat(),
    ];
  }

  onCreated(fields: Fields): void {
    const [request, handle, instrumented, handles] = [
      fields.u64(),
      fields.u64(),
      fields.flag(),
      fields.blob(),
    ];
    const stackSizes = fields.list(() => fields.size());
    const pipeline = this.#requested.get(request);
    this.#requested.delete(request);
    if (!pipeline || handle === 0n) return;

    const { handleSizeBytes } = this.#facts.device.limits;
    for (let group = handles.length / handleSizeBytes - 1; group >= 0; group--) {
      pipeline.groupByHandle.set(
        bytesKey(handles.subarray(group * handleSizeBytes, (group + 1) * handleSizeBytes)),
        group,
      );
    }
    for (const [answer, stage] of [...stackQuestions(pipeline).keys()].entries()) {
      pipeline.stages[stage].stage.stackBytes = stackSizes[answer];
    }
    if (!instrumented) {
      pipeline.instrumented = false;
      for (const stage of pipeline.stages) stage.records = false;
      this.#recorder.warnings.add(
        "pipeline-unchanged",
        "The driver refused a pipeline's instrumented shaders, so its rays are not recorded.",
      );
    }
    this.#byHandle.set(handle, pipeline);
    this.#register(pipeline);
  }

  onDestroyed(handle: bigint): void {
    const pipeline = this.#byHandle.get(handle);
    if (pipeline) this.#recorder.pipelines.destroy(pipeline.apiHash);
    this.#byHandle.delete(handle);
  }

  setName(handle: bigint, name: string): void {
    const record = this.#recorder.pipelines.get(this.#byHandle.get(handle)?.apiHash ?? 0n);
    if (record) record.name = name || undefined;
  }

  get(handle: bigint): LivePipeline | undefined {
    return this.#byHandle.get(handle);
  }

  #register({ apiHash, kind, flags, maxRecursionDepth, stages, groups }: LivePipeline): void {
    const rayTracing = {
      groups,
      maxRecursionDepth,
      flags: flags & (PipelineFlag.skipAabbs | PipelineFlag.skipTriangles),
    };
    this.#recorder.pipelines.register({
      apiHash,
      kind,
      stages: stages.map(({ stage }) => stage),
      library: (flags & LIBRARY) !== 0,
      instrumented: stages.some((stage) => stage.records) || undefined,
      ...(kind === "ray-tracing" && rayTracing),
    });
  }
}
