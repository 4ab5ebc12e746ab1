import type { ShaderKind } from "../model/pipelines.ts";
import { encode, encodeString, type Instruction } from "./binary.ts";
import { Editor } from "./editor.ts";
import {
  HIT_OBJECT_CALLS,
  HIT_OBJECT_TRACES,
  isIndifferentToEarlyTests,
  MOTION_TRACES,
  PLAIN_TRACES,
  usesRayQueries,
} from "./effects.ts";
import { type EntryName, findEntryPoint } from "./entry-point.ts";
import {
  AddressingModel,
  Capability,
  ExecutionMode,
  ExecutionModel,
  MemoryModel,
  NONE,
  Op,
  Version,
} from "./grammar.ts";
import { Module } from "./module.ts";
import { recordQueries } from "./queries.ts";
import { RayMemory } from "./ray-memory.ts";
import type { Rewrite } from "./ray-start.ts";
import { TlasWords } from "./tlas-words.ts";
import {
  clearSlotBefore,
  countCallOnEntry,
  knowsGeometryIndex,
  recordOutcomeOnEntry,
  recordTraces,
} from "./traces.ts";

/** Something that a shader does and a capture will lack. */
export interface Unrecorded {
  code: string;
  /** A plural noun phrase, to go before "are not recorded". */
  what: string;
}

export interface InstrumentedShader {
  /** Absent where the shader needs no change. */
  code?: Uint8Array;
  unrecorded: Unrecorded[];
}

export interface InstrumentOptions {
  /**
   * Set for a fragment shader whose pipeline cannot use alpha to coverage. It then keeps the early depth test
   * that recording would cost it, provided that its own code cannot tell.
   */
  allowEarlyTests?: boolean;
}

/** The stages whose invocations have a launch index. */
const QUERY_STAGES = new Set<ShaderKind>([
  "compute",
  "fragment",
  "raygen",
  "miss",
  "closest-hit",
  "any-hit",
  "intersection",
  "callable",
]);

/**
 * Rewrites one entry point so that it records its rays, and drops the module's other entry points.
 * `controlAddress` is the device address of the block that `ControlWord` lays out.
 */
export function instrumentShader(
  code: Uint8Array,
  entryName: EntryName,
  controlAddress: bigint,
  options: InstrumentOptions = {},
): InstrumentedShader {
  const module = new Module(code);
  const entry = findEntryPoint(module, entryName);
  const { kind } = entry;
  const sitesOf = (...kinds: Set<number>[]): Instruction[] =>
    entry.instructions.filter(({ op }) => kinds.some((ops) => ops.has(op)));
  const traces = sitesOf(PLAIN_TRACES);
  const motionTraces = sitesOf(MOTION_TRACES);
  const hitObjectUses = sitesOf(HIT_OBJECT_TRACES, HIT_OBJECT_CALLS);
  const unrecordedSites = [...motionTraces, ...hitObjectUses];
  const hasQueries = usesRayQueries(entry);
  const recordsQueries = hasQueries && QUERY_STAGES.has(kind);
  const endsRays = kind === "closest-hit" || kind === "miss";
  const countsCalls = kind === "any-hit" || kind === "intersection";

  const unrecorded: Unrecorded[] = [];
  if (motionTraces.length > 0)
    unrecorded.push({ code: "motion-traces", what: "rays traced with motion blur" });
  if (hitObjectUses.length > 0)
    unrecorded.push({ code: "hit-objects", what: "rays traced or shaded through hit objects" });
  if (hasQueries && !recordsQueries)
    unrecorded.push({ code: "query-stage", what: `ray queries in ${kind} shaders` });
  if (kind === "closest-hit" && !knowsGeometryIndex(module)) {
    unrecorded.push({
      code: "geometry-index",
      what: "the geometry indices of hits in SPV_NV_ray_tracing shaders",
    });
  }
  if (!endsRays && !countsCalls && !recordsQueries && traces.length + unrecordedSites.length === 0)
    return { unrecorded };

  const editor = new Editor(module, entry);
  const rewrite: Rewrite = {
    editor,
    memory: new RayMemory(editor, controlAddress),
    tlasWords: new TlasWords(editor),
  };
  if (endsRays) rewrite.parent = recordOutcomeOnEntry(rewrite);
  if (countsCalls) countCallOnEntry(rewrite);
  recordTraces(rewrite, traces);
  clearSlotBefore(rewrite, unrecordedSites);
  if (recordsQueries) recordQueries(rewrite);
  if (kind === "fragment" && options.allowEarlyTests && isIndifferentToEarlyTests(module, entry)) {
    editor.addExecutionMode(ExecutionMode.EarlyFragmentTests);
  }
  if (rewrite.tlasWords.metUnknown) {
    unrecorded.push({
      code: "tlas-unknown",
      what: "the structures of rays whose TLAS comes from neither a descriptor binding nor an address",
    });
  }
  return { code: editor.write(), unrecorded };
}

/** A closest-hit shader named "main" that only records, for hit groups that have none. */
export function emptyClosestHitShader(controlAddress: bigint): Uint8Array {
  const [voidType, functionType, main, label, bound] = [1, 2, 3, 4, 5];
  const empty = encode({ version: Version.v1_4, generator: 0, bound }, [
    { op: Op.Capability, operands: [Capability.RayTracingKHR] },
    { op: Op.Extension, operands: encodeString("SPV_KHR_ray_tracing") },
    { op: Op.MemoryModel, operands: [AddressingModel.Logical, MemoryModel.GLSL450] },
    { op: Op.EntryPoint, operands: [ExecutionModel.ClosestHitKHR, main, ...encodeString("main")] },
    { op: Op.TypeVoid, operands: [voidType] },
    { op: Op.TypeFunction, operands: [functionType, voidType] },
    { op: Op.Function, operands: [voidType, main, NONE, functionType] },
    { op: Op.Label, operands: [label] },
    { op: Op.Return, operands: [] },
    { op: Op.FunctionEnd, operands: [] },
  ]);
  return instrumentShader(empty, { name: "main", kind: "closest-hit" }, controlAddress).code as Uint8Array;
}
