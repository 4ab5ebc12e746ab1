// Shader code that reads and writes the memory which ray-buffer.ts lays out.

import type { Id } from "./binary.ts";
import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Capability, Decoration, MemoryAccess, NONE, Op, Scope, StorageClass } from "./grammar.ts";
import {
  BLOCK_TOKENS,
  CellWord,
  COUNT_LIMIT,
  ControlWord,
  GROUP_WORDS,
  OUTCOME_SHIFT,
  QUERY_BIT,
  SKIPPED_RAY,
  SlotWord,
  TOKEN_BYTES,
  TokenOutcome,
  TokenWord,
} from "./ray-buffer.ts";

/** Positions of members in the structure of the control block. */
const ControlMember = { buffer: 0, resolutionScale: 1, counters: 2, cells: 3 } as const;

const GROUP_BYTES = GROUP_WORDS * 4;
const COUNT_BITS = 16;

/** Where each count sits in a token's `calls` word. */
export const CallShift = { anyHit: 0, intersection: COUNT_BITS } as const;

/** The ray buffer, as the control block has it. All is 0 while recording is dormant. */
export interface OpenBuffer {
  tokensAddress: [low: Value, high: Value];
  tokenCapacity: Value;
  slotCapacity: Value;
}

type SlotField = Exclude<keyof typeof SlotWord, "count">;

export interface Slot {
  read(word: SlotField): Value;
  write(word: SlotField, value: Operand): void;
}

/** Its words are `CellWord`s. */
export interface Cell {
  read(word: number): Value;
  write(word: number, value: Operand): void;
  /** Runs an atomic instruction, and returns what the word held. */
  apply(op: number, word: number, value: Operand): Value;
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
  readonly #slotType: Id;
  readonly #tokenType: Id;
  readonly #scope: number;
  readonly #launchScope: number;
  readonly #storeOperands: number[];

  constructor(editor: Editor, controlAddress: bigint, isPipelineStage: boolean) {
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
      [editor.uvec(4), ControlWord.tokensAddress],
      [editor.uint, ControlWord.resolutionScale],
      [array(editor.uint, 4, ControlWord.counterCount), ControlWord.rayCounter],
      [array(array(editor.uint, 4, CellWord.count), CellWord.count * 4), ControlWord.count],
    ]);
    this.#slotType = this.#blockPointer([[array(editor.uint, 4, SlotWord.count), 0]]);
    this.#tokenType = this.#blockPointer(
      Array.from({ length: TokenWord.count / GROUP_WORDS }, (_, group) => [
        editor.uvec(GROUP_WORDS),
        group * GROUP_WORDS * BLOCK_TOKENS,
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
    // Only one launch shares a slot or a token, and one subgroup a cell. The narrowest scope is the cheapest.
    const hasCallScope = isPipelineStage && editor.module.hasCapability(Capability.RayTracingKHR);
    this.#launchScope = hasCallScope ? Scope.ShaderCallKHR : this.#scope;
  }

  open(code: Code): OpenBuffer {
    const group = field(code, this.#editor.uvec(4), this.#control(code), ControlMember.buffer);
    const [low, high, tokenCapacity, slotCapacity] = code.split(
      code.load(group, MemoryAccess.Aligned, GROUP_BYTES),
      GROUP_WORDS,
    );
    return { tokensAddress: [low, high], tokenCapacity, slotCapacity };
  }

  /** Whether the resolution scale keeps a launch. */
  isSampled(body: FunctionBuilder, launch: Value): Value {
    const editor = this.#editor;
    const scale = body.load(
      field(body, editor.uint, this.#control(body), ControlMember.resolutionScale),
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
    const [baseLow, baseHigh] = buffer.tokensAddress;
    const depth = body.uint(Op.IMul, body.uint(Op.IAdd, index, 1), SlotWord.count * 4);
    const [low, borrow] = this.#wide(body, Op.ISubBorrow, baseLow, depth);
    const slot = body.bitcast(this.#slotType, body.uvec(2, low, body.uint(Op.ISub, baseHigh, borrow)));
    const word = (name: SlotField): Value => field(body, this.#editor.uint, slot, 0, SlotWord[name]);
    return {
      read: (name) => this.read(body, word(name)),
      write: (name, value) => this.write(body, word(name), value),
    };
  }

  cell(code: Code, number: Value): Cell {
    const at = (word: number): Value =>
      field(code, this.#editor.uint, this.#control(code), ControlMember.cells, number, word);
    return {
      read: (word) => this.read(code, at(word)),
      write: (word, value) => this.write(code, at(word), value),
      apply: (op, word, value) => this.apply(code, op, at(word), value),
    };
  }

  /** Points to a `TokenWord`. */
  tokenWord(code: Code, token: Value, word: number): Value {
    return field(code, this.#editor.uint, token, groupOf(word), word % GROUP_WORDS);
  }

  // The words of one launch are atomic because a driver may move a ray to another core between its stages.
  read(code: Code, word: Value): Value {
    return code.uint(Op.AtomicLoad, word, this.#launchScope, NONE);
  }

  write(code: Code, word: Value, value: Operand): void {
    code.emit(Op.AtomicStore, ...[word, this.#launchScope, NONE, value].map((operand) => code.idOf(operand)));
  }

  apply(code: Code, op: number, word: Value, value: Operand): Value {
    return code.uint(op, word, this.#launchScope, NONE, value);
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

  /** The address of a token as two words, which are 0 if the buffer holds none of that number. */
  tokenAddress(code: Code, buffer: OpenBuffer, tokenNumber: Value): Value {
    // Number 0 wraps to the largest index, so one comparison checks both ends.
    const index = code.uint(Op.ISub, tokenNumber, 1);
    const isHeld = code.test(Op.ULessThan, index, buffer.tokenCapacity);
    // The offset can pass 4 GiB, and 64-bit integers are an optional feature.
    const [baseLow, baseHigh] = buffer.tokensAddress;
    const block = code.uint(Op.UDiv, index, BLOCK_TOKENS);
    const [blockLow, blockHigh] = this.#wide(code, Op.UMulExtended, block, BLOCK_TOKENS * TOKEN_BYTES);
    // A block is a multiple of the size of its first groups, so adding the place carries nothing.
    const place = code.uint(Op.IMul, code.uint(Op.UMod, index, BLOCK_TOKENS), GROUP_BYTES);
    const [low, carry] = this.#wide(code, Op.IAddCarry, baseLow, code.uint(Op.IAdd, blockLow, place));
    const high = code.uint(Op.IAdd, code.uint(Op.IAdd, baseHigh, blockHigh), carry);
    return code.uvec(2, code.select(isHeld, low, 0), code.select(isHeld, high, 0));
  }

  /** Runs `build` with a pointer to the token at a `tokenAddress`, if there is one. */
  withToken(body: FunctionBuilder, address: Value, build: (token: Value) => void): void {
    body.when(body.anySet(address, 2), () => build(body.bitcast(this.#tokenType, address)));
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

  startTimes(code: Code, token: Value, laneCount: Value): void {
    const traversal = code.uint(Op.ISub, laneCount, 1);
    this.#storeGroup(code, token, TokenWord.times, code.uvec(4, traversal, 0, 0, 0));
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

  /** The two words that an instruction on two words yields. */
  #wide(code: Code, op: number, a: Operand, b: Operand): Value[] {
    const { uint } = this.#editor;
    return code.split(code.compute(op, this.#editor.type(Op.TypeStruct, uint, uint), a, b), 2);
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
