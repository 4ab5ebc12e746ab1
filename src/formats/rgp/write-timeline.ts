// Lays a capture's spans out as queue events and markers. Both clocks of the file tick once a nanosecond.

import type { CaptureTables } from "../../model/capture.ts";
import { lastAtOrBelow } from "../../model/collections.ts";
import type { Size3 } from "../../model/common.ts";
import { InputError } from "../../model/errors.ts";
import { byStart, type Span, type Timeline, Tracepoint } from "../../model/timeline.ts";
import { counted } from "../../model/units.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { ValuesOf } from "./layout.ts";
import { type QUEUE_EVENT, QueueEventKind } from "./records.ts";
import type { TimedMarker } from "./trace/encoder.ts";
import {
  BindPoint,
  BUILD_LABEL,
  DISPATCH_CALL,
  EventType,
  LabelOperation,
  type Marker,
  QUEUE_FLAGS,
  SEPARATE_FUNCTIONS,
} from "./trace/markers.ts";
import { PIPE_COUNT } from "./trace/tokens.ts";

/** Long steps of the clock take several tokens, so a damaged time must not set their number. About 13 days. */
const LONGEST_TIMELINE_NS = 2 ** 50;

const EVENT_TYPES = new Map<string, number>([
  [Tracepoint.rays, EventType.rays],
  [Tracepoint.compute, EventType.dispatch],
  ["compute_indirect", EventType.dispatch],
  [Tracepoint.build, EventType.build],
  [Tracepoint.copy, EventType.copy],
]);

interface Extent {
  startNs: number;
  endNs: number;
}

interface Work {
  type: number;
  queue: number;
  /** When its command buffer starts, which tells it from the queue's others. */
  commandBufferNs?: number;
  /** Absent for a dispatch that was recorded but not timed. */
  extent?: Extent;
  size?: Size3;
  labels: string[];
  pipelineHash?: bigint;
}

function extentOf({ startNs, durationNs }: Span): Extent {
  return { startNs: Math.round(startNs), endNs: Math.round(startNs + Math.max(0, durationNs)) };
}

function workOfSpan(span: Span, type: number): Work {
  const { queue, pipelineHash, args = {} } = span;
  const size = [args.group_x, args.group_y, args.group_z].map(Number) as [number, number, number];
  const labels = span.label?.split("/") ?? [];
  if (type === EventType.build) {
    const hasCounts = args.n_blas !== undefined && args.n_tlas !== undefined;
    labels.push(BUILD_LABEL + (hasCounts ? `(blas_count=${args.n_blas}, tlas_count=${args.n_tlas})` : ""));
  }
  const hasSize = size.every((count) => Number.isInteger(count) && count >= 0);
  return {
    type,
    queue,
    extent: extentOf(span),
    size: hasSize ? size : undefined,
    labels,
    pipelineHash,
  };
}

/** In order of execution. */
function workOf({ timeline, dispatches }: CaptureTables): Work[] {
  const timed = timeline.spans.toSorted(byStart).flatMap((span) => {
    const type = EVENT_TYPES.get(span.name);
    return type === undefined ? [] : workOfSpan(span, type);
  });
  if (timed.some(({ type }) => type === EventType.rays)) return timed;
  const untimed = dispatches
    .filter(({ kind }) => kind === "ray-tracing")
    .map(({ queue = 0, size, label, pipelineHash }) => {
      return { type: EventType.rays, queue, size, labels: label?.split("/") ?? [], pipelineHash };
    });
  return timed.concat(untimed);
}

/** The markers of one queue, in which commands can only follow one another. */
class QueueMarkers {
  readonly list: TimedMarker[] = [];
  clippedCount = 0;
  readonly #pipe: number;
  readonly #queueFlags: number;
  #time = 0;
  #commandBuffer = 0;
  #command = 0;
  #last: Work | undefined;
  #labels: string[] = [];
  /** Compute and ray tracing pipelines are bound side by side. */
  readonly #bound = new Map<boolean, bigint>();

  constructor(pipe: number, queueFlags: number) {
    this.#pipe = pipe;
    this.#queueFlags = queueFlags;
  }

  add(work: Work, typeFlags: number): void {
    const { type, extent, size, pipelineHash = 0n } = work;
    const last = this.#last;
    // Some drivers list the dispatches that a build is made of.
    const inBuild =
      last?.type === EventType.build && extent && last.extent && extent.endNs <= last.extent.endNs;
    if (inBuild && type === EventType.dispatch) return;
    this.#endCommand(extent?.startNs);
    const opensCommandBuffer = !last || last.commandBufferNs !== work.commandBufferNs;
    if (last && opensCommandBuffer) this.#endCommandBuffer();
    this.#time = Math.max(this.#time, extent?.startNs ?? 0);
    if (opensCommandBuffer) {
      // Drivers keep the low bit of an id clear.
      this.#commandBuffer += 2;
      this.#emit({
        kind: "commandBufferStart",
        commandBuffer: this.#commandBuffer,
        queueFlags: this.#queueFlags,
      });
    }
    this.#setLabels(work.labels);
    if (type === EventType.rays || type === EventType.dispatch)
      this.#bind(type === EventType.rays, pipelineHash);
    if (extent) this.#emit({ kind: "call", call: DISPATCH_CALL });
    this.#emit({
      kind: "event",
      type: type | typeFlags,
      commandBuffer: this.#commandBuffer,
      command: this.#command++,
      ...(size && { hasSize: 1, x: size[0], y: size[1], z: size[2] }),
    });
    this.#last = work;
  }

  finish(): void {
    this.#endCommand(undefined);
    this.#endCommandBuffer();
  }

  #emit(marker: Marker): void {
    this.list.push({ time: this.#time, pipe: this.#pipe, marker });
  }

  #endCommand(nextStartNs = Number.POSITIVE_INFINITY): void {
    const last = this.#last;
    if (!last?.extent) return;
    if (last.extent.endNs > nextStartNs) this.clippedCount++;
    this.#time = Math.min(last.extent.endNs, nextStartNs);
    this.#emit({ kind: "call", call: DISPATCH_CALL, isEnd: 1 });
    // Each build has a label of its own.
    if (last.type === EventType.build) this.#setLabels(last.labels.slice(0, -1));
  }

  #endCommandBuffer(): void {
    this.#setLabels([]);
    this.#emit({ kind: "commandBufferEnd", commandBuffer: this.#commandBuffer });
    this.#bound.clear();
  }

  /** A hash of 0 says that the pipeline is not known, and unbinds both kinds. */
  #bind(isRayTracing: boolean, apiHash: bigint): void {
    if ((this.#bound.get(isRayTracing) ?? 0n) === apiHash) return;
    if (apiHash === 0n) this.#bound.clear();
    this.#bound.set(isRayTracing, apiHash);
    this.#emit({
      kind: "bind",
      bindPoint: BindPoint.compute,
      commandBuffer: this.#commandBuffer,
      hashLow: Number(BigInt.asUintN(32, apiHash)),
      hashHigh: Number(BigInt.asUintN(32, apiHash >> 32n)),
    });
  }

  #setLabels(labels: string[]): void {
    let shared = 0;
    while (shared < labels.length && labels[shared] === this.#labels[shared]) shared++;
    for (let open = this.#labels.length; open > shared; open--) {
      this.#emit({ kind: "label", operation: LabelOperation.pop });
    }
    for (const text of labels.slice(shared))
      this.#emit({ kind: "label", operation: LabelOperation.push, text });
    this.#labels = labels;
  }
}

type QueueEvent = Partial<ValuesOf<typeof QUEUE_EVENT>>;

type CommandBuffer = Extent & Pick<Span, "queue" | "submit" | "frame">;

/** The primary command buffers by start. Commands outside any get one per submit, which just covers them. */
function commandBuffersOf({ spans }: Timeline): CommandBuffer[] {
  const found: CommandBuffer[] = [];
  const coveredUntilNs = new Map<number, number>();
  const covers = new Map<string, CommandBuffer>();
  for (const span of spans.toSorted(byStart)) {
    const { queue, submit, frame, name } = span;
    const extent = extentOf(span);
    if (extent.endNs <= (coveredUntilNs.get(queue) ?? Number.NEGATIVE_INFINITY)) continue;
    if (name === Tracepoint.commandBuffer) {
      found.push({ queue, submit, frame, ...extent });
      coveredUntilNs.set(queue, extent.endNs);
    } else if (EVENT_TYPES.has(name)) {
      const key = `${queue} ${submit} ${frame}`;
      const cover = covers.get(key) ?? { queue, submit, frame, ...extent };
      cover.endNs = Math.max(cover.endNs, extent.endNs);
      if (!covers.has(key)) found.push(cover);
      covers.set(key, cover);
    }
  }
  return found;
}

export function layOutTimeline(
  capture: CaptureTables,
  log: WarningLog,
): { queueEvents: QueueEvent[]; markers: TimedMarker[] } {
  const { timeline, pipelines } = capture;
  if (
    !timeline.spans.every(
      ({ startNs, durationNs }) => Math.abs(startNs) + Math.abs(durationNs) < LONGEST_TIMELINE_NS,
    )
  ) {
    throw new InputError(
      "the capture's spans lie weeks apart, which an .rgp file cannot hold. Capture it again.",
    );
  }
  const commandBuffers = commandBuffersOf(timeline);
  const cpuTimes = new Map<number | undefined, bigint | undefined>(
    timeline.submits.map(({ id, cpuNs }) => [id, cpuNs]),
  );
  const positions: number[] = [];
  for (const [index, { submit }] of commandBuffers.entries()) {
    const continues = submit !== undefined && submit === commandBuffers[index - 1]?.submit;
    positions.push(continues ? positions[index - 1] + 1 : 0);
  }
  const queueEvents = commandBuffers.map(({ queue, submit, frame = 0, startNs, endNs }, index) => ({
    kind: QueueEventKind.submit,
    frame: BigInt(frame),
    queue,
    positionInSubmit: positions[index],
    cpuTicks: cpuTimes.get(submit),
    startTicks: timeline.originNs + BigInt(startNs),
    endTicks: timeline.originNs + BigInt(endNs),
  }));

  const onePiece = new Set<bigint | undefined>(
    pipelines.filter(({ onePiece }) => onePiece).map(({ apiHash }) => apiHash),
  );
  const queues = new Map<number, QueueMarkers>();
  // The trace's clock starts with the first submit.
  const zeroNs = commandBuffers[0]?.startNs ?? 0;
  const byQueue = Array.from({ length: PIPE_COUNT }, (_, pipe) =>
    commandBuffers.filter(({ queue }) => queue === pipe),
  );
  for (const work of workOf(capture)) {
    if (work.queue >= PIPE_COUNT) {
      log.add(
        "rgp-queues-dropped",
        `An .rgp trace has room for ${PIPE_COUNT} queues; the commands of others are left out.`,
      );
      continue;
    }
    const kind = timeline.queues[work.queue]?.kind ?? "graphics";
    const markers = queues.get(work.queue) ?? new QueueMarkers(work.queue, QUEUE_FLAGS[kind]);
    queues.set(work.queue, markers);
    const extent = work.extent && {
      startNs: work.extent.startNs - zeroNs,
      endNs: work.extent.endNs - zeroNs,
    };
    const isSeparate = work.type === EventType.rays && !onePiece.has(work.pipelineHash);
    const candidates = byQueue[work.queue];
    const holder =
      work.extent && candidates[lastAtOrBelow(candidates, work.extent.startNs, ({ startNs }) => startNs)];
    markers.add({ ...work, extent, commandBufferNs: holder?.startNs }, isSeparate ? SEPARATE_FUNCTIONS : 0);
  }
  let clippedCount = 0;
  for (const markers of queues.values()) {
    markers.finish();
    clippedCount += markers.clippedCount;
  }
  if (clippedCount > 0) {
    const message = `Markers cannot overlap, so ${counted(clippedCount, "span")} had to end where the next starts. Export to .pftrace to keep the times.`;
    log.add("rgp-spans-clipped", message, clippedCount);
  }
  return { queueEvents, markers: [...queues.values()].flatMap(({ list }) => list) };
}
