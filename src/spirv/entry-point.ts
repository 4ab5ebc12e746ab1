import { InputError } from "../model/errors.ts";
import type { ShaderKind } from "../model/pipelines.ts";
import { decodeString, type Id, type Instruction, malformed } from "./binary.ts";
import { ExecutionModel, Op } from "./grammar.ts";
import type { Module, ShaderFunction } from "./module.ts";

/** Names one entry point of a module, as a pipeline stage does. */
export interface EntryName {
  name: string;
  kind: ShaderKind;
}

export interface EntryPoint {
  kind: ShaderKind;
  declaration: Instruction;
  main: ShaderFunction;
  /** The global variables that the declaration lists. */
  interface: Id[];
  modes: Instruction[];
  /** The bodies of all functions that it can reach, each once. */
  instructions: Instruction[];
}

const KIND_OF_MODEL = new Map<number, ShaderKind>([
  [ExecutionModel.Vertex, "vertex"],
  [ExecutionModel.TessellationControl, "tessellation-control"],
  [ExecutionModel.TessellationEvaluation, "tessellation-evaluation"],
  [ExecutionModel.Geometry, "geometry"],
  [ExecutionModel.Fragment, "fragment"],
  [ExecutionModel.GLCompute, "compute"],
  [ExecutionModel.TaskNV, "task"],
  [ExecutionModel.TaskEXT, "task"],
  [ExecutionModel.MeshNV, "mesh"],
  [ExecutionModel.MeshEXT, "mesh"],
  [ExecutionModel.RayGenerationKHR, "raygen"],
  [ExecutionModel.IntersectionKHR, "intersection"],
  [ExecutionModel.AnyHitKHR, "any-hit"],
  [ExecutionModel.ClosestHitKHR, "closest-hit"],
  [ExecutionModel.MissKHR, "miss"],
  [ExecutionModel.CallableKHR, "callable"],
]);

export function findEntryPoint(module: Module, { name, kind }: EntryName): EntryPoint {
  for (const declaration of module.sections.entryPoints) {
    const [model, id] = declaration.operands;
    const { text, end } = decodeString(declaration.operands, 2);
    // A newer stage may use the model of an older one.
    if (text !== name || (kind !== "unknown" && KIND_OF_MODEL.get(model) !== kind)) continue;
    const main = definedFunction(module, id);
    return {
      kind,
      declaration,
      main,
      interface: declaration.operands.slice(end),
      modes: module.sections.executionModes.filter(({ operands }) => operands[0] === id),
      instructions: reachableInstructions(module, main),
    };
  }
  throw new InputError(`The shader has no ${kind} entry point named "${name}".`);
}

function definedFunction(module: Module, id: Id): ShaderFunction {
  const found = module.functions.get(id);
  if (!found?.body.length) throw malformed(`function %${id} has no body`);
  return found;
}

function reachableInstructions(module: Module, main: ShaderFunction): Instruction[] {
  // Iterating a set also visits what is added meanwhile.
  const reached = new Set([main]);
  for (const { body } of reached) {
    for (const { op, operands } of body) {
      if (op === Op.FunctionCall) reached.add(definedFunction(module, operands[2]));
    }
  }
  // `flatMap` is many times slower, and a pipeline may have thousands of large shaders.
  const instructions: Instruction[] = [];
  for (const { body } of reached) for (const instruction of body) instructions.push(instruction);
  return instructions;
}
