import { NONE } from "../../model/common.ts";
import { PipelineFlag } from "../../model/flags.ts";
import {
  isHitGroup,
  type Pipeline,
  type PipelineKind,
  type ShaderGroup,
  type ShaderStage,
} from "../../model/pipelines.ts";
import type { Warning } from "../../model/warnings.ts";
import type { ValueOf } from "../../model/wire.ts";
import { pipelineApiHash } from "../../recorder/api-hash.ts";
import type { Recorder } from "../../recorder/recorder.ts";
import { emptyClosestHitShader } from "../../spirv/index.ts";
import { PipelineType } from "../protocol/commands.ts";
import type { GroupSource, MessageNamed, PipelineReply } from "../protocol/messages.ts";
import { bytesKey } from "../protocol/readback.ts";
import { type DeviceFacts, probeOptions } from "./device-facts.ts";
import type { PreparedStage, ShaderTable } from "./shaders.ts";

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
  /** Counted together with the ids of submits. */
  id: number;
  apiHash: bigint;
  kind: PipelineKind;
  flags: number;
  maxRecursionDepth: number;
  stages: { stage: ShaderStage; records: boolean; tag?: number }[];
  groups: ShaderGroup[];
  groupByHandle: Map<string, number>;
  /** False where the driver refused the instrumented shaders, and runs the program's own. */
  instrumented: boolean;
  /** Some of its shaders came as binaries, and so no hit group beside them was given a closest-hit shader. */
  lacksCode: boolean;
  /** For when it is first bound. */
  pendingWarnings: Warning[];
  /** What the recorder has of it. A library has none. */
  record?: Pipeline;
  /** An earlier pipeline with the same handle, as long as timed submits may name it. */
  previous?: LivePipeline;
}

/** Whether a launch may trace without the probes that start its clock and fill its slot. */
export function hasUnrecordedLaunches({ stages }: LivePipeline): boolean {
  return stages.some(
    ({ stage, records }) => !records && stage.kind === "raygen" && stage.traits?.tracesRays !== false,
  );
}

const UNCHANGED_RAYGEN: Warning = {
  code: "pipeline-unchanged",
  message:
    "A pipeline has a ray generation shader that runs unchanged. Without clocks in the shaders, none of its rays are recorded.",
};

function groupOf({ groupType, shaders }: ValueOf<typeof GroupSource>): ShaderGroup {
  const group: ShaderGroup = { type: GROUP_TYPES[groupType] ?? "unknown" };
  for (const [index, name] of GROUP_SHADERS.entries())
    if (shaders[index] !== NONE) group[name] = shaders[index];
  return group;
}

function link(pipeline: LivePipeline, library: LivePipeline): void {
  for (const group of library.groups) {
    const moved = { ...group };
    for (const shader of GROUP_SHADERS)
      if (group[shader] !== undefined) moved[shader] = group[shader] + pipeline.stages.length;
    pipeline.groups.push(moved);
  }
  pipeline.lacksCode ||= library.lacksCode;
  for (const warning of library.pendingWarnings) pipeline.pendingWarnings.push(warning);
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
  readonly #keptFrames: number;
  readonly #described = new Map<number, LivePipeline>();
  readonly #byHandle = new Map<bigint, LivePipeline>();
  /** Oldest first. */
  readonly #destroyed = new Map<LivePipeline, { handle: bigint; frame: number }>();

  /** Destroyed pipelines are kept for `keptFrames`, since the times of a frame may come that much later. */
  constructor(recorder: Recorder<unknown>, facts: DeviceFacts, shaders: ShaderTable, keptFrames: number) {
    this.#recorder = recorder;
    this.#facts = facts;
    this.#shaders = shaders;
    this.#keptFrames = keptFrames;
  }

  /** Returns the answer to the request for its shaders, if it concerns rays. */
  onDescribed(
    message: MessageNamed<"pipelineDescribed">,
  ): Promise<ValueOf<typeof PipelineReply>> | undefined {
    const { id, flags, maxRecursionDepth } = message;
    const kind = PIPELINE_KINDS[message.bindPoint];
    const stages = message.stages.map((stage) => this.#shaders.prepare(stage, message.allowEarlyTests));
    const groups = message.groups.map(groupOf);
    const libraries = message.libraries.map((handle) => this.#byHandle.get(handle));
    const apiHash = pipelineApiHash([
      [kind, flags & ~INCIDENTAL_FLAGS, maxRecursionDepth, bytesKey(message.state)],
      stages.map((stage) => stage.identity),
      groups.map((group) => [group.type, ...GROUP_SHADERS.map((shader) => group[shader])]),
      libraries.map((library) => library?.apiHash),
    ]);
    const pipeline: LivePipeline = {
      id,
      apiHash,
      kind,
      flags,
      maxRecursionDepth,
      groups: [...groups],
      groupByHandle: new Map(),
      stages: stages.map(({ stage }) => ({ stage, records: false })),
      instrumented: true,
      lacksCode: stages.some((stage) => stage.lacksCode),
      pendingWarnings: [],
    };
    for (const library of libraries) if (library) link(pipeline, library);
    this.#described.set(id, pipeline);
    return message.concernsRays ? this.#reply(pipeline, stages, groups) : undefined;
  }

  async #reply(
    pipeline: LivePipeline,
    stages: PreparedStage[],
    groups: ShaderGroup[],
  ): Promise<ValueOf<typeof PipelineReply>> {
    const changes = await Promise.all(stages.map((stage) => stage.change));
    for (const [index, change] of changes.entries()) {
      pipeline.stages[index].records = change?.replacement !== undefined;
      pipeline.stages[index].tag = change?.tag;
      pipeline.pendingWarnings.push(...(change?.warnings ?? []));
    }
    const lacksCode = stages.some((stage) => stage.lacksCode);
    const canDemandCode = (pipeline.flags & FAIL_ON_COMPILE_REQUIRED) !== 0;
    if (lacksCode && !canDemandCode) {
      const remedy = "Turn the program's pipeline binaries off for a capture.";
      this.#recorder.warnings.add(
        "pipeline-binary",
        `A pipeline came without shader code, so its rays are not recorded. ${remedy}`,
      );
    }
    const lacksClosestHit = groups.some((group) => isHitGroup(group) && group.closestHit === undefined);
    const traces = pipeline.stages.some((stage) => stage.records);
    // Only a timed launch clears its slot at its end.
    const isMuted =
      traces && !this.#facts.timesShaders && !(pipeline.flags & LIBRARY) && hasUnrecordedLaunches(pipeline);
    if (isMuted) pipeline.pendingWarnings.push(UNCHANGED_RAYGEN);
    return {
      demandsCode: lacksCode && canDemandCode,
      traces,
      isMuted,
      workgroupSize: [...(pipeline.stages[0]?.stage.traits?.workgroupSize ?? [1, 1, 1])],
      replacements: changes.map((change) => change?.replacement ?? NO_CODE),
      // There must be as many binaries as the program's own stages call for (VUID 09603).
      addedClosestHit:
        lacksClosestHit && !lacksCode
          ? emptyClosestHitShader(this.#facts.controlAddress, probeOptions(this.#facts))
          : NO_CODE,
      groupCount: pipeline.flags & LIBRARY ? 0 : pipeline.groups.length,
      stackQuestions: [...stackQuestions(pipeline).values()].map(([group, shader]) => ({ group, shader })),
    };
  }

  onCreated({
    id,
    handle,
    instrumented,
    groupHandles: handles,
    stackSizes,
  }: MessageNamed<"pipelineCreated">): void {
    const pipeline = this.#described.get(id);
    this.#described.delete(id);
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
        "A pipeline could not be created with instrumented shaders, so its rays are not recorded.",
      );
    }
    pipeline.previous = this.#byHandle.get(handle);
    pipeline.record = this.#register(pipeline);
    this.#byHandle.set(handle, pipeline);
  }

  onDestroyed({ handle, frame }: MessageNamed<"pipelineDestroyed">): void {
    const pipeline = this.#byHandle.get(handle);
    if (!pipeline || this.#destroyed.has(pipeline)) return;
    this.#recorder.pipelines.destroy(pipeline.apiHash);
    this.#destroyed.set(pipeline, { handle, frame });
    for (const [old, end] of this.#destroyed) {
      if (end.frame + this.#keptFrames >= frame) break;
      this.#destroyed.delete(old);
      this.#forget(old, end.handle);
    }
  }

  setName(handle: bigint, name: string): void {
    const record = this.#byHandle.get(handle)?.record;
    if (record) record.name = name || undefined;
  }

  /** The pipeline that a handle named at a submit. */
  get(handle: bigint, submitId: number): LivePipeline | undefined {
    let pipeline = this.#byHandle.get(handle);
    while (pipeline && pipeline.id > submitId) pipeline = pipeline.previous;
    return pipeline;
  }

  #forget(pipeline: LivePipeline, handle: bigint): void {
    let later = this.#byHandle.get(handle);
    if (later === pipeline) this.#byHandle.delete(handle);
    for (; later; later = later.previous) if (later.previous === pipeline) later.previous = undefined;
  }

  #register({ apiHash, kind, flags, maxRecursionDepth, stages, groups }: LivePipeline): Pipeline | undefined {
    const rayTracing = {
      groups,
      maxRecursionDepth,
      flags: flags & (PipelineFlag.skipAabbs | PipelineFlag.skipTriangles),
    };
    return this.#recorder.pipelines.register({
      apiHash,
      kind,
      stages: stages.map(({ stage }) => stage),
      library: (flags & LIBRARY) !== 0,
      instrumented: stages.some((stage) => stage.records) || undefined,
      ...(kind === "ray-tracing" && rayTracing),
    });
  }
}
