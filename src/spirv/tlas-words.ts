import type { Id, Instruction } from "./binary.ts";
import type { Code } from "./builder.ts";
import type { Editor, Value } from "./editor.ts";
import { Decoration, Op, StorageClass } from "./grammar.ts";
import { TlasTag } from "./ray-buffer.ts";
import { Shadows } from "./shadows.ts";

const SET_SHIFT = 2;
const BINDING_SHIFT = 8;
const SET_LIMIT = 2 ** (BINDING_SHIFT - SET_SHIFT);
const BINDING_LIMIT = 2 ** (32 - BINDING_SHIFT);

/** Gives each structure handle the two words that name it in a token; see `TlasTag`. */
export class TlasWords extends Shadows {
  /** Whether some handle could not be traced to an address or a descriptor. */
  metUnknown = false;
  readonly #variables = new Map<Id, Value>();

  constructor(editor: Editor) {
    super(editor, editor.uvec(2));
  }

  override of(id: Id, code: Code): Value {
    // Unlike every other source, a variable of the shader's own changes, so it is read where it is used.
    const variable = this.#shadowVariable(id);
    return variable ? code.load(variable) : super.of(id, code);
  }

  protected ofOrigin(id: Id, definition: Instruction): Value {
    const { editor } = this;
    if (definition.op === Op.ConvertUToAccelerationStructureKHR) {
      return editor.after(definition).bitcast(editor.uvec(2), editor.value(definition.operands[2]));
    }
    const set = editor.module.decoration(id, Decoration.DescriptorSet) ?? SET_LIMIT;
    const binding = editor.module.decoration(id, Decoration.Binding) ?? BINDING_LIMIT;
    if (set < SET_LIMIT && binding < BINDING_LIMIT) {
      return editor.words(TlasTag.descriptor | (set << SET_SHIFT) | (binding << BINDING_SHIFT), 0);
    }
    this.metUnknown = true;
    return editor.words(TlasTag.unknown, 0);
  }

  protected advance(code: Code, base: Value, elements: Value): Value {
    return code.compute(Op.IAdd, base.type, base, code.uvec(2, 0, elements));
  }

  /** Unoptimised code keeps handles in variables. Each gets a twin, provided that every write to it can be seen. */
  #shadowVariable(id: Id): Value | undefined {
    const { editor } = this;
    const { module } = editor;
    if (this.#variables.has(id) || !this.#isHandleVariable(id)) return this.#variables.get(id);
    const type = module.pointerInfo(id).pointee;
    const writes = editor.entry.instructions.filter(
      ({ op, operands }) =>
        (op === Op.Store || op === Op.CopyMemory) && module.pointerInfo(operands[0]).pointee === type,
    );
    if (writes.some(({ operands }) => !this.#isHandleVariable(operands[0]))) return undefined;

    const variable = editor.privateVariable("tlas", editor.uvec(2), editor.words(TlasTag.unknown, 0));
    this.#variables.set(id, variable);
    for (const write of writes.filter(({ operands }) => operands[0] === id)) {
      const code = editor.before(write);
      code.store(variable, this.of(write.operands[1], code));
    }
    return variable;
  }

  #isHandleVariable(id: Id): boolean {
    const { module } = this.editor;
    if (module.definition(id).op !== Op.Variable) return false;
    const { storageClass, pointee } = module.pointerInfo(id);
    return (
      storageClass !== StorageClass.UniformConstant &&
      module.definition(pointee).op === Op.TypeAccelerationStructureKHR
    );
  }
}
