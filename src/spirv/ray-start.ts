// What traces and queries share: the function that is called where a ray begins.

import type { Id, Instruction } from "./binary.ts";
import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import type { Ray, RayMemory } from "./ray-memory.ts";
import type { TlasWords } from "./tlas-words.ts";

/** The state of one shader's rewriting. */
export interface Rewrite {
  editor: Editor;
  memory: RayMemory;
  tlasWords: TlasWords;
  /** In closest-hit and miss shaders, a variable with the number of the token that they serve. */
  parent?: Value;
}

/** A ray as the instruction that starts it gives it. */
export type GivenRay = Omit<Ray, "launch" | "parent">;

interface RayOperands {
  tlas: Id;
  flags: Id;
  cullMask: Id;
  /** Table offset, table stride and miss index. Queries have none. */
  table?: Id[];
  /** Origin, tMin, direction and tMax. */
  geometry: Id[];
}

export function addStartFunction(
  editor: Editor,
  name: string,
  result: Id,
  build: (body: FunctionBuilder, ray: GivenRay) => Value | undefined,
): Value {
  const { uint, float } = editor;
  const vec3 = editor.vector(float, 3);
  return editor.addFunction(
    name,
    result,
    [editor.uvec(2), uint, uint, vec3, float, vec3, float],
    (body, tlas, flags, tableAndMask, origin, tMin, direction, tMax) =>
      build(body, { tlas, flags, tableAndMask, origin, tMin, direction, tMax }),
  );
}

/** Calls a function from `addStartFunction` just before `site`. */
export function callStartFunction(
  { editor, tlasWords }: Rewrite,
  callee: Value,
  site: Instruction,
  ray: RayOperands,
): Value {
  const code = editor.before(site);
  const [offset, stride, missIndex] = ray.table?.map((id) => editor.value(id)) ?? [0, 0, 0];
  const [origin, tMin, direction, tMax] = [0, 1, 2, 3].map((index) => editor.value(ray.geometry[index]));
  return code.call(
    callee,
    tlasWords.of(ray.tlas),
    code.bitcast(editor.uint, editor.value(ray.flags)),
    code.pack([offset, 4], [stride, 4], [missIndex, 16], [editor.value(ray.cullMask), 8]),
    origin,
    tMin,
    direction,
    tMax,
  );
}

export function parentNumber({ parent }: Rewrite, code: Code): Operand {
  return parent ? code.load(parent) : 0;
}
