import type { Id, Instruction } from "./binary.ts";
import type { Code, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Decoration, Op } from "./grammar.ts";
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

  constructor(editor: Editor) {
    super(editor, editor.uvec(2));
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
}
