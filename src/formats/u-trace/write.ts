// Writes spans as the events that Intel's driver would have printed, in the syntax of Mesa 26.2.
import type { ByteSink } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import { byStart, endNs, groupSpans, isLabel, type Span } from "../../model/timeline.ts";
import { formatBytes } from "../../model/units.ts";
import type { Warning } from "../../model/warnings.ts";
import {
  absoluteTimes,
  argumentWriter,
  checkTimelineExport,
  FREE_TEXT,
  labelPath,
  stageOf,
  type TextArguments,
} from "../tracepoints.ts";
import { MAX_LOG_BYTES } from "./read.ts";

interface PrintedEvent {
  name: string;
  timeNs: bigint;
  args: TextArguments;
}

type Batch = PrintedEvent[];

const FORMAT_NAME = "a u_trace log";

function encloses(outer: Span, inner: Span): boolean {
  return (
    endNs(inner) <= endNs(outer) &&
    inner.startNs < endNs(outer) &&
    (isLabel(outer) || outer.name !== inner.name)
  );
}

/** A log tells a span's stage by its name alone, so a name that would mislead gives way to one that fits. */
function tracepointName({ name, stage }: Span): string {
  const candidates = [name, stage, "rays", "as_build"].map((each) => each.replace(/\W/g, "_"));
  return candidates.find((each) => stageOf(each) === stage) ?? (candidates[1] || "other");
}

/** A begin and an end per span, nested as they would have been recorded. */
function batchOf(capture: Capture, spans: Span[], argumentsOf: (span: Span) => TextArguments): Batch {
  const events: Batch = [];
  const open: { span: Span; end: PrintedEvent; label?: string }[] = [];
  const closeUntil = (next?: Span): void => {
    for (let top = open.at(-1); top && !(next && encloses(top.span, next)); top = open.at(-1)) {
      events.push(top.end);
      open.pop();
    }
  };
  for (const span of spans) {
    closeUntil(span);
    const { str, ...args } = argumentsOf(span);
    if (capture.timeline.queues.length > 1) args.queue_index = `${span.queue}`;
    // The path is spelled out only where the nesting of the events does not give it.
    if (labelPath(open.at(-1)?.label, isLabel(span) ? str : undefined) !== span.label)
      args.label_path = span.label ?? "";
    if (str !== undefined) args.str = str;
    const name = tracepointName(span);
    const [beginNs, timeNs] = absoluteTimes(capture.timeline, span);
    events.push({ name: `intel_begin_${name}`, timeNs: beginNs, args: {} });
    const label = isLabel(span) ? span.label : open.at(-1)?.label;
    open.push({ span, end: { name: `intel_end_${name}`, timeNs, args }, label });
  }
  closeUntil();
  return events;
}

function* framesOf(capture: Capture): Generator<[frame: number, batches: Batch[]]> {
  const argumentsOf = argumentWriter(capture);
  const frames = groupSpans(capture.timeline.spans.toSorted(byStart), (span) => span.frame ?? 0);
  for (const [frame, spans] of [...frames].sort(([a], [b]) => a - b)) {
    const batches = groupSpans(spans, (span) => `${span.queue} ${span.submit}`).values();
    yield [frame, [...batches].map((batch) => batchOf(capture, batch, argumentsOf))];
  }
}

const paddedTime = ({ timeNs }: PrintedEvent): string => `${timeNs}`.padStart(16, "0");
const elapsedNs = (batch: Batch): bigint => batch[batch.length - 1].timeNs - batch[0].timeNs;

function textArguments(args: TextArguments): string {
  const entries = Object.entries(args);
  const freeText = entries.length === 1 ? args[FREE_TEXT] : undefined;
  const list = freeText ?? entries.map(([key, value]) => `${key}=${value}, `).join("");
  // The form has no escapes, and a line break in a label would start an event of its own.
  return list.replace(/\p{Cc}/gu, " ");
}

function textBatch(batch: Batch): string {
  const lines = batch.map((event, index) => {
    const differenceNs = BigInt.asIntN(32, event.timeNs - batch[Math.max(index - 1, 0)].timeNs);
    const difference = `${differenceNs < 0n ? "" : "+"}${differenceNs}`.padStart(9);
    return `${paddedTime(event)} ${difference}: ${event.name} ${textArguments(event.args)}\n`;
  });
  return `+----- NS -----+ +-- Δ --+  +----- MSG -----\n${lines.join("")}ELAPSED: ${elapsedNs(batch)} ns\n`;
}

/** Refuses to write more than can be read back. */
function textWriter(sink: ByteSink): (text: string) => void {
  let sizeBytes = 0;
  return (text) => {
    const bytes = new TextEncoder().encode(text);
    sizeBytes += bytes.length;
    if (sizeBytes > MAX_LOG_BYTES) {
      throw new InputError(
        `the times take more than the ${formatBytes(MAX_LOG_BYTES)} that ${FORMAT_NAME} may have. Export to .pftrace.`,
      );
    }
    sink.write(bytes);
  };
}

export async function writeTextLog(capture: Capture, sink: ByteSink): Promise<Warning[]> {
  const warnings = checkTimelineExport(capture, FORMAT_NAME);
  const write = textWriter(sink);
  for (const [frame, batches] of framesOf(capture)) {
    for (const batch of batches) write(textBatch(batch));
    write(`END OF FRAME ${frame}\n`);
  }
  return warnings;
}

function jsonEvent(event: PrintedEvent): string {
  const params = Object.entries(event.args).map((pair) =>
    pair.map((text) => JSON.stringify(text)).join(": "),
  );
  return `{\n"event": "${event.name}",\n"time_ns": "${paddedTime(event)}",\n"params": {${params.join(", ")}}\n}\n`;
}

function jsonBatch(batch: Batch): string {
  return `{\n"events": [\n${batch.map(jsonEvent).join(",\n")}],\n"duration_ns": ${elapsedNs(batch)}\n}\n`;
}

/** Laid out as Mesa does, but with strings escaped, so that it is always valid. */
export async function writeJsonLog(capture: Capture, sink: ByteSink): Promise<Warning[]> {
  const warnings = checkTimelineExport(capture, FORMAT_NAME);
  const write = textWriter(sink);
  let opening = "[\n";
  for (const [frame, batches] of framesOf(capture)) {
    write(`${opening}{\n"frame": ${frame},\n"batches": [\n`);
    for (const [index, batch] of batches.entries()) write(`${index > 0 ? ",\n" : ""}${jsonBatch(batch)}`);
    write("]\n}\n");
    opening = ",\n";
  }
  write("\n]");
  return warnings;
}
