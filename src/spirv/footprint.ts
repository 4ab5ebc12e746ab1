// What an entry point asks of the GPU: its workgroup, its shared memory and its query objects.

import { groupsOf, sumOf, sumValues } from "../model/collections.ts";
import type { ShaderTraits } from "../model/pipelines.ts";
import type { Id, Instruction } from "./binary.ts";
import type { Constants } from "./constants.ts";
import type { EntryPoint } from "./entry-point.ts";
import { BuiltIn, Decoration, ExecutionMode, Op, StorageClass, Version } from "./grammar.ts";
import type { Module } from "./module.ts";

export function workgroupSize(
  module: Module,
  entry: EntryPoint,
  constants: Constants,
): ShaderTraits["workgroupSize"] {
  const modeOperands = (mode: number): number[] | undefined =>
    entry.modes.find(({ operands }) => operands[1] === mode)?.operands.slice(2);
  // The built-in overrides both execution modes.
  const builtIn = module.sections.annotations.find(
    ({ op, operands }) =>
      op === Op.Decorate &&
      operands[1] === Decoration.BuiltIn &&
      operands[2] === BuiltIn.WorkgroupSize &&
      module.definition(operands[0]).op !== Op.Variable,
  );
  const size = builtIn
    ? constants.get(builtIn.operands[0])
    : (modeOperands(ExecutionMode.LocalSize) ??
      modeOperands(ExecutionMode.LocalSizeId)?.flatMap((id) => constants.get(id) ?? []));
  return size?.length === 3 ? [size[0], size[1], size[2]] : undefined;
}

/**
 * Adds up a measure over the parts of each type. `ofLeaf` gives that of a type without parts, and NaN stands for an
 * unknown. Types are declared before they are used, so one pass does.
 */
function measureTypes(
  module: Module,
  constants: Constants,
  ofLeaf: (type: Instruction) => number,
): Map<Id, number> {
  const measures = new Map<Id, number>();
  const of = (type: Id): number => measures.get(type) ?? Number.NaN;
  for (const declaration of module.sections.globals) {
    const { op, operands } = declaration;
    const [id, part, count] = operands;
    if (op === Op.TypeVector || op === Op.TypeMatrix) measures.set(id, of(part) * count);
    else if (op === Op.TypeArray)
      measures.set(id, of(part) === 0 ? 0 : of(part) * (constants.get(count)?.[0] ?? Number.NaN));
    else if (op === Op.TypeStruct) measures.set(id, sumOf(operands.slice(1), of));
    else if (module.declaresType(declaration)) measures.set(id, ofLeaf(declaration));
  }
  return measures;
}

/** Before SPIR-V 1.4 an interface lists only inputs and outputs, so this goes by what the code mentions. */
function usedGlobals(module: Module, entry: EntryPoint, storageClass: number): Id[] {
  const variables = module.sections.globals
    .filter(({ op, operands }) => op === Op.Variable && operands[2] === storageClass)
    .map(({ operands }) => operands[1]);
  const listed = new Set(
    module.header.version >= Version.v1_4 ? entry.interface : entry.instructions.flatMap((it) => it.operands),
  );
  return variables.filter((id) => listed.has(id));
}

export function sharedMemoryBytes(
  module: Module,
  entry: EntryPoint,
  constants: Constants,
): number | undefined {
  const sizes = measureTypes(module, constants, ({ op, operands }) => {
    if (op === Op.TypeInt || op === Op.TypeFloat) return operands[1] / 8;
    return op === Op.TypeBool ? 4 : Number.NaN;
  });
  const types = usedGlobals(module, entry, StorageClass.Workgroup).map(
    (id) => module.pointerInfo(id).pointee,
  );
  const bytes = types.map((type) => sizes.get(type) ?? Number.NaN);
  // Blocks with an explicit layout lie on top of each other.
  const overlap = types.some((type) => module.hasDecoration(type, Decoration.Block));
  const total = overlap ? bytes.reduce((most, size) => Math.max(most, size)) : sumValues(bytes);
  return Number.isFinite(total) ? total : undefined;
}

export function queryObjectCount(
  module: Module,
  entry: EntryPoint,
  constants: Constants,
): number | undefined {
  const counts = measureTypes(module, constants, ({ op }) => Number(op === Op.TypeRayQueryKHR));
  const countIn = (variables: Id[]): number =>
    sumOf(variables, (id) => counts.get(module.pointerInfo(id).pointee) ?? 0);
  const locals = entry.instructions.filter(({ op }) => op === Op.Variable).map(({ operands }) => operands[1]);
  const maxLocal = groupsOf(locals, (id) => module.owner(id)).reduce(
    (most, ids) => Math.max(most, countIn(ids)),
    0,
  );
  const total = maxLocal + countIn(usedGlobals(module, entry, StorageClass.Private));
  return Number.isFinite(total) ? total : undefined;
}
