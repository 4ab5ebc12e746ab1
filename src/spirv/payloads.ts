// Finds NaN and infinity in the payload that a closest-hit or miss shader hands back.

import { MAX_PAYLOAD_MEMBERS } from "../model/shader-times.ts";
import type { Id, Instruction } from "./binary.ts";
import type { Code, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { alwaysRun } from "./effects.ts";
import type { EntryPoint } from "./entry-point.ts";
import { Op, StorageClass } from "./grammar.ts";
import type { Module } from "./module.ts";
import { INFINITY_BITS, MEMBER_MASK } from "./ray-buffer.ts";

/** Bounds the added code where a payload holds arrays. */
const MAX_FLOATS_PER_MEMBER = 16;
const MAX_TYPE_DEPTH = 8;
const MAGNITUDE_MASK = 0x7fffffff;

/** A member of a payload that is a structure, or else the whole payload. */
interface Member {
  index: number;
  type: Id;
  /** The way from the member to each of its floats. */
  floats: { type: Id; path: number[] }[];
  /** Whether what the caller passed in it can show in what the shader leaves. */
  isInherited: boolean;
}

/** The payload variable that a shader's code mentions, with its type. */
export function incomingPayload(module: Module, entry: EntryPoint): { variable: Id; type: Id } | undefined {
  const variables = module.sections.globals
    .filter(({ op, operands }) => op === Op.Variable && operands[2] === StorageClass.IncomingRayPayloadKHR)
    .map(({ operands }) => operands[1]);
  if (variables.length === 0) return undefined;
  const written = new Set(writesIn(entry.instructions).map(({ pointer }) => module.accessPath(pointer).root));
  const variable = variables.find((id) => written.has(id));
  return variable === undefined ? undefined : { variable, type: module.pointerInfo(variable).pointee };
}

interface Access {
  pointer: Id;
  value?: Id;
}

/** A function may do anything with a pointer that it is given. */
function passedPointers({ op, operands }: Instruction): Access[] {
  return op === Op.FunctionCall ? operands.slice(3).map((pointer) => ({ pointer })) : [];
}

function writesIn(instructions: Instruction[]): Access[] {
  return instructions.flatMap((instruction) => {
    const { op, operands } = instruction;
    if (op === Op.Store) return { pointer: operands[0], value: operands[1] };
    return op === Op.CopyMemory ? { pointer: operands[0] } : passedPointers(instruction);
  });
}

function readsIn(instructions: Instruction[]): Access[] {
  return instructions.flatMap((instruction) => {
    const { op, operands } = instruction;
    if (op === Op.Load) return { pointer: operands[2] };
    return op === Op.CopyMemory ? { pointer: operands[1] } : passedPointers(instruction);
  });
}

function floatsOf(module: Module, type: Id, path: number[] = []): Member["floats"] {
  const { op, operands } = module.definition(type);
  if (op === Op.TypeFloat) return operands.length === 2 && operands[1] <= 32 ? [{ type, path }] : [];
  const repeated = (count: number): Id[] => Array(Math.min(count, MAX_FLOATS_PER_MEMBER)).fill(operands[1]);
  let parts: Id[] = [];
  if (op === Op.TypeStruct) parts = operands.slice(1);
  else if (op === Op.TypeVector || op === Op.TypeMatrix) parts = repeated(operands[2]);
  else if (op === Op.TypeArray) parts = repeated(module.constant(operands[2]) ?? 0);
  const floats: Member["floats"] = [];
  for (const [index, part] of parts.entries()) {
    if (floats.length >= MAX_FLOATS_PER_MEMBER || path.length >= MAX_TYPE_DEPTH) break;
    floats.push(...floatsOf(module, part, [...path, index]));
  }
  return floats;
}

/** Shaders pack bits into floats, and any pattern is right there. */
function isPacked(module: Module, value: Id): boolean {
  const { op, operands } = module.definition(value);
  const isCast = (id: Id): boolean => module.definition(id).op === Op.Bitcast;
  return op === Op.Bitcast || (op === Op.CompositeConstruct && operands.slice(2).some(isCast));
}

/** Checks the members that the shader writes. One that came in as NaN or infinity is not this shader's doing. */
export class PayloadCheck {
  readonly #members: Member[];
  readonly #pointerTo: (code: Code, member: Member) => Value;
  /** A bit for each member that was not finite on entry. */
  readonly #excused: Value;
  /** A shader that has infinity among its constants means it. */
  readonly #faultyBits: number;

  /** Nothing for a shader that writes no float to its payload. */
  static of(editor: Editor): PayloadCheck | undefined {
    const { module, entry } = editor;
    const payload = incomingPayload(module, entry);
    if (!payload) return undefined;
    const declaration = module.definition(payload.type);
    const isStruct = declaration.op === Op.TypeStruct;
    const inPayload = (accesses: Access[]) =>
      accesses.flatMap(({ pointer, value }) => {
        const { root, indices } = module.accessPath(pointer);
        if (root !== payload.variable) return [];
        const member = isStruct && indices.length > 0 ? module.constant(indices[0]) : undefined;
        return { member, isWhole: indices.length <= Number(isStruct), value };
      });
    const [writes, reads, sureWrites] = [
      writesIn(entry.instructions),
      readsIn(entry.instructions),
      writesIn(alwaysRun(entry)),
    ].map(inPayload);
    const types = isStruct ? declaration.operands.slice(1, 1 + MAX_PAYLOAD_MEMBERS) : [payload.type];
    const members = types.flatMap((type, index) => {
      const touches = ({ member }: { member?: number }): boolean => (member ?? index) === index;
      const own = writes.filter(touches);
      const floats = floatsOf(module, type);
      if (
        floats.length === 0 ||
        own.length === 0 ||
        own.some(({ value }) => value && isPacked(module, value))
      )
        return [];
      const isReplaced = sureWrites.some((write) => write.isWhole && touches(write));
      return { index, type, floats, isInherited: !isReplaced || reads.some(touches) };
    });
    return members.length > 0
      ? new PayloadCheck(editor, editor.value(payload.variable), isStruct, members)
      : undefined;
  }

  private constructor(editor: Editor, payload: Value, isStruct: boolean, members: Member[]) {
    const { module } = editor;
    this.#members = members;
    this.#pointerTo = (code, { type, index }) =>
      isStruct ? code.member(StorageClass.IncomingRayPayloadKHR, type, payload, index) : payload;
    this.#excused = editor.privateWord("excusedMembers");
    const meansInfinity = module.sections.globals.some(
      ({ op, operands }) => op === Op.Constant && (operands[2] & MAGNITUDE_MASK) === INFINITY_BITS,
    );
    this.#faultyBits = INFINITY_BITS + (meansInfinity ? MEMBER_MASK + 1 : 0);
  }

  noteOnEntry(code: Code): void {
    let excused = code.editor.words(0);
    for (const member of this.#members.filter(({ isInherited }) => isInherited)) {
      const isFaulty = this.#isFaulty(code, this.#largest(code, member));
      excused = code.uint(Op.BitwiseOr, excused, code.select(isFaulty, 2 ** member.index, 0));
    }
    code.store(this.#excused, excused);
  }

  /** The `TokenWord.payloadFault`. NaN goes before infinity. */
  fault(body: Code): Value {
    const faults = this.#members.map((member) => {
      const fault = body.uint(Op.BitwiseOr, this.#largest(body, member), MEMBER_MASK - member.index);
      if (!member.isInherited) return fault;
      const excuse = body.uint(Op.BitwiseAnd, body.load(this.#excused), 2 ** member.index);
      return body.select(body.test(Op.IEqual, excuse, 0), fault, 0);
    });
    const worst = faults.reduce((larger, fault) => body.max(larger, fault));
    return body.select(this.#isFaulty(body, worst), worst, 0);
  }

  #isFaulty(code: Code, magnitude: Value): Value {
    return code.test(Op.UGreaterThanEqual, magnitude, this.#faultyBits);
  }

  /** The largest magnitude in a member, as bits but the lowest: a compiler may assume that no float compares as NaN. */
  #largest(code: Code, member: Member): Value {
    const { uint, float } = code.editor;
    const whole = code.load(this.#pointerTo(code, member));
    const magnitudes = member.floats.map(({ type, path }) => {
      const value = path.length > 0 ? code.emitValue(Op.CompositeExtract, type, whole.id, ...path) : whole;
      const single = type === float ? value : code.float(Op.FConvert, value);
      return code.uint(Op.BitwiseAnd, code.bitcast(uint, single), MAGNITUDE_MASK - MEMBER_MASK);
    });
    return magnitudes.reduce((largest, magnitude) => code.max(largest, magnitude));
  }
}
