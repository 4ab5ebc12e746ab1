// Operations over the active lanes of a subgroup.

import type { FunctionBuilder, Operand, Value } from "./builder.ts";
import { GroupOperation, NONE, Op, Scope } from "./grammar.ts";
import { CELL_WORDS, CellWord } from "./ray-buffer.ts";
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
const RESULT_WORDS = CELL_WORDS - CellWord.results;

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
  /**
   * For lanes that may have no timeline in common: a cell drawn by the clock, and the word that drew it. Cores keep
   * the same time, so another subgroup may draw alike; that is far rarer after a wait for memory.
   */
  draw(): { lot: Value; cell(word: number): Value };
}

/**
 * Without subgroup operations. Lanes that run together all finish one instruction before they begin the next, so they
 * can gather a result in a word of memory.
 */
export function memoryLanes(body: FunctionBuilder, memory: RayMemory, { own, draw }: Cells): Lanes {
  const scope = memory.laneScope;
  let reductionCount = 0;
  const reduce = (op: number, value: Operand): Value => {
    // Reductions in different words can wait for memory together.
    const cell = own(CellWord.results + (reductionCount++ % RESULT_WORDS));
    memory.write(body, cell, 0, scope);
    body.uint(op, cell, scope, NONE, value);
    return memory.read(body, cell, scope);
  };
  /** What one of the lanes that meet the condition wrote. */
  const share = (cell: Value, condition: Value, build: () => Value): Value => {
    body.when(condition, () => memory.write(body, cell, build(), scope));
    return memory.read(body, cell, scope);
  };
  const seemToDiffer = (value: Value): Value => {
    const { lot, cell } = draw();
    // Bits of the lot tell what a lane of this subgroup wrote from what a stranger did.
    const signed = body.pack([value, COMPARED_BITS], [lot, 32 - COMPARED_BITS]);
    body.uint(Op.AtomicExchange, cell(CellWord.compared), scope, NONE, signed);
    const difference = body.uint(Op.BitwiseXor, memory.read(body, cell(CellWord.compared), scope), signed);
    const differs = body.test(Op.ULessThan, body.uint(Op.ISub, difference, 1), 2 ** COMPARED_BITS - 1);
    return body.test(
      Op.IEqual,
      share(cell(CellWord.verdict), differs, () => lot),
      lot,
    );
  };
  return {
    sums(...fields) {
      const widened = fields.map(([value, bits]): Field => [value, bits + SUM_BITS]);
      return body.unpack(reduce(Op.AtomicIAdd, body.pack(...widened)), ...widened.map(([, bits]) => bits));
    },
    max: (value, bits) => body.min(reduce(Op.AtomicUMax, value), 2 ** bits - 1),
    differ: (value) =>
      body.choose(
        seemToDiffer(value),
        () => seemToDiffer(value),
        body.editor.constant(Op.ConstantFalse, body.editor.bool),
      ),
    once(build) {
      const { lot, cell } = draw();
      const earlier = body.uint(Op.AtomicExchange, cell(CellWord.election), scope, NONE, lot);
      return share(cell(CellWord.broadcast), body.test(Op.INotEqual, earlier, lot), build);
    },
  };
}
