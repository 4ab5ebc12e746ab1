// What u_trace logs and Perfetto traces share: Intel's stages, and a span's arguments as text.
import { type Capture, type CaptureTables, createCapture, type FormatName } from "../model/capture.ts";
import { hex64 } from "../model/common.ts";
import { InputError } from "../model/errors.ts";
import { isLabel, type Span, Stage, type Timeline } from "../model/timeline.ts";
import type { Warning } from "../model/warnings.ts";

/** Intel's stages in the driver's order, with the tracepoints of each. The capitalised names are RADV's. */
const STAGES: readonly [stage: string, tracepoints: RegExp][] = [
  [Stage.queue, /^queue_annotation$/],
  [Stage.frame, /^frame$/],
  [Stage.commandBuffer, /^(cmd_buffer(_annotation)?|batch|xfb|write_buffer_marker|sba|btp)$/],
  ["internal-ops", /^(generate_|trace_copy|query_)/],
  ["stall", /^(stall|barrier)$/],
  [Stage.compute, /^(compute|Dispatch)/],
  [Stage.build, /^(as_|(Build|Copy)AccelerationStructure)/],
  [Stage.rays, /^(rays|TraceRays)/],
  [Stage.renderPass, /^render_pass$/],
  ["blorp", /^blorp$/],
  ["draw", /^(draw(?!_mesh)|Draw(?!Mesh))/],
  ["draw_mesh", /^(draw_mesh|DrawMesh)/],
];

export const INTEL_STAGES: readonly string[] = STAGES.map(([stage]) => stage);

/** A tracepoint that belongs to none of Intel's stages is a stage of its own. */
export function stageOf(tracepoint: string): string {
  return STAGES.find(([, tracepoints]) => tracepoints.test(tracepoint))?.[0] ?? tracepoint;
}

export type TextArguments = Record<string, string>;

/** Mesa's name for the text of a tracepoint that prints no `key=value` list. */
export const FREE_TEXT = "unstructured";

/** Arguments that stay text even where they look like decimal numbers. */
const TEXTUAL: ReadonlySet<string> = new Set(["str", "pipeline", "build_flags", FREE_TEXT]);

const MAX_LABEL_PATH_LENGTH = 1024;
/** Keeps every packet of a Perfetto trace within what its reader takes. */
const MAX_ARGUMENT_LENGTH = 1 << 16;

/** The path of a label inside `outer`. Paths stop growing at a limit, as unbalanced labels nest without end. */
export function labelPath(outer: string | undefined, text: string | number | undefined): string | undefined {
  if (text === undefined || (outer?.length ?? 0) >= MAX_LABEL_PATH_LENGTH) return outer;
  return (outer === undefined ? `${text}` : `${outer}/${text}`).slice(0, MAX_LABEL_PATH_LENGTH);
}

/** Gives each span's arguments as text: the driver's own, and under further names what else rayscope knows. */
export function argumentWriter(capture: CaptureTables): (span: Span) => TextArguments {
  const pipelineNames = new Map(capture.pipelines.map(({ apiHash, name }) => [apiHash, name]));
  const captured = capture.origin.frames && new Set(capture.origin.frames);
  return (span) => {
    const dispatch = span.dispatch === undefined ? undefined : capture.dispatches[span.dispatch];
    const pipelineHash = span.pipelineHash ?? dispatch?.pipelineHash;
    const known = {
      pipeline: pipelineHash === undefined ? undefined : pipelineNames.get(pipelineHash),
      pipeline_hash: pipelineHash === undefined ? undefined : hex64(pipelineHash),
      ray_count: dispatch?.rayCount,
      hit_count: dispatch?.hitCount,
      miss_count: dispatch?.missCount,
      lost_ray_count: dispatch?.lostRayCount || undefined,
      resolution_scale: dispatch?.resolutionScale === 1 ? undefined : dispatch?.resolutionScale,
      recording: span.recording || undefined,
      first_use: span.firstUse || undefined,
      dormant: (span.frame !== undefined && captured?.has(span.frame) === false) || undefined,
      clock: capture.timeline.clock,
      str: isLabel(span) && span.args?.str === undefined ? span.label?.split("/").at(-1) : undefined,
    };
    const text: TextArguments = {};
    for (const [key, value] of [...Object.entries(span.args ?? {}), ...Object.entries(known)]) {
      if (value !== undefined) text[key] = `${value}`.slice(0, MAX_ARGUMENT_LENGTH);
    }
    return text;
  };
}

/** Undoes `argumentWriter` for the spans of one file. */
export class ArgumentReader {
  readonly #dormant = new Set<Span>();
  #onCpu = false;

  /** Gives the span its arguments, and the fields that rayscope wrote among them. */
  apply(span: Span, text: TextArguments): void {
    for (const [key, value] of Object.entries(text)) {
      if (key === "pipeline_hash" && /^0x[\da-f]{1,16}$/i.test(value)) span.pipelineHash = BigInt(value);
      else if (key === "frame_index" && /^\d{1,9}$/.test(value)) span.frame = Number(value);
      else if (key === "label_path") span.label = labelPath(undefined, value);
      else if (key === "recording" && value === "true") span.recording = true;
      else if (key === "first_use" && value === "true") span.firstUse = true;
      else if (key === "dormant" && value === "true") this.#dormant.add(span);
      else if (key === "clock" && value === "cpu") this.#onCpu = true;
      else {
        span.args ??= {};
        span.args[key] = !TEXTUAL.has(key) && /^(0|-?[1-9]\d{0,14})$/.test(value) ? Number(value) : value;
      }
    }
  }

  finish(format: FormatName, timeline: Timeline, warnings: Warning[]): Capture {
    const capture = createCapture(format, { timeline, warnings });
    if (this.#onCpu) timeline.clock = "cpu";
    if (this.#dormant.size > 0) {
      const frames = timeline.spans.flatMap((span) => (this.#dormant.has(span) ? [] : (span.frame ?? [])));
      capture.origin.frames = [...new Set(frames)].sort((a, b) => a - b);
    }
    return capture;
  }
}

/** Refuses a capture without spans, and otherwise says what a file of spans alone leaves out. */
export function checkTimelineExport(capture: CaptureTables, formatName: string): Warning[] {
  if (capture.timeline.spans.length === 0) {
    throw new InputError(
      `the capture holds no times, which are all that ${formatName} can hold. ` +
        "Export a .rayscope capture, an .rgp file with a thread trace, or a u_trace log.",
    );
  }
  if (capture.structures.length + capture.dispatches.length === 0) return [];
  const message = `Structures and rays are left out, as ${formatName} holds only times. Export to .rayscope to keep everything.`;
  return [{ code: "timeline-only", message }];
}

/** A span's start and end in whole nanoseconds on the timeline's clock. */
export function absoluteTimes({ originNs }: Timeline, span: Span): [startNs: bigint, endNs: bigint] {
  const at = (ns: number): bigint => originNs + BigInt(Math.round(ns));
  return [at(span.startNs), at(span.startNs + span.durationNs)];
}

export function earliest(timesNs: readonly bigint[]): bigint {
  let least = timesNs[0];
  for (const timeNs of timesNs) if (timeNs < least) least = timeNs;
  return least;
}
