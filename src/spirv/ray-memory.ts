// Shader code that reads and writes the memory which ray-buffer.ts lays out.

import type { Id } from "./binary.ts";
import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Capability, Decoration, MemoryAccess, NONE, Op, Scope, StorageClass } from "./grammar.ts";
import { MAX_NUMBER } from "./log-layout.ts";
import {
  BLOCK_TOKENS,
  ControlWord,
  GROUP_WORDS,
  OUTCOME_SHIFT,
  QUERY_BIT,
  SlotWord,
  TokenOutcome,
  TokenWord,
} from "./ray-buffer.ts";

const GROUP_BYTES = GROUP_WORDS * 4;
const MAX_LOG_COUNT = 2 ** 31;
const TOKEN_GROUPS = TokenWord.count / GROUP_WORDS;

/** A part of the ray buffer, as the control block has it. */
interface Region {
  address: Value[];
  capacity: Value;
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
  readonly #regionsType: Id;
  readonly #countersType: Id;
  readonly #slotsType: Id;
  readonly #tokenType: Id;
  readonly #logType: Id;
  readonly #scope: number;
  readonly #launchScope: number;
  readonly #storeOperands: number[];

  constructor(editor: Editor, controlAddress: bigint, isPipelineStage: boolean) {
    this.#editor = editor;
    editor.enablePhysicalAddresses();
    this.#controlAddress = editor.words(Number(controlAddress & 0xffffffffn), Number(controlAddress >> 32n));

    const array = (element: Id, strideWords: number, length?: number): Id => {
      const type = length
        ? editor.newType(Op.TypeArray, element, editor.words(length).id)
        : editor.newType(Op.TypeRuntimeArray, element);
      editor.annotate(Op.Decorate, type, Decoration.ArrayStride, strideWords * 4);
      return type;
    };
    const group = editor.uvec(GROUP_WORDS);
    this.#regionsType = this.#blockPointer([[array(group, GROUP_WORDS), 0]], Decoration.NonWritable);
    this.#countersType = this.#blockPointer([[array(editor.uint, 1), 0]]);
    this.#slotsType = this.#blockPointer([[array(array(editor.uint, 1, SlotWord.count), SlotWord.count), 0]]);
    this.#logType = this.#blockPointer([[array(group, GROUP_WORDS), 0]]);
    this.#tokenType = this.#blockPointer(
      Array.from({ length: TOKEN_GROUPS }, (_, index) => [group, index * GROUP_WORDS * BLOCK_TOKENS]),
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
    // Only one launch shares a slot or a token. The narrowest scope is the cheapest.
    const hasCallScope = isPipelineStage && editor.module.hasCapability(Capability.RayTracingKHR);
    this.#launchScope = hasCallScope ? Scope.ShaderCallKHR : this.#scope;
  }

  isDormant(code: Code): Value {
    return code.test(Op.IEqual, this.#region(code, ControlWord.tokensAddress).capacity, 0);
  }

  /** Whether the resolution scale keeps a launch. */
  isSampled(body: FunctionBuilder, launch: Value): Value {
    const editor = this.#editor;
    const scale = this.#controlGroup(body, ControlWord.resolutionScale)[
      ControlWord.resolutionScale % GROUP_WORDS
    ];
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
  slot(body: FunctionBuilder, index: Value): Slot {
    const { address, capacity } = this.#region(body, ControlWord.slotsAddress);
    body.leaveIf(body.test(Op.UGreaterThanEqual, index, capacity));
    const slots = body.bitcast(this.#slotsType, body.uvec(2, ...address));
    const word = (name: SlotField): Value => field(body, this.#editor.uint, slots, 0, index, SlotWord[name]);
    return {
      read: (name) => body.uint(Op.AtomicLoad, word(name), this.#launchScope, NONE),
      write: (name, value) => this.#write(body, word(name), value),
    };
  }

  /** Counts a ray and returns its number, which may be past the capacity. */
  takeTokenNumber(code: Code): Value {
    return code.uint(Op.IAdd, code.min(this.#count(code, ControlWord.rayCounter, 1), MAX_NUMBER - 1), 1);
  }

  /** Runs `build` with a pointer to the token of a number, if the buffer holds it. */
  withToken(body: FunctionBuilder, tokenNumber: Value, build: (token: Value) => void): void {
    const { address, capacity } = this.#region(body, ControlWord.tokensAddress);
    // Number 0 wraps to the largest index, so one comparison checks both ends.
    const index = body.uint(Op.ISub, tokenNumber, 1);
    body.when(body.test(Op.ULessThan, index, capacity), () => {
      const block = body.uint(Op.UDiv, index, BLOCK_TOKENS);
      const group = body.uint(Op.IAdd, index, body.uint(Op.IMul, block, BLOCK_TOKENS * (TOKEN_GROUPS - 1)));
      // The offset can pass 4 GiB, and 64-bit integers are an optional feature.
      const [offsetLow, offsetHigh] = this.#wide(body, Op.UMulExtended, group, GROUP_BYTES);
      const [low, carry] = this.#wide(body, Op.IAddCarry, address[0], offsetLow);
      const high = body.uint(Op.IAdd, body.uint(Op.IAdd, address[1], offsetHigh), carry);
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
      code.uvec(
        4,
        x,
        y,
        code.uint(Op.BitwiseOr, code.pack([z, 16], [ray.flags, 15]), source === "query" ? QUERY_BIT : 0),
        ray.parent,
      ),
    );
    this.#storeGroup(code, token, TokenWord.origin, withLimit(ray.origin, ray.tMin));
    this.#storeGroup(code, token, TokenWord.direction, withLimit(ray.direction, ray.tMax));
    this.#storeGroup(code, token, TokenWord.tlas, code.uvec(4, ray.tlas, ray.tableAndMask, ray.site));
    this.#storeGroup(code, token, TokenWord.t, editor.words(0, 0, 0, outcomeBits("pending")));
    this.#storeGroup(code, token, TokenWord.shader, editor.words(0, 0, 0, 0));
  }

  writeMiss(code: Code, token: Value): void {
    this.#storeGroup(code, token, TokenWord.t, this.#editor.words(0, 0, 0, outcomeBits("miss")));
  }

  writeHit(code: Code, token: Value, hit: Hit): void {
    const t = code.bitcast(this.#editor.uint, hit.t);
    const instanceAndKind = code.pack([hit.instance, 24], [hit.kind, 8]);
    const geometryAndOutcome = code.uint(
      Op.BitwiseOr,
      code.pack([hit.geometry, OUTCOME_SHIFT]),
      outcomeBits("hit"),
    );
    this.#storeGroup(
      code,
      token,
      TokenWord.t,
      code.uvec(4, t, hit.primitive, instanceAndKind, geometryAndOutcome),
    );
  }

  /** Takes a `TokenWord`, as does the next. */
  writeWord(code: Code, token: Value, word: number, value: Operand): void {
    this.#write(code, this.#tokenWord(code, token, word), value);
  }

  addToWord(code: Code, token: Value, word: number, amount: Operand): void {
    code.uint(Op.AtomicIAdd, this.#tokenWord(code, token, word), this.#launchScope, NONE, amount);
  }

  /** Returns the position of the first, which may be past the capacity. */
  takeEntries(code: Code, count: number): Value {
    return this.#count(code, ControlWord.logCounter, count);
  }

  /** Keeps the counter from wrapping round to the start of the log, given a position that it gave. */
  guardLogCounter(body: FunctionBuilder, position: Value): void {
    body.when(body.test(Op.UGreaterThan, position, MAX_LOG_COUNT), () =>
      body.uint(Op.AtomicUMin, this.#counter(body, ControlWord.logCounter), this.#scope, NONE, MAX_LOG_COUNT),
    );
  }

  /** Writes what `build` gives from a position on, if the log has that. Past its capacity there is room for one more. */
  writeEntries(body: FunctionBuilder, position: Value, build: () => Value[]): void {
    const { address, capacity } = this.#region(body, ControlWord.logAddress);
    body.when(body.test(Op.ULessThan, position, capacity), () => {
      const log = body.bitcast(this.#logType, body.uvec(2, ...address));
      for (const [step, entry] of build().entries()) {
        const place = field(body, entry.type, log, 0, body.uint(Op.IAdd, position, step));
        body.store(place, entry, MemoryAccess.Aligned, GROUP_BYTES);
      }
    });
  }

  #controlGroup(code: Code, word: number): Value[] {
    const control = code.bitcast(this.#regionsType, this.#controlAddress);
    const group = field(code, this.#editor.uvec(GROUP_WORDS), control, 0, groupOf(word));
    return code.split(code.load(group, MemoryAccess.Aligned, GROUP_BYTES), GROUP_WORDS);
  }

  #region(code: Code, addressWord: number): Region {
    const [low, high, capacity] = this.#controlGroup(code, addressWord);
    return { address: [low, high], capacity };
  }

  #counter(code: Code, word: number): Value {
    return field(code, this.#editor.uint, code.bitcast(this.#countersType, this.#controlAddress), 0, word);
  }

  #count(code: Code, word: number, amount: number): Value {
    return code.uint(Op.AtomicIAdd, this.#counter(code, word), this.#scope, NONE, amount);
  }

  #tokenWord(code: Code, token: Value, word: number): Value {
    return field(code, this.#editor.uint, token, groupOf(word), word % GROUP_WORDS);
  }

  // The words of one launch are atomic because a driver may move a ray to another core between its stages.
  #write(code: Code, word: Value, value: Operand): void {
    code.emit(Op.AtomicStore, ...[word, this.#launchScope, NONE, value].map((operand) => code.idOf(operand)));
  }

  /** The two words that an instruction on two words yields. */
  #wide(code: Code, op: number, a: Operand, b: Operand): Value[] {
    const { uint } = this.#editor;
    return code.split(code.compute(op, this.#editor.type(Op.TypeStruct, uint, uint), a, b), 2);
  }

  #storeGroup(code: Code, token: Value, firstWord: number, group: Value): void {
    code.store(field(code, group.type, token, groupOf(firstWord)), group, ...this.#storeOperands);
  }

  #blockPointer(members: [type: Id, word: number][], decoration?: number): Id {
    const editor = this.#editor;
    const block = editor.newType(Op.TypeStruct, ...members.map(([type]) => type));
    editor.annotate(Op.Decorate, block, Decoration.Block);
    for (const [index, [, word]] of members.entries()) {
      editor.annotate(Op.MemberDecorate, block, index, Decoration.Offset, word * 4);
      if (decoration) editor.annotate(Op.MemberDecorate, block, index, decoration);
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

function outcomeBits(outcome: keyof typeof TokenOutcome): number {
  return TokenOutcome[outcome] << OUTCOME_SHIFT;
}
