import type { Id, Instruction } from "./binary.ts";
import type { EntryPoint } from "./entry-point.ts";
import { NONE, Op } from "./grammar.ts";
import type { Module } from "./module.ts";

/** An id with its type, so that the builder can infer the types of results. */
export interface Value {
  id: Id;
  type: Id;
}

/** Where code gets its ids, types and constants. */
export interface Declarations extends Readonly<Record<"void" | "bool" | "uint" | "float", Id>> {
  readonly module: Module;
  readonly entry: EntryPoint;
  newId(): Id;
  value(id: Id): Value;
  type(op: number, ...operands: number[]): Id;
  vector(component: Id, size: number): Id;
  uvec(size: number): Id;
  pointer(storageClass: number, pointee: Id): Id;
  pointee(pointer: Value): Id;
  constant(op: number, type: Id, ...operands: number[]): Value;
  words(...words: number[]): Value;
  builtIn(builtIn: number, type: Id): Value;
}

/** A number stands for an unsigned constant. */
export type Operand = Value | number;

/** Straight-line code, which can go into the middle of a block without changing the program's control flow. */
export class Code {
  readonly editor: Declarations;
  readonly instructions: Instruction[] = [];

  constructor(editor: Declarations) {
    this.editor = editor;
  }

  /** Adds an instruction without a result. */
  emit(op: number, ...words: number[]): void {
    this.instructions.push({ op, operands: words });
  }

  /** Adds an instruction with a result, from ids and literals. */
  emitValue(op: number, type: Id, ...words: number[]): Value {
    const id = this.editor.newId();
    this.emit(op, type, id, ...words);
    return { id, type };
  }

  /** Adds an instruction with a result, from values. */
  compute(op: number, type: Id, ...operands: Operand[]): Value {
    return this.emitValue(op, type, ...operands.map((operand) => this.idOf(operand)));
  }

  idOf(operand: Operand): Id {
    return typeof operand === "number" ? this.editor.words(operand).id : operand.id;
  }

  /** Integer arithmetic. Operands may have either sign; the result is unsigned. */
  uint(op: number, ...operands: Operand[]): Value {
    return this.compute(op, this.editor.uint, ...operands);
  }

  test(op: number, ...operands: Operand[]): Value {
    return this.compute(op, this.editor.bool, ...operands);
  }

  float(op: number, ...operands: Value[]): Value {
    return this.compute(op, this.editor.float, ...operands);
  }

  select(condition: Value, whenTrue: Operand, whenFalse: Operand): Value {
    const type = typeof whenTrue === "number" ? this.editor.uint : whenTrue.type;
    return this.compute(Op.Select, type, condition, whenTrue, whenFalse);
  }

  min(a: Operand, b: Operand): Value {
    return this.select(this.test(Op.ULessThan, a, b), a, b);
  }

  max(a: Operand, b: Operand): Value {
    return this.select(this.test(Op.UGreaterThan, a, b), a, b);
  }

  /** Packs fields into one word from bit 0 up, cutting each to its width. */
  pack(...fields: [value: Operand, bits: number][]): Value {
    let shift = 0;
    const placed = fields.map(([value, bits]) => {
      const field = this.uint(Op.BitwiseAnd, value, 2 ** bits - 1);
      const moved = shift === 0 ? field : this.uint(Op.ShiftLeftLogical, field, shift);
      shift += bits;
      return moved;
    });
    return placed.reduce((word, field) => this.uint(Op.BitwiseOr, word, field));
  }

  /** Joins unsigned scalars and vectors. */
  uvec(size: number, ...parts: Operand[]): Value {
    return this.compute(Op.CompositeConstruct, this.editor.uvec(size), ...parts);
  }

  /** The first members of a composite of unsigned integers. */
  split(composite: Value, count: number): Value[] {
    return Array.from({ length: count }, (_, index) =>
      this.emitValue(Op.CompositeExtract, this.editor.uint, composite.id, index),
    );
  }

  bitcast(type: Id, value: Value): Value {
    return value.type === type ? value : this.compute(Op.Bitcast, type, value);
  }

  /** Whether any component of an unsigned vector is not 0. */
  anySet(vector: Value, size: number): Value {
    const { editor } = this;
    const zero = editor.constant(Op.ConstantNull, vector.type);
    return this.test(Op.Any, this.compute(Op.INotEqual, editor.vector(editor.bool, size), vector, zero));
  }

  member(storageClass: number, type: Id, base: Value, ...path: Operand[]): Value {
    return this.compute(Op.AccessChain, this.editor.pointer(storageClass, type), base, ...path);
  }

  load(pointer: Value, ...memoryOperands: number[]): Value {
    return this.emitValue(Op.Load, this.editor.pointee(pointer), pointer.id, ...memoryOperands);
  }

  store(pointer: Value, value: Operand, ...memoryOperands: number[]): void {
    this.emit(Op.Store, pointer.id, this.idOf(value), ...memoryOperands);
  }

  loadBuiltIn(builtIn: number, type: Id): Value {
    return this.bitcast(type, this.load(this.editor.builtIn(builtIn, type)));
  }

  call(callee: Value, ...parameters: Operand[]): Value {
    return this.compute(Op.FunctionCall, callee.type, callee, ...parameters);
  }
}

/** A new function. Its only control flow is `if` and early return. */
export class FunctionBuilder extends Code {
  readonly id: Id;
  readonly parameters: Value[];
  readonly #result: Id;
  /** The label of the block that is being filled. */
  #block = 0;

  constructor(editor: Declarations, result: Id, parameters: Id[]) {
    super(editor);
    this.#result = result;
    this.id = this.emitValue(
      Op.Function,
      result,
      NONE,
      editor.type(Op.TypeFunction, result, ...parameters),
    ).id;
    this.parameters = parameters.map((type) => this.emitValue(Op.FunctionParameter, type));
    this.#beginBlock(editor.newId());
  }

  when(condition: Value, build: () => void): void {
    this.#branch(condition, (merge) => {
      build();
      this.emit(Op.Branch, merge);
    });
  }

  either(condition: Value, build: () => void, buildOther: () => void): void {
    const [taken, other, merge] = [this.editor.newId(), this.editor.newId(), this.editor.newId()];
    this.emit(Op.SelectionMerge, merge, NONE);
    this.emit(Op.BranchConditional, condition.id, taken, other);
    for (const [label, buildArm] of [
      [taken, build],
      [other, buildOther],
    ] as const) {
      this.#beginBlock(label);
      buildArm();
      this.emit(Op.Branch, merge);
    }
    this.#beginBlock(merge);
  }

  /** What `build` computes where the condition holds, and `otherwise` elsewhere. */
  choose(condition: Value, build: () => Value, otherwise: Operand): Value {
    const skipped = [this.idOf(otherwise), this.#block];
    const taken: Id[] = [];
    let type = 0;
    this.when(condition, () => {
      const value = build();
      taken.push(value.id, this.#block);
      type = value.type;
    });
    return this.emitValue(Op.Phi, type, ...taken, ...skipped);
  }

  /** Returns early, with 0 where the function has a result. */
  leaveIf(condition: Value): void {
    this.#branch(condition, () => this.#return());
  }

  finish(result?: Value): void {
    this.#return(result);
    this.emit(Op.FunctionEnd);
  }

  #return(result?: Value): void {
    if (this.#result === this.editor.void) this.emit(Op.Return);
    else this.emit(Op.ReturnValue, this.idOf(result ?? 0));
  }

  #branch(condition: Value, build: (merge: Id) => void): void {
    const taken = this.editor.newId();
    const merge = this.editor.newId();
    this.emit(Op.SelectionMerge, merge, NONE);
    this.emit(Op.BranchConditional, condition.id, taken, merge);
    this.#beginBlock(taken);
    build(merge);
    this.#beginBlock(merge);
  }

  #beginBlock(label: Id): void {
    this.#block = label;
    this.emit(Op.Label, label);
  }
}
