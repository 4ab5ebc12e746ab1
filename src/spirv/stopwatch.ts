// Subgroup time. A subgroup runs one thing at a time, however its lanes diverge, so its life is cut into laps: from
// the end of one probe to the start of the next, whichever lanes reach them. Each lap is shared out among lanes.
// No tick is counted twice, and none that a probe itself takes.
//
// Probes slow the code around them too, by their waits for memory and by their sheer length. So the usual way through
// one is short, and waits once.

import type { Code, FunctionBuilder, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Capability, Op, Scope } from "./grammar.ts";
import { addTogether, COUNT_BITS, type Lanes, laneCountOf, memoryLanes, subgroupLanes } from "./lanes.ts";
import { CellWord, ControlWord, DRAWN_CELL_BITS, RECORDING_UNIT_TICKS, TIMELINE_BITS } from "./ray-buffer.ts";
import type { Cell, RayMemory } from "./ray-memory.ts";
import { evenShare, rounded, type Share, shareByWork, shareIfLong } from "./shares.ts";
import { countWork, MIN_BLOCK_WORK } from "./work.ts";

export interface ClockOptions {
  /** Whether subgroup ballots may be used in the shader's stage. */
  subgroupOperations: boolean;
}

/** Some of AMD's chips count only this many bits. */
const NARROW_CLOCK_MASK = 2 ** 20 - 1;
const GOLDEN_RATIO_WORD = 0x9e3779b1;

/** The high bits of a hash. */
export function scrambled(code: Code, value: Value, bits: number): Value {
  return code.uint(Op.ShiftRightLogical, code.uint(Op.IMul, value, GOLDEN_RATIO_WORD), 32 - bits);
}

/** Diverged lanes may take turns inside their probes, so a lap can seem to end before it began. It is empty then. */
export function elapsed(code: Code, from: Value, to: Value): Value {
  const mask = code.select(
    code.test(Op.ULessThanEqual, to, NARROW_CLOCK_MASK),
    NARROW_CLOCK_MASK,
    0xffffffff,
  );
  const ticks = code.uint(Op.BitwiseAnd, code.uint(Op.ISub, to, from), mask);
  return code.select(code.test(Op.SLessThan, ticks, 0), 0, ticks);
}

/** What the laps of one shader have in common. */
export class Stopwatch {
  readonly memory: RayMemory;
  readonly #hasSubgroupOperations: boolean;
  /** See `countWork`. */
  readonly #work: Value | undefined;

  constructor(editor: Editor, memory: RayMemory, { subgroupOperations }: ClockOptions) {
    this.memory = memory;
    this.#hasSubgroupOperations = subgroupOperations;
    this.#work = countWork(editor);
    editor.requireCapability(Capability.ShaderClockKHR);
    editor.requireExtension("SPV_KHR_shader_clock");
    if (subgroupOperations) editor.enableBallots();
  }

  read(code: Code): Value {
    return code.split(code.compute(Op.ReadClockKHR, code.editor.uvec(2), Scope.Subgroup), 1)[0];
  }

  lanes(body: FunctionBuilder, cell: Cell): Lanes {
    return this.#hasSubgroupOperations ? subgroupLanes(body) : memoryLanes(body, cell);
  }

  /**
   * A word that lanes share if they run together now, as they did at an earlier tick. Cores keep the same time, so
   * another subgroup may read the same tick; it rarely also waits for memory just as long.
   */
  lot(code: Code, earlierTick: Value, tick = this.read(code)): Value {
    return code.uint(Op.IAdd, scrambled(code, earlierTick, 32), tick);
  }

  /** For lanes that may have no timeline in common. */
  drawnCell(code: Code, lot: Value): Cell {
    return this.memory.cell(
      code,
      code.uint(Op.IAdd, scrambled(code, lot, DRAWN_CELL_BITS), 2 ** TIMELINE_BITS),
    );
  }

  /** Shares out time in the shader's own code by the work that each lane has done in it. */
  shareOwn(code: Code, lanes: Lanes, ticks: Value, laneCount: Value): Share {
    if (!this.#work) return evenShare(code, ticks, laneCount);
    return shareByWork(
      code,
      lanes,
      ticks,
      laneCount,
      code.uint(Op.IAdd, code.load(this.#work), MIN_BLOCK_WORK),
    );
  }

  get countsWork(): boolean {
    return this.#work !== undefined;
  }

  clearWork(code: Code): void {
    if (this.#work) code.store(this.#work, 0);
  }
}

/** The end of a lap, inside one probe. First name the timeline, then share the lap out, and last call `restart`. */
export class Lap {
  readonly endTick: Value;
  readonly #stopwatch: Stopwatch;
  readonly #body: FunctionBuilder;
  #timeline!: Cell;
  #startTick!: Value;
  #recordingTicks!: Value;
  #laneCount!: Value;

  constructor(stopwatch: Stopwatch, body: FunctionBuilder) {
    this.#stopwatch = stopwatch;
    this.#body = body;
    this.endTick = stopwatch.read(body);
  }

  get laneCount(): Value {
    return this.#laneCount;
  }

  /** Gives the lanes a timeline of their own, with an empty lap. Returns its number. */
  begin(): Value {
    const body = this.#body;
    const stopwatch = this.#stopwatch;
    const { memory } = stopwatch;
    // The branch makes the lanes wait for the counter, as the lot needs.
    const hasWaited = body.test(Op.INotEqual, memory.count(body, ControlWord.laneCounter, 1), 0xffffffff);
    const take = (): Value => {
      const lot = stopwatch.lot(body, this.endTick);
      const lanes = stopwatch.lanes(body, stopwatch.drawnCell(body, lot));
      return lanes.broadcast(lanes.elect(lot), () => memory.count(body, ControlWord.timelineCounter, 1));
    };
    const number = body.pack([body.choose(hasWaited, take, 0), TIMELINE_BITS]);
    this.#timeline = memory.cell(body, number);
    this.#recordingTicks = body.editor.words(0);
    return number;
  }

  /** Goes on with a timeline, where the lanes cannot have left their subgroup. */
  follow(number: Value): void {
    this.#load(number);
    this.#laneCount = this.#lanes.count();
  }

  /**
   * Goes on with a timeline after an instruction at which a driver may regroup invocations. Lanes that come from
   * different subgroups get a new one, and their lap is empty.
   */
  rejoin(number: Value, onRenumbered: (number: Value) => void): void {
    const body = this.#body;
    const stopwatch = this.#stopwatch;
    const { editor } = body;
    // A lane adds one and a hash of its number, so one sum counts the lanes and shows whether their numbers agree.
    const hash = scrambled(body, number, 16);
    const mark = body.pack([1, COUNT_BITS], [body.uint(Op.IMul, hash, hash), 32 - COUNT_BITS]);
    const muster = (lot: Value): Value =>
      body.uint(Op.ISub, ...addTogether(stopwatch.drawnCell(body, lot), mark).reverse());
    const isMixed = (sum: Value): Value =>
      body.test(Op.INotEqual, sum, body.uint(Op.IMul, mark, body.pack([sum, COUNT_BITS])));
    this.#load(number);
    const state = (number: Value, sum: Value): Value =>
      body.uvec(4, number, sum, this.#startTick, this.#recordingTicks);
    const first = muster(this.endTick);
    const usual = state(number, first);
    const renumber = (sum: Value): Value => {
      const fresh = this.begin();
      onRenumbered(fresh);
      return body.uvec(4, fresh, sum, this.endTick, editor.words(0));
    };
    // Another subgroup may have drawn the same cell.
    const retry = (): Value => {
      const second = muster(stopwatch.lot(body, this.endTick));
      const unmixed = state(number, second);
      return body.choose(isMixed(second), () => renumber(second), unmixed);
    };
    const [current, sum, startTick, recordingTicks] = body.split(
      body.choose(isMixed(first), retry, usual),
      4,
    );
    this.#timeline = stopwatch.memory.cell(body, current);
    this.#laneCount = laneCountOf(body, sum);
    this.#startTick = startTick;
    this.#recordingTicks = recordingTicks;
  }

  /** Shares out a lap in the shader's own code. */
  ownShare(): Share {
    const body = this.#body;
    const stopwatch = this.#stopwatch;
    if (!stopwatch.countsWork) return this.evenShare();
    const ticks = elapsed(body, this.#startTick, this.endTick);
    const share = shareIfLong(body, ticks, this.#laneCount, () =>
      stopwatch.shareOwn(body, this.#lanes, ticks, this.#laneCount),
    );
    stopwatch.clearWork(body);
    return share;
  }

  evenShare(): Share {
    return evenShare(this.#body, elapsed(this.#body, this.#startTick, this.endTick), this.#laneCount);
  }

  /** At the end of a launch, adds to the counters what no token holds. */
  report(raylessTicks: Value): void {
    const body = this.#body;
    const { memory } = this.#stopwatch;
    const whole = rounded(body, raylessTicks);
    body.when(body.test(Op.INotEqual, whole, 0), () =>
      memory.countWide(body, ControlWord.raylessTicks, whole),
    );
    const units = body.uint(Op.UDiv, this.#recordingTicks, RECORDING_UNIT_TICKS);
    body.when(this.#lanes.elect(this.endTick), () => memory.count(body, ControlWord.recordingUnits, units));
    this.#recordingTicks = body.uint(Op.UMod, this.#recordingTicks, RECORDING_UNIT_TICKS);
  }

  /** Begins the next lap. */
  restart(): void {
    const body = this.#body;
    const now = this.#stopwatch.read(body);
    this.#timeline.write(CellWord.startTick, now);
    this.#timeline.write(
      CellWord.recordingTicks,
      body.uint(Op.IAdd, this.#recordingTicks, elapsed(body, this.endTick, now)),
    );
  }

  get #lanes(): Lanes {
    return this.#stopwatch.lanes(this.#body, this.#timeline);
  }

  #load(number: Value): void {
    this.#timeline = this.#stopwatch.memory.cell(this.#body, number);
    this.#startTick = this.#timeline.read(CellWord.startTick);
    this.#recordingTicks = this.#timeline.read(CellWord.recordingTicks);
  }
}
