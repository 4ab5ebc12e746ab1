// A probe is an added function. The first of an invocation looks whether recording is on, and the others go by that.

import { Activity } from "../model/shader-times.ts";
import type { Id, Instruction } from "./binary.ts";
import type { FunctionBuilder, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { raySites } from "./effects.ts";
import { BuiltIn, Capability, Op } from "./grammar.ts";
import { HandleTokens } from "./handle-tokens.ts";
import { LANE_BITS, TAG_FIELD_LIMIT, TokenWord } from "./ray-buffer.ts";
import { type OpenBuffer, RayMemory, type Slot } from "./ray-memory.ts";
import { type ClockOptions, Lap, type Share, Stopwatch } from "./stopwatch.ts";
import { TlasWords } from "./tlas-words.ts";

/** A shader begins a launch, ends a ray, or runs on behalf of one in between. */
export type Role = "launch" | "ray-end" | "inner";

const ROLES: Record<string, Role> = {
  raygen: "launch",
  compute: "launch",
  fragment: "launch",
  "closest-hit": "ray-end",
  miss: "ray-end",
};
const RANDOM_BITS = 16;

/** The state of one shader's rewriting. */
export class Rewrite {
  readonly editor: Editor;
  readonly role: Role;
  /** Whether it is a stage of a ray tracing pipeline, whose launches have slots. */
  readonly hasSlot: boolean;
  readonly memory: RayMemory;
  readonly tlasWords: TlasWords;
  /** Absent on a device without a clock. */
  readonly stopwatch: Stopwatch | undefined;
  /** The constant that names the shader in tokens. */
  readonly tag: Value;
  /** A variable that is 0 while recording is dormant. With a clock, it holds the number of the timeline. */
  readonly timeline: Value;
  /** A variable with the number of the token that takes the shader's own time. It is the parent of further rays too. */
  readonly owner: Value;
  readonly #siteNumbers: Map<Instruction, number>;
  readonly #shared = new Map<string, Value>();
  #handleTokens: HandleTokens | undefined;

  constructor(editor: Editor, controlAddress: bigint, clock: ClockOptions | undefined) {
    const { entry } = editor;
    this.editor = editor;
    this.role = ROLES[entry.kind] ?? "inner";
    this.hasSlot = entry.kind !== "compute" && entry.kind !== "fragment";
    this.memory = new RayMemory(editor, controlAddress);
    this.tlasWords = new TlasWords(editor);
    this.stopwatch = clock && new Stopwatch(editor, this.memory, clock);
    this.tag = editor.newWord();
    this.timeline = editor.privateVariable("timeline", editor.uint, editor.words(0));
    this.owner = editor.privateVariable("owner", editor.uint, editor.words(0));
    this.#siteNumbers = new Map(
      raySites(entry).map((site, index) => [site, Math.min(index, TAG_FIELD_LIMIT)]),
    );
  }

  get handleTokens(): HandleTokens {
    this.#handleTokens ??= new HandleTokens(this.editor);
    return this.#handleTokens;
  }

  siteNumber(site: Instruction): number {
    return this.#siteNumbers.get(site) ?? TAG_FIELD_LIMIT;
  }

  /** Adds the probe that runs first. */
  onEntry(name: string, build: (probe: Probe) => void): void {
    const { editor } = this;
    const probe = editor.addFunction(name, editor.void, [], (body) => {
      const buffer = this.memory.open(body);
      build(new Probe(this, body, buffer, this.stopwatch?.read(body)));
    });
    editor.startOf(editor.entry.main).call(probe);
  }

  addProbe(
    name: string,
    result: Id,
    parameters: Id[],
    build: (probe: Probe, ...parameters: Value[]) => Value | undefined,
  ): Value {
    return this.editor.addFunction(name, result, parameters, (body, ...values) => {
      body.leaveIf(body.test(Op.IEqual, body.load(this.timeline), 0));
      const now = this.stopwatch?.read(body);
      return build(new Probe(this, body, this.memory.open(body), now), ...values);
    });
  }

  /** The same, for a probe that is added when the first site needs it. */
  sharedProbe(...definition: Parameters<Rewrite["addProbe"]>): Value {
    const probe = this.#shared.get(definition[0]) ?? this.addProbe(...definition);
    this.#shared.set(definition[0], probe);
    return probe;
  }
}

/** The inside of a probe that has found recording on. */
export class Probe {
  readonly rewrite: Rewrite;
  readonly body: FunctionBuilder;
  readonly buffer: OpenBuffer;
  /** Absent on a device without a clock. */
  readonly lap: Lap | undefined;

  constructor(rewrite: Rewrite, body: FunctionBuilder, buffer: OpenBuffer, now: Value | undefined) {
    this.rewrite = rewrite;
    this.body = body;
    this.buffer = buffer;
    // A helper invocation's atomics return undefined values.
    if (rewrite.editor.entry.kind === "fragment") body.leaveIf(isHelperInvocation(body));
    this.lap = rewrite.stopwatch && now && new Lap(rewrite.stopwatch, body, buffer, now);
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
    return this.rewrite.memory.slot(body, this.buffer, body.uint(Op.IAdd, x, body.uint(Op.IMul, width, row)));
  }

  withToken(tokenNumber: Value, build: (token: Value) => void): void {
    this.rewrite.memory.withToken(this.body, this.buffer, tokenNumber, build);
  }

  /** Changes a word of a token, and returns its new value. */
  update(token: Value, word: number, change: (old: Value) => Value): Value {
    const { memory } = this.rewrite;
    const pointer = memory.tokenWord(this.body, token, word);
    const value = change(memory.read(this.body, pointer));
    memory.write(this.body, pointer, value);
    return value;
  }

  /** Takes up the timeline that the launch's slot names, after the driver has had the invocation in its hands. */
  rejoin(slot: Slot, isTraversing?: Value): void {
    const { body, lap } = this;
    const number = lap?.rejoin(slot.read("timeline"), isTraversing);
    if (number) slot.write("timeline", number);
    body.store(this.rewrite.timeline, number ? body.max(number, 1) : 1);
  }

  /** Ends a lap in the shader's own code. */
  ownShare(): Share | undefined {
    this.lap?.follow(this.body.load(this.rewrite.timeline));
    return this.lap?.ownShare();
  }

  /** Adds to one of a token's times, and returns the sum so far. */
  charge(token: Value, activity: number, { ticks, lanes }: Share): Value {
    const { body } = this;
    const { uint, float } = body.editor;
    const ticksOf = (word: Value): Value =>
      body.bitcast(float, body.uint(Op.BitwiseAnd, word, ~(2 ** LANE_BITS - 1)));
    const add = (old: Value): Value => {
      const sum = body.float(Op.FAdd, ticksOf(old), ticks);
      const oldLanes = body.real(body.uint(Op.IAdd, body.pack([old, LANE_BITS]), 1));
      const weight = body.select(
        body.test(Op.FOrdGreaterThan, sum, body.real(0)),
        body.float(Op.FDiv, ticks, sum),
        body.real(1),
      );
      const mean = body.float(
        Op.FAdd,
        oldLanes,
        body.float(Op.FMul, weight, body.float(Op.FSub, lanes, oldLanes)),
      );
      const laneCount = body.max(body.uint(Op.ConvertFToU, body.float(Op.FAdd, mean, body.real(0.5))), 1);
      const rounded = body.uint(Op.IAdd, body.bitcast(uint, sum), 2 ** (LANE_BITS - 1));
      return body.pack(
        [body.uint(Op.ISub, laneCount, 1), LANE_BITS],
        [body.uint(Op.ShiftRightLogical, rounded, LANE_BITS), 32 - LANE_BITS],
      );
    };
    return ticksOf(this.update(token, TokenWord.times + activity, add));
  }

  /** Adds time in the shader's own code to a token. */
  chargeOwn(token: Value, share: Share): void {
    const { role } = this.rewrite;
    const sum = this.charge(
      token,
      { launch: Activity.launch, "ray-end": Activity.shader, inner: Activity.inner }[role],
      share,
    );
    if (role !== "inner" || !this.lap) return;
    // Replacing the token's inner shader at this rate leaves each with a chance that follows its time.
    const { body } = this;
    const random = body.float(Op.FMul, body.real(this.lap.random(RANDOM_BITS)), body.real(2 ** -RANDOM_BITS));
    body.when(body.test(Op.FOrdLessThanEqual, body.float(Op.FMul, random, sum), share.ticks), () =>
      this.#nameInnerShader(token),
    );
  }

  /** Ends a lap in the shader's own code, and adds it to the owner's token. */
  chargeOwner(): void {
    const share = this.ownShare();
    if (share) this.withToken(this.body.load(this.rewrite.owner), (token) => this.chargeOwn(token, share));
  }

  #nameInnerShader(token: Value): void {
    const { body } = this;
    const { editor, memory, tag } = this.rewrite;
    const hasObject = editor.entry.kind !== "callable";
    const geometry =
      hasObject && editor.module.knowsGeometryIndex
        ? body.min(body.loadBuiltIn(BuiltIn.RayGeometryIndexKHR, editor.uint), TAG_FIELD_LIMIT)
        : TAG_FIELD_LIMIT;
    memory.write(
      body,
      memory.tokenWord(body, token, TokenWord.innerShader),
      body.uint(Op.BitwiseOr, tag, geometry),
    );
    if (!hasObject) return;
    this.update(token, TokenWord.innerInstanceAndCalls, (old) =>
      body.pack([body.loadBuiltIn(BuiltIn.InstanceId, editor.uint), 24], [body.unpack(old, 24, 8)[1], 8]),
    );
  }
}

function isHelperInvocation(body: FunctionBuilder): Value {
  const { module, bool } = body.editor;
  // The built-in need not notice a demotion.
  if (module.hasCapability(Capability.DemoteToHelperInvocation)) return body.test(Op.IsHelperInvocationEXT);
  return body.loadBuiltIn(BuiltIn.HelperInvocation, bool);
}
