// Shader code that reads and writes the memory which ray-buffer.ts lays out.

import type { Id } from "./binary.ts";
import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import {
  Capability,
  Decoration,
  MemoryAccess,
  MemoryModel,
  NONE,
  Op,
  Scope,
  StorageClass,
} from "./grammar.ts";
import {
  COUNT_LIMIT,
  ControlWord,
  HeaderWord,
  OUTCOME_SHIFT,
  QUERY_BIT,
  TOKEN_BYTES,
  TokenOutcome,
  TokenWord,
} from "./ray-buffer.ts";

/** Positions of members in the structures that `RayMemory` declares. */
const ControlMember = { bufferAddress: 0, rayCounter: 1 } as const;
const BufferMember = { limits: 0, resolutionScale: 1, slots: 2 } as const;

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
  readonly #slotScope: number;
  readonly #storeOperands: number[];

  constructor(editor: Editor, controlAddress: bigint) {
    this.#editor = editor;
    editor.enablePhysicalAddresses();
    this.#controlAddress = editor.words(Number(controlAddress & 0xffffffffn), Number(controlAddress >> 32n));

    const slots = editor.newType(Op.TypeRuntimeArray, editor.uint);
    editor.annotate(Op.Decorate, slots, Decoration.ArrayStride, 4);
    this.#controlType = this.#blockPointer([
      [editor.uvec(2), ControlWord.bufferAddress],
      [editor.uint, ControlWord.rayCounter],
    ]);
    this.#bufferType = this.#blockPointer([
      [editor.uvec(4), HeaderWord.tokensAddress],
      [editor.uint, HeaderWord.resolutionScale],
      [slots, HeaderWord.slots],
    ]);
    this.#tokenType = this.#blockPointer(
      Array.from({ length: TokenWord.count / GROUP_WORDS }, (_, group) => [
        editor.uvec(GROUP_WORDS),
        group * GROUP_WORDS,
      ]),
    );

    // Under the Vulkan memory model, device scope needs a feature that the program may not have enabled,
    // and a plain store is private to its invocation, while later stages write to the same token.
    if (editor.module.sections.memoryModel[0].operands[1] === MemoryModel.Vulkan) {
      this.#scope = Scope.QueueFamily;
      const access =
        MemoryAccess.Aligned | MemoryAccess.MakePointerAvailable | MemoryAccess.NonPrivatePointer;
      this.#storeOperands = [access, GROUP_BYTES, editor.words(this.#scope).id];
    } else {
      this.#scope = Scope.Device;
      this.#storeOperands = [MemoryAccess.Aligned, GROUP_BYTES];
    }
    // Only the shaders of one launch share a slot, and the narrowest scope is the cheapest.
    this.#slotScope = editor.module.hasCapability(Capability.RayTracingKHR)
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

  /** Leaves the function in a launch that the resolution scale passes over. */
  requireSampled(body: FunctionBuilder, buffer: OpenBuffer, launch: Value): void {
    const scaleField = field(body, this.#editor.uint, buffer.pointer, BufferMember.resolutionScale);
    const scale = body.load(scaleField, MemoryAccess.Aligned, 4);
    // GPUs divide slowly, and the scale is nearly always 1.
    body.when(body.test(Op.UGreaterThan, scale, 1), () => {
      const remainder = body.compute(Op.UMod, launch.type, launch, body.uvec(3, scale, scale, scale));
      body.leaveIf(body.anySet(remainder, 3));
    });
  }

  /** Points to a slot, or leaves the function if the buffer has too few. */
  slot(body: FunctionBuilder, buffer: OpenBuffer, index: Value): Value {
    body.leaveIf(body.test(Op.UGreaterThanEqual, index, buffer.slotCapacity));
    return field(body, this.#editor.uint, buffer.pointer, BufferMember.slots, index);
  }

  // Slots are atomic because a driver may move a ray to another core between its stages.
  readSlot(code: Code, slot: Value): Value {
    return code.uint(Op.AtomicLoad, slot, this.#slotScope, NONE);
  }

  writeSlot(code: Code, slot: Value, tokenNumber: Operand): void {
    code.emit(
      Op.AtomicStore,
      ...[slot, this.#slotScope, NONE, tokenNumber].map((operand) => code.idOf(operand)),
    );
  }

  /** Counts a ray and returns its number, which may be past the capacity. */
  takeTokenNumber(code: Code): Value {
    const counter = field(code, this.#editor.uint, this.#control(code), ControlMember.rayCounter);
    return code.uint(Op.IAdd, code.uint(Op.AtomicIAdd, counter, this.#scope, NONE, 1), 1);
  }

  /** Points to a token. If the buffer holds none of that number, runs `onMissing` and leaves the function. */
  token(body: FunctionBuilder, buffer: OpenBuffer, tokenNumber: Value, onMissing?: () => void): Value {
    const editor = this.#editor;
    // Number 0 wraps to the largest index, so one comparison checks both ends.
    const index = body.uint(Op.ISub, tokenNumber, 1);
    body.leaveIf(body.test(Op.UGreaterThanEqual, index, buffer.tokenCapacity), onMissing);

    // The offset can pass 4 GiB, and 64-bit integers are an optional feature.
    const pair = editor.type(Op.TypeStruct, editor.uint, editor.uint);
    const [baseLow, baseHigh] = buffer.tokensAddress;
    const [offsetLow, offsetHigh] = body.split(body.compute(Op.UMulExtended, pair, index, TOKEN_BYTES), 2);
    const [low, carry] = body.split(body.compute(Op.IAddCarry, pair, baseLow, offsetLow), 2);
    const high = body.uint(Op.IAdd, body.uint(Op.IAdd, baseHigh, offsetHigh), carry);
    return body.bitcast(this.#tokenType, body.uvec(2, low, high));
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
    const calls = field(
      body,
      this.#editor.uint,
      token,
      groupOf(TokenWord.calls),
      TokenWord.calls % GROUP_WORDS,
    );
    const step = body.uint(Op.ShiftLeftLogical, 1, shift);
    const previous = body.uint(Op.AtomicIAdd, calls, this.#scope, NONE, step);
    const count = body.pack([body.uint(Op.ShiftRightLogical, previous, shift), COUNT_BITS]);
    body.when(body.test(Op.UGreaterThanEqual, count, COUNT_LIMIT), () =>
      body.uint(Op.AtomicISub, calls, this.#scope, NONE, step),
    );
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
