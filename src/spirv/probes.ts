// A probe is an added function. The first of an invocation looks whether recording is on, and the others go by that.

import type { Id, Instruction } from "./binary.ts";
import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import { BuiltIn, Capability, Op } from "./grammar.ts";
import {
  CALLABLE_CALLEE,
  CANDIDATE_CALLEE,
  DETAIL_BIT,
  FIRST_BIT,
  NUMBER_BITS,
  ON_BIT,
  RAY_END_CALLEE,
  SKIPPED_BIT,
} from "./log-layout.ts";
import { TAG_FIELD_LIMIT } from "./ray-buffer.ts";
import type { Slot } from "./ray-memory.ts";
import type { Rewrite } from "./rewrite.ts";

/**
 * Even skipped probes slow a small shader, so it gets a twin without them for while recording is dormant. In a large
 * one they hardly count, and a twin would double the time to compile it.
 */
const MAX_TWIN_INSTRUCTIONS = 2000;

const CALLEES = { rayEnd: RAY_END_CALLEE, candidate: CANDIDATE_CALLEE, callable: CALLABLE_CALLEE };

/** Adds the probe that runs first. */
export function onEntry(rewrite: Rewrite, name: string, build: (probe: Probe) => void): void {
  const { editor, memory, wantsTwin } = rewrite;
  const { instructions, main } = editor.entry;
  const probe = editor.addFunction(name, editor.void, [], (body) => {
    build(new Probe(rewrite, body));
  });
  if (!wantsTwin || instructions.length > MAX_TWIN_INSTRUCTIONS) {
    editor.startOf(main).call(probe);
    return;
  }
  // A driver inlines both calls, and finds that no probe runs in the first.
  editor.wrapEntry((body, own) => {
    const probed = (): void => {
      body.call(probe);
      body.call(own);
    };
    body.either(memory.isDormant(body), () => body.call(own), probed);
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
    body.leaveIf(body.test(Op.IEqual, body.load(rewrite.lane), 0));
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

/** The place after a call into the driver. */
export function after({ editor, stopwatch }: Rewrite, site: Instruction): Code {
  const code = editor.after(site);
  stopwatch?.forget(code);
  return code;
}

/** The `ray` of a log entry. Queries and hit objects keep theirs in this form. */
export function rayWord(code: Code, tokenNumber: Operand, ending: number): Value {
  return code.uint(Op.BitwiseOr, tokenNumber, ending << NUMBER_BITS);
}

export function tokenNumberIn(code: Code, ray: Value): Value {
  return code.pack([ray, NUMBER_BITS]);
}

interface PauseOptions {
  /** Its entry then needs no detail. */
  isRayEndExit?: boolean;
  /** Where the probe has already done some work. */
  stopTick?: Value;
  /** Once in each launch is often enough. */
  guardsCounter?: boolean;
}

/** The inside of a probe. */
export class Probe {
  readonly rewrite: Rewrite;
  readonly body: FunctionBuilder;

  constructor(rewrite: Rewrite, body: FunctionBuilder) {
    this.rewrite = rewrite;
    this.body = body;
    // A helper invocation's atomics return undefined values.
    if (rewrite.editor.entry.kind === "fragment") body.leaveIf(isHelperInvocation(body));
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

  /** Leaves the probe in a launch that has no slot, as none has while recording is dormant. */
  slot(): Slot {
    const { body } = this;
    const [x, y, z] = body.split(this.launch(), 3);
    const [width, height] = body.split(body.loadBuiltIn(BuiltIn.LaunchSizeKHR, body.editor.uvec(3)), 2);
    const row = body.uint(Op.IAdd, y, body.uint(Op.IMul, height, z));
    return this.rewrite.memory.slot(body, body.uint(Op.IAdd, x, body.uint(Op.IMul, width, row)));
  }

  /** Tells the shaders that the driver is about to call which lane they are, and which ray they serve. */
  handOver(ray?: Value): void {
    const { body } = this;
    const { lane, role } = this.rewrite;
    const slot = this.slot();
    if (ray) slot.write("ray", ray);
    if (role === "launch") slot.write("lane", body.load(lane));
  }

  /** Runs `record` as the driver hands back, and then begins a stretch. */
  resume(record?: () => void): undefined {
    const { stopwatch } = this.rewrite;
    const probeTick = record && stopwatch?.read(this.body);
    record?.();
    stopwatch?.start(this.body, probeTick);
  }

  /** Ends the stretch, runs `record`, and returns the `rayWord` that it gives. */
  pause(record: () => Value, { isRayEndExit, stopTick, guardsCounter }: PauseOptions = {}): Value {
    const { body } = this;
    const { stopwatch, role, lane } = this.rewrite;
    if (!stopwatch) return record();
    const detail = role === "launch" || isRayEndExit ? undefined : () => this.#detail(role);
    const stretch = stopwatch.stop(body, stopTick ?? stopwatch.read(body), detail);
    const ownLane = body.load(lane);
    if (role === "launch") {
      const isFirst = body.test(Op.INotEqual, body.uint(Op.BitwiseAnd, ownLane, FIRST_BIT), 0);
      const bits = body.uint(Op.BitwiseAnd, ownLane, ON_BIT | SKIPPED_BIT);
      body.store(
        lane,
        body.select(
          isFirst,
          body.uint(Op.BitwiseOr, bits, body.pack([stretch.position, NUMBER_BITS])),
          ownLane,
        ),
      );
    }
    if (guardsCounter) this.rewrite.memory.guardLogCounter(body, stretch.position);
    const ray = record();
    stretch.write(ownLane, detail ? body.uint(Op.BitwiseOr, ray, DETAIL_BIT) : ray);
    return ray;
  }

  #detail(role: keyof typeof CALLEES): Value {
    const { body } = this;
    const { editor, served, tag } = this.rewrite;
    const hasObject = role === "candidate";
    const geometry =
      hasObject && editor.module.knowsGeometryIndex
        ? body.min(body.loadBuiltIn(BuiltIn.RayGeometryIndexKHR, editor.uint), TAG_FIELD_LIMIT)
        : TAG_FIELD_LIMIT;
    const instance = hasObject ? body.loadBuiltIn(BuiltIn.InstanceId, editor.uint) : 0;
    return body.uvec(4, CALLEES[role], body.load(served), body.uint(Op.BitwiseOr, tag, geometry), instance);
  }
}

function isHelperInvocation(body: FunctionBuilder): Value {
  const { module, bool } = body.editor;
  // The built-in need not notice a demotion.
  if (module.hasCapability(Capability.DemoteToHelperInvocation)) return body.test(Op.IsHelperInvocationEXT);
  return body.loadBuiltIn(BuiltIn.HelperInvocation, bool);
}
