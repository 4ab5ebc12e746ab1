import { InputError } from "../model/errors.ts";
import type { Id, Instruction } from "./binary.ts";
import type { Code, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Op, StorageClass } from "./grammar.ts";
import { Shadows } from "./shadows.ts";

const HANDLE_TYPES = new Set<number>([Op.TypeRayQueryKHR, Op.TypeHitObjectNV, Op.TypeHitObjectEXT]);

/**
 * Keeps the `rayWord` of every ray query and hit object in one array. The shadow of a pointer to one is its position
 * there, so pointers that alias share an element. Once a driver has inlined the calls, positions are constants.
 */
export class HandleTokens extends Shadows {
  readonly #positions = new Map<Id, Value>();
  readonly #rays: Value;

  constructor(editor: Editor) {
    super(editor, editor.uint);
    const { module, entry } = editor;
    const handleTypes = new Set<Id>();
    let plainCount = 0;
    const arrays: Instruction[] = [];
    for (const instruction of [...module.sections.globals, ...entry.instructions]) {
      const { op, operands } = instruction;
      if (HANDLE_TYPES.has(op) || (op === Op.TypeArray && handleTypes.has(operands[1])))
        handleTypes.add(operands[0]);
      if (op !== Op.Variable) continue;
      const type = module.pointerInfo(operands[1]).pointee;
      if (!handleTypes.has(type)) continue;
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
    this.#rays = editor.privateVariable("handleTokens", type, editor.constant(Op.ConstantNull, type));
  }

  /** Points to the `rayWord` of the ray that a query or hit object holds, which is 0 if it has none. */
  rayOf(handle: Id, code: Code): Value {
    return code.member(StorageClass.Private, this.editor.uint, this.#rays, this.of(handle));
  }

  protected ofOrigin(id: Id): Value {
    const position = this.#positions.get(id);
    if (position) return position;
    throw new InputError(
      "The shader keeps a ray query or hit object somewhere other than in a variable or an array.",
    );
  }

  protected advance(code: Code, base: Value, elements: Value): Value {
    return code.uint(Op.IAdd, base, elements);
  }
}

/** How an added function reaches a query or hit object. */
export interface HandlePath {
  /** What the caller passes. */
  passed: Value[];
  /** The pointer inside the function, from the parameters that stand for `passed`. */
  pointer(code: Code, parameters: Value[]): Value;
}

/** Only a whole variable may be passed to a function, so the function repeats the way from there to the handle. */
export function handlePath(editor: Editor, handle: Id): HandlePath {
  const { module } = editor;
  const { root, indices } = module.accessPath(handle);
  const isLocal = module.owner(root) !== undefined;
  return {
    passed: (isLocal ? [...indices, root] : indices).map((id) => editor.value(id)),
    pointer(code, parameters) {
      const base = isLocal ? parameters[indices.length] : editor.value(root);
      if (indices.length === 0) return base;
      return code.compute(
        Op.AccessChain,
        module.typeOf(handle),
        base,
        ...parameters.slice(0, indices.length),
      );
    },
  };
}
