import type { ContentHasher } from "../model/hashes.ts";
import type { ValueOf } from "../model/wire.ts";
import type { Recorder } from "../recorder/recorder.ts";
import type { MessageNamed, PipelineReply } from "./protocol/messages.ts";
import { Readback } from "./protocol/readback.ts";
import type { CopiedInputs } from "./results/build-inputs.ts";
import type { ExecutionContext } from "./results/context.ts";
import { DeviceTimeline } from "./results/device-timeline.ts";
import { Execution, type PendingSubmit } from "./results/execution.ts";
import { RayStream } from "./results/ray-stream.ts";
import { DescriptorTable } from "./state/descriptors.ts";
import type { DeviceFacts } from "./state/device-facts.ts";
import { readOperations } from "./state/operations.ts";
import { PipelineTable } from "./state/pipelines.ts";
import { ShaderTable } from "./state/shaders.ts";
import { StructureTable } from "./state/structures.ts";
import type { Spool } from "./transport/spool.ts";
import type { JobPool } from "./workers/job-pool.ts";

const ObjectType = { queue: 4, shaderModule: 15, pipeline: 19, structure: 1000150000 } as const;

// A captured submit may finish some frames after its own, and only then do the earlier times come.
const MAX_FRAMES_IN_FLIGHT = 16;

/** What the devices of a capture share. */
export interface DeviceSurroundings {
  recorder: Recorder<unknown>;
  hash: ContentHasher;
  spool: Spool;
  pool: JobPool;
  compressesRays: boolean;
  timingFrames: number;
  wantedLabels: readonly string[];
  capturedFrames: Set<number>;
  /** Brings the recorder to the frame of a submit that has finished. */
  beginResults(submit: PendingSubmit): void;
}

/** The host's side of one Vulkan device. */
export class DeviceHost {
  readonly facts: DeviceFacts;
  readonly timeline: DeviceTimeline;
  readonly rays: RayStream;
  readonly #shared: DeviceSurroundings;
  readonly #context: ExecutionContext;
  readonly #shaders: ShaderTable;
  readonly #pending = new Map<number, PendingSubmit>();
  /** The frames of the captured submits of which more is to come. */
  readonly #unfinished = new Map<number, number>();
  /** By submit and build. */
  readonly #awaitedInputs = new Map<number, CopiedInputs[]>();

  constructor(shared: DeviceSurroundings, facts: DeviceFacts, number: number) {
    const { recorder, spool, pool } = shared;
    this.facts = facts;
    this.#shared = shared;
    this.#shaders = new ShaderTable(facts, shared.hash, pool);
    this.#context = {
      recorder,
      facts,
      pool,
      structures: new StructureTable(recorder, number),
      descriptors: new DescriptorTable(),
      pipelines: new PipelineTable(
        recorder,
        facts,
        this.#shaders,
        shared.timingFrames + MAX_FRAMES_IN_FLIGHT,
      ),
    };
    this.timeline = new DeviceTimeline(this.#context, number, shared.capturedFrames);
    this.rays = new RayStream({
      spool,
      pool,
      warnings: recorder.warnings,
      compresses: shared.compressesRays,
    });
  }

  /** Returns the answer to the request that follows, if the pipeline concerns rays. */
  describePipeline(
    message: MessageNamed<"pipelineDescribed">,
  ): Promise<ValueOf<typeof PipelineReply>> | undefined {
    return this.#context.pipelines.onDescribed(message);
  }

  handle(message: MessageNamed<string>): void {
    const { structures, pipelines, descriptors } = this.#context;
    switch (message.type) {
      case "calibration":
        this.#onCalibration(message);
        break;
      case "objectName":
        this.#setName(message);
        break;
      case "structureCreated":
        structures.onCreated(message);
        break;
      case "structureAddress":
        structures.onAddress(message);
        break;
      case "structureDestroyed":
        structures.onDestroyed(message.handle);
        break;
      case "bareStorage":
        structures.onBareStorage(message);
        break;
      case "storageDestroyed":
        structures.onStorageDestroyed(message.buffer);
        break;
      case "storageFreed":
        structures.onStorageFreed(message.allocationId);
        break;
      case "moduleCreated":
        this.#shaders.onCreated(message);
        break;
      case "moduleDestroyed":
        this.#shaders.onDestroyed(message.handle);
        break;
      case "pipelineCreated":
        pipelines.onCreated(message);
        break;
      case "pipelineDestroyed":
        pipelines.onDestroyed(message);
        break;
      case "setAllocated":
        descriptors.onAllocated(message);
        break;
      case "setsFreed":
        descriptors.onFreed(message.sets);
        break;
      case "poolReset":
        descriptors.onPoolReset(message.pool);
        break;
      case "descriptorWrite":
        descriptors.onWrite(message, structures);
        break;
      case "descriptorCopy":
        descriptors.onCopy(message);
        break;
      case "descriptorEncoded":
        descriptors.onEncoded(message);
        break;
      case "submit":
        this.#onSubmit(message);
        break;
      case "submitFailed":
        this.#onSubmitFailed(message);
        break;
      case "executed":
        this.#onExecuted(message);
        break;
      case "log":
        this.rays.addLog(message.entries);
        break;
      case "tokens":
        this.rays.addTokens(message.tokens);
        break;
      case "inputs":
        this.#onInputs(message);
        break;
      case "inputsEnd":
        // Emptied, since the map's outgrown tables would keep each frame's builds alive until a full collection.
        this.#awaitedInputs.get(message.submit)?.splice(0);
        this.#awaitedInputs.delete(message.submit);
        break;
      case "times":
        if (message.recorded) this.#unfinished.delete(message.id);
        this.timeline.add(message);
        break;
      case "queueLabelsEnd":
        this.timeline.add(message);
        break;
    }
  }

  /** Whether captured work of this frame, or of an earlier one, has yet to arrive. */
  awaitsWorkOf(frame: number): boolean {
    return [...this.#unfinished.values()].some((own) => own <= frame);
  }

  /** The device, or its process, is gone. */
  close(): void {
    this.rays.beginSubmit([]);
    this.timeline.flush();
    const count = [...this.#pending.values()].filter((submit) => submit.captured).length;
    if (count > 0) {
      this.#context.recorder.warnings.add(
        "submits-unfinished",
        "The program ended before the GPU had finished some captured work, which is left out.",
        count,
      );
    }
  }

  #setName({ objectType, handle, name }: MessageNamed<"objectName">): void {
    if (objectType === ObjectType.structure) this.#context.structures.setName(handle, name);
    else if (objectType === ObjectType.pipeline) this.#context.pipelines.setName(handle, name);
    else if (objectType === ObjectType.shaderModule) this.#shaders.setName(handle, name);
    else if (objectType === ObjectType.queue) this.timeline.setQueueName(handle, name);
  }

  #onCalibration({ cpuNs, gpuTicks }: MessageNamed<"calibration">): void {
    const { facts, recorder } = this.#context;
    // The timeline has one GPU clock, that of the device it is named after.
    if (recorder.origin.device === facts.device)
      recorder.tracepoints.addCalibration({ cpuNs, gpuNs: facts.clock.toNs(gpuTicks, cpuNs) });
  }

  #onSubmit(message: MessageNamed<"submit">): void {
    const { id, number, frame, captured, whole, slotCapacity } = message;
    const { wantedLabels, capturedFrames } = this.#shared;
    const operations = readOperations(message, this.#context);
    this.#pending.set(id, {
      number,
      frame,
      queue: this.timeline.queue(message.queue).index,
      operations,
      captured,
      wants: ({ labels }) => whole || wantedLabels.some((name) => labels.names.includes(name)),
      slotCapacity,
    });
    const inputs = operations.flatMap((it) =>
      it.type === "build" ? it.builds.map((build) => build.inputs) : [],
    );
    if (inputs.length > 0) this.#awaitedInputs.set(id, inputs);
    if (!captured) return;
    capturedFrames.add(frame);
    this.#unfinished.set(id, frame);
  }

  #onSubmitFailed({ id }: MessageNamed<"submitFailed">): void {
    for (const submits of [this.#pending, this.#unfinished, this.#awaitedInputs]) submits.delete(id);
  }

  #onInputs({ submit, build, inputs }: MessageNamed<"inputs">): void {
    const awaited = this.#awaitedInputs.get(submit)?.[build];
    if (!awaited) throw new Error(`the layer sent inputs for the unknown build ${build} of submit ${submit}`);
    awaited.bytes = this.#shared.spool.take(inputs);
  }

  #onExecuted(result: MessageNamed<"executed">): void {
    const submit = this.#pending.get(result.id);
    if (!submit) throw new Error(`the layer finished the unknown submit ${result.id}`);
    this.#pending.delete(result.id);
    this.#shared.beginResults(submit);
    const readback = new Readback(this.#shared.spool.take(result.readback));
    const execution = new Execution(this.#context, submit, result, readback);
    execution.run();
    this.rays.beginSubmit(execution.targets);
    if (result.recorded) this.timeline.noteRecorded(result.id, execution.dispatchIndices);
    else this.#unfinished.delete(result.id);
  }
}
