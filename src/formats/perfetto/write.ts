// Writes spans as GPU render stage events, laid out as Intel's driver does.
import type { ByteSink } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import { byStart, type ClockCalibration, isLabel, type Span, type Timeline } from "../../model/timeline.ts";
import type { Warning } from "../../model/warnings.ts";
import {
  absoluteTimes,
  argumentWriter,
  checkTimelineExport,
  INTEL_STAGES,
  type TextArguments,
} from "../tracepoints.ts";
import { encodeMessage, type Field } from "./protobuf.ts";
import {
  ApiEventField,
  ClockField,
  ClockId,
  ContextField,
  EventField,
  ExtraDataField,
  FIRST_DYNAMIC_IID,
  InternedField,
  PacketField,
  SequenceFlag,
  SnapshotField,
  SpecificationField,
  SubmitField,
  TraceField,
  VULKAN_API,
} from "./schema.ts";

const SEQUENCE_ID = 1;
const CONTEXT_IID = 1;
const GPU_CLOCK = ClockId.firstPrivate;
const PACKETS_PER_WRITE = 4096;
const NAMES_PER_PACKET = 256;
const PROCESS_NAME_LENGTH = 10;

/** Hands out an id per distinct name. */
class Interner {
  readonly #iids = new Map<string, bigint>();
  readonly #firstIid: bigint;

  constructor(firstIid: bigint) {
    this.#firstIid = firstIid;
  }

  iid(name: string): bigint {
    const iid = this.#iids.get(name) ?? this.#firstIid + BigInt(this.#iids.size);
    this.#iids.set(name, iid);
    return iid;
  }

  specifications(): Field[] {
    return [...this.#iids].map(([name, iid]) => [
      InternedField.specification,
      [
        [SpecificationField.iid, iid],
        [SpecificationField.name, name],
      ],
    ]);
  }
}

/** Names a span's row `PROCESS-QUEUE-NN-STAGE`. The number makes Perfetto, which sorts by name, keep the order. */
function rowNamer({ origin, timeline }: Capture): (span: Span) => string {
  const process = origin.command?.[0]?.split(/[/\\]/).at(-1)?.slice(0, PROCESS_NAME_LENGTH) || "rayscope";
  const stages = [...new Set([...INTEL_STAGES, ...timeline.spans.map((span) => span.stage)])];
  const names = timeline.queues.map(({ name }) => name);
  const queues = names.map((name, index) => (names.indexOf(name) === index ? name : `${name}#${index}`));
  return ({ queue, stage }) => {
    const number = `${Math.min(stages.indexOf(stage), 99)}`.padStart(2, "0");
    return `${process}-${queues[queue] ?? `queue${queue}`}-${number}-${stage}`;
  };
}

/** Perfetto drops the events of a clock that has no snapshot, or that runs backwards between two. */
function snapshotsOf({ calibrations, originNs }: Timeline): ClockCalibration[] {
  const rising: ClockCalibration[] = [];
  for (const next of calibrations.toSorted((a, b) => Number(a.cpuNs - b.cpuNs))) {
    const last = rising.at(-1);
    if (!last || (next.cpuNs > last.cpuNs && next.gpuNs > last.gpuNs)) rising.push(next);
  }
  return rising.length > 0 ? rising : [{ cpuNs: originNs, gpuNs: originNs }];
}

function stamp(timeNs: bigint, clockId: number): Field[] {
  return [
    [PacketField.timestamp, timeNs],
    [PacketField.clockId, clockId],
  ];
}

function snapshotPacket({ cpuNs, gpuNs }: ClockCalibration): Field[] {
  const clock = (id: number, timeNs: bigint): Field => [
    SnapshotField.clock,
    [
      [ClockField.id, id],
      [ClockField.timestamp, timeNs],
    ],
  ];
  return [[PacketField.clockSnapshot, [clock(ClockId.boot, cpuNs), clock(GPU_CLOCK, gpuNs)]]];
}

function argumentFields(span: Span, known: TextArguments): Field[] {
  const args = { ...known };
  if (span.frame !== undefined) args.frame_index = `${span.frame}`;
  if (span.label !== undefined) args.label_path = span.label;
  return Object.entries(args).map(([name, value]): Field => {
    if (name === "command_buffer_handle" && /^\d{1,19}$/.test(value))
      return [EventField.commandBuffer, BigInt(value)];
    return [
      EventField.extraData,
      [
        [ExtraDataField.name, name],
        [ExtraDataField.value, value],
      ],
    ];
  });
}

function* packetsOf(capture: Capture): Generator<Field[]> {
  const { timeline } = capture;
  // Perfetto nests slices that start together in the order that it meets them.
  const spans = timeline.spans.toSorted(byStart);
  const argumentsOf = argumentWriter(capture);
  const rowOf = rowNamer(capture);
  const fixedNames = new Interner(1n);
  const labels = new Interner(FIRST_DYNAMIC_IID);
  const iids = spans.map((span) => {
    const text = isLabel(span) ? argumentsOf(span).str : undefined;
    return { row: fixedNames.iid(rowOf(span)), name: text ? labels.iid(text) : fixedNames.iid(span.name) };
  });

  const context: Field[] = [
    [ContextField.iid, CONTEXT_IID],
    [ContextField.api, timeline.clock === "cpu" ? undefined : VULKAN_API],
  ];
  const snapshots = snapshotsOf(timeline);
  yield [
    ...stamp(snapshots[0].cpuNs, ClockId.boot),
    [PacketField.sequenceFlags, SequenceFlag.stateCleared],
    [PacketField.internedData, [[InternedField.context, context]]],
  ];
  // A trace is recognised by its first packet, and no packet may be huge, so the names follow in portions.
  const names = [...fixedNames.specifications(), ...labels.specifications()];
  while (names.length > 0) yield [[PacketField.internedData, names.splice(-NAMES_PER_PACKET)]];
  yield* snapshots.map(snapshotPacket);

  // Without a calibration the CPU's times have no place on the GPU's clock.
  const related = timeline.calibrations.length > 0 || timeline.clock === "cpu";
  for (const { id, cpuNs } of related ? timeline.submits : []) {
    if (cpuNs === undefined) continue;
    const submit: Field = [ApiEventField.queueSubmit, [[SubmitField.submissionId, id]]];
    yield [...stamp(cpuNs, ClockId.boot), [PacketField.vulkanApiEvent, [submit]]];
  }

  for (const [index, span] of spans.entries()) {
    const [startNs, endNs] = absoluteTimes(timeline, span);
    const event: Field[] = [
      [EventField.id, index + 1],
      [EventField.duration, endNs - startNs],
      [EventField.contextIid, CONTEXT_IID],
      [EventField.submissionId, span.submit],
      [EventField.rowIid, iids[index].row],
      [EventField.nameIid, iids[index].name],
      ...argumentFields(span, argumentsOf(span)),
    ];
    yield [
      ...stamp(startNs, GPU_CLOCK),
      [PacketField.sequenceFlags, SequenceFlag.needsState],
      [PacketField.renderStageEvent, event],
    ];
  }
}

export async function writeTrace(capture: Capture, sink: ByteSink): Promise<Warning[]> {
  const warnings = checkTimelineExport(capture, "a Perfetto trace");
  const pending: Field[] = [];
  for (const packet of packetsOf(capture)) {
    pending.push([TraceField.packet, [[PacketField.sequenceId, SEQUENCE_ID], ...packet]]);
    if (pending.length === PACKETS_PER_WRITE) sink.write(encodeMessage(pending.splice(0)));
  }
  sink.write(encodeMessage(pending));
  return warnings;
}
