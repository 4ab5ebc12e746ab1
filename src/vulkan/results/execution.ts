// Feeds the results of one finished submit to the recorder.

import { NONE, type Size3 } from "../../model/common.ts";
import { type Dispatch, launchCount } from "../../model/dispatches.ts";
import type { DispatchClock } from "../../model/shader-times.ts";
import { Stage, Tracepoint } from "../../model/timeline.ts";
import type { DispatchRecorder } from "../../recorder/ray-history.ts";
import { ControlWord, TokenWord } from "../../spirv/ray-buffer.ts";
import { Launch } from "../protocol/messages.ts";
import type { Readback, Region } from "../protocol/readback.ts";
import { ticksToNs } from "../state/device-facts.ts";
import type {
  BuildOperation,
  CopyOperation,
  DispatchOperation,
  Operation,
  TableSource,
} from "../state/operations.ts";
import { clockOptions } from "../state/shaders.ts";
import { decodeTable, recordCount, silentOutcome } from "./binding-tables.ts";
import { BuildOrder } from "./build-order.ts";
import type { ExecutionContext } from "./context.ts";
import { commandArguments, launchSize } from "./launches.ts";
import { labelPath, type QueueLabel, type QueueTimeline, type SpanDetails } from "./queue-timeline.ts";
import { dispatchClock, tokenShaders } from "./shader-times.ts";
import { StructureChanges } from "./structure-changes.ts";
import { findTlas } from "./tlas-lookup.ts";
import { decodeTokens, type TokenContext } from "./tokens.ts";

/** A submit between the program's call and its results. */
export interface PendingSubmit {
  number: number;
  frame: number;
  cpuNs: bigint;
  queue: QueueTimeline;
  queueLabels: readonly QueueLabel[];
  operations: Operation[];
  /** Whether the trigger wants its builds, and which of its dispatches it wants the rays of. */
  captured: boolean;
  wanted: Set<DispatchOperation>;
  slotCapacity: number;
}

/** Yields when it needs the next piece of tokens, and is resumed with it, or with nothing if none will come. */
export type TokenConsumer<Result = void> = Generator<void, Result, Uint32Array | undefined>;

const SPAN_NAMES = {
  "ray-tracing": { stage: Stage.rays, name: Tracepoint.rays },
  compute: { stage: Stage.compute, name: Tracepoint.compute },
  graphics: { stage: Stage.renderPass, name: Tracepoint.renderPass },
} as const;

const COLD_FRAME =
  "The captured frame is the first to use a pipeline, so its times may include compilation. Take times from later frames, or capture one with --frame.";

const QUEUES_OVERLAP =
  "Two queues traced at the same time during the capture, so rays of one may be missing or filed under the other. Capture them one at a time with --submit, or trace on one queue.";

const COUNTER_WRAPPED =
  "One submit traced more than 4 billion rays, so its later rays replaced earlier ones. Capture with a larger --scale.";

const NO_CLOCK =
  "The device has no shader clock (VK_KHR_shader_clock), so the capture cannot say where a pass spends its time.";

export class Execution {
  readonly #context: ExecutionContext;
  readonly #submit: PendingSubmit;
  readonly #readback: Readback;
  readonly #order = new BuildOrder();
  readonly #changes: StructureChanges;
  /** How many tokens will arrive; absent where recording was dormant. */
  readonly #tokenCount: number | undefined;
  #raysBegun = 0;
  #counters = new Uint32Array(ControlWord.counterCount);
  #tokens: Uint32Array | undefined = new Uint32Array();

  constructor(
    context: ExecutionContext,
    submit: PendingSubmit,
    readback: Readback,
    tokenCount: number | undefined,
  ) {
    this.#context = context;
    this.#submit = submit;
    this.#readback = readback;
    this.#changes = new StructureChanges(context, readback, this.#order);
    this.#tokenCount = tokenCount;
  }

  *run(): TokenConsumer {
    const { tracepoints } = this.#context.recorder;
    const { queue, number: submit, cpuNs } = this.#submit;
    tracepoints.addSubmit({ id: submit, queue: queue.index, cpuNs });
    queue.beginResults(this.#submit.queueLabels);
    for (const operation of this.#submit.operations) {
      switch (operation.type) {
        case "open":
          queue.open(operation.scope, this.#timeNs(operation.time), operation.labels);
          break;
        case "close":
          queue.close(operation.scope, this.#timeNs(operation.time), submit);
          break;
        case "bind":
          this.#bind(operation);
          break;
        case "overwrite":
          if (operation.target) this.#context.structures.clear(operation.target);
          break;
        case "barrier":
          this.#order.noteBarrier(operation.sourceMask, operation.targetMask);
          break;
        default:
          yield* this.#work(operation);
      }
    }
    queue.endResults();
    this.#checkOverlap();
  }

  *#work(operation: DispatchOperation | BuildOperation | CopyOperation): TokenConsumer {
    const { queue, number: submit } = this.#submit;
    const label = labelPath(operation.labels);
    const where = { submit, queue: queue.index, label };
    let details: SpanDetails;
    if (operation.type === "dispatch") details = yield* this.#dispatch(operation);
    else if (operation.type === "build") details = this.#changes.build(operation, where);
    else details = this.#changes.copy(operation, where);
    queue.add(this.#timeNs(operation.begin), this.#timeNs(operation.end), { ...details, submit, label });
  }

  #checkOverlap(): void {
    const { operations, queue } = this.#submit;
    if (!operations.some((it) => it.type === "dispatch" && it.tracing)) return;
    const times = operations.flatMap((it) =>
      "scope" in it && it.scope === "buffer" ? (this.#timeNs(it.time) ?? []) : [],
    );
    if (times.length === 0) return;
    const recorded = this.#tokenCount !== undefined;
    const run = { queue: queue.index, beginNs: times[0], endNs: times[times.length - 1], recorded };
    if (this.#context.overlaps.add(run))
      this.#context.recorder.warnings.add("queues-overlap", QUEUES_OVERLAP);
  }

  #bind({ kind, pipeline }: Extract<Operation, { type: "bind" }>): void {
    const { tracepoints, warnings } = this.#context.recorder;
    const { queue, number: submit } = this.#submit;
    tracepoints.addBind({ apiHash: pipeline.apiHash, bindPoint: kind, queue: queue.index, submit });
    // Not at the first dispatch, since the draws of a pipeline that records nothing are never reported.
    for (const { code, message } of pipeline.untoldGaps.splice(0)) warnings.add(code, message);
  }

  #timeNs(region: Region): bigint | undefined {
    const ticks = this.#readback.queryResult(region);
    return ticks === undefined ? undefined : ticksToNs(this.#context.facts, ticks);
  }

  *#dispatch(operation: DispatchOperation): TokenConsumer<SpanDetails> {
    const { kind, pipeline, tracing } = operation;
    const command = commandArguments(operation, this.#readback);
    const [x, y, z] = command?.size ?? [];
    const firstUse = pipeline !== undefined && !pipeline.used && x !== 0 && y !== 0 && z !== 0;
    if (firstUse) pipeline.used = true;
    const recording = tracing !== undefined && this.#tokenCount !== undefined;
    const rays = recording ? yield* this.#recordRays(operation, command) : undefined;
    if (rays && firstUse) this.#context.recorder.warnings.add("cold-frame", COLD_FRAME);
    return {
      ...SPAN_NAMES[kind],
      args:
        command &&
        (kind === "graphics"
          ? { width: command.size[0], height: command.size[1] }
          : groupArguments(command.size)),
      pipelineHash: pipeline?.apiHash,
      dispatch: rays?.index,
      firstUse: firstUse || undefined,
      recording: recording || undefined,
    };
  }

  *#recordRays(
    operation: DispatchOperation,
    command: ReturnType<typeof commandArguments>,
  ): TokenConsumer<DispatchRecorder | undefined> {
    const { warnings } = this.#context.recorder;
    const tokensBefore = this.#raysBegun;
    const counter = operation.tracing?.rayCounter;
    if (counter?.sizeBytes) this.#raysBegun = this.#readback.view(counter).getUint32(0, true);
    const clock = this.#readClock(operation);
    if (this.#raysBegun < tokensBefore) warnings.add("counter-wrapped", COUNTER_WRAPPED);
    const traced = (this.#raysBegun - tokensBefore) >>> 0;
    const stored = Math.max(0, Math.min(this.#raysBegun, this.#tokenCount ?? 0) - tokensBefore);

    const size = command && launchSize(operation, command.size);
    // A pass or a compute dispatch is one of ray tracing only if it traces.
    const counts = size && launchCount(size) > 0 && (operation.kind === "ray-tracing" || traced > 0);
    const rays =
      counts && this.#submit.wanted.has(operation)
        ? this.#beginDispatch(operation, size, command.tables)
        : undefined;
    if (rays && clock) rays.dispatch.clock = clock;
    else if (rays && !this.#context.facts.hasShaderClock) warnings.add("no-shader-clock", NO_CLOCK);
    if (!size)
      warnings.add(
        "launch-unknown",
        "The size of an indirect launch could not be read, so its rays are left out.",
      );
    const context = rays && this.#tokenContext(operation, rays, tokensBefore);

    let received = 0;
    while (received < stored) {
      if (this.#tokens?.length === 0) this.#tokens = yield;
      if (!this.#tokens) break;
      const words = this.#tokens.subarray(0, (stored - received) * TokenWord.count);
      this.#tokens = this.#tokens.subarray(words.length);
      if (rays && context) {
        const { batch, strayCount } = decodeTokens(words, received, context);
        rays.addRays(batch);
        if (strayCount > 0)
          warnings.add(
            "rays-stray",
            "Some rays came from work that the layer does not see, and are filed under launch 0 of another dispatch.",
            strayCount,
          );
      }
      received += words.length / TokenWord.count;
    }
    rays?.addLostRays(traced - received);
    rays?.end();
    return rays;
  }

  #readClock({ tracing, pipeline }: DispatchOperation): DispatchClock | undefined {
    const { facts } = this.#context;
    if (!tracing?.rayCounter.sizeBytes) return undefined;
    const before = this.#counters;
    const view = this.#readback.view(tracing.rayCounter);
    this.#counters = before.map((_, word) => view.getUint32(word * 4, true));
    const stages = pipeline?.stages ?? [];
    // Each launch's first shader starts the clock.
    const isStarted = stages.every(
      ({ stage, records }) => records || stage.kind !== "raygen" || stage.traits?.tracesRays === false,
    );
    if (!facts.hasShaderClock || !isStarted) return undefined;
    const subgroupOperations = stages.every(
      ({ stage, records }) => !records || clockOptions(facts, stage.kind)?.subgroupOperations,
    );
    return dispatchClock(before, this.#counters, { subgroupSize: facts.subgroupSize, subgroupOperations });
  }

  #beginDispatch(
    { kind, launch, pipeline, labels, stackBytes }: DispatchOperation,
    size: Size3,
    sources: TableSource[],
  ): DispatchRecorder {
    const { recorder, facts } = this.#context;
    const description: Partial<Dispatch> = {};
    if (kind === "ray-tracing") {
      const { handleSizeBytes } = facts.device.limits;
      const tables = Object.fromEntries(
        sources.map((source) => [
          source.kind,
          decodeTable(source, this.#readback, pipeline, handleSizeBytes),
        ]),
      );
      description.bindingTables = tables;
      description.shaderCounts = pipeline && {
        hitRecords: recordCount(tables.hit),
        missRecords: recordCount(tables.miss),
        shaders: pipeline.stages.length,
      };
      if (launchCount(size) > this.#submit.slotCapacity) {
        recorder.warnings.add(
          "launches-unrecorded",
          `Only the first ${this.#submit.slotCapacity} launches of an indirect trace are recorded.`,
        );
      }
    }
    // Another device's results may have come between two pieces of this submit's tokens.
    recorder.startCapture();
    return recorder.beginDispatch({
      ...description,
      kind,
      size,
      indirect: launch !== Launch.direct || undefined,
      pipelineHash: pipeline?.apiHash,
      label: labelPath(labels),
      submit: this.#submit.number,
      queue: this.#submit.queue.index,
      stackBytes,
    });
  }

  #tokenContext(
    { kind, pipeline, tracing }: DispatchOperation,
    rays: DispatchRecorder,
    tokensBefore: number,
  ): TokenContext {
    const { size, resolutionScale, bindingTables } = rays.dispatch;
    const builds = new Map<string, number>();
    const tlasBuild = (low: number, high: number): number => {
      const key = `${low} ${high}`;
      const known = builds.get(key);
      if (known !== undefined) return known;
      const tlas = findTlas([low, high], tracing?.bindings ?? [], this.#context, this.#readback);
      const build = rays.tlasBuild(tlas);
      if (build === NONE) {
        this.#context.recorder.warnings.add(
          "tlas-unknown",
          "Some rays name a TLAS that is null, unbuilt or could not be told from the others, so they cannot be replayed.",
        );
      } else if (this.#order.racesWith(kind, tlas)) {
        rays.dispatch.missingBarrierAfter = [...new Set(rays.dispatch.missingBarrierAfter).add(build)];
      }
      builds.set(key, build);
      return build;
    };
    return {
      size,
      resolutionScale,
      tokensBefore,
      tlasBuild,
      shaders: tokenShaders(pipeline?.stages ?? [], rays.dispatch.clock !== undefined),
      silentOutcome: silentOutcome(bindingTables, pipeline),
    };
  }
}

function groupArguments([x, y, z]: Size3): Record<string, number> {
  return { group_x: x, group_y: y, group_z: z };
}
