// Operations over the active lanes of a subgroup.

import type { FunctionBuilder, Operand, Value } from "./builder.ts";
import { GroupOperation, NONE, Op, Scope } from "./grammar.ts";
import type { RayMemory } from "./ray-memory.ts";

export interface Lanes {
  sum(value: Operand): Value;
  min(value: Operand): Value;
  max(value: Operand): Value;
  /** True in one lane. */
  elect(): Value;
}

export function subgroupLanes(body: FunctionBuilder): Lanes {
  const reduce = (op: number) => (value: Operand) =>
    body.emitValue(op, body.editor.uint, body.idOf(Scope.Subgroup), GroupOperation.Reduce, body.idOf(value));
  return {
    sum: reduce(Op.GroupNonUniformIAdd),
    min: reduce(Op.GroupNonUniformUMin),
    max: reduce(Op.GroupNonUniformUMax),
    elect: () => body.test(Op.GroupNonUniformElect, Scope.Subgroup),
  };
}

/**
 * For a stage without subgroup operations. Lanes that run together all finish one instruction before they begin the
 * next, so they can gather a result in a word of memory that no other subgroup is using.
 */
export function memoryLanes(body: FunctionBuilder, memory: RayMemory, cell: Value): Lanes {
  const scope = memory.sharedScope;
  const apply = (op: number, initial: number, value: Operand): Value => {
    memory.write(body, cell, initial, scope);
    return body.uint(op, cell, scope, NONE, value);
  };
  const reduce = (op: number, initial: number) => (value: Operand) => {
    apply(op, initial, value);
    return memory.read(body, cell, scope);
  };
  return {
    sum: reduce(Op.AtomicIAdd, 0),
    min: reduce(Op.AtomicUMin, 0xffffffff),
    max: reduce(Op.AtomicUMax, 0),
    elect: () => body.test(Op.IEqual, apply(Op.AtomicExchange, 0, 1), 0),
  };
}
