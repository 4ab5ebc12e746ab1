import type { QueueIndex } from "../model/common.ts";
import { InputError } from "../model/errors.ts";
import type { Pipeline } from "../model/pipelines.ts";
import type { Journal } from "../model/sink.ts";
import {
  type ClockCalibration,
  emptyTimeline,
  type PipelineBind,
  type Queue,
  type Span,
  Stage,
  type Submit,
  type Timeline,
  type TimelineEvents,
  Tracepoint,
} from "../model/timeline.ts";
import { checkSpan } from "./checks.ts";
import type { PipelineRegistry } from "./pipeline-registry.ts";

/** A span as its producer has it: two readings of the queue's clock. */
export interface TimedSpan extends Omit<Span, "startNs" | "durationNs" | "frame"> {
  beginNs: bigint;
  endNs: bigint;
}

interface FrameEvents {
  frame: number;
  captured: boolean;
  spans: TimedSpan[];
  /** `beforeSpan` counts within this frame. */
  binds: PipelineBind[];
  submits: Submit[];
  pipelines: Set<Pipeline>;
  /** Its producer has chosen it for the capture. */
  isChosen?: boolean;
  droppedCount: number;
}

// Bounds the wait for a trigger in a program that never presents.
const MAX_WAITING_EVENTS = 1_000_000;
/** So many events are gathered before they go to a journal. */
const EVENTS_PER_WRITE = 65_536;

interface TracepointOptions {
  timingFrames: number;
  clock?: "cpu";
  /** Takes the events of the frames that are kept, which then need no memory here. */
  journal?: Pick<Journal, "writeEvents">;
}

/**
 * Collects GPU spans. It keeps the captured frames, and some frames on each side of them: those ran without
 * the cost of recording rays, so they are the ones to take times from.
 */
export class Tracepoints {
  readonly #registry: PipelineRegistry;
  readonly #timingFrames: number;
  readonly #timeline = emptyTimeline();
  readonly #journal: TracepointOptions["journal"];
  /** Frames that are part of the capture, and not yet written. */
  #kept: FrameEvents[] = [];
  #keptEventCount = 0;
  #spanCount = 0;
  #droppedCount = 0;
  #lastFrameWithSpans = -1;
  readonly #usedPipelines = new Set<Pipeline>();
  readonly #capturedFrames: number[] = [];
  /** The latest frames, in case the next is captured. */
  #recent: FrameEvents[] = [];
  #current = emptyFrame(0);
  #framesOwed = 0;

  constructor(registry: PipelineRegistry, options: TracepointOptions) {
    this.#journal = options.journal;
    this.#registry = registry;
    this.#timingFrames = options.timingFrames;
    this.#timeline.clock = options.clock;
  }

  addQueue(queue: Queue): QueueIndex {
    return this.#timeline.queues.push(queue) - 1;
  }

  addCalibration(calibration: ClockCalibration): void {
    this.#timeline.calibrations.push(calibration);
  }

  addSubmit(submit: Omit<Submit, "frame">): void {
    this.#checkQueue(submit.queue);
    const events = this.#events();
    events.submits.push({ ...submit, frame: events.frame });
  }

  addBind(bind: Omit<PipelineBind, "beforeSpan">): void {
    const events = this.#events();
    events.binds.push({ ...bind, beforeSpan: events.spans.length });
    this.usePipeline(bind.apiHash);
  }

  /** An empty launch does no work, and makes no span. */
  addSpan(span: TimedSpan): void {
    this.#checkQueue(span.queue);
    checkSpan(span);
    const { group_x, group_y, group_z } = span.args ?? {};
    if (group_x === 0 || group_y === 0 || group_z === 0) return;
    this.#events().spans.push(span);
    this.usePipeline(span.pipelineHash);
  }

  /** Keeps a pipeline's records with this frame, even if the pipeline is destroyed. */
  usePipeline(apiHash: bigint | undefined): void {
    if (apiHash !== undefined) this.keepPipeline(this.#registry.get(apiHash));
  }

  /** The same for one that may be destroyed already. */
  keepPipeline(pipeline: Pipeline | undefined): void {
    if (pipeline) this.#current.pipelines.add(pipeline);
  }

  /** For a producer that chooses the timed frames itself, and may report them late: keeps what `add` adds, as that frame's. */
  addToFrame(frame: number, add: () => void): void {
    const current = this.#current;
    this.#current = { ...emptyFrame(frame), isChosen: true };
    try {
      add();
      this.#keep([this.#current]);
    } finally {
      this.#current = current;
    }
  }

  markCaptured(): void {
    this.#current.captured = true;
  }

  beginFrame(frame: number): void {
    const ended = this.#current;
    this.#current = emptyFrame(frame);
    if (ended.captured) {
      this.#keep([...this.#recent, ended]);
      this.#recent = [];
      this.#framesOwed = this.#timingFrames;
      return;
    }
    ended.binds = [];
    if (this.#framesOwed > 0) {
      this.#framesOwed--;
      this.#keep([ended]);
    } else if (this.#recent.push(ended) > this.#timingFrames) {
      this.#recent.shift();
    }
  }

  /** What the frames that have ended add up to. With a journal, the timeline lacks the events, which went there. */
  tables(): {
    timeline: Timeline;
    usedPipelines: Pipeline[];
    capturedFrames: number[];
    lastFrameWithSpans: number;
    droppedEventCount: number;
  } {
    this.#writeKept();
    return {
      timeline: this.#timeline,
      usedPipelines: [...this.#usedPipelines],
      capturedFrames: this.#capturedFrames,
      lastFrameWithSpans: this.#lastFrameWithSpans,
      droppedEventCount: this.#droppedCount,
    };
  }

  #keep(frames: FrameEvents[]): void {
    for (const events of frames) {
      this.#kept.push(events);
      this.#keptEventCount += events.spans.length + events.binds.length + events.submits.length;
      for (const pipeline of events.pipelines) this.#usedPipelines.add(pipeline);
      if (events.captured) this.#capturedFrames.push(events.frame);
      if (events.spans.length > 0)
        this.#lastFrameWithSpans = Math.max(this.#lastFrameWithSpans, events.frame);
      this.#droppedCount += events.droppedCount;
    }
    if (this.#journal && this.#keptEventCount >= EVENTS_PER_WRITE) this.#writeKept();
  }

  #writeKept(): void {
    const timeline = this.#timeline;
    let originNs = this.#spanCount > 0 ? timeline.originNs : undefined;
    for (const { spans } of this.#kept) {
      for (const { beginNs } of spans) originNs = earlier(originNs ?? beginNs, beginNs);
    }
    const shiftNs = Number(timeline.originNs - (originNs ?? 0n));
    if (shiftNs !== 0) for (const span of timeline.spans) span.startNs += shiftNs;
    timeline.originNs = originNs ?? 0n;

    const written: TimelineEvents = this.#journal
      ? { originNs: timeline.originNs, spans: [], binds: [], submits: [] }
      : timeline;
    for (const { frame, spans, binds, submits } of this.#kept) {
      for (const bind of binds)
        written.binds.push({ ...bind, beforeSpan: this.#spanCount + (bind.beforeSpan ?? 0) });
      for (const submit of submits) written.submits.push(submit);
      for (const { beginNs, endNs, ...span } of [...spans, ...frameSpans(frame, spans)]) {
        const startNs = Number(beginNs - timeline.originNs);
        const durationNs = Math.max(0, Number(endNs - beginNs));
        // In Node 20, adding to a spread copy gives each object a hidden class of its own.
        written.spans.push(Object.assign(span, { startNs, durationNs, frame }));
        this.#spanCount++;
      }
    }
    this.#kept = [];
    this.#keptEventCount = 0;
    this.#journal?.writeEvents(written);
  }

  #checkQueue(queue: QueueIndex): void {
    if (!this.#timeline.queues[queue])
      throw new InputError(`There is no queue ${queue}. Use what addQueue() returns.`);
  }

  #events(): FrameEvents {
    const { captured, isChosen, spans, binds, submits, frame, droppedCount } = this.#current;
    const count = spans.length + binds.length + submits.length;
    if (!captured && !isChosen && count > MAX_WAITING_EVENTS)
      this.#current = { ...emptyFrame(frame), droppedCount: droppedCount + count };
    return this.#current;
  }
}

function emptyFrame(frame: number): FrameEvents {
  return { frame, captured: false, spans: [], binds: [], submits: [], pipelines: new Set(), droppedCount: 0 };
}

function earlier(a: bigint, b: bigint): bigint {
  return a < b ? a : b;
}

/** Per queue, one span from the start of a frame's first work to the end of its last. */
function frameSpans(frame: number, spans: TimedSpan[]): TimedSpan[] {
  const byQueue = new Map<QueueIndex, TimedSpan>();
  for (const { queue, beginNs, endNs, recording, firstUse } of spans) {
    const whole = byQueue.get(queue) ?? {
      queue,
      stage: Stage.frame,
      name: Tracepoint.frame,
      args: { frame },
      beginNs,
      endNs,
    };
    whole.beginNs = earlier(whole.beginNs, beginNs);
    if (endNs > whole.endNs) whole.endNs = endNs;
    whole.recording ||= recording;
    whole.firstUse ||= firstUse;
    byQueue.set(queue, whole);
  }
  return [...byQueue.values()];
}
