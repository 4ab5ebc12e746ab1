import type { Fields, Reply } from "./protocol/fields.ts";
import { Message } from "./protocol/messages.ts";
import { Readback } from "./protocol/readback.ts";
import { warnOfExtensions } from "./protocol/warnings.ts";
import type { ExecutionContext } from "./results/context.ts";
import { Execution, type PendingSubmit, type TokenConsumer } from "./results/execution.ts";
import { planRays } from "./results/launches.ts";
import { QueueOverlaps } from "./results/queue-overlaps.ts";
import { QueueTimeline } from "./results/queue-timeline.ts";
import type { Session } from "./session.ts";
import { DescriptorTable } from "./state/descriptors.ts";
import { type DeviceFacts, ticksToNs } from "./state/device-facts.ts";
import { type DispatchOperation, readOperations } from "./state/operations.ts";
import { PipelineTable } from "./state/pipelines.ts";
import { concernsRays, ShaderTable } from "./state/shaders.ts";
import { StructureTable } from "./state/structures.ts";

const ObjectType = { queue: 4, shaderModule: 15, pipeline: 19, structure: 1000150000 } as const;

/** A finished submit whose readback is still arriving. */
interface Arrival {
  submit: PendingSubmit;
  readback: Readback;
  tokenCount?: number;
}

/** The host's side of one Vulkan device. */
export class DeviceHost {
  readonly #session: Session;
  readonly #context: ExecutionContext;
  readonly #shaders: ShaderTable;
  readonly #number: number;
  readonly #queues = new Map<bigint, QueueTimeline>();
  readonly #queueNames = new Map<bigint, string>();
  readonly #pending = new Map<bigint, PendingSubmit>();
  #arrival: Arrival | undefined;
  #consumer: TokenConsumer | undefined;

  constructor(session: Session, facts: DeviceFacts) {
    const { recorder } = session;
    this.#session = session;
    this.#number = session.deviceCount++;
    this.#shaders = new ShaderTable(facts, session.hash);
    this.#context = {
      recorder,
      facts,
      structures: new StructureTable(recorder, this.#number),
      descriptors: new DescriptorTable(),
      pipelines: new PipelineTable(recorder, facts, this.#shaders),
      overlaps: new QueueOverlaps(),
      nextBatch: () => session.batchCount++,
    };
    recorder.origin.device ??= facts.device;
    warnOfExtensions(recorder.warnings, facts.extensions);
  }

  /** Returns the reply to a message that asks for one. */
  handle(type: number, fields: Fields): Reply | undefined {
    switch (type) {
      case Message.pipelineRequest:
        return this.#context.pipelines.onRequest(fields);
      case Message.submit:
        return this.#onSubmit(fields);
      default:
        this.#notifications[type](fields);
        return undefined;
    }
  }

  /** The device, or its process, is gone. */
  close(): void {
    this.#consumer?.next(undefined);
    const unfinished = [...this.#pending.values(), ...(this.#arrival ? [this.#arrival.submit] : [])];
    const count = unfinished.filter((submit) => submit.captured).length;
    if (count > 0) {
      this.#context.recorder.warnings.add(
        "submits-unfinished",
        "The program ended before the GPU had finished some captured work, which is left out.",
        count,
      );
    }
  }

  readonly #notifications: Record<number, (fields: Fields) => void> = {
    [Message.objectName]: (fields) => this.#setName(fields.u32(), fields.u64(), fields.text()),
    [Message.structureCreated]: (fields) => this.#context.structures.onCreated(fields),
    [Message.structureAddress]: (fields) => this.#context.structures.onAddress(fields),
    [Message.structureDestroyed]: (fields) => this.#context.structures.onDestroyed(fields.u64()),
    [Message.moduleCreated]: (fields) => this.#shaders.onCreated(fields),
    [Message.moduleDestroyed]: (fields) => this.#shaders.onDestroyed(fields.u64()),
    [Message.shaderObject]: (fields) => this.#onShaderObject(fields.blob()),
    [Message.pipelineCreated]: (fields) => this.#context.pipelines.onCreated(fields),
    [Message.pipelineDestroyed]: (fields) => this.#context.pipelines.onDestroyed(fields.u64()),
    [Message.setAllocated]: (fields) => this.#context.descriptors.onAllocated(fields),
    [Message.setsFreed]: (fields) => this.#context.descriptors.onFreed(fields),
    [Message.poolReset]: (fields) => this.#context.descriptors.onPoolReset(fields.u64()),
    [Message.descriptorWrite]: (fields) => this.#context.descriptors.onWrite(fields),
    [Message.descriptorCopy]: (fields) => this.#context.descriptors.onCopy(fields),
    [Message.descriptorEncoded]: (fields) => this.#context.descriptors.onEncoded(fields),
    [Message.queueLabelBegin]: (fields) => this.#queue(fields.u64()).beginQueueLabel(fields.text()),
    [Message.queueLabelEnd]: (fields) => this.#queue(fields.u64()).endQueueLabel(),
    [Message.present]: () => this.#session.endFrame(this.#context.facts.processId),
    [Message.calibration]: (fields) => this.#onCalibration(fields),
    [Message.submitFailed]: (fields) => this.#pending.delete(fields.u64()),
    [Message.executed]: (fields) => this.#onExecuted(fields),
    [Message.readback]: (fields) => this.#onReadback(fields.rest()),
    [Message.tokens]: (fields) => this.#onTokens(fields.rest()),
  };

  #setName(type: number, handle: bigint, name: string): void {
    if (type === ObjectType.structure) this.#context.structures.setName(handle, name);
    else if (type === ObjectType.pipeline) this.#context.pipelines.setName(handle, name);
    else if (type === ObjectType.shaderModule) this.#shaders.setName(handle, name);
    else if (type === ObjectType.queue) this.#queueNames.set(handle, name);
  }

  #onShaderObject(code: Uint8Array): void {
    if (code.length > 0 && !concernsRays(code)) return;
    this.#context.recorder.warnings.add(
      "shader-object",
      "Ray queries in shader objects are not recorded. Use pipelines for a capture.",
    );
  }

  /** A queue enters the capture when it is first used. */
  #queue(handle: bigint): QueueTimeline {
    const known = this.#queues.get(handle);
    if (known) return known;
    const { facts, recorder } = this.#context;
    const position = facts.queues.findIndex((queue) => queue.handle === handle);
    const { kind, timestampBits } = facts.queues[position];
    const name =
      this.#queueNames.get(handle) ||
      `${this.#number > 0 ? `device ${this.#number} ` : ""}${kind} ${position}`;
    if (timestampBits === 0)
      recorder.warnings.add("no-timestamps", `The queue ${name} has no clock, so its work has no times.`);
    const queue = new QueueTimeline(recorder.tracepoints, recorder.tracepoints.addQueue({ name, kind }));
    this.#queues.set(handle, queue);
    return queue;
  }

  #onCalibration(fields: Fields): void {
    const { facts, recorder } = this.#context;
    const calibration = { cpuNs: fields.u64(), gpuNs: ticksToNs(facts, fields.u64()) };
    // The timeline has one GPU clock, that of the device it is named after.
    if (recorder.origin.device === facts.device) recorder.tracepoints.addCalibration(calibration);
  }

  #onSubmit(fields: Fields): Reply | undefined {
    const session = this.#session;
    const [id, queue, cpuNs, traces] = [fields.u64(), this.#queue(fields.u64()), fields.u64(), fields.flag()];
    const operations = readOperations(fields, this.#context, queue.labels);
    const number = session.submitCount++;
    const whole = session.trigger.takesSubmit(session.frame, number, traces);
    const dispatches = operations.filter(
      (it): it is DispatchOperation => it.type === "dispatch" && it.tracing !== undefined,
    );
    const wanted = new Set(
      dispatches.filter((dispatch) => whole || session.trigger.takesLabels(dispatch.labels)),
    );
    const { tokenCapacity, slotCapacity } = planRays(dispatches, this.#context.facts, session.options);
    const captured = whole || wanted.size > 0;
    const submit = {
      number,
      frame: session.frame,
      cpuNs,
      queue,
      queueLabels: queue.holdQueueLabels(),
      operations,
      captured,
      wanted,
      slotCapacity,
    };
    this.#pending.set(id, submit);
    session.noteSubmit(submit);
    if (!traces) return undefined;
    // A program may make a device only to look at it. The capture names the first that traces.
    if (session.tracingSubmitCount++ === 0) session.recorder.origin.device = this.#context.facts.device;
    return [wanted.size > 0 ? tokenCapacity : 0, slotCapacity, session.options.resolutionScale];
  }

  #onExecuted(fields: Fields): void {
    const [id, sizeBytes, recorded, tokenCount] = [fields.u64(), fields.size(), fields.flag(), fields.u32()];
    const submit = this.#pending.get(id);
    if (!submit) throw new Error(`the layer finished the unknown submit ${id}`);
    this.#pending.delete(id);
    this.#arrival = {
      submit,
      readback: new Readback(sizeBytes),
      tokenCount: recorded ? tokenCount : undefined,
    };
  }

  #onReadback(piece: Uint8Array): void {
    const arrival = this.#arrival;
    if (!arrival) throw new Error("the layer sent a readback for no submit");
    const { submit, readback, tokenCount } = arrival;
    readback.append(piece);
    if (!readback.isComplete) return;
    this.#arrival = undefined;
    this.#session.beginResults(submit, tokenCount ?? 0);
    this.#consumer = new Execution(this.#context, submit, readback, tokenCount).run();
    this.#resume(undefined);
  }

  #onTokens(piece: Uint8Array): void {
    this.#resume(new Uint32Array(piece.buffer, piece.byteOffset, piece.length / 4));
  }

  #resume(tokens: Uint32Array | undefined): void {
    if (this.#consumer?.next(tokens).done) this.#consumer = undefined;
  }
}
