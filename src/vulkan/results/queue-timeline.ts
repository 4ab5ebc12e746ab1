import type { QueueIndex } from "../../model/common.ts";
import { Stage, Tracepoint } from "../../model/timeline.ts";
import type { TimedSpan, Tracepoints } from "../../recorder/tracepoints.ts";
import { MAX_LABEL_DEPTH, type OpenLabels } from "../state/operations.ts";

export type SpanDetails = Omit<TimedSpan, "queue" | "beginNs" | "endNs">;
type Marks = Pick<TimedSpan, "firstUse" | "recording">;

interface OpenSpan extends Marks {
  beginNs?: bigint;
  labels: readonly string[];
}

/** A label on the queue itself. It has no timestamps, and spans the submits made while it was open. */
export interface QueueLabel extends OpenSpan {
  endNs?: bigint;
  /** The submits that have yet to finish, and one more until the program closes it. */
  holds: number;
}

export function labelPath(labels: readonly string[]): string | undefined {
  return labels.length > 0 ? labels.join("/") : undefined;
}

/** The spans of one queue. Those that enclose a recorded or a first use are marked like it. */
export class QueueTimeline {
  readonly index: QueueIndex;
  /** As of the latest submit, while `#open` is as of the latest result. */
  readonly labels: OpenLabels = { ofQueue: [], ofCommands: [] };
  readonly #tracepoints: Tracepoints;
  readonly #open: Record<"label" | "buffer", OpenSpan[]> = { label: [], buffer: [] };
  #queueLabels: QueueLabel[] = [];
  /** Those around the submit whose results are being read. */
  #running: readonly QueueLabel[] = [];

  constructor(tracepoints: Tracepoints, index: QueueIndex) {
    this.#tracepoints = tracepoints;
    this.index = index;
  }

  beginQueueLabel(name: string): void {
    const labels = [...this.labels.ofQueue, name].slice(-MAX_LABEL_DEPTH);
    this.#queueLabels = [...this.#queueLabels, { labels, holds: 1 }].slice(-MAX_LABEL_DEPTH);
    this.labels.ofQueue = labels;
  }

  endQueueLabel(): void {
    this.#release(this.#queueLabels.slice(-1));
    this.#queueLabels = this.#queueLabels.slice(0, -1);
    this.labels.ofQueue = this.#queueLabels.at(-1)?.labels ?? [];
  }

  /** Keeps the open queue labels from ending before a submit does. Pass the result to `beginResults`. */
  holdQueueLabels(): readonly QueueLabel[] {
    for (const label of this.#queueLabels) label.holds++;
    return this.#queueLabels;
  }

  beginResults(held: readonly QueueLabel[]): void {
    this.#running = held;
  }

  endResults(): void {
    this.#release(this.#running);
    this.#running = [];
  }

  open(scope: "label" | "buffer", beginNs: bigint | undefined, labels: readonly string[]): void {
    if (this.#open[scope].push({ beginNs, labels }) > MAX_LABEL_DEPTH) this.#open[scope].shift();
    for (const label of this.#running) label.beginNs ??= beginNs;
  }

  close(scope: "label" | "buffer", endNs: bigint | undefined, submit: number): void {
    const span = this.#open[scope].pop();
    if (span)
      this.#addEnclosing(span, endNs, {
        stage: Stage.commandBuffer,
        name: scope === "label" ? Tracepoint.label : Tracepoint.commandBuffer,
        submit,
      });
    for (const label of this.#running) label.endNs = endNs ?? label.endNs;
  }

  add(beginNs: bigint | undefined, endNs: bigint | undefined, details: SpanDetails): void {
    for (const span of [...this.#open.label, ...this.#open.buffer, ...this.#running]) {
      span.firstUse ||= details.firstUse;
      span.recording ||= details.recording;
    }
    this.#emit(beginNs, endNs, details);
  }

  #release(labels: readonly QueueLabel[]): void {
    for (const label of labels) {
      if (--label.holds === 0)
        this.#addEnclosing(label, label.endNs, { stage: Stage.queue, name: Tracepoint.queueLabel });
    }
  }

  #addEnclosing(
    { beginNs, labels, firstUse, recording }: OpenSpan,
    endNs: bigint | undefined,
    details: SpanDetails,
  ): void {
    const text = labels.at(-1);
    const args = text === undefined ? undefined : { str: text };
    this.#emit(beginNs, endNs, { ...details, args, label: labelPath(labels), firstUse, recording });
  }

  #emit(beginNs: bigint | undefined, endNs: bigint | undefined, details: SpanDetails): void {
    if (beginNs === undefined || endNs === undefined) return;
    this.#tracepoints.addSpan({ ...details, queue: this.index, beginNs, endNs });
  }
}
