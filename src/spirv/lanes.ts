// Operations over the active lanes of a subgroup.

import type { FunctionBuilder, Operand, Value } from "./builder.ts";
import { GroupOperation, NONE, Op, Scope } from "./grammar.ts";
import type { RayMemory } from "./ray-memory.ts";

/** A number in each lane, and how many bits it has. */
type Field = [value: Operand, bits: number];

export interface Lanes {
  sums(...fields: Field[]): Value[];
  max(...field: Field): Value;
  /** Whether the lanes have different values. */
  differ(value: Value): Value;
  /** Runs `build` in one lane, and gives all its result. */
  once(build: () => Value): Value;
}

/** A subgroup has at most 128 lanes, so a sum over them needs this many more bits. */
const SUM_BITS = 7;

/** Made of ballots, a bit at a time. Arithmetic operations in ray tracing stages hang NVIDIA's driver 580. */
export function subgroupLanes(body: FunctionBuilder): Lanes {
  const { editor } = body;
  const count = (condition: Value): Value => {
    const ballot = body.compute(Op.GroupNonUniformBallot, editor.uvec(4), Scope.Subgroup, condition);
    return body.emitValue(
      Op.GroupNonUniformBallotBitCount,
      editor.uint,
      body.idOf(Scope.Subgroup),
      GroupOperation.Reduce,
      ballot.id,
    );
  };
  const any = (condition: Value): Value => body.test(Op.INotEqual, count(condition), 0);
  const first = (value: Value): Value => body.uint(Op.GroupNonUniformBroadcastFirst, Scope.Subgroup, value);
  const powersOfTwo = (bits: number): number[] => Array.from({ length: bits }, (_, bit) => 2 ** bit);
  const sum = ([value, bits]: Field): Value =>
    powersOfTwo(bits)
      .map((bit) =>
        body.uint(Op.IMul, count(body.test(Op.INotEqual, body.uint(Op.BitwiseAnd, value, bit), 0)), bit),
      )
      .reduce((total, part) => body.uint(Op.IAdd, total, part));
  return {
    sums: (...fields) => fields.map(sum),
    max: (value, bits) =>
      powersOfTwo(bits).reduceRight((reached, bit) => {
        const higher = body.uint(Op.BitwiseOr, reached, bit);
        return body.select(any(body.test(Op.UGreaterThanEqual, value, higher)), higher, reached);
      }, editor.words(0)),
    differ: (value) => any(body.test(Op.INotEqual, value, first(value))),
    once: (build) => first(body.choose(body.test(Op.GroupNonUniformElect, Scope.Subgroup), build, 0)),
  };
}

/**
 * For a stage without subgroup operations. Lanes that run together all finish one instruction before they begin the
 * next, so they can gather a result in a word of memory that no other subgroup is using.
 */
export function memoryLanes(body: FunctionBuilder, memory: RayMemory, cell: Value): Lanes {
  const scope = memory.sharedScope;
  const apply = (op: number, value: Operand): Value => {
    memory.write(body, cell, 0, scope);
    return body.uint(op, cell, scope, NONE, value);
  };
  const reduce = (op: number, value: Operand): Value => {
    apply(op, value);
    return memory.read(body, cell, scope);
  };
  const max = (value: Operand): Value => reduce(Op.AtomicUMax, value);
  return {
    sums(...fields) {
      const widened = fields.map(([value, bits]): Field => [value, bits + SUM_BITS]);
      return body.unpack(reduce(Op.AtomicIAdd, body.pack(...widened)), ...widened.map(([, bits]) => bits));
    },
    max,
    differ: (value) => body.test(Op.INotEqual, max(body.uint(Op.ISub, max(value), value)), 0),
    once: (build) => max(body.choose(body.test(Op.IEqual, apply(Op.AtomicExchange, 1), 0), build, 0)),
  };
}
