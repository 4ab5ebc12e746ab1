// Reads the GPU render stage events of a Perfetto trace, and skips all else.
import type { ByteSource } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import { InputError } from "../../model/errors.ts";
import {
  byStart,
  emptyTimeline,
  endNs,
  groupSpans,
  isLabel,
  type Span,
  Stage,
  type Submit,
  Tracepoint,
} from "../../model/timeline.ts";
import { WarningLog } from "../../model/warnings.ts";
import { ArgumentReader, earliest, labelPath, stageOf, type TextArguments } from "../tracepoints.ts";
import { Clocks } from "./clocks.ts";
import { forEachPacket } from "./packets.ts";
import type { Message } from "./protobuf.ts";
import {
  ApiEventField,
  ClockId,
  EventField,
  ExtraDataField,
  FIRST_DYNAMIC_IID,
  InternedField,
  OldDescriptionField,
  OldEventField,
  OldSpecificationsField,
  PacketField,
  SequenceFlag,
  SpecificationField,
  SubmitField,
} from "./schema.ts";

/** What earlier packets of one writer have set up. */
interface SequenceState {
  names: Map<bigint | undefined, string | undefined>;
  defaultClockId?: bigint;
}

/** Intel names a row `PROCESS-QUEUE-NN-STAGE`. Other drivers have a row per queue. */
const INTEL_ROW = /^(.*)-\d{1,2}-([a-z].*)$/is;

/** The tracepoint behind a slice, which is named by its text if it is a label, or else as in `compute(32)`. */
function tracepointOf(sliceName: string, dynamic: boolean, stage: string | undefined): string {
  if (dynamic && stage === Stage.queue) return Tracepoint.queueLabel;
  if (dynamic && stage === Stage.commandBuffer) return Tracepoint.label;
  return dynamic ? (/^(\w+)\(/.exec(sliceName)?.[1] ?? sliceName) : sliceName;
}

/** Gives a path to the spans that have none, from the labels that were open on their queue as they started. */
function assignLabels(sorted: readonly Span[]): void {
  for (const spans of groupSpans(sorted, (span) => span.queue).values()) {
    const open: Span[] = [];
    for (const span of spans) {
      while (open.length > 0 && endNs(open[open.length - 1]) <= span.startNs) open.pop();
      const label = span.label ?? labelPath(open.at(-1)?.label, isLabel(span) ? span.args?.str : undefined);
      if (label) span.label = label;
      else delete span.label;
      if (isLabel(span)) open.push(span);
    }
  }
}

/** Numbers a driver's frames: each `frame` span starts one, and what comes before the first is one too. */
function assignFrames(sorted: readonly Span[]): void {
  if (sorted.some((span) => span.frame !== undefined) || !sorted.some(({ stage }) => stage === Stage.frame))
    return;
  let frame = 0;
  for (const span of sorted) {
    if (span.stage === Stage.frame && span !== sorted[0]) frame++;
    span.frame = frame;
  }
}

class TraceReader {
  readonly warnings = new WarningLog();
  readonly #clocks = new Clocks();
  readonly #arguments = new ArgumentReader();
  readonly #sequences = new Map<bigint, SequenceState>();
  readonly #queues = new Map<string, number>();
  readonly #events: { span: Span; clock: string; timeNs: bigint }[] = [];
  readonly #submitTimes = new Map<number, bigint>();
  #oldRows: (string | undefined)[] = [];
  #oldNames: (string | undefined)[] = [];

  addPacket(packet: Message, offset: number): void {
    const sequenceId = packet.integer(PacketField.sequenceId) ?? 0n;
    const state = this.#updateState(sequenceId, packet);
    const snapshot = packet.message(PacketField.clockSnapshot);
    if (snapshot) this.#clocks.addSnapshot(sequenceId, snapshot);

    const timeNs = packet.integer(PacketField.timestamp);
    const submit = packet.message(PacketField.vulkanApiEvent)?.message(ApiEventField.queueSubmit);
    if (submit && timeNs !== undefined) {
      this.#submitTimes.set(Number(submit.integer(SubmitField.submissionId) ?? 0n), timeNs);
    }
    const event = packet.message(PacketField.renderStageEvent);
    const span = event && this.#spanOf(event, state, offset);
    if (span && timeNs !== undefined) {
      const clockId = packet.integer(PacketField.clockId) ?? state.defaultClockId ?? BigInt(ClockId.boot);
      this.#events.push({ span, clock: Clocks.key(sequenceId, clockId), timeNs });
    } else if (span) {
      this.warnings.add("trace-damaged", `At offset ${offset}, an event has no time and was left out.`);
    }
  }

  #updateState(sequenceId: bigint, packet: Message): SequenceState {
    const flags = Number(packet.integer(PacketField.sequenceFlags) ?? 0n);
    const cleared = flags & SequenceFlag.stateCleared || packet.integer(PacketField.stateCleared);
    const state: SequenceState = (!cleared && this.#sequences.get(sequenceId)) || { names: new Map() };
    this.#sequences.set(sequenceId, state);
    const defaults = packet.message(PacketField.defaults);
    if (defaults) state.defaultClockId = defaults.integer(PacketField.clockId);
    for (const interned of packet.messages(PacketField.internedData)) {
      for (const entry of interned.messages(InternedField.specification)) {
        state.names.set(entry.integer(SpecificationField.iid) ?? 0n, entry.text(SpecificationField.name));
      }
    }
    return state;
  }

  #spanOf(event: Message, { names }: SequenceState, offset: number): Span | undefined {
    const lists = event.message(OldEventField.specifications);
    if (lists) {
      const listed = (field: number): (string | undefined)[] =>
        lists.messages(field).map((entry) => entry.text(OldDescriptionField.name));
      this.#oldRows = listed(OldSpecificationsField.rows);
      this.#oldNames = listed(OldSpecificationsField.names);
    }
    const duration = event.integer(EventField.duration);
    if (duration === undefined && (lists || event.integer(EventField.id) === undefined)) return undefined;

    const nameIid = event.integer(EventField.nameIid);
    const row =
      names.get(event.integer(EventField.rowIid)) ?? this.#oldRows[Number(event.integer(OldEventField.row))];
    const sliceName = names.get(nameIid) ?? this.#oldNames[Number(event.integer(OldEventField.name))];
    if (row === undefined || sliceName === undefined) {
      this.warnings.add(
        "trace-unnamed-event",
        `At offset ${offset}, an event whose name is not in the trace was left out. A ring buffer may have overwritten the names; record with a larger buffer.`,
      );
      return undefined;
    }
    const [, queueName = row, rowStage] = INTEL_ROW.exec(row) ?? [];
    const name = tracepointOf(sliceName, (nameIid ?? 0n) >= FIRST_DYNAMIC_IID, rowStage);
    const gpu = event.integer(EventField.gpuId);
    const queueKey = gpu ? `${queueName} (GPU ${gpu})` : queueName;
    const queue = this.#queues.get(queueKey) ?? this.#queues.size;
    this.#queues.set(queueKey, queue);
    const span: Span = {
      queue,
      stage: rowStage ?? stageOf(name),
      name,
      startNs: 0,
      durationNs: Number(duration ?? 0n),
    };
    const submit = event.integer(EventField.submissionId);
    if (submit !== undefined) span.submit = Number(submit);

    const args: TextArguments = {};
    const commandBuffer = event.integer(EventField.commandBuffer);
    if (commandBuffer) args.command_buffer_handle = `${commandBuffer}`;
    for (const extra of event.messages(EventField.extraData)) {
      args[extra.text(ExtraDataField.name) ?? ""] = extra.text(ExtraDataField.value) ?? "";
    }
    if (isLabel(span) && sliceName !== name) args.str ??= sliceName;
    this.#arguments.apply(span, args);
    return span;
  }

  finish(): Capture {
    if (this.#events.length === 0) {
      const remedy =
        "Record it with the data source gpu.renderstages (gpu.renderstages.intel for Intel on Linux).";
      throw new InputError(
        `the Perfetto trace holds no GPU render stage events. ${this.warnings.list[0]?.message ?? remedy}`,
      );
    }
    // Times stay on the clock of the first event, which is exact where there is one GPU.
    const { clock } = this.#events[0];
    const starts = this.#events.map((event) => {
      const timeNs = this.#clocks.convert(event.timeNs, event.clock, clock);
      if (timeNs !== undefined) return timeNs;
      const message =
        "No clock snapshot relates the clocks of the trace's events. Durations are right, but rows may be shifted against each other.";
      this.warnings.add("clocks-unrelated", message);
      return event.timeNs;
    });
    const originNs = earliest(starts);
    const spans = this.#events.map(({ span }, index) =>
      Object.assign(span, { startNs: Number(starts[index] - originNs) }),
    );
    spans.sort(byStart);
    assignLabels(spans);
    assignFrames(spans);
    const submits = [...groupSpans(spans, (span) => span.submit)].map(
      ([id, [{ queue, frame }]]): Submit => ({ id, queue, frame, cpuNs: this.#submitTimes.get(id) }),
    );
    const queues = [...this.#queues.keys()].map((name) => ({ name }));
    const calibrations = this.#clocks.calibrations(clock);
    const timeline = { ...emptyTimeline(), originNs, queues, spans, submits, calibrations };
    return this.#arguments.finish("perfetto", timeline, this.warnings.list);
  }
}

export async function readTrace(source: ByteSource): Promise<Capture> {
  const reader = new TraceReader();
  await forEachPacket(source, reader.warnings, (packet, offset) => reader.addPacket(packet, offset));
  return reader.finish();
}
