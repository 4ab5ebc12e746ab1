import type { QueueIndex } from "../../model/common.ts";
import { Stage, Tracepoint } from "../../model/timeline.ts";
import type { TimedSpan, Tracepoints } from "../../recorder/tracepoints.ts";
import { MAX_LABEL_DEPTH } from "../protocol/commands.ts";
import type { Labels } from "../state/operations.ts";

export type SpanDetails = Omit<TimedSpan, "queue" | "beginNs" | "endNs">;

interface OpenSpan extends Pick<TimedSpan, "firstUse" | "recording"> {
  beginNs?: bigint;
  labels?: Labels;
}

/** A label on the queue itself. It has no timestamps, and spans the submits made while it was open. */
interface QueueLabel extends OpenSpan {
  endNs?: bigint;
  /** It began in a submit that was not timed. */
  isCut: boolean;
}

/** The spans of one queue. Those that enclose a recorded or a first use are marked like it. */
export class QueueTimeline {
  readonly index: QueueIndex;
  readonly #tracepoints: Tracepoints;
  #open: Record<"label" | "buffer", OpenSpan[]> = { label: [], buffer: [] };
  #queueLabels: QueueLabel[] = [];
  #latestSubmitId = 0;

  constructor(tracepoints: Tracepoints, index: QueueIndex) {
    this.#tracepoints = tracepoints;
    this.index = index;
  }

  /** What was open before a gap in the timed submits may have ended in it. */
  beginSubmit(id: number, previousId: number): void {
    if (previousId !== this.#latestSubmitId) {
      this.#open = { label: [], buffer: [] };
      this.#queueLabels = [];
    }
    this.#latestSubmitId = id;
  }

  /** Takes each label of the queue that is open at a submit, outermost first. */
  noteQueueLabel(labels: Labels, continues: boolean): void {
    const depth = labels.names.length;
    if (!continues) this.endQueueLabels(depth - 1);
    if (this.#queueLabels.length < depth) this.#queueLabels.push({ labels, isCut: continues });
  }

  endQueueLabels(depth: number): void {
    for (const label of this.#queueLabels.splice(depth).reverse()) {
      if (!label.isCut)
        this.#addEnclosing(label, label.endNs, { stage: Stage.queue, name: Tracepoint.queueLabel });
    }
  }

  open(scope: "label" | "buffer", beginNs: bigint | undefined, labels: Labels | undefined): void {
    if (this.#open[scope].push({ beginNs, labels }) > MAX_LABEL_DEPTH) this.#open[scope].shift();
    for (const label of this.#queueLabels) label.beginNs ??= beginNs;
  }

  close(scope: "label" | "buffer", endNs: bigint | undefined, submit: number): void {
    const span = this.#open[scope].pop();
    if (span)
      this.#addEnclosing(span, endNs, {
        stage: Stage.commandBuffer,
        name: scope === "label" ? Tracepoint.label : Tracepoint.commandBuffer,
        submit,
      });
    for (const label of this.#queueLabels) label.endNs = endNs ?? label.endNs;
  }

  add(beginNs: bigint | undefined, endNs: bigint | undefined, details: SpanDetails): void {
    if (details.firstUse || details.recording) {
      for (const span of [...this.#open.label, ...this.#open.buffer, ...this.#queueLabels]) {
        span.firstUse ||= details.firstUse;
        span.recording ||= details.recording;
      }
    }
    this.#emit(beginNs, endNs, details);
  }

  #addEnclosing(
    { beginNs, labels, firstUse, recording }: OpenSpan,
    endNs: bigint | undefined,
    details: SpanDetails,
  ): void {
    const text = labels?.names.at(-1);
    const args = text === undefined ? undefined : { str: text };
    this.#emit(beginNs, endNs, { ...details, args, label: labels?.path, firstUse, recording });
  }

  #emit(beginNs: bigint | undefined, endNs: bigint | undefined, details: SpanDetails): void {
    if (beginNs === undefined || endNs === undefined) return;
    this.#tracepoints.addSpan({ queue: this.index, beginNs, endNs, ...details });
  }
}
