import type { ShaderKind } from "../model/pipelines.ts";
import { constantPosition, encode, encodeString } from "./binary.ts";
import { Editor } from "./editor.ts";
import {
  CALLABLE_CALLS,
  HIT_OBJECT_CALLS,
  instructionsOf,
  isIndifferentToEarlyTests,
  MOTION_TRACES,
  raySites,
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
import { TAG_SHIFT } from "./ray-buffer.ts";
import { Rewrite } from "./rewrite.ts";
import { recordStage } from "./stages.ts";
import { recordTraces } from "./traces.ts";

/** Something that a shader does and a capture will lack. */
export interface Unrecorded {
  code: string;
  /** A plural noun phrase, to go before "are not recorded". */
  what: string;
}

export interface InstrumentedShader {
  /** Absent where the shader needs no change. */
  code?: Uint8Array;
  /** Where `withTag` changes the code. */
  tagWord?: number;
  unrecorded: Unrecorded[];
}

export interface InstrumentOptions {
  /**
   * Set for a fragment shader whose pipeline cannot use alpha to coverage. It then keeps the early depth test
   * that recording would cost it, provided that its own code cannot tell.
   */
  allowEarlyTests?: boolean;
  /** Set on a device with multiview. The z of a fragment's launch is then its view. */
  hasViews?: boolean;
  /** Times the shader with the subgroup clock. The stages of a pipeline must all have it, or none. */
  isTimed?: boolean;
  /** On by default. Not for a CPU, where skipped code costs little and compiling costs much. */
  allowTwin?: boolean;
  /** On by default. With neither this nor a clock, no probe follows a shader's own code. */
  checksPayload?: boolean;
}

const CALLED_FOR_RAYS = new Set<ShaderKind>(["miss", "closest-hit", "any-hit", "intersection"]);
/** The stages whose invocations have a launch index. */
const RAY_STAGES = new Set<ShaderKind>([...CALLED_FOR_RAYS, "compute", "fragment", "raygen", "callable"]);

/**
 * Rewrites one entry point so that it records its rays, and drops the module's other entry points.
 * `controlAddress` is the device address of the block that `ControlWord` lays out.
 */
export function instrumentShader(
  code: Uint8Array | Module,
  entryName: EntryName,
  controlAddress: bigint,
  options: InstrumentOptions = {},
): InstrumentedShader {
  const module = Module.from(code);
  const entry = findEntryPoint(module, entryName);
  const { kind } = entry;
  const hasQueries = usesRayQueries(entry);
  if (!RAY_STAGES.has(kind)) {
    return {
      unrecorded: hasQueries ? [{ code: "query-stage", what: `ray queries in ${kind} shaders` }] : [],
    };
  }
  const isCalledForRays = CALLED_FOR_RAYS.has(kind) || (kind === "callable" && options.isTimed);
  if (
    !isCalledForRays &&
    raySites(entry).length + instructionsOf(entry, HIT_OBJECT_CALLS, CALLABLE_CALLS).length === 0
  )
    return { unrecorded: [] };

  const unrecorded: Unrecorded[] = [];
  if (instructionsOf(entry, MOTION_TRACES).length > 0)
    unrecorded.push({ code: "motion-traces", what: "the times of rays with motion blur" });
  if (kind === "closest-hit" && !module.knowsGeometryIndex) {
    unrecorded.push({
      code: "geometry-index",
      what: "the geometry indices of hits in SPV_NV_ray_tracing shaders",
    });
  }

  const editor = new Editor(module, entry);
  if (kind === "fragment" && options.hasViews) editor.enableViews();
  const rewrite = new Rewrite(editor, controlAddress, options);
  recordStage(rewrite, options);
  recordTraces(rewrite);
  recordQueries(rewrite);
  if (kind === "fragment" && options.allowEarlyTests && isIndifferentToEarlyTests(module, entry)) {
    editor.addExecutionMode(ExecutionMode.EarlyFragmentTests);
  }
  if (rewrite.tlasWords.metUnknown) {
    unrecorded.push({
      code: "tlas-unknown",
      what: "the structures of rays whose TLAS comes from neither a descriptor binding nor an address",
    });
  }
  const rewritten = editor.write();
  return { code: rewritten, tagWord: constantPosition(rewritten, rewrite.tag.id), unrecorded };
}

/** The rewritten code, with a number from 1 to `MAX_TAG` that names the shader in tokens. Without one it writes 0. */
export function withTag({ code, tagWord }: InstrumentedShader, tag: number): Uint8Array | undefined {
  if (!code || tagWord === undefined) return code;
  const tagged = new Uint8Array(code);
  new Uint32Array(tagged.buffer)[tagWord] = tag << TAG_SHIFT;
  return tagged;
}

/** A closest-hit shader named "main" that only records, for hit groups that have none. */
export function emptyClosestHitShader(controlAddress: bigint, options?: InstrumentOptions): Uint8Array {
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
  return instrumentShader(empty, { name: "main", kind: "closest-hit" }, controlAddress, options)
    .code as Uint8Array;
}
