// Operations over the active lanes of a subgroup.

import type { FunctionBuilder, Operand, Value } from "./builder.ts";
import { GroupOperation, NONE, Op, Scope } from "./grammar.ts";
import { CellWord } from "./ray-buffer.ts";
import type { RayMemory } from "./ray-memory.ts";

/** A number in each lane, and how many bits it has. */
type Field = [value: Operand, bits: number];

export interface Lanes {
  sums(...fields: Field[]): Value[];
  max(...field: Field): Value;
  /** Whether the lanes have different timeline numbers. */
  differ(value: Value): Value;
  /** Runs `build` in one lane, and gives all its result. */
  once(build: () => Value): Value;
}

/** A subgroup has at most 128 lanes, so a sum over them needs this many more bits. */
const SUM_BITS = 7;
const COMPARED_BITS = 16;

/** Made of ballots, a bit at a time. */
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

export interface Cells {
  /** Points to a `CellWord` of the lanes' timeline, which no other subgroup uses. */
  own(word: number): Value;
  /** The same where lanes may have no timeline in common. It is drawn by `now`, and others may draw it too. */
  drawn(word: number): Value;
  /** The clock, which is the same in all lanes. */
  now: Value;
}

/**
 * Without subgroup operations. Lanes that run together all finish one instruction before they begin the next, so they
 * can gather a result in a word of memory.
 */
export function memoryLanes(body: FunctionBuilder, memory: RayMemory, { own, drawn, now }: Cells): Lanes {
  const scope = memory.sharedScope;
  const reduce = (op: number, value: Operand): Value => {
    const cell = own(CellWord.result);
    memory.write(body, cell, 0, scope);
    body.uint(op, cell, scope, NONE, value);
    return memory.read(body, cell, scope);
  };
  /** What one of the lanes that meet the condition wrote. */
  const share = (word: number, condition: Value, build: () => Value): Value => {
    const cell = drawn(word);
    body.when(condition, () => memory.write(body, cell, build(), scope));
    return memory.read(body, cell, scope);
  };
  return {
    sums(...fields) {
      const widened = fields.map(([value, bits]): Field => [value, bits + SUM_BITS]);
      return body.unpack(reduce(Op.AtomicIAdd, body.pack(...widened)), ...widened.map(([, bits]) => bits));
    },
    max: (value) => reduce(Op.AtomicUMax, value),
    differ(value) {
      // Bits of the clock tell what a lane of this subgroup wrote from what a stranger did.
      const signed = body.pack([value, COMPARED_BITS], [now, 32 - COMPARED_BITS]);
      const cell = drawn(CellWord.compared);
      body.uint(Op.AtomicExchange, cell, scope, NONE, signed);
      const difference = body.uint(Op.BitwiseXor, memory.read(body, cell, scope), signed);
      const differs = body.test(Op.ULessThan, body.uint(Op.ISub, difference, 1), 2 ** COMPARED_BITS - 1);
      return body.test(Op.IEqual, share(CellWord.verdict, differs, () => now), now);
    },
    once(build) {
      const earlier = body.uint(Op.AtomicExchange, drawn(CellWord.election), scope, NONE, now);
      return share(CellWord.broadcast, body.test(Op.INotEqual, earlier, now), build);
    },
  };
}
