import { InputError } from "../model/errors.ts";
import type { Id, Instruction } from "./binary.ts";
import type { Code, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Op, StorageClass } from "./grammar.ts";
import { Shadows } from "./shadows.ts";

/**
 * Keeps the token number of every ray query object in one array. The shadow of a pointer to a query is its position
 * there, so pointers that alias share an element. Once a driver has inlined the calls, positions are constants.
 */
export class QueryTokens extends Shadows {
  readonly #positions = new Map<Id, Value>();
  readonly #numbers: Value;

  constructor(editor: Editor) {
    super(editor, editor.uint);
    const { module, entry } = editor;
    const queryTypes = new Set<Id>();
    let plainCount = 0;
    const arrays: Instruction[] = [];
    for (const instruction of [...module.sections.globals, ...entry.instructions]) {
      const { op, operands } = instruction;
      if (op === Op.TypeRayQueryKHR || (op === Op.TypeArray && queryTypes.has(operands[1])))
        queryTypes.add(operands[0]);
      if (op !== Op.Variable) continue;
      const type = module.pointerInfo(operands[1]).pointee;
      if (!queryTypes.has(type)) continue;
      if (module.definition(type).op === Op.TypeArray) arrays.push(instruction);
      else this.#positions.set(operands[1], editor.words(plainCount++));
    }

    // Arrays come last, since their lengths may not be known until the pipeline is created.
    let total = editor.words(plainCount);
    for (const { operands } of arrays) {
      this.#positions.set(operands[1], total);
      const count = this.handleCount(module.pointerInfo(operands[1]).pointee);
      total = editor.constant(Op.SpecConstantOp, editor.uint, Op.IAdd, total.id, count.id);
    }
    const type = editor.newType(Op.TypeArray, editor.uint, total.id);
    this.#numbers = editor.privateVariable("queryTokens", type, editor.constant(Op.ConstantNull, type));
  }

  /** Points to the number of the token that a query is filling, which is 0 if it has none. */
  numberOf(query: Id, code: Code): Value {
    return code.member(StorageClass.Private, this.editor.uint, this.#numbers, this.of(query));
  }

  protected ofOrigin(id: Id): Value {
    const position = this.#positions.get(id);
    if (!position)
      throw new InputError("The shader keeps a ray query somewhere other than in a variable or an array.");
    return position;
  }

  protected advance(code: Code, base: Value, elements: Value): Value {
    return code.uint(Op.IAdd, base, elements);
  }
}
