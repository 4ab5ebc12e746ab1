// Follows one shader engine's stream: its markers become commands, and each wave counts toward the command
// that was marked last on the wave's hardware queue.
import type { Size3 } from "../../../model/common.ts";
import type { Pipeline, PipelineFunction } from "../../../model/pipelines.ts";
import type { PipelineBind } from "../../../model/timeline.ts";
import type { CodeMap, LoadedCode } from "../pipelines.ts";
import { ShaderClock } from "./clock.ts";
import type { TokenListener } from "./decoder.ts";
import {
  BindPoint,
  BUILD_LABEL,
  DISPATCH_CALL,
  type EventKind,
  eventKind,
  LabelOperation,
  type Marker,
  MarkerAssembler,
} from "./markers.ts";
import { PIPE_COUNT, PLACE_COUNT } from "./tokens.ts";

const MAX_LABEL_DEPTH = 64;
/** What AMD's driver binds for its own copies and clears. */
const PAL_INTERNAL_HASH = 2n ** 64n - 1n;

export interface Label {
  text: string;
  parent?: Label;
  /** The program's labels down to this one, joined by `/`. The driver's own add nothing. */
  path?: string;
  /** The driver's label for the build that this one is, or lies in. */
  build?: Label;
}

export interface FunctionSample {
  clocks: number;
  entryCount: number;
}

/** A draw, dispatch or the like. Its times are shader clocks. */
export interface Command {
  /** The same in every engine's stream. */
  key: string;
  kind: EventKind;
  pipe: number;
  queueFlags?: number;
  /** Numbers the API call that it is part of, where that is a dispatch, a trace, a build or a copy. */
  call?: number;
  size?: Size3;
  /** In place of `size`, where that counts workgroups of a shape that the file does not give. */
  workgroupCount?: number;
  label?: Label;
  pipelineHash?: bigint;
  /** The binds since the command before. */
  binds: Pick<PipelineBind, "apiHash" | "bindPoint">[];
  commandBufferTime: number;
  markerTime: number;
  /** These three count from `markerTime`, which makes those of different engines comparable. */
  callEnd?: number;
  firstWaveStart: number;
  lastWaveEnd: number;
  waveCount: number;
  waveClocks: number;
  samples?: Map<PipelineFunction, FunctionSample>;
}

/** What the markers have said so far about one hardware queue. */
class PipeState {
  readonly assembler = new MarkerAssembler();
  readonly labels: Label[] = [];
  /** Pushes beyond the deepest label that is kept. */
  excessLabelCount = 0;
  bound: Partial<Record<PipelineBind["bindPoint"], bigint>> = {};
  binds: Command["binds"] = [];
  queueFlags: number | undefined;
  commandBufferTime: number | undefined;
  call: number | undefined;
  command: Command | undefined;
  /** The program that `command` runs, once a wave has shown it. */
  program: { address: number; code?: LoadedCode } | undefined;
}

export class EngineReader implements TokenListener {
  readonly commands: Command[] = [];
  readonly clock = new ShaderClock();
  firstLossOffset: number | undefined;
  #brokenWaveCount = 0;
  #callCount = 0;
  readonly #isPal: boolean;
  readonly #pipelines: ReadonlyMap<bigint, Pipeline>;
  readonly #code: CodeMap;
  readonly #pipes = Array.from({ length: PIPE_COUNT }, () => new PipeState());
  readonly #executions = new Map<string, number>();

  // The running waves, by place.
  readonly #commandOf = new Array<Command | undefined>(PLACE_COUNT).fill(undefined);
  readonly #codeOf = new Array<LoadedCode | undefined>(PLACE_COUNT).fill(undefined);
  readonly #startTimes = new Float64Array(PLACE_COUNT);
  /** NaN until the wave's first jump. */
  readonly #jumpTimes = new Float64Array(PLACE_COUNT);

  constructor(pipelines: ReadonlyMap<bigint, Pipeline>, code: CodeMap, isPal: boolean) {
    this.#isPal = isPal;
    this.#pipelines = pipelines;
    this.#code = code;
  }

  get strayWordCount(): number {
    return this.#pipes.reduce((sum, { assembler }) => sum + assembler.strayWordCount, 0);
  }

  /** Waves whose start the stream holds, but not their end. */
  get unfinishedWaveCount(): number {
    return this.#brokenWaveCount + this.#commandOf.filter(Boolean).length;
  }

  markerWord(time: number, pipe: number, word: number, mayOpen: boolean): void {
    const marker = this.#pipes[pipe].assembler.add(word, mayOpen);
    if (marker) this.#apply(marker, time, pipe);
  }

  waveStart(time: number, place: number, pipe: number, address: number): void {
    const state = this.#pipes[pipe];
    const { command } = state;
    if (this.#commandOf[place]) this.#brokenWaveCount++;
    this.#commandOf[place] = command;
    if (!command) return;
    if (state.program?.address !== address && (command.kind === "rays" || command.kind === "compute")) {
      const code = this.#code.find(address, command.pipelineHash);
      // The driver's own dispatches come without a bind, so the address knows better.
      if (code && !state.program) command.pipelineHash = code.pipeline.apiHash;
      state.program = { address, code };
    }
    this.#codeOf[place] = state.program?.code;
    this.#startTimes[place] = time;
    this.#jumpTimes[place] = Number.NaN;
  }

  waveEnd(time: number, place: number): void {
    const command = this.#commandOf[place];
    if (!command) return;
    const start = this.#startTimes[place];
    command.waveCount++;
    command.waveClocks += time - start;
    command.firstWaveStart = Math.min(command.firstWaveStart, start - command.markerTime);
    command.lastWaveEnd = time - command.markerTime;
    // A wave without jumps was not traced in detail, and may have been anywhere.
    const lastJump = this.#jumpTimes[place];
    if (!Number.isNaN(lastJump)) addSample(command, this.#codeOf[place]?.function, time - lastJump, 0);
    this.#commandOf[place] = undefined;
  }

  jump(time: number, place: number, address: number): void {
    const command = this.#commandOf[place];
    if (command?.kind !== "rays") return;
    const from = this.#codeOf[place];
    const to = this.#code.find(address, command.pipelineHash);
    const isFirst = Number.isNaN(this.#jumpTimes[place]);
    const since = isFirst ? this.#startTimes[place] : this.#jumpTimes[place];
    addSample(command, from?.function, time - since, Number(isFirst));
    if (to !== from) addSample(command, to?.function, 0, 1);
    this.#codeOf[place] = to;
    this.#jumpTimes[place] = time;
  }

  clockReading(time: number, ticks: number): void {
    this.clock.addReading(time, ticks);
  }

  packetsLost(fileOffset: number): void {
    this.firstLossOffset ??= fileOffset;
    for (const { assembler } of this.#pipes) assembler.discard();
  }

  #apply(marker: Marker, time: number, pipe: number): void {
    const state = this.#pipes[pipe];
    switch (marker.kind) {
      case "commandBufferStart":
        state.queueFlags = marker.queueFlags;
        state.commandBufferTime = time;
        state.bound = {};
        state.call = undefined;
        break;
      case "bind":
        this.#bind(state, marker);
        break;
      case "label":
        // Developer builds of AMD's driver label their own steps inside a call.
        if (!this.#isPal || state.call === undefined) applyLabel(state, marker);
        break;
      case "call":
        state.call = marker.call === DISPATCH_CALL && !marker.isEnd ? this.#callCount++ : undefined;
        if (marker.isEnd && state.command) state.command.callEnd ??= time - state.command.markerTime;
        break;
      case "event":
        state.command = this.#command(marker, time, pipe);
        state.program = undefined;
        state.binds = [];
        this.commands.push(state.command);
        break;
    }
  }

  #bind(state: PipeState, { bindPoint: point, hashLow = 0, hashHigh = 0 }: Marker & { kind: "bind" }): void {
    const hash = (BigInt(hashHigh) << 32n) | BigInt(hashLow);
    const apiHash = hash === PAL_INTERNAL_HASH ? 0n : hash;
    // A marker reports a ray tracing pipeline as a compute one, so only the tables tell which it replaces.
    const kind = this.#pipelines.get(apiHash)?.kind;
    const replaced: PipelineBind["bindPoint"][] =
      point === BindPoint.graphics ? ["graphics"] : kind ? [kind] : ["compute", "ray-tracing"];
    for (const bindPoint of replaced) state.bound[bindPoint] = apiHash || undefined;
    // AMD's driver has one slot for both kinds, and binds again whenever the other is needed.
    if (this.#isPal && point !== BindPoint.graphics)
      state.bound.compute = state.bound["ray-tracing"] = apiHash || undefined;
    if (apiHash) state.binds.push({ apiHash, bindPoint: replaced[0] });
  }

  #command(event: Marker & { kind: "event" }, time: number, pipe: number): Command {
    const state = this.#pipes[pipe];
    const { type = 0, hasSize, x = 0, y = 0, z = 0 } = event;
    const kind = eventKind(type, Boolean(hasSize));
    // A command buffer can be submitted more than once.
    const name = `${pipe} ${event.commandBuffer} ${event.command}`;
    const execution = this.#executions.get(name) ?? 0;
    this.#executions.set(name, execution + 1);
    const { bound } = state;
    const hashes: Partial<Record<EventKind, bigint>> = {
      rays: bound["ray-tracing"],
      compute: bound.compute,
      draw: bound.graphics,
    };
    return {
      key: `${name} ${execution}`,
      kind,
      pipe,
      queueFlags: state.queueFlags,
      call: state.call,
      size: hasSize ? [x, y, z] : undefined,
      label: state.labels.at(-1),
      pipelineHash: hashes[kind],
      binds: state.binds,
      commandBufferTime: state.commandBufferTime ?? time,
      markerTime: time,
      firstWaveStart: Number.POSITIVE_INFINITY,
      lastWaveEnd: Number.NEGATIVE_INFINITY,
      waveCount: 0,
      waveClocks: 0,
    };
  }
}

function applyLabel(state: PipeState, { operation, text = "" }: Marker & { kind: "label" }): void {
  if (operation === LabelOperation.pop) {
    if (state.excessLabelCount > 0) state.excessLabelCount--;
    else state.labels.pop();
  } else if (operation === LabelOperation.push && state.labels.length === MAX_LABEL_DEPTH) {
    state.excessLabelCount++;
  } else if (operation === LabelOperation.push) {
    const parent = state.labels.at(-1);
    const label: Label = { text, parent, path: parent?.path, build: parent?.build };
    if (text.startsWith(BUILD_LABEL)) label.build ??= label;
    if (!label.build) label.path = parent ? `${parent.path}/${text}` : text;
    state.labels.push(label);
  }
}

function addSample(
  command: Command,
  place: PipelineFunction | undefined,
  clocks: number,
  entryCount: number,
): void {
  if (!place) return;
  command.samples ??= new Map();
  const sample = command.samples.get(place);
  if (!sample) {
    command.samples.set(place, { clocks, entryCount });
  } else {
    sample.clocks += clocks;
    sample.entryCount += entryCount;
  }
}

/** Adds what another engine saw of the same command. */
export function addWaves(total: Command, part: Command): void {
  if (total.waveCount === 0 && part.waveCount > 0) total.pipelineHash = part.pipelineHash;
  total.waveCount += part.waveCount;
  total.waveClocks += part.waveClocks;
  total.firstWaveStart = Math.min(total.firstWaveStart, part.firstWaveStart);
  total.lastWaveEnd = Math.max(total.lastWaveEnd, part.lastWaveEnd);
  for (const [place, { clocks, entryCount }] of part.samples ?? [])
    addSample(total, place, clocks, entryCount);
}
