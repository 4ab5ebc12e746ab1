import { InputError } from "../model/errors.ts";
import { type Id, type Instruction, malformed } from "./binary.ts";
import type { Code, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Op } from "./grammar.ts";

/** Far above what compilers emit. It bounds the walk in a module whose definitions form a circle. */
const MAX_DEPTH = 256;

/**
 * Structures and ray queries are opaque: no instruction says which one a handle means. So each handle, or pointer
 * to one, gets a shadow: a plain value that is computed beside it and follows it through the program.
 * Vulkan lets a shader neither store nor select a handle, so a shadow never changes once it is computed.
 */
export abstract class Shadows {
  protected readonly editor: Editor;
  readonly #type: Id;
  readonly #known = new Map<Id, Value>();
  #depth = 0;

  constructor(editor: Editor, type: Id) {
    this.editor = editor;
    this.#type = type;
  }

  /** The shadow of a value that does not come from another handle. */
  protected abstract ofOrigin(id: Id, definition: Instruction): Value;

  /** The shadow of the array element that lies `elements` past `base`. */
  protected abstract advance(code: Code, base: Value, elements: Value): Value;

  /** The shadow of `id`. It can be used wherever `id` can. */
  of(id: Id): Value {
    const known = this.#known.get(id);
    if (known) return known;
    if (++this.#depth > MAX_DEPTH) {
      throw new InputError(
        `The shader passes a structure or ray query through more than ${MAX_DEPTH} steps.`,
      );
    }
    const shadow = this.#derive(id, this.editor.module.definition(id));
    this.#known.set(id, shadow);
    this.#depth--;
    return shadow;
  }

  /** How many handles a type holds. It is a constant, or a specialisation constant where a length is one. */
  protected handleCount(type: Id): Value {
    const { editor } = this;
    let count = editor.words(1);
    for (let depth = 0; depth < MAX_DEPTH; depth++) {
      const { op, operands } = editor.module.definition(type);
      if (op !== Op.TypeArray) return count;
      const length = editor.value(operands[2]);
      count =
        depth === 0 ? length : editor.constant(Op.SpecConstantOp, editor.uint, Op.IMul, count.id, length.id);
      type = operands[1];
    }
    throw malformed(`array type %${type} contains itself`);
  }

  #derive(id: Id, definition: Instruction): Value {
    switch (definition.op) {
      case Op.Load:
      case Op.CopyObject:
        return this.of(definition.operands[2]);
      case Op.AccessChain:
      case Op.InBoundsAccessChain:
        return this.#ofElement(id, definition);
      case Op.Phi:
        return this.#ofPhi(id, definition);
      case Op.FunctionParameter:
        return this.#ofParameter(id);
      default:
        return this.ofOrigin(id, definition);
    }
  }

  #ofElement(id: Id, chain: Instruction): Value {
    const { editor } = this;
    const code = editor.after(chain);
    const [, , base, ...indices] = chain.operands;
    let shadow = this.of(base);
    let type = editor.module.pointerInfo(base).pointee;
    for (const index of indices) {
      const { op, operands } = editor.module.definition(type);
      if (op !== Op.TypeArray && op !== Op.TypeRuntimeArray) return this.ofOrigin(id, chain);
      type = operands[1];
      const given = editor.value(index);
      const bits = editor.module.definition(given.type).operands[1];
      const position = bits === 32 ? given : code.uint(Op.UConvert, given);
      shadow = this.advance(code, shadow, code.uint(Op.IMul, position, this.handleCount(type)));
    }
    return shadow;
  }

  #ofPhi(id: Id, phi: Instruction): Value {
    const code = this.editor.after(phi);
    // Known before its inputs, since in a loop they lead back to it.
    const shadow = { id: this.editor.newId(), type: this.#type };
    this.#known.set(id, shadow);
    const inputs = phi.operands.slice(2).map((word, index) => (index % 2 === 0 ? this.of(word).id : word));
    code.instructions.push({ op: Op.Phi, operands: [shadow.type, shadow.id, ...inputs] });
    return shadow;
  }

  /** Callers leave the shadow in a variable. Shaders cannot recurse, so one per parameter does, and no signature changes. */
  #ofParameter(id: Id): Value {
    const { editor } = this;
    const callee = editor.module.owner(id);
    if (!callee?.body.length) throw malformed(`parameter %${id} belongs to no function`);
    const variable = editor.privateVariable("argument", this.#type);
    const position = callee.parameters.indexOf(id);
    for (const call of editor.entry.instructions) {
      if (call.op !== Op.FunctionCall || call.operands[2] !== callee.id) continue;
      const code = editor.before(call);
      code.store(variable, this.of(call.operands[3 + position]));
    }
    return editor.startOf(callee).load(variable);
  }
}
