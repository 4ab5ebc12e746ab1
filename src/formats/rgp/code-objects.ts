// Translates between a code object's metadata and the model's functions.
import { InputError } from "../../model/errors.ts";
import type { Pipeline, PipelineFunction, PipelineKind } from "../../model/pipelines.ts";
import { type ElfImage, encodeElf } from "./elf.ts";

type Role = PipelineFunction["role"];

const SUBTYPES: [Role, subtype: string][] = [
  ["raygen", "RayGeneration"],
  ["miss", "Miss"],
  ["closest-hit", "ClosestHit"],
  ["any-hit", "AnyHit"],
  ["intersection", "Intersection"],
  ["callable", "Callable"],
  ["traversal", "Traversal"],
  ["prolog", "Unknown"],
  ["prolog", "LaunchKernel"],
];

/** Ray tracing functions run as the first of these. A driver may choose other hardware stages. */
const API_STAGES: [Role, apiStage: string, usualHardwareStage: string][] = [
  ["compute", ".compute", ".cs"],
  ["vertex", ".vertex", ".vs"],
  ["tessellation-control", ".hull", ".hs"],
  ["tessellation-evaluation", ".domain", ".es"],
  ["geometry", ".geometry", ".gs"],
  ["fragment", ".pixel", ".ps"],
  ["task", ".task", ".cs"],
  ["mesh", ".mesh", ".gs"],
];

const FIGURE_KEYS = [
  ["stackBytes", ".stack_frame_size_in_bytes"],
  ["sgprCount", ".sgpr_count"],
  ["vgprCount", ".vgpr_count"],
  ["scratchBytes", ".scratch_memory_size"],
  ["waveSize", ".wavefront_size"],
  ["ldsBytes", ".lds_size"],
] as const;

/** A key of rayscope's own, for what keeps its records from passing as a driver's. */
const PROVENANCE_KEY = "rayscope";

/** What RADV and rayscope write. AMD's compilers are past it. */
const RADV_METADATA_VERSION = [2, 1];
const DEFAULT_WAVE_SIZE = 64;

export interface HashPair {
  internalHash: bigint;
  internalHashHigh: bigint;
}

export interface CodeObject extends HashPair {
  /** The metadata is that of AMD's own driver. */
  isPal: boolean;
  kind: PipelineKind;
  instrumented: boolean;
  /** Each `address` counts from where the object was loaded. */
  functions: PipelineFunction[];
}

/** Looks a path up in metadata of any shape. */
function lookUp(value: unknown, ...path: (string | number)[]): unknown {
  return path.reduce(
    (parent, key) =>
      parent instanceof Object && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined,
    value,
  );
}

function entriesOf(value: unknown): [string, unknown][] {
  return value instanceof Object ? Object.entries(value) : [];
}

function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

/** AMD's driver gives all objects of a ray tracing pipeline one first half, so the second tells them apart. */
export function objectHash({ internalHash, internalHashHigh }: HashPair, isPal: boolean): bigint {
  return (isPal && internalHashHigh) || internalHash;
}

function readHashes(pipeline: unknown): HashPair {
  const [internalHash, internalHashHigh = 0n] = [0, 1].map((half) => {
    const hash = lookUp(pipeline, ".internal_pipeline_hash", half);
    return typeof hash === "bigint" || isCount(hash) ? BigInt.asUintN(64, BigInt(hash)) : undefined;
  });
  if (internalHash === undefined) throw new InputError("its metadata has no hash");
  return { internalHash, internalHashHigh };
}

/** RADV's `chit_3` counts the program's stages from 0, and the `_chit_4` of AMD's open compiler from 1. */
function stageOf(name: string): number | undefined {
  const [, fromZero, fromOne] =
    /^(?:[a-z]+_(\d{1,9})|_(?:rgen|sect|ahit|chit|miss|call)_([1-9]\d{0,8}))$/.exec(name) ?? [];
  return fromZero ? Number(fromZero) : fromOne ? Number(fromOne) - 1 : undefined;
}

function roleOf(figures: unknown): Role | undefined {
  const subtype = lookUp(figures, ".shader_subtype");
  return subtype === "Unknown" ? undefined : SUBTYPES.find((row) => row[1] === subtype)?.[0];
}

export function readCodeObject({ symbols, metadata }: ElfImage): CodeObject {
  const pipeline = lookUp(metadata, "amdpal.pipelines", 0);
  const hashes = readHashes(pipeline);
  const isPal = RADV_METADATA_VERSION.some((part, at) => lookUp(metadata, "amdpal.version", at) !== part);
  const symbolsByName = new Map(symbols.map((symbol) => [symbol.name, symbol]));
  const describe = (name: string, role: Role, ...sources: unknown[]): PipelineFunction => {
    const described: PipelineFunction = { name, internalHash: objectHash(hashes, isPal), role };
    const stage = stageOf(name);
    if (stage !== undefined) described.stage = stage;
    for (const [figure, key] of FIGURE_KEYS) {
      const value = sources.map((source) => lookUp(source, key)).find(isCount);
      if (value !== undefined) described[figure] = value;
    }
    // AMD's compilers give scratch per thread.
    if (isPal && described.scratchBytes) described.scratchBytes *= described.waveSize ?? DEFAULT_WAVE_SIZE;
    const symbol = symbolsByName.get(name);
    if (symbol) described.address = symbol.offset;
    if (symbol?.sizeBytes) described.codeBytes = symbol.sizeBytes;
    if (lookUp(metadata, PROVENANCE_KEY, "synthetic") === true) described.synthetic = true;
    return described;
  };
  const hardwareStage = (key: unknown): unknown => lookUp(pipeline, ".hardware_stages", `${key}`);

  const rayFunctions = entriesOf(lookUp(pipeline, ".shader_functions")).flatMap(([name, figures]) => {
    // AMD's compilers list the subroutines of any shader here.
    const role = roleOf(figures) ?? (isPal ? undefined : "prolog");
    return role ? [describe(name, role, figures, hardwareStage(".cs"))] : [];
  });
  const shaders = API_STAGES.flatMap(([role, apiStage]) => {
    const shader = lookUp(pipeline, ".shaders", apiStage);
    const mapping = lookUp(shader, ".hardware_mapping", 0);
    if (typeof mapping !== "string") return [];
    const figures = hardwareStage(mapping);
    const usualName = `_amdgpu_${mapping.slice(1)}_main`;
    const name = [
      lookUp(figures, ".entry_point_symbol"),
      lookUp(figures, ".entry_point"),
      symbolsByName.get(usualName)?.name,
    ].find((each) => typeof each === "string");
    return name === undefined ? [] : [describe(name, roleOf(shader) ?? role, figures)];
  });
  // RADV repeats a ray tracing function as the object's entry point.
  const entries = shaders.filter(({ name }) => !rayFunctions.some((other) => other.name === name));
  const functions = [...(isPal || rayFunctions.length === 0 ? entries : []), ...rayFunctions];
  const instrumented = lookUp(metadata, PROVENANCE_KEY, "instrumented") === true;
  return { ...hashes, isPal, instrumented, kind: kindOf(functions), functions };
}

function kindOf(functions: readonly PipelineFunction[]): PipelineKind {
  if (functions.some(({ role }) => SUBTYPES.some((row) => row[0] === role))) return "ray-tracing";
  return functions[0]?.role === "compute" ? "compute" : "graphics";
}

function figuresOf(shader: PipelineFunction, omitted: "stackBytes" | "waveSize"): object {
  const kept = FIGURE_KEYS.filter(([figure]) => figure !== omitted);
  return Object.fromEntries(kept.map(([figure, key]) => [key, shader[figure]]));
}

/** The image for the functions of a pipeline that share an internal hash. Figures that are not known are left out. */
export function encodeCodeObject(
  pipeline: Pipeline,
  internalHash: bigint,
  functions: readonly PipelineFunction[],
): Uint8Array {
  const hashPair = [internalHash, internalHash];
  const shaders: Record<string, object> = {};
  const hardwareStages: Record<string, object> = {};
  const rayFunctions: Record<string, object> = {};
  for (const shader of functions) {
    const [, apiStage, usualStage] = API_STAGES.find(([role]) => role === shader.role) ?? API_STAGES[0];
    const namedStage = /^_amdgpu_(\w\w)_main$/.exec(shader.name)?.[1];
    const hardwareStage = namedStage ? `.${namedStage}` : usualStage;
    shaders[apiStage] = { ".api_shader_hash": [internalHash, 0], ".hardware_mapping": [hardwareStage] };
    hardwareStages[hardwareStage] = { ".entry_point": shader.name, ...figuresOf(shader, "stackBytes") };
    rayFunctions[shader.name] = {
      ".shader_subtype": SUBTYPES.find(([role]) => role === shader.role)?.[1],
      ".api_shader_hash": hashPair,
      ...figuresOf(shader, "waveSize"),
    };
  }
  return encodeElf([...new Set(functions.map(({ name }) => name))], {
    "amdpal.version": RADV_METADATA_VERSION,
    "amdpal.pipelines": [
      {
        ".spill_threshold": 0xffff,
        ".user_data_limit": 32,
        ".shaders": shaders,
        ".hardware_stages": hardwareStages,
        ".internal_pipeline_hash": hashPair,
        ".api": "Vulkan",
        ".shader_functions": pipeline.kind === "ray-tracing" ? rayFunctions : undefined,
      },
    ],
    [PROVENANCE_KEY]: {
      synthetic: functions.some(({ synthetic }) => synthetic),
      instrumented: pipeline.instrumented ?? false,
    },
  });
}
