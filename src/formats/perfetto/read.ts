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
  Tracepoint,
} from "../../model/timeline.ts";
import { WarningLog } from "../../model/warnings.ts";
import { ArgumentReader, earliest, labelPath, stageOf, type TextArguments } from "../tracepoints.ts";
import { Clocks } from "./clocks.ts";
import { forEachPacket } from "./packets.ts";
import { chooseProcess, collectSubmits, type StageEvent, type SubmitEvent } from "./processes.ts";
import { Message } from "./protobuf.ts";
import {
  ApiEventField,
  ClockId,
  EventField,
  ExtraDataField,
  FIRST_DYNAMIC_IID,
  OldEventField,
  PacketField,
  SequenceFlag,
  SubmitField,
} from "./schema.ts";
import { NameLists, SequenceState } from "./sequence.ts";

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

function argumentsOf(event: Message): TextArguments {
  const args: TextArguments = {};
  const commandBuffer = event.integer(EventField.commandBuffer);
  if (commandBuffer) args.command_buffer_handle = `${commandBuffer}`;
  for (const extra of event.messages(EventField.extraData)) {
    args[extra.text(ExtraDataField.name) ?? ""] = extra.text(ExtraDataField.value) ?? "";
  }
  return args;
}

/** An event as it was met, with what its sequence knew then. */
interface RawEvent extends Pick<StageEvent, "clock" | "timeNs" | "pid"> {
  bytes: Uint8Array;
  state: SequenceState;
  sequenceId: bigint;
}

class TraceReader {
  readonly warnings = new WarningLog();
  readonly #clocks = new Clocks();
  readonly #arguments = new ArgumentReader();
  readonly #sequences = new Map<bigint, SequenceState>();
  /** The process behind each sequence, which outlasts its state. */
  readonly #pids = new Map<bigint, number>();
  /** Of all sequences, for those that have none of their own. */
  readonly #lists = new NameLists();
  readonly #events: StageEvent[] = [];
  /** Their names may yet come. */
  readonly #unnamed: RawEvent[] = [];
  readonly #submits: SubmitEvent[] = [];

  addPacket(packet: Message, offset: number): void {
    const sequenceId = packet.integer(PacketField.sequenceId) ?? 0n;
    const state = this.#updateState(sequenceId, packet);
    const snapshot = packet.message(PacketField.clockSnapshot);
    if (snapshot) this.#clocks.addSnapshot(sequenceId, snapshot);

    const timeNs = packet.integer(PacketField.timestamp);
    const submit = packet.message(PacketField.vulkanApiEvent)?.message(ApiEventField.queueSubmit);
    if (submit && timeNs !== undefined) {
      this.#submits.push({
        id: Number(submit.integer(SubmitField.submissionId) ?? 0n),
        handle: submit.integer(SubmitField.queue),
        cpuNs: timeNs,
        pid: Number(submit.integer(SubmitField.pid)) || this.#pids.get(sequenceId),
      });
    }
    const bytes = packet.allBytes(PacketField.renderStageEvent).at(-1);
    if (!bytes) return;
    const event = new Message(bytes);
    const lists = event.message(OldEventField.specifications);
    if (lists) for (const each of [state.lists, this.#lists]) each.add(lists);
    const hasDuration = event.integer(EventField.duration) !== undefined;
    if (!hasDuration && (lists || event.integer(EventField.id) === undefined)) return;
    if (timeNs === undefined) {
      this.warnings.add("trace-damaged", `At offset ${offset}, an event has no time and was left out.`);
      return;
    }
    const clockId = packet.integer(PacketField.clockId) ?? state.defaultClockId ?? BigInt(ClockId.boot);
    const pid = state.pidsByContext.get(event.integer(EventField.contextIid));
    const raw = { bytes, state, sequenceId, clock: Clocks.key(sequenceId, clockId), timeNs, pid };
    // Decoded now in either case, so that damage shows at its packet.
    const args = argumentsOf(event);
    const { row, sliceName } = this.#namesOf(event, state);
    if (row !== undefined && sliceName !== undefined) this.#addEvent(raw, event, row, sliceName, args);
    else this.#unnamed.push({ ...raw, bytes: new Uint8Array(bytes) });
  }

  #updateState(sequenceId: bigint, packet: Message): SequenceState {
    const flags = Number(packet.integer(PacketField.sequenceFlags) ?? 0n);
    const cleared = flags & SequenceFlag.stateCleared || packet.integer(PacketField.stateCleared);
    const state = (!cleared && this.#sequences.get(sequenceId)) || new SequenceState();
    this.#sequences.set(sequenceId, state);
    state.add(packet);
    const [pid = Number(packet.integer(PacketField.pid))] = state.pidsByContext.values();
    if (pid) this.#pids.set(sequenceId, pid);
    return state;
  }

  #namesOf(event: Message, { names, lists }: SequenceState): { row?: string; sliceName?: string } {
    const find = (iidField: number, positionField: number, list: "rows" | "names"): string | undefined => {
      const iid = event.integer(iidField);
      const position = Number(event.integer(positionField));
      return iid === undefined ? (lists[list][position] ?? this.#lists[list][position]) : names.get(iid);
    };
    return {
      row: find(EventField.rowIid, OldEventField.row, "rows"),
      sliceName: find(EventField.nameIid, OldEventField.name, "names"),
    };
  }

  #addUnnamed(raw: RawEvent): void {
    const event = new Message(raw.bytes);
    const { row, sliceName } = this.#namesOf(event, raw.state);
    if (row === undefined || sliceName === undefined) {
      this.warnings.add(
        "trace-unnamed-event",
        "Some events or their queues have no name in the trace, and are listed by number. " +
          "A ring buffer may have overwritten the names; record with a larger buffer.",
      );
    }
    const number = (iidField: number, positionField: number): bigint =>
      BigInt.asIntN(64, event.integer(iidField) ?? event.integer(positionField) ?? 0n);
    this.#addEvent(
      raw,
      event,
      row ?? `queue ${number(EventField.rowIid, OldEventField.row)}`,
      sliceName ?? `stage ${number(EventField.nameIid, OldEventField.name)}`,
      argumentsOf(event),
    );
  }

  #addEvent(raw: RawEvent, event: Message, row: string, sliceName: string, args: TextArguments): void {
    const [, queue = row, rowStage] = INTEL_ROW.exec(row) ?? [];
    const isDynamic = (event.integer(EventField.nameIid) ?? 0n) >= FIRST_DYNAMIC_IID;
    const name = tracepointOf(sliceName, isDynamic, rowStage);
    const durationNs = Number(event.integer(EventField.duration) ?? 0n);
    const span: Span = { queue: 0, stage: rowStage ?? stageOf(name), name, startNs: 0, durationNs };
    const submit = event.integer(EventField.submissionId);
    if (submit !== undefined) span.submit = Number(submit);
    if (isLabel(span) && sliceName !== name) args.str ??= sliceName;
    this.#arguments.apply(span, args);
    const gpu = event.integer(EventField.gpuId);
    const { clock, timeNs, pid = this.#pids.get(raw.sequenceId) } = raw;
    this.#events.push({ span, queueName: gpu ? `${queue} (GPU ${gpu})` : queue, clock, timeNs, pid });
  }

  finish(): Capture {
    for (const raw of this.#unnamed) this.#addUnnamed(raw);
    if (this.#events.length === 0) {
      const remedy =
        "Record it with the data source gpu.renderstages (gpu.renderstages.intel for Intel on Linux).";
      throw new InputError(
        `the Perfetto trace holds no GPU render stage events. ${this.warnings.list[0]?.message ?? remedy}`,
      );
    }
    const events = chooseProcess(this.#events, this.warnings);
    // Times stay on the clock of the first event, which is exact where there is one GPU.
    const { clock, pid } = events[0];
    const starts = events.map((event) => {
      const timeNs = this.#clocks.convert(event.timeNs, event.clock, clock);
      if (timeNs !== undefined) return timeNs;
      const message =
        "No clock snapshot relates the clocks of the trace's events. Durations are right, but rows may be shifted against each other.";
      this.warnings.add("clocks-unrelated", message);
      return event.timeNs;
    });
    const originNs = earliest(starts);
    const queueNames = [...new Set(events.map(({ queueName }) => queueName))];
    const positions = new Map(queueNames.map((name, position) => [name, position]));
    const spans = events.map(({ span, queueName }, index) =>
      Object.assign(span, { queue: positions.get(queueName), startNs: Number(starts[index] - originNs) }),
    );
    spans.sort(byStart);
    assignLabels(spans);
    assignFrames(spans);
    const submits = collectSubmits(
      spans,
      this.#submits.filter((submit) => pid === undefined || (submit.pid ?? pid) === pid),
    );
    const queues = queueNames.map((name) => ({ name }));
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
