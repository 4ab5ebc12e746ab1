// Subgroup time. A subgroup runs one thing at a time, however its lanes diverge, so its life is cut into laps: from
// the end of one probe to the start of the next, whichever lanes reach them. Each lap is shared out among lanes.
// No tick is counted twice, and none that a probe itself takes.

import type { FunctionBuilder, Operand, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Capability, Op, Scope } from "./grammar.ts";
import { type Lanes, memoryLanes, subgroupLanes } from "./lanes.ts";
import { CELL_BITS, ControlWord, TIMELINE_BITS } from "./ray-buffer.ts";
import type { OpenBuffer, RayMemory } from "./ray-memory.ts";
import { countWork, MIN_BLOCK_WORK } from "./work.ts";

export interface ClockOptions {
  /** Whether the device has subgroup ballots in the shader's stage. */
  subgroupOperations: boolean;
}

/** One lane's part of a lap, as floats. */
export interface Share {
  ticks: Value;
  /** How many lanes were at work, on average. */
  lanes: Value;
}

/** Some of AMD's chips count only this many bits. */
const NARROW_CLOCK_MASK = 2 ** 20 - 1;
/** A count of lanes or of their rays. */
const COUNT_BITS = 8;
/** A lane's work beyond the least in its subgroup is put on a scale of this many bits, so that three sums fit a word. */
const EXCESS_BITS = 5;
/** Work is compared as a float of this many bits, three of them mantissa. */
const WORK_BITS = 8;
const WORK_SHIFT = 20;
const WORK_BIAS = 127 << 3;
const GOLDEN_RATIO_WORD = 0x9e3779b1;

/** What the laps of one shader have in common. */
export class Stopwatch {
  readonly editor: Editor;
  readonly memory: RayMemory;
  readonly hasSubgroupOperations: boolean;
  /** See `countWork`. */
  readonly work: Value | undefined;

  constructor(editor: Editor, memory: RayMemory, { subgroupOperations }: ClockOptions) {
    this.editor = editor;
    this.memory = memory;
    this.hasSubgroupOperations = subgroupOperations;
    this.work = countWork(editor);
    editor.requireCapability(Capability.ShaderClockKHR);
    editor.requireExtension("SPV_KHR_shader_clock");
    if (subgroupOperations) editor.enableBallots();
  }

  read(body: FunctionBuilder): Value {
    return body.split(body.compute(Op.ReadClockKHR, this.editor.uvec(2), Scope.Subgroup), 1)[0];
  }
}

/** The state of a subgroup, which its four words of the ring hold between probes. */
interface Timeline {
  number: Value;
  /** The length of the lap that just ended, as a float. */
  lapTicks: Value;
  /** What each ray has been given since the subgroup last had none in traversal, as a float. */
  traversalTicks: Value;
  /** The rays in traversal now, and when the last of them began. */
  rayCount: Value;
  peakRayCount: Value;
  recordingTicks: Value;
}

/** The end of a lap, inside one probe. First name the timeline, then share the lap out, and last call `restart`. */
export class Lap {
  readonly #stopwatch: Stopwatch;
  readonly #body: FunctionBuilder;
  readonly #buffer: OpenBuffer;
  readonly #now: Value;
  readonly #lanes: Lanes;
  #timeline!: Timeline;
  #laneCount!: Value;

  constructor(stopwatch: Stopwatch, body: FunctionBuilder, buffer: OpenBuffer, now: Value) {
    const { memory, hasSubgroupOperations } = stopwatch;
    this.#stopwatch = stopwatch;
    this.#body = body;
    this.#buffer = buffer;
    this.#now = now;
    this.#lanes = hasSubgroupOperations
      ? subgroupLanes(body)
      : memoryLanes(body, memory, {
          own: (word) => memory.cell(body, buffer, body.pack([this.#timeline.number, CELL_BITS]), word),
          draw: () => {
            const lot = body.uint(Op.IAdd, this.random(32), stopwatch.read(body));
            const index = body.uint(
              Op.ShiftRightLogical,
              body.uint(Op.IMul, lot, GOLDEN_RATIO_WORD),
              32 - CELL_BITS,
            );
            return { lot, cell: (word) => memory.cell(body, buffer, index, word) };
          },
        });
  }

  /** Bits that are the same in all lanes, and differ from lap to lap. */
  random(bits: number): Value {
    const body = this.#body;
    return body.uint(Op.ShiftRightLogical, body.uint(Op.IMul, this.#now, GOLDEN_RATIO_WORD), 32 - bits);
  }

  /** Gives the lanes a timeline of their own, with an empty lap. Returns its number. */
  begin(): Value {
    const [zero, none] = [this.#body.real(0), this.#body.editor.words(0)];
    const number = this.#takeNumber();
    this.#timeline = {
      number,
      lapTicks: zero,
      traversalTicks: zero,
      rayCount: none,
      peakRayCount: none,
      recordingTicks: none,
    };
    return number;
  }

  /** Goes on with a timeline, where the lanes cannot have left their subgroup. */
  follow(number: Value): void {
    const body = this.#body;
    const { memory } = this.#stopwatch;
    const [last, traversalTicks, counts, recordingTicks] = this.#words(number).map((word) =>
      memory.read(body, word, memory.laneScope),
    );
    const [rayCount, peakRayCount, mark] = body.unpack(counts, COUNT_BITS, COUNT_BITS, 32 - TIMELINE_BITS);
    // The words are another subgroup's if this one is new to them, or has outlived a turn of the ring.
    const isOwn = body.test(Op.IEqual, mark, this.#markOf(number));
    const own = (value: Value): Value => body.select(isOwn, value, 0);
    this.#timeline = {
      number,
      lapTicks: body.real(own(this.#elapsed(last, this.#now))),
      traversalTicks: body.bitcast(body.editor.float, own(traversalTicks)),
      rayCount: own(rayCount),
      peakRayCount,
      recordingTicks: own(recordingTicks),
    };
  }

  /**
   * Goes on with a timeline after an instruction at which a driver may regroup invocations. Lanes that come from
   * different subgroups get a new one, and their lap is empty. Those in traversal count as moved, since its time
   * is lost then. Returns the number of the timeline.
   */
  rejoin(number: Value, isTraversing?: Value): Value {
    const body = this.#body;
    const isMixed = this.#lanes.differ(number);
    const renumber = (): Value => {
      if (isTraversing)
        body.when(isTraversing, () => this.#stopwatch.memory.count(body, ControlWord.moveCounter, 1));
      return this.#takeNumber();
    };
    const current = body.choose(isMixed, renumber, number);
    this.follow(current);
    return current;
  }

  /**
   * Shares out a lap in the shader's own code. The work that every lane did is split evenly. The rest of the lap goes
   * to the lanes that did more, and most of it to those that did most.
   */
  ownShare(): Share {
    const body = this.#body;
    const { work } = this.#stopwatch;
    if (!work) return this.evenShare();
    const [least, done, most] = this.#workRange(body.uint(Op.IAdd, body.load(work), MIN_BLOCK_WORK));
    body.store(work, 0);
    const scale = 2 ** EXCESS_BITS - 1;
    const beyond = this.#ratio(body.uint(Op.ISub, done, least), body.uint(Op.ISub, most, least));
    const excess = body.compute(
      Op.ConvertFToU,
      body.editor.uint,
      body.float(Op.FMul, beyond, body.real(scale + 0.5)),
    );
    const weight = body.uint(Op.ShiftRightLogical, body.uint(Op.IMul, excess, excess), EXCESS_BITS);
    const [laneCount, excessSum, weightSum] = this.#lanes.sums(
      [1, 1],
      [excess, EXCESS_BITS],
      [weight, EXCESS_BITS],
    );
    this.#laneCount = laneCount;

    const common = this.#ratio(least, most);
    const rest = body.float(Op.FSub, body.real(1), common);
    const blend = (ofCommon: Value, ofRest: Value): Value =>
      body.float(Op.FAdd, body.float(Op.FMul, common, ofCommon), body.float(Op.FMul, rest, ofRest));
    return {
      ticks: body.float(
        Op.FMul,
        this.#timeline.lapTicks,
        blend(this.#ratio(1, laneCount), this.#ratio(weight, body.max(weight, weightSum))),
      ),
      lanes: blend(body.real(laneCount), this.#ratio(excessSum, scale)),
    };
  }

  evenShare(): Share {
    const body = this.#body;
    [this.#laneCount] = this.#lanes.sums([1, 1]);
    const ticks = body.float(Op.FMul, this.#timeline.lapTicks, this.#ratio(1, this.#laneCount));
    return { ticks, lanes: body.real(this.#laneCount) };
  }

  /** After the lap is shared out, notes that each lane starts a ray. Returns the word to give to `traversalShare`. */
  startTraversal(): Value {
    const body = this.#body;
    const timeline = this.#timeline;
    timeline.traversalTicks = body.select(
      body.test(Op.IEqual, timeline.rayCount, 0),
      body.real(0),
      timeline.traversalTicks,
    );
    timeline.rayCount = timeline.peakRayCount = body.uint(Op.IAdd, timeline.rayCount, this.#laneCount);
    return body.bitcast(body.editor.uint, timeline.traversalTicks);
  }

  /** Spreads a lap in the driver's code over the subgroup's rays in traversal, whether or not their lanes are here. */
  spreadOverRays(): void {
    const body = this.#body;
    const timeline = this.#timeline;
    const each = body.float(Op.FMul, timeline.lapTicks, this.#ratio(1, timeline.rayCount));
    timeline.traversalTicks = body.float(Op.FAdd, timeline.traversalTicks, each);
  }

  /**
   * Ends the traversal of the lanes that `ends` marks, and gives them what was spread over them since `start`.
   * Where no ray is in traversal, the driver was on its way to these lanes, and they share the lap.
   */
  traversalShare(ends: Value, start: Value): Share {
    const body = this.#body;
    const timeline = this.#timeline;
    this.spreadOverRays();
    const [laneCount, endCount] = this.#lanes.sums([1, 1], [body.select(ends, 1, 0), 1]);
    const isIdle = body.test(Op.IEqual, timeline.rayCount, 0);
    const spread = body.float(Op.FSub, timeline.traversalTicks, body.bitcast(body.editor.float, start));
    const hasSpread = body.test(Op.LogicalAnd, ends, body.test(Op.FOrdGreaterThan, spread, body.real(0)));
    const even = body.float(Op.FMul, timeline.lapTicks, this.#ratio(1, laneCount));
    timeline.rayCount = body.uint(Op.ISub, timeline.rayCount, body.min(endCount, timeline.rayCount));
    return {
      ticks: body.select(isIdle, even, body.select(hasSpread, spread, body.real(0))),
      lanes: body.real(body.select(isIdle, laneCount, timeline.peakRayCount)),
    };
  }

  /** At the end of a launch, adds to the counters what no token holds. */
  report(raylessTicks: Value): void {
    const body = this.#body;
    const { memory } = this.#stopwatch;
    const rounded = body.uint(Op.ConvertFToU, body.float(Op.FAdd, raylessTicks, body.real(0.5)));
    body.when(body.test(Op.INotEqual, rounded, 0), () =>
      memory.countWide(body, ControlWord.raylessTicks, rounded),
    );
    this.#lanes.once(() => {
      memory.countWide(body, ControlWord.recordingTicks, this.#timeline.recordingTicks);
      return body.editor.words(0);
    });
    this.#timeline.recordingTicks = body.editor.words(0);
  }

  /** Begins the next lap. */
  restart(): void {
    const body = this.#body;
    const { number, traversalTicks, rayCount, peakRayCount, recordingTicks } = this.#timeline;
    const { memory } = this.#stopwatch;
    const words = this.#words(number);
    const counts = body.pack(
      [rayCount, COUNT_BITS],
      [peakRayCount, COUNT_BITS],
      [this.#markOf(number), 32 - TIMELINE_BITS],
    );
    const now = this.#stopwatch.read(body);
    const recording = body.uint(Op.IAdd, recordingTicks, this.#elapsed(this.#now, now));
    const values = [now, body.bitcast(body.editor.uint, traversalTicks), counts, recording];
    for (const [at, word] of words.entries()) memory.write(body, word, values[at], memory.laneScope);
  }

  #takeNumber(): Value {
    const body = this.#body;
    const { memory } = this.#stopwatch;
    // The ring starts as zeros, which must match no timeline's mark.
    const take = (): Value =>
      body.uint(Op.IAdd, memory.count(body, ControlWord.timelineCounter, 1), 2 ** TIMELINE_BITS);
    // Subgroups that start in the same tick queue for this counter, and the branch makes them wait their turns.
    const hasWaited = body.test(Op.INotEqual, memory.count(body, ControlWord.laneCounter, 1), 0xffffffff);
    return body.choose(hasWaited, () => this.#lanes.once(take), 0);
  }

  /** The least work of the lanes, this lane's and the most, all rounded alike. */
  #workRange(done: Value): Value[] {
    const body = this.#body;
    const { uint, float } = body.editor;
    const top = 2 ** WORK_BITS - 1;
    const exact = body.uint(Op.ShiftRightLogical, body.bitcast(uint, body.real(done)), WORK_SHIFT);
    const code = body.min(body.uint(Op.ISub, exact, WORK_BIAS), top);
    const least = body.uint(Op.ISub, top, this.#lanes.max(body.uint(Op.ISub, top, code), WORK_BITS));
    // Whatever another subgroup has done to a cell, no lane may get more than the lap.
    return [body.min(least, code), code, body.max(this.#lanes.max(code, WORK_BITS), code)].map((each) =>
      body.uint(
        Op.ConvertFToU,
        body.bitcast(float, body.uint(Op.ShiftLeftLogical, body.uint(Op.IAdd, each, WORK_BIAS), WORK_SHIFT)),
      ),
    );
  }

  #words(number: Value): Value[] {
    const body = this.#body;
    return this.#stopwatch.memory.timeline(body, this.#buffer, body.pack([number, TIMELINE_BITS]));
  }

  #markOf(number: Value): Value {
    return this.#body.uint(Op.ShiftRightLogical, number, TIMELINE_BITS);
  }

  /** Diverged lanes may take turns inside their probes, so a lap can seem to end before it began. It is empty then. */
  #elapsed(from: Value, to: Value): Value {
    const body = this.#body;
    const isNarrow = body.test(Op.ULessThanEqual, body.uint(Op.BitwiseOr, from, to), NARROW_CLOCK_MASK);
    const ticks = body.uint(
      Op.BitwiseAnd,
      body.uint(Op.ISub, to, from),
      body.select(isNarrow, NARROW_CLOCK_MASK, 0xffffffff),
    );
    return body.select(body.test(Op.SLessThan, ticks, 0), 0, ticks);
  }

  /** The quotient of two unsigned integers as a float. A divisor of 0 counts as 1. */
  #ratio(dividend: Operand, divisor: Operand): Value {
    const body = this.#body;
    return body.float(Op.FDiv, body.real(dividend), body.real(body.max(divisor, 1)));
  }
}
