// Operations over the active lanes of a subgroup.

import type { FunctionBuilder, Operand, Value } from "./builder.ts";
import { GroupOperation, Op, Scope } from "./grammar.ts";
import { CellWord } from "./ray-buffer.ts";
import type { Cell } from "./ray-memory.ts";

/** A number in each lane, and how many bits it has. */
type Field = [value: Operand, bits: number];

export interface Lanes {
  count(): Value;
  sums(...fields: Field[]): Value[];
  maxima(...fields: [Field, Field]): Value[];
  /** True in one lane. `lot` is the same in all, and differs from that of the last election. */
  elect(lot: Value): Value;
  /** Gives all lanes what `build` computes in the elected one. */
  broadcast(isElected: Value, build: () => Value): Value;
}

/** A subgroup has at most 128 lanes, so a sum over them needs this many more bits. */
const SUM_BITS = 7;
export const COUNT_BITS = SUM_BITS + 1;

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
  const powersOfTwo = (bits: number): number[] => Array.from({ length: bits }, (_, bit) => 2 ** bit);
  const sum = ([value, bits]: Field): Value =>
    powersOfTwo(bits)
      .map((bit) =>
        body.uint(Op.IMul, count(body.test(Op.INotEqual, body.uint(Op.BitwiseAnd, value, bit), 0)), bit),
      )
      .reduce((total, part) => body.uint(Op.IAdd, total, part));
  const max = ([value, bits]: Field): Value =>
    powersOfTwo(bits).reduceRight((reached, bit) => {
      const higher = body.uint(Op.BitwiseOr, reached, bit);
      const reaching = count(body.test(Op.UGreaterThanEqual, value, higher));
      return body.select(body.test(Op.INotEqual, reaching, 0), higher, reached);
    }, editor.words(0));
  return {
    count: () => count(editor.constant(Op.ConstantTrue, editor.bool)),
    sums: (...fields) => fields.map(sum),
    maxima: (...fields) => fields.map(max),
    elect: () => body.test(Op.GroupNonUniformElect, Scope.Subgroup),
    broadcast: (isElected, build) =>
      body.uint(Op.GroupNonUniformBroadcastFirst, Scope.Subgroup, body.choose(isElected, build, 0)),
  };
}

/**
 * A word of a cell before and after the lanes have added to it. Lanes that run together all finish one instruction
 * before they begin the next. None of the three needs the result of another, so they share one wait for memory.
 */
export function addTogether(cell: Cell, value: Operand): [before: Value, after: Value] {
  const before = cell.read(CellWord.sum);
  cell.apply(Op.AtomicIAdd, CellWord.sum, value);
  return [before, cell.read(CellWord.sum)];
}

/** The lanes in the low bits of a sum. Whatever another subgroup has done to its cell, that is at least one. */
export function laneCountOf(body: FunctionBuilder, sum: Value): Value {
  return body.min(body.max(body.pack([sum, COUNT_BITS]), 1), 2 ** SUM_BITS);
}

/** Without subgroup operations: the lanes gather their results in a cell. */
export function memoryLanes(body: FunctionBuilder, cell: Cell): Lanes {
  const sum = (value: Operand): Value => body.uint(Op.ISub, ...addTogether(cell, value).reverse());
  return {
    count: () => laneCountOf(body, sum(1)),
    sums(...fields) {
      const widened = fields.map(([value, bits]): Field => [value, bits + SUM_BITS]);
      return body.unpack(sum(body.pack(...widened)), ...widened.map(([, bits]) => bits));
    },
    maxima: (...fields) =>
      fields
        .map(([value], index) => {
          cell.write(CellWord.maxima + index, 0);
          cell.apply(Op.AtomicUMax, CellWord.maxima + index, value);
          return cell.read(CellWord.maxima + index);
        })
        .map((most, index) => body.min(most, 2 ** fields[index][1] - 1)),
    elect: (lot) => body.test(Op.INotEqual, cell.apply(Op.AtomicExchange, CellWord.election, lot), lot),
    broadcast(isElected, build) {
      body.when(isElected, () => cell.write(CellWord.broadcast, build()));
      return cell.read(CellWord.broadcast);
    },
  };
}
