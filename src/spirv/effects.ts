// What instructions do, as far as traits and the rewriter care.

import type { Id, Instruction } from "./binary.ts";
import type { EntryPoint } from "./entry-point.ts";
import { BuiltIn, Decoration, ExecutionMode, Op, StorageClass } from "./grammar.ts";
import type { Module } from "./module.ts";

export const PLAIN_TRACES = new Set<number>([
  Op.TraceRayKHR,
  Op.TraceNV,
  Op.TraceMotionNV,
  Op.TraceRayMotionNV,
]);
export const HIT_OBJECT_TRACES = new Set<number>([
  Op.HitObjectTraceRayNV,
  Op.HitObjectTraceRayMotionNV,
  Op.HitObjectTraceRayEXT,
  Op.HitObjectTraceRayMotionEXT,
  Op.HitObjectTraceReorderExecuteEXT,
  Op.HitObjectTraceMotionReorderExecuteEXT,
]);
export const MOTION_TRACES = new Set<number>([
  Op.TraceMotionNV,
  Op.TraceRayMotionNV,
  Op.HitObjectTraceRayMotionNV,
  Op.HitObjectTraceRayMotionEXT,
  Op.HitObjectTraceMotionReorderExecuteEXT,
]);
export const HIT_OBJECT_CALLS = new Set<number>([
  Op.HitObjectExecuteShaderNV,
  Op.HitObjectExecuteShaderEXT,
  Op.HitObjectReorderExecuteShaderEXT,
]);
export const CALLABLE_CALLS = new Set<number>([Op.ExecuteCallableKHR, Op.ExecuteCallableNV]);
export const REORDERS = new Set<number>([
  Op.ReorderThreadWithHitObjectNV,
  Op.ReorderThreadWithHintNV,
  Op.ReorderThreadWithHitObjectEXT,
  Op.ReorderThreadWithHintEXT,
]);
export const FUSED_REORDERS = new Set<number>([
  Op.HitObjectReorderExecuteShaderEXT,
  Op.HitObjectTraceReorderExecuteEXT,
  Op.HitObjectTraceMotionReorderExecuteEXT,
]);
export const IGNORES = new Set<number>([Op.IgnoreIntersectionKHR, Op.IgnoreIntersectionNV]);
export const TERMINATES = new Set<number>([Op.TerminateRayKHR, Op.TerminateRayNV]);

const STORES = new Set<number>([Op.Store, Op.CopyMemory, Op.CopyMemorySized]);
const OTHER_WRITES = new Set<number>([
  Op.ImageWrite,
  Op.AtomicFAddEXT,
  Op.AtomicFMinEXT,
  Op.AtomicFMaxEXT,
  Op.CooperativeMatrixStoreKHR,
  Op.CooperativeVectorStoreNV,
]);
const OWN_STORAGE = new Set<number>([StorageClass.Function, StorageClass.Private, StorageClass.Output]);

const DISCARDS = new Set<number>([Op.Kill, Op.TerminateInvocation, Op.DemoteToHelperInvocation]);
const TEST_MODES = new Set<number>([
  ExecutionMode.EarlyFragmentTests,
  ExecutionMode.EarlyAndLateFragmentTestsAMD,
  ExecutionMode.DepthReplacing,
  ExecutionMode.StencilRefReplacingEXT,
]);

export function usesRayQueries(entry: EntryPoint): boolean {
  return entry.instructions.some(({ op }) => op === Op.RayQueryInitializeKHR);
}

export function instructionsOf(entry: EntryPoint, ...kinds: Set<number>[]): Instruction[] {
  return entry.instructions.filter(({ op }) => kinds.some((ops) => ops.has(op)));
}

/** The instructions that begin a ray, in the order that numbers them. */
export function raySites(entry: EntryPoint): Instruction[] {
  return instructionsOf(entry, PLAIN_TRACES, HIT_OBJECT_TRACES, new Set([Op.RayQueryInitializeKHR]));
}

/** The reports that a shader's return follows at once. A driver may jump to these, unless code is put behind them. */
export function finalReports({ main }: EntryPoint): Map<Instruction, Instruction> {
  const code = main.body.filter(({ op }) => op !== Op.Line && op !== Op.NoLine);
  return new Map(
    code.flatMap((site, at) =>
      site.op === Op.ReportIntersectionKHR && code[at + 1].op === Op.Return ? [[site, code[at + 1]]] : [],
    ),
  );
}

/** The instructions at which an invocation's work ends. */
export function exits(entry: EntryPoint): Instruction[] {
  const reports = finalReports(entry);
  const passed = new Set(reports.values());
  const returns = entry.main.body.filter((site) => site.op === Op.Return && !passed.has(site));
  return [...returns, ...reports.keys(), ...instructionsOf(entry, IGNORES, TERMINATES, DISCARDS)];
}

/** Whether a shader begins rays, or has the driver run other shaders than the any-hit shader of a report. */
export function callsOut(entry: EntryPoint): boolean {
  return (
    raySites(entry).length + instructionsOf(entry, HIT_OBJECT_CALLS, CALLABLE_CALLS, REORDERS).length > 0
  );
}

/** The instructions of the entry function that run before each of its returns. */
export function alwaysRun({ main }: EntryPoint): Instruction[] {
  const run: Instruction[] = [];
  let merge: Id | undefined;
  for (const instruction of main.body) {
    const { op, operands } = instruction;
    if (op === Op.Return) break;
    if (op === Op.Label && operands[0] === merge) merge = undefined;
    else if (op === Op.SelectionMerge || op === Op.LoopMerge) merge ??= operands[0];
    else if (merge === undefined) run.push(instruction);
  }
  return run;
}

/** Whether an instruction changes a payload, a buffer or an image. */
export function writesMemory(module: Module, { op, operands }: Instruction): boolean {
  if (!STORES.has(op)) return OTHER_WRITES.has(op) || (op >= Op.AtomicStore && op <= Op.AtomicXor);
  const [target, source] = operands;
  if (OWN_STORAGE.has(module.pointerInfo(target).storageClass)) return false;
  // DXC copies the payload in and out again even where the shader leaves it alone.
  const stored = module.definition(source);
  return !(stored.op === Op.Load && stored.operands[2] === target);
}

/**
 * Whether a fragment shader leaves it open when the depth and stencil tests run, and gives the same picture
 * either way. A driver tests such a shader early, but must stop doing so once it has stores.
 */
export function isIndifferentToEarlyTests(module: Module, entry: EntryPoint): boolean {
  const writesCoverage = entry.interface.some(
    (id) =>
      module.decoration(id, Decoration.BuiltIn) === BuiltIn.SampleMask &&
      module.pointerInfo(id).storageClass === StorageClass.Output,
  );
  return (
    !writesCoverage &&
    !entry.modes.some(({ operands }) => TEST_MODES.has(operands[1])) &&
    !entry.instructions.some(
      (instruction) => DISCARDS.has(instruction.op) || writesMemory(module, instruction),
    )
  );
}
