// Turns the timed commands of a thread trace into spans, under the names that Intel's tracepoints have.
import type { QueueIndex } from "../../../model/common.ts";
import { type Span, Stage, Tracepoint } from "../../../model/timeline.ts";
import type { Command, Label } from "./engine.ts";
import type { EventKind } from "./markers.ts";

/** Where and when a command ran. */
export interface Placement {
  queue: QueueIndex;
  startNs: number;
  durationNs: number;
  submit?: number;
  frame?: number;
}

type SpanName = Pick<Span, "stage" | "name">;

/** Draws get no spans: their waves overlap those of later draws, and markers cannot tell them apart. */
export const COMMAND_SPANS: Partial<Record<EventKind, SpanName>> = {
  rays: { stage: Stage.rays, name: Tracepoint.rays },
  compute: { stage: Stage.compute, name: Tracepoint.compute },
  build: { stage: Stage.build, name: Tracepoint.build },
  copy: { stage: Stage.build, name: Tracepoint.copy },
};

function describeLabel(label: Label): (SpanName & Pick<Span, "args">) | undefined {
  const { text, parent, build } = label;
  if (!build) return { stage: Stage.commandBuffer, name: Tracepoint.label, args: { str: text } };
  if (label === build) {
    const [, blasCount, tlasCount] = /blas_count=(\d{1,9}), tlas_count=(\d{1,9})/.exec(text) ?? [];
    const counts = blasCount ? { args: { n_tlas: Number(tlasCount), n_blas: Number(blasCount) } } : {};
    return { stage: Stage.build, name: Tracepoint.build, ...counts };
  }
  // The labels right inside a build are its phases: `morton_sort`, `encode_as(build_flags=0x822)`.
  const phase = text.split("(", 1)[0].replace(/_as$/, "");
  return parent === build ? { stage: Stage.build, name: `as_${phase}` } : undefined;
}

export class SpanBuilder {
  readonly spans: Span[] = [];
  readonly #labelSpans = new Map<Label, Span>();

  /** Returns the command's own span, if it gets one. */
  add(command: Command, placement: Placement): Span | undefined {
    const { kind, label, size, workgroupCount, pipelineHash } = command;
    this.#extendLabels(label, placement);
    const name = COMMAND_SPANS[kind];
    // The dispatches that make up a build count as that build, not as compute work.
    if (!name || label?.build) return undefined;
    const span: Span = { ...name, ...placement };
    if (size) span.args = { group_x: size[0], group_y: size[1], group_z: size[2] };
    if (workgroupCount !== undefined) span.args = { workgroup_count: workgroupCount };
    if (label) span.label = label.path;
    if (pipelineHash !== undefined) span.pipelineHash = pipelineHash;
    this.spans.push(span);
    return span;
  }

  /** A label lasts as long as the work inside it. Its markers pass earlier, while the GPU is busy with other work. */
  #extendLabels(label: Label | undefined, placement: Placement): void {
    if (!label) return;
    this.#extendLabels(label.parent, placement);
    const known = this.#labelSpans.get(label);
    if (known) {
      const endNs = Math.max(known.startNs + known.durationNs, placement.startNs + placement.durationNs);
      known.startNs = Math.min(known.startNs, placement.startNs);
      known.durationNs = endNs - known.startNs;
      return;
    }
    const description = describeLabel(label);
    if (!description) return;
    const span: Span = { ...description, ...placement };
    if (label.path !== undefined) span.label = label.path;
    this.#labelSpans.set(label, span);
    this.spans.push(span);
  }
}
