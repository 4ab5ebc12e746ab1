// Times the stretches of a shader's own code, and writes each to the log. On a GPU a probe costs by its length, even
// where it is skipped, so a shader only notes raw ticks. The host works out which lanes ran together.

import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Capability, Op, Scope } from "./grammar.ts";
import { PROBE_SHIFT, WORK_SHIFT } from "./log-layout.ts";
import type { RayMemory } from "./ray-memory.ts";
import { countWork, MIN_BLOCK_WORK } from "./work.ts";

/** A stretch that has ended, and has its place in the log. */
export interface Stretch {
  position: Value;
  /** Comes last in the probe. The arguments are words of its entry. */
  write(lane: Value, ray: Operand): void;
}

export class Stopwatch {
  readonly #memory: RayMemory;
  /** A variable with the tick at which the stretch began, moved on by the probes within it. */
  readonly #startTick: Value;
  /** A variable with the time of its probes so far. */
  readonly #probeTicks: Value;
  /** See `countWork`. */
  readonly #work: Value | undefined;

  constructor(editor: Editor, memory: RayMemory) {
    this.#memory = memory;
    this.#startTick = editor.privateWord("startTick");
    this.#probeTicks = editor.privateWord("probeTicks");
    this.#work = countWork(editor);
    editor.requireCapability(Capability.ShaderClockKHR);
    editor.requireExtension("SPV_KHR_shader_clock");
  }

  read(code: Code): Value {
    return code.split(code.compute(Op.ReadClockKHR, code.editor.uvec(2), Scope.Subgroup), 1)[0];
  }

  /** Begins a stretch, after a probe that began at `probeTick` or took no time. Returns its first tick. */
  start(code: Code, probeTick?: Value): Value {
    const now = this.read(code);
    code.store(this.#startTick, now);
    if (probeTick) code.store(this.#probeTicks, code.uint(Op.ISub, now, probeTick));
    return now;
  }

  /** Leaves a probe that began at `probeTick` out of the running stretch. */
  skip(code: Code, probeTick: Value): void {
    const ticks = code.uint(Op.ISub, this.read(code), probeTick);
    for (const variable of [this.#startTick, this.#probeTicks])
      code.store(variable, code.uint(Op.IAdd, code.load(variable), ticks));
  }

  /** Ends the stretch at the tick at which a probe began. */
  stop(body: FunctionBuilder, stopTick: Value, detail?: () => Value): Stretch {
    const position = this.#memory.takeEntries(body, detail ? 2 : 1);
    const write: Stretch["write"] = (lane, ray) =>
      this.#memory.writeEntries(body, position, () => {
        const entry = body.uvec(4, this.read(body), this.#timing(body, stopTick), lane, ray);
        return detail ? [entry, detail()] : [entry];
      });
    return { position, write };
  }

  /** Follows each call into the driver, also while dormant: a variable that outlives one is saved on the stack. */
  forget(code: Code): void {
    code.store(this.#startTick, 0);
    code.store(this.#probeTicks, 0);
    if (this.#work) code.store(this.#work, MIN_BLOCK_WORK);
  }

  #timing(code: Code, stopTick: Value): Value {
    const { uint } = code.editor;
    const from = (shift: number, word: Value): Value =>
      code.uint(Op.ShiftRightLogical, code.bitcast(uint, word), shift);
    const ticks = code.float(Op.ConvertSToF, code.uint(Op.ISub, stopTick, code.load(this.#startTick)));
    return code.pack(
      [from(PROBE_SHIFT, code.uint(Op.ISub, stopTick, code.load(this.#probeTicks))), 8],
      [this.#work ? from(WORK_SHIFT, code.float(Op.ConvertUToF, code.load(this.#work))) : 0, 8],
      [from(16, ticks), 16],
    );
  }
}
