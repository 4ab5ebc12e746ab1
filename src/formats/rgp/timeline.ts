// Builds the timeline of an .rgp file from its queue timings and its thread trace.
import { decodeCString } from "../../model/bytes.ts";
import { lastAtOrBelow } from "../../model/collections.ts";
import { hex64 } from "../../model/common.ts";
import type { Pipeline } from "../../model/pipelines.ts";
import { emptyTimeline, type Span, Stage, type Timeline, Tracepoint } from "../../model/timeline.ts";
import { counted } from "../../model/units.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { Profile } from "./profile.ts";
import { CPU_CLOCK_BRAND, QUEUE_KINDS, QueueEventKind } from "./records.ts";
import { READING_BITS } from "./trace/clock.ts";
import type { ThreadTrace } from "./trace/commands.ts";
import type { Command } from "./trace/engine.ts";
import { COMMAND_SPANS, SpanBuilder } from "./trace/spans.ts";

const NS_PER_SECOND = 1_000_000_000n;
const GRAPHICS_QUEUE_FLAG = 1;

class TimelineReader {
  readonly timeline = emptyTimeline();
  readonly #file: Profile;
  readonly #log: WarningLog;
  readonly #isOwn: boolean;
  readonly #tickHz: bigint;
  /** The start of the first command buffer that has times. */
  #originTicks: bigint | undefined;
  /** Per queue, by start. */
  readonly #commandBuffers: Span[][] = [];

  constructor(file: Profile, log: WarningLog) {
    this.#file = file;
    this.#log = log;
    this.#isOwn = file.dialect === "rayscope";
    this.#tickHz = file.gpu?.timestampHz ?? 0n;
    if (file.cpu?.brand && decodeCString(file.cpu.brand) === CPU_CLOCK_BRAND) this.timeline.clock = "cpu";
  }

  readQueues(): void {
    const { queues, queueEvents, calibrations } = this.#file;
    const { timeline } = this;
    timeline.queues = queues.map(({ type }, index) => {
      const kind = QUEUE_KINDS[type];
      return kind ? { name: `${kind} queue ${index}`, kind } : { name: `queue ${index}` };
    });
    const submitted = queueEvents.filter(({ kind }) => kind === QueueEventKind.submit);
    const events = submitted.filter(({ queue }) => queue < queues.length);
    if (events.length < submitted.length) {
      this.#log.add("rgp-damaged", "Submits that name no queue of the file were skipped.");
    }
    // A time that the GPU never wrote is 0. Only in rayscope's own files can work start then.
    const timed = new Set(
      events.filter(
        ({ startTicks, endTicks }) =>
          this.#tickHz > 0n && endTicks >= startTicks && (this.#isOwn || startTicks > 0n),
      ),
    );
    for (const { startTicks } of timed) {
      if (this.#originTicks === undefined || startTicks < this.#originTicks) this.#originTicks = startTicks;
    }
    timeline.originNs = this.#toNs(this.#originTicks ?? 0n);

    for (const event of events) {
      const { queue } = event;
      const cpuNs = this.#toCpuNs(event.cpuTicks);
      const frame = Number(event.frame);
      if (event.positionInSubmit === 0 || timeline.submits.at(-1)?.queue !== queue) {
        timeline.submits.push({ id: timeline.submits.length, queue, frame, ...(cpuNs > 0n && { cpuNs }) });
      }
      if (!timed.has(event)) continue;
      const span: Span = {
        queue,
        stage: Stage.commandBuffer,
        name: Tracepoint.commandBuffer,
        startNs: Number(this.#toNs(event.startTicks) - timeline.originNs),
        durationNs: Number(this.#toNs(event.endTicks - event.startTicks)),
        frame,
        submit: timeline.submits.length - 1,
      };
      timeline.spans.push(span);
      this.#commandBuffers[queue] ??= [];
      this.#commandBuffers[queue].push(span);
    }
    for (const spans of this.#commandBuffers) spans?.sort((a, b) => a.startNs - b.startNs);
    if (timed.size < events.length) {
      const untimed = events.length - timed.size;
      const message = `The file holds no GPU times for ${counted(untimed, "command buffer")}. Capture on a real GPU to get them.`;
      this.#log.add("rgp-no-gpu-times", message, untimed);
    }
    timeline.calibrations = calibrations
      .filter(({ gpuTicks }) => gpuTicks > 0n && this.#tickHz > 0n && this.#file.cpu?.timestampHz)
      .map(({ cpuTicks, gpuTicks }) => ({ cpuNs: this.#toCpuNs(cpuTicks), gpuNs: this.#toNs(gpuTicks) }));
  }

  readCommands(trace: ThreadTrace, pipelines: ReadonlyMap<bigint, Pipeline>): void {
    const { timeline } = this;
    const nsAt = this.#traceClock(trace);
    const builder = new SpanBuilder();
    const bindSpans: (Span | undefined)[] = [];
    const queues = new Map<number, number>();
    let untimedCount = 0;
    for (const command of trace.commands) {
      const queue = queues.get(command.pipe) ?? this.#queueOf(command);
      queues.set(command.pipe, queue);
      const extent = this.#extentOf(command);
      let span: Span | undefined;
      if (nsAt && extent) {
        const [startNs, endNs] = extent.map(nsAt);
        const times = { startNs: Math.round(startNs), durationNs: Math.round(endNs) - Math.round(startNs) };
        span = builder.add(command, { queue, ...times, ...this.#submitAt(queue, (startNs + endNs) / 2) });
        const pipeline = command.pipelineHash === undefined ? undefined : pipelines.get(command.pipelineHash);
        if (pipeline) addWaveTime(pipeline, command, (endNs - startNs) / (extent[1] - extent[0] || 1));
      } else if (COMMAND_SPANS[command.kind]) {
        untimedCount++;
      }
      for (const bind of command.binds) {
        timeline.binds.push({ ...bind, queue, ...(span?.submit !== undefined && { submit: span.submit }) });
        bindSpans.push(span);
        if (pipelines.has(bind.apiHash)) continue;
        this.#log.add(
          "pipeline-not-listed",
          `Pipeline ${hex64(bind.apiHash)} is bound but not listed. Keep it alive until the file is written.`,
        );
      }
    }
    if (untimedCount > 0) {
      const commands = counted(untimedCount, "dispatch", "dispatches");
      this.#log.add(
        "trace-untimed",
        `The thread trace holds no times for ${commands}, as it saw no waves.`,
        untimedCount,
      );
    }
    timeline.spans = timeline.spans.concat(builder.spans).sort((a, b) => a.startNs - b.startNs);
    const positions = new Map<Span | undefined, number>(
      timeline.spans.map((span, position) => [span, position]),
    );
    for (const [index, span] of bindSpans.entries())
      if (span) timeline.binds[index].beforeSpan = positions.get(span);
  }

  #toNs(ticks: bigint): bigint {
    return this.#tickHz > 0n ? (ticks * NS_PER_SECOND) / this.#tickHz : 0n;
  }

  /** 0 where the file does not give the rate of the CPU's clock. */
  #toCpuNs(ticks: bigint): bigint {
    const tickHz = this.#file.cpu?.timestampHz;
    return tickHz ? (ticks * NS_PER_SECOND) / tickHz : 0n;
  }

  /** A driver's markers show when a command was issued, and only its waves when it ran. */
  #extentOf({ markerTime, waveCount, firstWaveStart, lastWaveEnd, callEnd }: Command): number[] | undefined {
    if (waveCount > 0) return [markerTime + firstWaveStart, markerTime + lastWaveEnd];
    return this.#isOwn && callEnd !== undefined ? [markerTime, markerTime + callEnd] : undefined;
  }

  /** From shader clocks to nanoseconds since the origin. */
  #traceClock({ clock, commands }: ThreadTrace): ((time: number) => number) | undefined {
    const tickHz = Number(this.#tickHz);
    const shaderHz = Number(this.#file.gpu?.shaderClockHz ?? 0n);
    if (tickHz === 0 || shaderHz === 0) {
      this.#log.add("rgp-no-clock", "The file gives no clock rates, so its thread trace cannot be timed.");
      return undefined;
    }
    if (clock.pointCount < 2 && !this.#isOwn) {
      this.#log.add(
        "trace-nominal-clock",
        `The thread trace has too few clock readings, so its times assume the nominal ${Math.round(shaderHz / 1e6)} MHz.`,
      );
    }
    const ticksAt = (time: number): number => clock.ticksAt(time, tickHz / shaderHz);
    let shiftTicks = this.#isOwn ? 0 : -ticksAt(commands[0]?.commandBufferTime ?? 0);
    if (clock.firstReading !== undefined && this.#originTicks !== undefined) {
      // Where the readings are plainly of the queue timings' clock, they place the trace exactly.
      const leadTicks = Number(BigInt.asIntN(READING_BITS, BigInt(clock.firstReading) - this.#originTicks));
      if (Math.abs(leadTicks - shiftTicks) < tickHz) shiftTicks = leadTicks;
    }
    return (time) => (ticksAt(time) + shiftTicks) * (1e9 / tickHz);
  }

  /** A driver's markers tell only the kind of their queue. */
  #queueOf({ pipe, queueFlags = GRAPHICS_QUEUE_FLAG }: Command): number {
    const { queues } = this.timeline;
    if (this.#isOwn && pipe < queues.length) return pipe;
    const kind = queueFlags & GRAPHICS_QUEUE_FLAG ? "graphics" : "compute";
    const index = queues.findIndex((queue) => queue.kind === kind);
    return index >= 0 ? index : queues.push({ name: `${kind} queue ${queues.length}`, kind }) - 1;
  }

  #submitAt(queue: number, timeNs: number): Pick<Span, "submit" | "frame"> {
    const spans = this.#commandBuffers[queue] ?? [];
    const span = spans[lastAtOrBelow(spans, timeNs, ({ startNs }) => startNs)];
    return span && timeNs <= span.startNs + span.durationNs ? { submit: span.submit, frame: span.frame } : {};
  }
}

function addWaveTime(
  pipeline: Pipeline,
  { waveCount, waveClocks, samples }: Command,
  nsPerClock: number,
): void {
  if (waveCount === 0) return;
  pipeline.waveCount = (pipeline.waveCount ?? 0) + waveCount;
  pipeline.waveNs = (pipeline.waveNs ?? 0) + Math.round(waveClocks * nsPerClock);
  for (const [sampled, { clocks, entryCount }] of samples ?? []) {
    sampled.sampledNs = (sampled.sampledNs ?? 0) + Math.round(clocks * nsPerClock);
    sampled.sampledEntryCount = (sampled.sampledEntryCount ?? 0) + entryCount;
  }
}

/** Also gives the pipelines and their functions the time of their waves. */
export function readTimeline(
  file: Profile,
  trace: ThreadTrace | undefined,
  pipelines: ReadonlyMap<bigint, Pipeline>,
  log: WarningLog,
): Timeline {
  const reader = new TimelineReader(file, log);
  reader.readQueues();
  if (trace) reader.readCommands(trace, pipelines);
  return reader.timeline;
}
