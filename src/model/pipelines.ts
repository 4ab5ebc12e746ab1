import type { DigestName } from "./digests.ts";

export type PipelineKind = "ray-tracing" | "compute" | "graphics";

export type ShaderKind =
  | "raygen"
  | "miss"
  | "closest-hit"
  | "any-hit"
  | "intersection"
  | "callable"
  | "compute"
  | "vertex"
  | "tessellation-control"
  | "tessellation-evaluation"
  | "geometry"
  | "fragment"
  | "task"
  | "mesh"
  | "unknown";

export interface Pipeline {
  /** Names the pipeline in binds and dispatches, and is the same in every run. */
  apiHash: bigint;
  kind: PipelineKind;
  name?: string;
  /** One record per compiled function, as a driver lists them for a profiler. */
  functions: PipelineFunction[];
  /** The program's own stages, then those of its libraries. Only a capture of API calls knows. */
  stages?: ShaderStage[];
  groups?: ShaderGroup[];
  /** `PipelineFlag` bits. */
  flags?: number;
  maxRecursionDepth?: number;
  /** Set where stack sizes were measured on shaders that rayscope had instrumented. */
  instrumented?: boolean;
  /** The digest that derives the internal hashes from the API hash, where one was recognised. */
  digest?: DigestName;
  /** The driver inlined traversal and every other shader into ray generation. */
  onePiece?: boolean;
  /** The waves that a thread trace saw from start to end, on all shader engines. */
  waveCount?: number;
  /** The sum of their lifetimes. Waves run side by side, so this exceeds the time that passed. */
  waveNs?: number;
}

export interface PipelineFunction {
  /** `rgen_0`, `chit_3`, `traversal`, `_amdgpu_cs_main` and the like. */
  name: string;
  internalHash: bigint;
  role: ShaderKind | "traversal" | "prolog";
  /** Its position in `Pipeline.stages`. */
  stage?: number;
  stackBytes?: number;
  /** The record follows RADV's layout; the capturing driver did not report such a function. */
  synthetic?: boolean;
  /** Where the GPU had its code. Pipelines that share a cached shader share this too. */
  address?: bigint;
  codeBytes?: number;
  vgprCount?: number;
  sgprCount?: number;
  /** Per wave. */
  scratchBytes?: number;
  ldsBytes?: number;
  waveSize?: number;
  /** Wave time inside it on the SIMDs traced in detail: a sample, to compare with its pipeline's other functions. */
  sampledNs?: number;
  /** How often those waves entered it, returns from calls included. */
  sampledEntryCount?: number;
}

export interface ShaderStage {
  kind: ShaderKind;
  entryPoint: string;
  /** The debug name of its module, or the source file that the module names. */
  name?: string;
  /** Of the original code. */
  codeHash?: bigint;
  stackBytes?: number;
  traits?: ShaderTraits;
  /** Where its entry point is, in a shader with debug information. */
  source?: SourceLocation;
  /** Its trace and query instructions. */
  sites?: SourceLocation[];
  /** The names of the members of the payload that it writes. An empty one is not known. */
  payloadMembers?: string[];
}

export interface SourceLocation {
  function?: string;
  /** As the compiler was given it. */
  file?: string;
  line?: number;
}

/** What the code reachable from an entry point can do. */
export interface ShaderTraits {
  tracesRays: boolean;
  usesRayQueries: boolean;
  /** An any-hit shader that can reject a candidate. */
  canIgnoreHit: boolean;
  /** An any-hit shader that does more than accept or reject: it writes a payload or memory, or ends the ray. */
  hasSideEffects: boolean;
  instructionCount: number;
  /** Set where it asks the driver to regroup invocations. */
  reordersInvocations?: boolean;
  workgroupSize?: [x: number, y: number, z: number];
  /** What a compute shader declares, without padding. */
  sharedMemoryBytes?: number;
  /** The most ray query objects that one function and the globals declare. Set with `usesRayQueries`. */
  queryObjectCount?: number;
  /** Some query starts with flags that depend on a buffer or an input. Set with `usesRayQueries`. */
  hasDynamicQueryFlags?: boolean;
}

/** Each number is a position in `Pipeline.stages`. */
export interface ShaderGroup {
  type: "general" | "triangles" | "procedural" | "unknown";
  general?: number;
  closestHit?: number;
  anyHit?: number;
  intersection?: number;
}

export function isHitGroup({ type }: ShaderGroup): boolean {
  return type === "triangles" || type === "procedural";
}

/** A shader that was inlined into traversal has no hash of its own. */
export type ListedFunction = Omit<PipelineFunction, "internalHash"> & { internalHash?: bigint };

const INLINED_PREFIXES: Partial<Record<ShaderKind, string>> = { "any-hit": "ahit", intersection: "isec" };

/** Its functions, and then the any-hit and intersection shaders that have none. */
export function allFunctions({ functions, stages = [] }: Pipeline): ListedFunction[] {
  const compiled = new Set(functions.map(({ stage }) => stage));
  const inlined = stages.flatMap(({ kind, stackBytes }, stage) =>
    INLINED_PREFIXES[kind] && !compiled.has(stage)
      ? { name: `${INLINED_PREFIXES[kind]}_${stage}`, role: kind, stage, stackBytes }
      : [],
  );
  return [...functions, ...inlined];
}

/** The same for people, without the records that are there only for an .rgp file. */
export function shownFunctions(pipeline: Pipeline): ListedFunction[] {
  return allFunctions(pipeline).filter(({ synthetic }) => !synthetic);
}

const pipelineIndexes = new WeakMap<readonly Pipeline[], { count: number; byHash: Map<bigint, Pipeline> }>();

/** Indexed, as a game has thousands of pipelines and this is asked for each dispatch. */
export function findPipeline(pipelines: readonly Pipeline[], hash: bigint | undefined): Pipeline | undefined {
  let index = pipelineIndexes.get(pipelines);
  if (index?.count !== pipelines.length) {
    const byHash = new Map(pipelines.toReversed().map((pipeline) => [pipeline.apiHash, pipeline]));
    index = { count: pipelines.length, byHash };
    pipelineIndexes.set(pipelines, index);
  }
  return hash === undefined ? undefined : index.byHash.get(hash);
}
