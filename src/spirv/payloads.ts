// Finds NaN and infinity in the payload that a closest-hit or miss shader hands back.

import { MAX_PAYLOAD_MEMBERS, payloadFault } from "../model/shader-times.ts";
import type { Id } from "./binary.ts";
import type { Code, FunctionBuilder, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import type { EntryPoint } from "./entry-point.ts";
import { Op, StorageClass } from "./grammar.ts";
import type { Module } from "./module.ts";

/** Bounds the added code where a payload holds arrays. */
const MAX_FLOATS_PER_MEMBER = 16;
const MAX_TYPE_DEPTH = 8;
const INFINITY_BITS = 0x7f800000;
const MAGNITUDE_MASK = 0x7fffffff;

/** A member of a payload that is a structure, or else the whole payload. */
interface Member {
  index: number;
  type: Id;
  /** The way from the member to each of its floats. */
  floats: { type: Id; path: number[] }[];
}

/** The payload variable that a shader's code mentions, with its type. */
export function incomingPayload(module: Module, entry: EntryPoint): { variable: Id; type: Id } | undefined {
  const variables = module.sections.globals
    .filter(({ op, operands }) => op === Op.Variable && operands[2] === StorageClass.IncomingRayPayloadKHR)
    .map(({ operands }) => operands[1]);
  if (variables.length === 0) return undefined;
  const written = new Set(writtenPointers(entry).map(({ pointer }) => module.accessPath(pointer).root));
  const variable = variables.find((id) => written.has(id));
  return variable === undefined ? undefined : { variable, type: module.pointerInfo(variable).pointee };
}

function writtenPointers({ instructions }: EntryPoint): { pointer: Id; value?: Id }[] {
  const written: { pointer: Id; value?: Id }[] = [];
  for (const { op, operands } of instructions) {
    if (op === Op.Store) written.push({ pointer: operands[0], value: operands[1] });
    else if (op === Op.CopyMemory) written.push({ pointer: operands[0] });
    else if (op === Op.FunctionCall) for (const pointer of operands.slice(3)) written.push({ pointer });
  }
  return written;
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
    const writes = writtenPointers(entry).flatMap(({ pointer, value }) => {
      const { root, indices } = module.accessPath(pointer);
      const member = isStruct && indices.length > 0 ? module.constant(indices[0]) : undefined;
      return root === payload.variable
        ? [{ member, packed: value !== undefined && isPacked(module, value) }]
        : [];
    });
    const members = (isStruct ? declaration.operands.slice(1, 1 + MAX_PAYLOAD_MEMBERS) : [payload.type])
      .map((type, index) => ({ index, type, floats: floatsOf(module, type) }))
      .filter(({ index, floats }) => {
        const own = writes.filter(({ member }) => (member ?? index) === index);
        return floats.length > 0 && own.length > 0 && !own.some(({ packed }) => packed);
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
    this.#faultyBits = INFINITY_BITS + Number(meansInfinity);
  }

  noteOnEntry(code: Code): void {
    const bits = this.#members.map((member) =>
      code.select(
        code.test(Op.UGreaterThanEqual, this.#largest(code, member), this.#faultyBits),
        2 ** member.index,
        0,
      ),
    );
    code.store(
      this.#excused,
      bits.reduce((mask, bit) => code.uint(Op.BitwiseOr, mask, bit)),
    );
  }

  /** Runs `build` with the `payloadFault` of the first member that has gone wrong, if one has. */
  whenFaulty(body: FunctionBuilder, build: (fault: Value) => void): void {
    const excused = body.load(this.#excused);
    const fault = this.#members.reduceRight((later, member) => {
      const largest = this.#largest(body, member);
      const isNew = body.test(Op.IEqual, body.uint(Op.BitwiseAnd, excused, 2 ** member.index), 0);
      const isFaulty = body.test(
        Op.LogicalAnd,
        isNew,
        body.test(Op.UGreaterThanEqual, largest, this.#faultyBits),
      );
      const [nan, infinity] = [payloadFault(member.index, "nan"), payloadFault(member.index, "infinity")];
      return body.select(
        isFaulty,
        body.select(body.test(Op.IEqual, largest, INFINITY_BITS), infinity, nan),
        later,
      );
    }, body.editor.words(0));
    body.when(body.test(Op.INotEqual, fault, 0), () => build(fault));
  }

  /** The largest magnitude in a member, as bits: a compiler may assume that no float compares as NaN. */
  #largest(code: Code, member: Member): Value {
    const { uint, float } = code.editor;
    const whole = code.load(this.#pointerTo(code, member));
    const magnitudes = member.floats.map(({ type, path }) => {
      const value = path.length > 0 ? code.emitValue(Op.CompositeExtract, type, whole.id, ...path) : whole;
      const single = type === float ? value : code.float(Op.FConvert, value);
      return code.uint(Op.BitwiseAnd, code.bitcast(uint, single), MAGNITUDE_MASK);
    });
    return magnitudes.reduce((largest, magnitude) => code.max(largest, magnitude));
  }
}
