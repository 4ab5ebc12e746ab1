// Shader code that reads and writes the memory which ray-buffer.ts lays out.

import type { Id } from "./binary.ts";
import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Capability, Decoration, MemoryAccess, NONE, Op, Scope, StorageClass } from "./grammar.ts";
import {
  CELL_WORDS,
  COUNT_LIMIT,
  ControlWord,
  FIRST_CELL_WORD,
  HeaderWord,
  OUTCOME_SHIFT,
  QUERY_BIT,
  SCRATCH_WORDS,
  SKIPPED_RAY,
  SlotWord,
  TIMELINE_WORDS,
  TOKEN_BYTES,
  TokenOutcome,
  TokenWord,
} from "./ray-buffer.ts";

/** Positions of members in the structures that `RayMemory` declares. */
const ControlMember = { bufferAddress: 0, counters: 1 } as const;
const BufferMember = { limits: 0, resolutionScale: 1, words: 2 } as const;

/** A token is read and written as vectors of this many words. */
const GROUP_WORDS = 4;
const GROUP_BYTES = GROUP_WORDS * 4;
const COUNT_BITS = 16;

/** Where each count sits in a token's `calls` word. */
export const CallShift = { anyHit: 0, intersection: COUNT_BITS } as const;

/** The ray buffer, inside a function that has found recording switched on. */
export interface OpenBuffer {
  pointer: Value;
  tokensAddress: [low: Value, high: Value];
  tokenCapacity: Value;
  slotCapacity: Value;
}

type SlotField = Exclude<keyof typeof SlotWord, "count">;

export interface Slot {
  read(word: SlotField): Value;
  write(word: SlotField, value: Operand): void;
}

export interface Ray {
  launch: Value;
  parent: Operand;
  flags: Value;
  origin: Value;
  tMin: Value;
  direction: Value;
  tMax: Value;
  tlas: Value;
  tableAndMask: Value;
  site: Value;
}

export interface Hit {
  t: Value;
  primitive: Value;
  instance: Value;
  geometry: Operand;
  kind: Value;
}

export type RaySource = "trace" | "query";

export class RayMemory {
  readonly #editor: Editor;
  readonly #controlAddress: Value;
  readonly #controlType: Id;
  readonly #bufferType: Id;
  readonly #tokenType: Id;
  readonly #scope: number;
  readonly #launchScope: number;
  readonly #storeOperands: number[];

  constructor(editor: Editor, controlAddress: bigint) {
    this.#editor = editor;
    editor.enablePhysicalAddresses();
    this.#controlAddress = editor.words(Number(controlAddress & 0xffffffffn), Number(controlAddress >> 32n));

    const array = (element: Id, strideBytes: number, length?: number): Id => {
      const type = length
        ? editor.newType(Op.TypeArray, element, editor.words(length).id)
        : editor.newType(Op.TypeRuntimeArray, element);
      editor.annotate(Op.Decorate, type, Decoration.ArrayStride, strideBytes);
      return type;
    };
    this.#controlType = this.#blockPointer([
      [editor.uvec(2), ControlWord.bufferAddress],
      [array(editor.uint, 4, ControlWord.counterCount), ControlWord.rayCounter],
    ]);
    this.#bufferType = this.#blockPointer([
      [editor.uvec(4), HeaderWord.tokensAddress],
      [editor.uint, HeaderWord.resolutionScale],
      [array(editor.uint, 4), HeaderWord.scratch],
    ]);
    this.#tokenType = this.#blockPointer(
      Array.from({ length: TokenWord.count / GROUP_WORDS }, (_, group) => [
        editor.uvec(GROUP_WORDS),
        group * GROUP_WORDS,
      ]),
    );

    // Under the Vulkan memory model, device scope needs a feature that the program may not have enabled,
    // and a plain store is private to its invocation, while later stages write to the same token.
    if (editor.usesVulkanMemoryModel) {
      this.#scope = Scope.QueueFamily;
      const access =
        MemoryAccess.Aligned | MemoryAccess.MakePointerAvailable | MemoryAccess.NonPrivatePointer;
      this.#storeOperands = [access, GROUP_BYTES, editor.words(this.#scope).id];
    } else {
      this.#scope = Scope.Device;
      this.#storeOperands = [MemoryAccess.Aligned, GROUP_BYTES];
    }
    // Only the shaders of one launch share a slot or a token, and the narrowest scope is the cheapest.
    this.#launchScope = editor.module.hasCapability(Capability.RayTracingKHR)
      ? Scope.ShaderCallKHR
      : this.#scope;
  }

  /** Leaves the function while recording is dormant, at the cost of one load. */
  open(body: FunctionBuilder): OpenBuffer {
    const editor = this.#editor;
    const addressField = field(body, editor.uvec(2), this.#control(body), ControlMember.bufferAddress);
    const address = body.load(addressField, MemoryAccess.Aligned, 8);
    body.leaveUnless(body.anySet(address, 2));
    const pointer = body.bitcast(this.#bufferType, address);
    const limits = body.load(
      field(body, editor.uvec(4), pointer, BufferMember.limits),
      MemoryAccess.Aligned,
      GROUP_BYTES,
    );
    const words = body.split(limits, GROUP_WORDS);
    return {
      pointer,
      tokensAddress: [words[HeaderWord.tokensAddress], words[HeaderWord.tokensAddress + 1]],
      tokenCapacity: words[HeaderWord.tokenCapacity],
      slotCapacity: words[HeaderWord.slotCapacity],
    };
  }

  /** Whether the resolution scale keeps a launch. */
  isSampled(body: FunctionBuilder, buffer: OpenBuffer, launch: Value): Value {
    const editor = this.#editor;
    const scale = body.load(
      field(body, editor.uint, buffer.pointer, BufferMember.resolutionScale),
      MemoryAccess.Aligned,
      4,
    );
    const isOnGrid = (): Value =>
      body.test(
        Op.LogicalNot,
        body.anySet(body.compute(Op.UMod, launch.type, launch, body.uvec(3, scale, scale, scale)), 3),
      );
    // GPUs divide slowly, and the scale is nearly always 1.
    return body.choose(
      body.test(Op.UGreaterThan, scale, 1),
      isOnGrid,
      editor.constant(Op.ConstantTrue, editor.bool),
    );
  }

  /** The slot of a launch, or leaves the function if the buffer has too few. */
  slot(body: FunctionBuilder, buffer: OpenBuffer, index: Value): Slot {
    body.leaveIf(body.test(Op.UGreaterThanEqual, index, buffer.slotCapacity));
    const first = body.uint(Op.IMul, index, SlotWord.count);
    const word = (name: SlotField): Value =>
      this.#word(body, buffer, body.uint(Op.IAdd, first, SCRATCH_WORDS + SlotWord[name]));
    return {
      read: (name) => this.read(body, word(name)),
      write: (name, value) => this.write(body, word(name), value),
    };
  }

  /** Points to a `CellWord` in the cell of a number below `2 ** CELL_BITS`. */
  cell(code: Code, buffer: OpenBuffer, index: Value, word: number): Value {
    return this.#word(
      code,
      buffer,
      code.uint(Op.IAdd, code.uint(Op.IMul, index, CELL_WORDS), FIRST_CELL_WORD + word),
    );
  }

  /** Points to the words of the timeline of a number below `2 ** TIMELINE_BITS`. */
  timeline(code: Code, buffer: OpenBuffer, index: Value): Value[] {
    const first = code.uint(Op.IMul, index, TIMELINE_WORDS);
    return Array.from({ length: TIMELINE_WORDS }, (_, word) =>
      this.#word(code, buffer, code.uint(Op.IAdd, first, word)),
    );
  }

  /** Points to a `TokenWord`. */
  tokenWord(code: Code, token: Value, word: number): Value {
    return field(code, this.#editor.uint, token, groupOf(word), word % GROUP_WORDS);
  }

  // The words of one launch are atomic because a driver may move a ray to another core between its stages.
  read(code: Code, word: Value, scope = this.#launchScope): Value {
    return code.uint(Op.AtomicLoad, word, scope, NONE);
  }

  write(code: Code, word: Value, value: Operand, scope = this.#launchScope): void {
    code.emit(Op.AtomicStore, ...[word, scope, NONE, value].map((operand) => code.idOf(operand)));
  }

  /** The scope of words that the lanes of a subgroup share. They run on one core, so its cache may serve them. */
  get laneScope(): number {
    return this.#launchScope;
  }

  /** Adds to a counter of `ControlWord`, and returns what it held. */
  count(code: Code, word: number, amount: Operand): Value {
    const control = this.#control(code);
    const counter = field(
      code,
      this.#editor.uint,
      control,
      ControlMember.counters,
      word - ControlWord.rayCounter,
    );
    return code.uint(Op.AtomicIAdd, counter, this.#scope, NONE, amount);
  }

  /** The same for a counter of two words. */
  countWide(body: FunctionBuilder, word: number, amount: Value): void {
    const sum = body.uint(Op.IAdd, this.count(body, word, amount), amount);
    body.when(body.test(Op.ULessThan, sum, amount), () => this.count(body, word + 1, 1));
  }

  /** Counts a ray and returns its number, which may be past the capacity. */
  takeTokenNumber(code: Code): Value {
    return code.uint(Op.IAdd, code.min(this.count(code, ControlWord.rayCounter, 1), SKIPPED_RAY - 1), 1);
  }

  /** Runs `build` with a pointer to a token, if the buffer holds one of that number. */
  withToken(
    body: FunctionBuilder,
    buffer: OpenBuffer,
    tokenNumber: Value,
    build: (token: Value) => void,
  ): void {
    const editor = this.#editor;
    // Number 0 wraps to the largest index, so one comparison checks both ends.
    const index = body.uint(Op.ISub, tokenNumber, 1);
    body.when(body.test(Op.ULessThan, index, buffer.tokenCapacity), () => {
      // The offset can pass 4 GiB, and 64-bit integers are an optional feature.
      const pair = editor.type(Op.TypeStruct, editor.uint, editor.uint);
      const [baseLow, baseHigh] = buffer.tokensAddress;
      const [offsetLow, offsetHigh] = body.split(body.compute(Op.UMulExtended, pair, index, TOKEN_BYTES), 2);
      const [low, carry] = body.split(body.compute(Op.IAddCarry, pair, baseLow, offsetLow), 2);
      const high = body.uint(Op.IAdd, body.uint(Op.IAdd, baseHigh, offsetHigh), carry);
      build(body.bitcast(this.#tokenType, body.uvec(2, low, high)));
    });
  }

  /** Writes a whole token, with no calls and its outcome pending. */
  writeRay(code: Code, token: Value, ray: Ray, source: RaySource): void {
    const editor = this.#editor;
    const withLimit = (vector: Value, limit: Value): Value =>
      code.bitcast(
        editor.uvec(4),
        code.compute(Op.CompositeConstruct, editor.vector(editor.float, 4), vector, limit),
      );
    const [x, y, z] = code.split(ray.launch, 3);
    this.#storeGroup(
      code,
      token,
      TokenWord.launchX,
      code.uvec(4, x, y, code.pack([z, 16], [ray.flags, 16]), ray.parent),
    );
    this.#storeGroup(code, token, TokenWord.origin, withLimit(ray.origin, ray.tMin));
    this.#storeGroup(code, token, TokenWord.direction, withLimit(ray.direction, ray.tMax));
    this.#storeGroup(code, token, TokenWord.tlas, code.uvec(4, ray.tlas, ray.tableAndMask, 0));
    this.#storeGroup(code, token, TokenWord.t, editor.words(0, 0, 0, outcomeBits("pending", source)));
    this.#storeGroup(code, token, TokenWord.site, code.uvec(4, ray.site, 0, 0, 0));
  }

  clearTimes(code: Code, token: Value): void {
    this.#storeGroup(code, token, TokenWord.times, this.#editor.words(0, 0, 0, 0));
  }

  writeMiss(code: Code, token: Value, source: RaySource): void {
    this.#storeGroup(code, token, TokenWord.t, this.#editor.words(0, 0, 0, outcomeBits("miss", source)));
  }

  writeHit(code: Code, token: Value, hit: Hit, source: RaySource): void {
    const t = code.bitcast(this.#editor.uint, hit.t);
    const instanceAndKind = code.pack([hit.instance, 24], [hit.kind, 8]);
    const geometryAndOutcome = code.uint(
      Op.BitwiseOr,
      code.pack([hit.geometry, OUTCOME_SHIFT]),
      outcomeBits("hit", source),
    );
    this.#storeGroup(
      code,
      token,
      TokenWord.t,
      code.uvec(4, t, hit.primitive, instanceAndKind, geometryAndOutcome),
    );
  }

  /** Adds one to the count at a `CallShift`. Taking it back at the limit keeps the usual path to one access. */
  countCall(body: FunctionBuilder, token: Value, shift: Operand): void {
    const calls = this.tokenWord(body, token, TokenWord.calls);
    const step = body.uint(Op.ShiftLeftLogical, 1, shift);
    const previous = body.uint(Op.AtomicIAdd, calls, this.#scope, NONE, step);
    const count = body.pack([body.uint(Op.ShiftRightLogical, previous, shift), COUNT_BITS]);
    body.when(body.test(Op.UGreaterThanEqual, count, COUNT_LIMIT), () =>
      body.uint(Op.AtomicISub, calls, this.#scope, NONE, step),
    );
  }

  #word(code: Code, buffer: OpenBuffer, index: Value): Value {
    return field(code, this.#editor.uint, buffer.pointer, BufferMember.words, index);
  }

  #control(code: Code): Value {
    return code.bitcast(this.#controlType, this.#controlAddress);
  }

  #storeGroup(code: Code, token: Value, firstWord: number, group: Value): void {
    code.store(field(code, group.type, token, groupOf(firstWord)), group, ...this.#storeOperands);
  }

  #blockPointer(members: [type: Id, word: number][]): Id {
    const editor = this.#editor;
    const block = editor.newType(Op.TypeStruct, ...members.map(([type]) => type));
    editor.annotate(Op.Decorate, block, Decoration.Block);
    for (const [index, [, word]] of members.entries()) {
      editor.annotate(Op.MemberDecorate, block, index, Decoration.Offset, word * 4);
    }
    return editor.pointer(StorageClass.PhysicalStorageBuffer, block);
  }
}

function field(code: Code, type: Id, base: Value, ...path: Operand[]): Value {
  return code.member(StorageClass.PhysicalStorageBuffer, type, base, ...path);
}

function groupOf(word: number): number {
  return Math.floor(word / GROUP_WORDS);
}

function outcomeBits(outcome: keyof typeof TokenOutcome, source: RaySource): number {
  return (TokenOutcome[outcome] << OUTCOME_SHIFT) | (source === "query" ? QUERY_BIT : 0);
}
