// Turns the begin and end events of a log, in recording order, into spans.
import type { Capture } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import { emptyTimeline, isLabel, type Span, type Submit, Tracepoint } from "../../model/timeline.ts";
import { counted } from "../../model/units.ts";
import { WarningLog } from "../../model/warnings.ts";
import {
  ArgumentReader,
  earliest,
  FREE_TEXT,
  labelPath,
  stageOf,
  type TextArguments,
} from "../tracepoints.ts";

export interface LogEvent {
  /** As printed: `intel_end_rays`. */
  name: string;
  timeNs: bigint;
  args: TextArguments;
  /** For messages: `line 12`. */
  place: string;
}

interface Pair {
  span: Span;
  begin: LogEvent;
  context: number;
  /** The innermost label that was open at the begin. Its text is known only at its end. */
  outerLabel?: Pair;
  closed?: boolean;
}

/** `intel_begin_rays`, `radv_end_TraceRaysKHR`, and Turnip's `start_render_pass`. */
const EVENT_NAME = /^(?:[a-z\d]+_)??(begin|start|end)_(\w+)$/;
const OLD_LAUNCH_SIZE = /^(\d+)x(\d+)x(\d+)$/;
const DAMAGE_REMEDY =
  "The log is cut short or damaged there; record it to a file of its own with MESA_GPU_TRACEFILE.";

/** Spells the first form of a launch size, `group=XxYxZ`, as later drivers do. */
function withLaunchSize(args: TextArguments): TextArguments {
  const key = args.group === undefined ? FREE_TEXT : "group";
  const size = OLD_LAUNCH_SIZE.exec(args[key]?.replace(/^group=/, "") ?? "");
  if (!size) return args;
  const { [key]: _old, ...others } = args;
  return { group_x: size[1], group_y: size[2], group_z: size[3], ...others };
}

export class EventPairer {
  readonly warnings = new WarningLog();
  /** The parser keeps these up to date. Each of Mesa's devices is a context, with frames of its own. */
  frame = 0;
  context = 0;

  readonly #pairs: Pair[] = [];
  /** A stack per context and tracepoint. */
  readonly #open = new Map<string, Pair[]>();
  readonly #innermostLabel = new Map<number, Pair | undefined>();
  readonly #arguments = new ArgumentReader();
  #batch = -1;
  #foreign?: { count: number; firstPlace: string };

  beginBatch(): void {
    this.#batch++;
  }

  /** Notes a line that is not the driver's. */
  skip(place: string): void {
    this.#foreign ??= { count: 0, firstPlace: place };
    this.#foreign.count++;
  }

  damage(place: string, fault: string): void {
    this.warnings.add("log-damaged", `At ${place}, ${fault}. ${DAMAGE_REMEDY}`);
  }

  add(event: LogEvent): void {
    const [, side, name] = EVENT_NAME.exec(event.name) ?? [];
    if (name === undefined) {
      const message = `${event.name} (first at ${event.place}) is neither a begin nor an end, so it has no duration and was left out.`;
      const known = this.warnings.list.find((warning) => warning.message.startsWith(`${event.name} (`));
      this.warnings.add("lone-event", known?.message ?? message);
      return;
    }
    const key = `${this.context} ${name}`;
    const stack = this.#open.get(key) ?? [];
    this.#open.set(key, stack);
    if (side !== "end") stack.push(this.#begin(name, event));
    else if (stack.length > 0) this.#end(stack.pop() as Pair, event);
    // A frame begins at a present, so the first has no begin and the last no end.
    else if (name !== Tracepoint.frame)
      this.damage(event.place, `${event.name} has no begin and was left out`);
  }

  #begin(name: string, begin: LogEvent): Pair {
    const { context, frame } = this;
    const submit = Math.max(this.#batch, 0);
    const span = { queue: 0, stage: stageOf(name), name, startNs: 0, durationNs: 0, frame, submit };
    let outerLabel = this.#innermostLabel.get(context);
    while (outerLabel?.closed !== undefined) outerLabel = outerLabel.outerLabel;
    const pair = { span, begin, context, outerLabel };
    this.#innermostLabel.set(context, isLabel(span) ? pair : outerLabel);
    this.#pairs.push(pair);
    return pair;
  }

  #end(pair: Pair, end: LogEvent): void {
    const { span, begin } = pair;
    pair.closed = end.timeNs >= begin.timeNs;
    if (!pair.closed) this.damage(end.place, `${end.name} is earlier than its begin and was left out`);
    span.durationNs = Number(end.timeNs - begin.timeNs);
    if (span.name === Tracepoint.frame || span.submit !== Math.max(this.#batch, 0)) delete span.submit;
    this.#arguments.apply(span, withLaunchSize({ ...begin.args, ...end.args }));
  }

  finish(): Capture {
    // In order of begin, so that an outer label has its path before the spans inside it.
    for (const { span, begin, outerLabel, closed } of this.#pairs) {
      const label =
        span.label ?? labelPath(outerLabel?.span.label, isLabel(span) ? span.args?.str : undefined);
      if (label) span.label = label;
      else delete span.label;
      if (closed === undefined && span.name !== Tracepoint.frame) {
        this.damage(begin.place, `${begin.name} has no end and was left out`);
      }
    }
    const pairs = this.#pairs.filter((pair) => pair.closed);
    if (pairs.length === 0) {
      const remedy = "Record one with MESA_GPU_TRACES=print while the program submits work.";
      throw new InputError(
        `the u_trace log holds no complete span. ${this.warnings.list[0]?.message ?? remedy}`,
      );
    }
    this.#warnOfOmissions(pairs);
    const originNs = earliest(pairs.map(({ begin }) => begin.timeNs));
    const queues = new Map<string, number>();
    const submits = new Map<number, Submit>();
    const spans = pairs.map(({ span, begin, context }) => {
      const queueKey = `${context} ${span.args?.queue_index ?? 0}`;
      if (span.args?.queue_index !== undefined) delete span.args.queue_index;
      span.queue = queues.get(queueKey) ?? queues.size;
      queues.set(queueKey, span.queue);
      span.startNs = Number(begin.timeNs - originNs);
      if (span.submit !== undefined)
        submits.set(span.submit, { id: span.submit, queue: span.queue, frame: span.frame });
      return span;
    });
    const timeline = {
      ...emptyTimeline(),
      originNs,
      spans,
      queues: [...queues.values()].map((index) => ({ name: `queue${index}` })),
      submits: [...submits.values()],
    };
    return this.#arguments.finish("u_trace", timeline, this.warnings.list);
  }

  #warnOfOmissions(pairs: Pair[]): void {
    if (this.#foreign) {
      const { count, firstPlace } = this.#foreign;
      const message = `Skipped ${counted(count, "line")} of other text, from ${firstPlace} on. Set MESA_GPU_TRACEFILE to keep the log apart from the program's output.`;
      this.warnings.add("log-mixed", message, count);
    }
    const unnamed = pairs.filter(({ span }) => isLabel(span) && span.args?.str === undefined).length;
    if (unnamed > 0) {
      const message = `The log gives no text for ${counted(unnamed, "label")}. Mesa 25.0 leaves all arguments out of CSV; record with MESA_GPU_TRACES=print to keep labels and launch sizes.`;
      this.warnings.add("arguments-missing", message, unnamed);
    }
  }
}
