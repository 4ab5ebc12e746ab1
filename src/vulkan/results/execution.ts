// Feeds the builds and dispatches of one finished submit to the recorder.

import type { DispatchIndex, QueueIndex, Size3 } from "../../model/common.ts";
import { type Dispatch, isWholeTable, launchCount } from "../../model/dispatches.ts";
import { formatCount } from "../../model/units.ts";
import type { DispatchRecorder } from "../../recorder/ray-history.ts";
import type { RecordedStructure } from "../../recorder/structure-tracker.ts";
import { Launch } from "../protocol/commands.ts";
import type { MessageNamed } from "../protocol/messages.ts";
import type { Readback, Region } from "../protocol/readback.ts";
import type { DispatchOperation, Operation, TableSource } from "../state/operations.ts";
import { hasUnrecordedLaunches } from "../state/pipelines.ts";
import { decodeTable, recordCount, silentOutcomes } from "./binding-tables.ts";
import { BuildOrder } from "./build-order.ts";
import type { ExecutionContext } from "./context.ts";
import type { LogContext } from "./laps/reader.ts";
import { commandArguments, launchSize } from "./launches.ts";
import { LogStream } from "./log-stream.ts";
import type { RayTarget } from "./ray-stream.ts";
import { tokenShaders } from "./shader-times.ts";
import { StructureChanges } from "./structure-changes.ts";
import { descriptorTable, liveTlasTable } from "./tlas-lookup.ts";

/** A submit between the program's call and its results. */
export interface PendingSubmit {
  number: number;
  frame: number;
  queue: QueueIndex;
  operations: Operation[];
  /** Whether the trigger wants its builds, and which of its dispatches it wants the rays of. */
  captured: boolean;
  wants(dispatch: DispatchOperation): boolean;
  slotCapacity: number;
}

const COLD_FRAME =
  "The captured frame is the first to use a pipeline, so its times may include compilation. Take times from later frames, or capture one with --frame.";

const COUNTER_WRAPPED =
  "One submit traced more than 4 billion rays, so its later rays replaced earlier ones. Capture with a larger --scale.";

const LAUNCH_UNKNOWN =
  "The size or the pipeline of an indirect or generated launch could not be read, so its rays are left out. Use no execution sets for a capture.";

const SEQUENCES_MIXED =
  "One call generated several traces. They are one dispatch here, and rays of equal launches may have each other's outcomes. Generate one trace a call for a capture.";

const TABLE_UNREAD =
  "Not all records of a binding table were read: it could not be copied, runs past its buffer, or is larger than 16 MiB (3.8 MiB if the GPU names it).";

const NO_CLOCK =
  "The device has no shader clock (VK_KHR_shader_clock), so the capture cannot say where a pass spends its time.";

/** Well beyond any clock, and beyond what a coarse timestamp can hide. */
const MAX_TICKS_PER_NS = 8;
const MIN_MAX_TICKS = 2 ** 22;

export class Execution {
  /** The dispatches that await tokens. */
  readonly targets: RayTarget[] = [];
  /** For each of the submit's dispatches that may trace, its place in the capture. */
  readonly dispatchIndices: (DispatchIndex | undefined)[] = [];
  readonly #context: ExecutionContext;
  readonly #submit: PendingSubmit;
  readonly #result: MessageNamed<"executed">;
  readonly #readback: Readback;
  readonly #order: BuildOrder;
  #raysBegun = 0;
  #entriesBegun = 0;
  #liveTlases: ReturnType<typeof liveTlasTable> | undefined;

  constructor(
    context: ExecutionContext,
    submit: PendingSubmit,
    result: MessageNamed<"executed">,
    readback: Readback,
  ) {
    this.#context = context;
    this.#submit = submit;
    this.#result = result;
    this.#readback = readback;
    this.#order = new BuildOrder({ hasCopies: submit.operations.some(({ type }) => type === "copy") });
  }

  run(): void {
    const { recorder, structures } = this.#context;
    const { number: submit, queue, operations } = this.#submit;
    const changes = new StructureChanges(this.#context, this.#readback, this.#order);
    let batch = this.#result.firstBatch;
    for (const operation of operations) {
      switch (operation.type) {
        case "firstBind":
          // Not at the first dispatch, since the draws of a pipeline that records nothing are never reported.
          for (const { code, message } of operation.pipeline.pendingWarnings)
            recorder.warnings.add(code, message);
          break;
        case "barrier":
          this.#order.noteBarrier(operation.sourceMask, operation.targetMask);
          break;
        case "transfer":
          this.#order.noteTransfer(operation.written);
          break;
        case "dispatch":
          if (operation.tracing && this.#result.recorded)
            this.dispatchIndices.push(this.#recordRays(operation)?.index);
          break;
        case "overwrite":
          if (operation.target) structures.clear(operation.target);
          this.#liveTlases = undefined;
          break;
        case "build":
        case "copy":
          changes.apply(operation, { submit, queue, label: operation.labels.path, batch: batch++ });
          this.#liveTlases = undefined;
          break;
      }
    }
  }

  #recordRays(operation: DispatchOperation): DispatchRecorder | undefined {
    const { warnings } = this.#context.recorder;
    const [tokensBefore, entriesBefore] = [this.#raysBegun, this.#entriesBegun];
    this.#raysBegun = this.#readCounter(operation.tracing?.rayCounter) ?? tokensBefore;
    this.#entriesBegun = this.#readCounter(operation.tracing?.logCounter) ?? entriesBefore;
    if (this.#raysBegun < tokensBefore) warnings.add("counter-wrapped", COUNTER_WRAPPED);
    const traced = (this.#raysBegun - tokensBefore) >>> 0;
    const stored = Math.max(0, Math.min(this.#raysBegun, this.#result.tokenCount) - tokensBefore);

    const command = commandArguments(operation, this.#readback);
    if (!command) {
      if (traced > 0 || operation.kind === "ray-tracing") warnings.add("launch-unknown", LAUNCH_UNKNOWN);
      return undefined;
    }
    const size = launchSize(operation, command.size);
    // A pass or a compute dispatch is one of ray tracing only if it traces.
    const counts = launchCount(size) > 0 && (operation.kind === "ray-tracing" || traced > 0);
    if (!counts || !this.#submit.wants(operation)) return undefined;
    const rays = this.#beginDispatch(operation, size, command.tables);
    if (operation.kind === "ray-tracing" && (command.sequenceCount ?? 1) > 1)
      warnings.add("sequences-mixed", SEQUENCES_MIXED);
    const logContext = this.#logContext(operation, { entriesBefore, tokensBefore, tokenCount: stored });
    const log = logContext && new LogStream(rays.dispatch, logContext, this.#context.pool, warnings);
    if (!this.#context.facts.hasShaderClock) warnings.add("no-shader-clock", NO_CLOCK);
    if (operation.isFirstUse) warnings.add("cold-frame", COLD_FRAME);
    rays.addLostRays(traced - stored);
    this.targets.push({ ...this.#target(operation, rays, tokensBefore, stored), log });
    return rays;
  }

  #readCounter(counter: Region | undefined): number | undefined {
    return counter?.sizeBytes ? this.#readback.view(counter).getUint32(0, true) : undefined;
  }

  #logContext(
    { tracing, pipeline, begin, end }: DispatchOperation,
    place: Pick<LogContext, "entriesBefore" | "tokensBefore" | "tokenCount">,
  ): LogContext | undefined {
    const { timesShaders, subgroupSize, clock } = this.#context.facts;
    if (!timesShaders || !tracing?.logCounter.sizeBytes || (pipeline && hasUnrecordedLaunches(pipeline)))
      return undefined;
    const [first, last] = [begin, end].map((time) => this.#readback.queryResult(time));
    const durationNs = first === undefined || last === undefined ? 0 : clock.durationNs(first, last);
    const maxTicks = durationNs > 0 ? Math.max(MIN_MAX_TICKS, durationNs * MAX_TICKS_PER_NS) : Infinity;
    const entryCount = Math.max(
      0,
      Math.min(this.#entriesBegun, this.#result.entryCount) - place.entriesBefore,
    );
    const isCut = this.#entriesBegun > this.#result.entryCount;
    const keptShare = isCut ? entryCount && entryCount / (this.#entriesBegun - place.entriesBefore) : 1;
    return { ...place, entryCount, keptShare, subgroupSize, maxTicks };
  }

  #beginDispatch(
    { kind, launch, pipeline, otherPipelines, labels, stackBytes }: DispatchOperation,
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
      if (pipeline && !Object.values(tables).every(isWholeTable))
        recorder.warnings.add("table-unread", TABLE_UNREAD);
      description.shaderCounts = pipeline && {
        hitRecords: recordCount(tables.hit, handleSizeBytes),
        missRecords: recordCount(tables.miss, handleSizeBytes),
        shaders: pipeline.stages.length,
      };
      if (launchCount(size) > this.#submit.slotCapacity) {
        description.launchLimit = this.#submit.slotCapacity;
        recorder.warnings.add(
          "launches-unrecorded",
          `Only the first ${formatCount(this.#submit.slotCapacity)} launches of a trace are recorded. The rays of the others are not counted, but its time covers them.`,
        );
      }
    }
    return recorder.beginDispatch({
      ...description,
      kind,
      size,
      indirect: launch !== Launch.direct || undefined,
      pipelineHash: pipeline?.apiHash,
      otherPipelineHashes: otherPipelines && [...otherPipelines].map(({ apiHash }) => apiHash),
      label: labels.path,
      submit: this.#submit.number,
      queue: this.#submit.queue,
      stackBytes,
    });
  }

  #target(
    { kind, pipeline, otherPipelines = new Set(), tracing }: DispatchOperation,
    rays: DispatchRecorder,
    tokensBefore: number,
    tokenCount: number,
  ): RayTarget {
    const { size, resolutionScale, bindingTables } = rays.dispatch;
    const buildOf = (structure: RecordedStructure | undefined): number => rays.tlasBuild(structure);
    this.#liveTlases ??= liveTlasTable(this.#context, buildOf);
    const byDescriptor = descriptorTable(tracing?.bindings ?? [], this.#context, this.#readback, buildOf);
    const context = {
      size,
      resolutionScale,
      tokensBefore,
      tlases: { ...this.#liveTlases, byDescriptor },
      shaders: tokenShaders(
        [pipeline, ...otherPipelines].flatMap((it) => it?.stages ?? []),
        { timed: rays.dispatch.clock !== undefined, checksPayloads: this.#context.facts.checksPayloads },
      ),
      silentOutcomes: silentOutcomes(bindingTables, pipeline),
    };
    return { rays, context, tokenCount, racingBuilds: new Set(this.#order.unawaited(kind).map(buildOf)) };
  }
}
