import type { ShaderStage, ShaderTraits } from "../model/pipelines.ts";
import { MAX_PAYLOAD_MEMBERS } from "../model/shader-times.ts";
import type { Instruction } from "./binary.ts";
import { evaluateConstants, type Specialization } from "./constants.ts";
import {
  FUSED_REORDERS,
  HIT_OBJECT_TRACES,
  IGNORES,
  PLAIN_TRACES,
  REORDERS,
  raySites,
  TERMINATES,
  usesRayQueries,
  writesMemory,
} from "./effects.ts";
import { type EntryName, findEntryPoint } from "./entry-point.ts";
import { queryObjectCount, sharedMemoryBytes, workgroupSize } from "./footprint.ts";
import { Op } from "./grammar.ts";
import { Module } from "./module.ts";
import { incomingPayload } from "./payloads.ts";
import { hasDynamicQueryFlags } from "./query-flags.ts";
import { locate, locateEntry, memberNames } from "./sources.ts";

export type ShaderInfo = { traits: ShaderTraits } & Pick<ShaderStage, "source" | "sites" | "payloadMembers">;

const NOT_EXECUTED = new Set<number>([Op.Label, Op.Variable, Op.Line, Op.NoLine]);

/** Describes the code that one entry point can reach. */
export function inspectShader(
  code: Uint8Array | Module,
  entryName: EntryName,
  specialization?: Specialization,
): ShaderInfo {
  const module = Module.from(code);
  const entry = findEntryPoint(module, entryName);
  const { instructions, kind } = entry;
  const uses = (ops: Set<number>): boolean => instructions.some(({ op }) => ops.has(op));
  const isExecuted = (instruction: Instruction): boolean =>
    !NOT_EXECUTED.has(instruction.op) && !module.extendedSet(instruction).startsWith("NonSemantic.");

  const traits: ShaderTraits = {
    tracesRays: [PLAIN_TRACES, HIT_OBJECT_TRACES].some(uses),
    usesRayQueries: usesRayQueries(entry),
    canIgnoreHit: uses(IGNORES),
    hasSideEffects:
      kind === "any-hit" &&
      (uses(TERMINATES) || instructions.some((instruction) => writesMemory(module, instruction))),
    instructionCount: instructions.filter(isExecuted).length,
  };
  if ([REORDERS, FUSED_REORDERS].some(uses)) traits.reordersInvocations = true;
  if (kind === "compute" || traits.usesRayQueries) {
    const constants = evaluateConstants(module, specialization);
    if (kind === "compute") {
      traits.workgroupSize = workgroupSize(module, entry, constants);
      traits.sharedMemoryBytes = sharedMemoryBytes(module, entry, constants);
    }
    if (traits.usesRayQueries) {
      traits.queryObjectCount = queryObjectCount(module, entry, constants);
      traits.hasDynamicQueryFlags = hasDynamicQueryFlags(module, entry);
    }
  }
  const payload = kind === "closest-hit" || kind === "miss" ? incomingPayload(module, entry) : undefined;
  const payloadMembers = payload ? memberNames(module, payload.type, MAX_PAYLOAD_MEMBERS) : [];
  const sites = locate(module, entry, raySites(entry));
  const source = locateEntry(module, entry);
  return {
    traits,
    ...(source && { source }),
    ...(sites.length > 0 && { sites }),
    ...(payloadMembers.length > 0 && { payloadMembers }),
  };
}
