// A probe is an added function. The first of an invocation looks whether recording is on, and the others go by that.

import type { Id } from "./binary.ts";
import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import { raySites } from "./effects.ts";
import { BuiltIn, Capability, Op } from "./grammar.ts";
import { TIMELINE_BITS } from "./ray-buffer.ts";
import type { OpenBuffer, Slot } from "./ray-memory.ts";
import type { Rewrite } from "./rewrite.ts";
import { Lap } from "./stopwatch.ts";

/**
 * Even skipped probes slow a small shader, so it gets a twin without them for while recording is dormant. In a large
 * one they hardly count, and a twin would double the time to compile it.
 */
const MAX_TWIN_INSTRUCTIONS = 2000;

/** Adds the probe that runs first. */
export function onEntry(rewrite: Rewrite, name: string, build: (probe: Probe) => void): void {
  const { editor, memory, stopwatch, role } = rewrite;
  const isDormant = (code: Code, buffer: OpenBuffer): Value => code.test(Op.IEqual, buffer.tokenCapacity, 0);
  const probe = editor.addFunction(name, editor.void, [], (body) => {
    const buffer = memory.open(body);
    body.leaveIf(isDormant(body, buffer));
    build(new Probe(rewrite, body, buffer));
  });
  if (!stopwatch || role === "launch" || editor.entry.instructions.length > MAX_TWIN_INSTRUCTIONS) {
    editor.startOf(editor.entry.main).call(probe);
    return;
  }
  // A driver inlines both calls, and finds that no probe runs in the first.
  editor.wrapEntry((body, main) => {
    const probed = (): void => {
      body.call(probe);
      body.call(main);
    };
    body.either(isDormant(body, memory.open(body)), () => body.call(main), probed);
  });
}

export function addProbe(
  rewrite: Rewrite,
  name: string,
  result: Id,
  parameters: Id[],
  build: (probe: Probe, ...parameters: Value[]) => Value | undefined,
): Value {
  return rewrite.editor.addFunction(name, result, parameters, (body, ...values) => {
    body.leaveIf(body.test(Op.IEqual, body.load(rewrite.state), 0));
    return build(new Probe(rewrite, body), ...values);
  });
}

/** The same, for a probe that is added when the first site needs it. */
export function sharedProbe(...definition: Parameters<typeof addProbe>): Value {
  const [{ sharedProbes }, name] = definition;
  const probe = sharedProbes.get(name) ?? addProbe(...definition);
  sharedProbes.set(name, probe);
  return probe;
}

/** The inside of a probe that has found recording on. */
export class Probe {
  readonly rewrite: Rewrite;
  readonly body: FunctionBuilder;
  /** Absent on a device without a clock. */
  readonly lap: Lap | undefined;
  readonly #buffer: OpenBuffer;

  constructor(rewrite: Rewrite, body: FunctionBuilder, buffer?: OpenBuffer) {
    const { stopwatch, memory, editor } = rewrite;
    this.rewrite = rewrite;
    this.body = body;
    this.lap = stopwatch && new Lap(stopwatch, body);
    this.#buffer = buffer ?? memory.open(body);
    // A helper invocation's atomics return undefined values.
    if (editor.entry.kind === "fragment") body.leaveIf(isHelperInvocation(body));
  }

  launch(): Value {
    const { body } = this;
    const { editor } = body;
    if (editor.entry.kind !== "fragment")
      return body.loadBuiltIn(
        this.rewrite.hasSlot ? BuiltIn.LaunchIdKHR : BuiltIn.GlobalInvocationId,
        editor.uvec(3),
      );
    const { id } = body.loadBuiltIn(BuiltIn.FragCoord, editor.vector(editor.float, 4));
    const position = body.emitValue(Op.VectorShuffle, editor.vector(editor.float, 2), id, id, 0, 1);
    const view = this.rewrite.editor.hasViews ? body.loadBuiltIn(BuiltIn.ViewIndex, editor.uint) : 0;
    return body.uvec(3, body.compute(Op.ConvertFToU, editor.uvec(2), position), view);
  }

  /** Leaves the probe in a launch that has no slot. */
  slot(): Slot {
    const { body } = this;
    const [x, y, z] = body.split(this.launch(), 3);
    const [width, height] = body.split(body.loadBuiltIn(BuiltIn.LaunchSizeKHR, body.editor.uvec(3)), 2);
    const row = body.uint(Op.IAdd, y, body.uint(Op.IMul, height, z));
    return this.rewrite.memory.slot(
      body,
      this.#buffer,
      body.uint(Op.IAdd, x, body.uint(Op.IMul, width, row)),
    );
  }

  /** Lets the shader's other probes run. */
  switchOn(timeline?: Value): void {
    const { body } = this;
    const { editor, memory, role } = this.rewrite;
    const needsScale = role === "launch" || raySites(editor.entry).length > 0;
    this.#setState(needsScale ? body.select(memory.isSampled(body, this.launch()), 1, 0) : 0, timeline ?? 0);
  }

  isSampled(): Value {
    return this.body.test(Op.INotEqual, this.#state().isSampled, 0);
  }

  timeline(): Value {
    return this.#state().timeline;
  }

  /** For this shader, and for those that it calls. */
  changeTimeline(timeline: Value): void {
    this.#setState(this.#state().isSampled, timeline);
    this.slot().write("timeline", timeline);
  }

  /**
   * Makes the ray that the slot names the owner. A shader that serves none leaves the probe, and a leaf's time then
   * stays with its caller.
   */
  serve(slot: Slot, { needsTraversal = false } = {}): { tokenNumber: Value; isTraversing: Value } {
    const { body, rewrite } = this;
    const word = slot.read("ray");
    const timeline = rewrite.stopwatch && slot.read("timeline");
    const isTraversing = body.test(Op.SGreaterThan, word, 0);
    const tokenNumber = needsTraversal ? body.select(isTraversing, word, 0) : body.pack([word, 31]);
    if (!rewrite.isLeaf) this.switchOn(timeline);
    body.leaveIf(body.test(Op.IEqual, tokenNumber, 0));
    body.store(rewrite.owner, tokenNumber);
    if (rewrite.isLeaf) {
      this.switchOn(timeline);
      body.store(rewrite.ownerAddress, rewrite.memory.tokenAddress(body, this.#buffer, tokenNumber));
    }
    return { tokenNumber, isTraversing };
  }

  withToken(tokenNumber: Value, build: (token: Value) => void): void {
    const { memory } = this.rewrite;
    memory.withToken(this.body, memory.tokenAddress(this.body, this.#buffer, tokenNumber), build);
  }

  withOwner(build: (token: Value) => void): void {
    const { isLeaf, memory, owner, ownerAddress } = this.rewrite;
    if (isLeaf) memory.withToken(this.body, this.body.load(ownerAddress), build);
    else this.withToken(this.body.load(owner), build);
  }

  #state(): { isSampled: Value; timeline: Value } {
    const [, isSampled, timeline] = this.body.unpack(this.body.load(this.rewrite.state), 1, 1, TIMELINE_BITS);
    return { isSampled, timeline };
  }

  #setState(isSampled: Operand, timeline: Operand): void {
    this.body.store(this.rewrite.state, this.body.pack([1, 1], [isSampled, 1], [timeline, TIMELINE_BITS]));
  }
}

function isHelperInvocation(body: FunctionBuilder): Value {
  const { module, bool } = body.editor;
  // The built-in need not notice a demotion.
  if (module.hasCapability(Capability.DemoteToHelperInvocation)) return body.test(Op.IsHelperInvocationEXT);
  return body.loadBuiltIn(BuiltIn.HelperInvocation, bool);
}
