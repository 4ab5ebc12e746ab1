// Turns the commands and timestamps of a device's timed submits into spans.

import type { DispatchIndex } from "../../model/common.ts";
import { Stage, Tracepoint } from "../../model/timeline.ts";
import type { MessageNamed } from "../protocol/messages.ts";
import { Readback, type Region } from "../protocol/readback.ts";
import { type BuildOperation, type DispatchOperation, readTimedOperations } from "../state/operations.ts";
import type { ExecutionContext } from "./context.ts";
import { commandArguments } from "./launches.ts";
import { QueueOverlaps } from "./queue-overlaps.ts";
import { QueueTimeline, type SpanDetails } from "./queue-timeline.ts";

type Times = MessageNamed<"times">;
type TimelineMessage = Times | MessageNamed<"queueLabelsEnd">;

const SPAN_NAMES = {
  "ray-tracing": { stage: Stage.rays, name: Tracepoint.rays },
  compute: { stage: Stage.compute, name: Tracepoint.compute },
  graphics: { stage: Stage.renderPass, name: Tracepoint.renderPass },
} as const;

const QUEUES_OVERLAP =
  "Two queues traced at the same time during the capture, so rays of one may be missing or filed under the other. Capture them one at a time with --submit, or trace on one queue.";

export class DeviceTimeline {
  readonly #context: ExecutionContext;
  readonly #deviceNumber: number;
  readonly #capturedFrames: ReadonlySet<number>;
  readonly #queues = new Map<bigint, QueueTimeline>();
  readonly #queueNames = new Map<bigint, string>();
  readonly #overlaps = new QueueOverlaps();
  readonly #dispatchIndices = new Map<number, (DispatchIndex | undefined)[]>();
  /** Those of the latest frame. Until it is over, it may yet be captured, which makes its binds count. */
  #messages: TimelineMessage[] = [];
  #frame = 0;

  constructor(context: ExecutionContext, deviceNumber: number, capturedFrames: ReadonlySet<number>) {
    this.#context = context;
    this.#deviceNumber = deviceNumber;
    this.#capturedFrames = capturedFrames;
  }

  setQueueName(handle: bigint, name: string): void {
    this.#queueNames.set(handle, name);
  }

  /** A queue enters the capture when it is first used. */
  queue(handle: bigint): QueueTimeline {
    const known = this.#queues.get(handle);
    if (known) return known;
    const { facts, recorder } = this.#context;
    const position = facts.queues.findIndex((queue) => queue.handle === handle);
    const { kind, timestampBits } = facts.queues[position];
    const device = this.#deviceNumber > 0 ? `device ${this.#deviceNumber} ` : "";
    const name = this.#queueNames.get(handle) || `${device}${kind} ${position}`;
    if (timestampBits === 0)
      recorder.warnings.add("no-timestamps", `The queue ${name} has no clock, so its work has no times.`);
    const queue = new QueueTimeline(recorder.tracepoints, recorder.tracepoints.addQueue({ name, kind }));
    this.#queues.set(handle, queue);
    return queue;
  }

  noteRecorded(submitId: number, dispatchIndices: (DispatchIndex | undefined)[]): void {
    this.#dispatchIndices.set(submitId, dispatchIndices);
  }

  /** Work that finishes after some of a later frame counts as part of that. */
  add(message: TimelineMessage): void {
    if (message.frame > this.#frame) {
      this.flush();
      this.#frame = message.frame;
    }
    this.#messages.push(message);
  }

  /** Gives the recorder the latest frame, unless that comes after `lastFrame`. */
  flush(lastFrame = Number.POSITIVE_INFINITY): void {
    if (this.#messages.length === 0 || this.#frame > lastFrame) return;
    const messages = this.#messages.splice(0);
    this.#context.recorder.tracepoints.addToFrame(this.#frame, () => {
      for (const message of messages) {
        if (message.type === "times") this.#addSubmit(message);
        else this.#queues.get(message.queue)?.endQueueLabels(message.depth);
      }
    });
  }

  #addSubmit(times: Times): void {
    const { id, number: submit, cpuNs, recorded } = times;
    const { recorder, facts, pipelines } = this.#context;
    const { tracepoints } = recorder;
    const queue = this.queue(times.queue);
    const readback = new Readback(times.readback);
    const timeNs = (region: Region): bigint | undefined => {
      const ticks = readback.queryResult(region);
      return ticks === undefined ? undefined : facts.clock.toNs(ticks, cpuNs);
    };
    const dispatchIndices = this.#dispatchIndices.get(id) ?? [];
    this.#dispatchIndices.delete(id);
    const bufferTimes: bigint[] = [];
    let [batch, tracingCount] = [times.firstBatch, 0];

    tracepoints.addSubmit({ id: submit, queue: queue.index, cpuNs });
    queue.beginSubmit(id, times.previousId);
    for (const operation of readTimedOperations(times, pipelines, this.#capturedFrames.has(times.frame))) {
      if (operation.type === "queueLabel") {
        queue.noteQueueLabel(operation.labels, operation.continues);
      } else if (operation.type === "open" || operation.type === "close") {
        const atNs = timeNs(operation.time);
        if (operation.scope === "buffer" && atNs !== undefined) bufferTimes.push(atNs);
        if (operation.type === "open") queue.open(operation.scope, atNs, operation.labels);
        else queue.close(operation.scope, atNs, submit);
      } else if (operation.type === "binds") {
        for (const { apiHash, record } of operation.pipelines) {
          tracepoints.keepPipeline(record);
          tracepoints.addBind({ apiHash, bindPoint: operation.kind, queue: queue.index, submit });
        }
      } else if (operation.type === "dispatchRun") {
        const { count, pipeline, labels } = operation;
        tracepoints.keepPipeline(pipeline?.record);
        const details = {
          args: { dispatch_count: count },
          pipelineHash: pipeline?.apiHash,
          submit,
          label: labels.path,
        };
        queue.add(timeNs(operation.begin), timeNs(operation.end), { ...SPAN_NAMES.compute, ...details });
      } else if (operation.type === "dispatch" || operation.type === "build" || operation.type === "copy") {
        const details =
          operation.type === "dispatch" ? dispatchSpan(operation, readback) : changeSpan(operation, batch++);
        details.submit = submit;
        details.label = operation.labels.path;
        if (operation.type === "dispatch") {
          for (const used of [operation.pipeline, ...(operation.otherPipelines ?? [])])
            tracepoints.keepPipeline(used?.record);
          if (operation.tracing && recorded) {
            details.dispatch = dispatchIndices[tracingCount];
            details.recording = true;
          }
          if (operation.tracing) tracingCount++;
        }
        queue.add(timeNs(operation.begin), timeNs(operation.end), details);
      }
    }
    if (tracingCount === 0 || bufferTimes.length === 0) return;
    const run = {
      queue: queue.index,
      beginNs: bufferTimes[0],
      endNs: bufferTimes[bufferTimes.length - 1],
      recorded,
    };
    if (this.#overlaps.add(run)) recorder.warnings.add("queues-overlap", QUEUES_OVERLAP);
  }
}

function dispatchSpan(operation: DispatchOperation, readback: Readback): SpanDetails {
  const { kind, pipeline, isFirstUse } = operation;
  const size = commandArguments(operation, readback)?.size;
  const { stage, name } = SPAN_NAMES[kind];
  const args: SpanDetails["args"] =
    size &&
    (kind === "graphics"
      ? { width: size[0], height: size[1] }
      : { group_x: size[0], group_y: size[1], group_z: size[2] });
  return { stage, name, args, pipelineHash: pipeline?.apiHash, firstUse: isFirstUse || undefined };
}

function changeSpan(operation: BuildOperation | { type: "copy" }, batch: number): SpanDetails {
  if (operation.type === "copy") return { stage: Stage.build, name: Tracepoint.copy, batch };
  const count = (type: string): number => operation.builds.filter((build) => build.type === type).length;
  const micromaps = count("micromap") > 0 && { n_micromap: count("micromap") };
  const args = { n_tlas: count("tlas"), n_blas: count("blas"), ...micromaps };
  // Drivers that build with shaders compile them for the first build.
  return { stage: Stage.build, name: Tracepoint.build, args, batch, firstUse: batch === 0 || undefined };
}
