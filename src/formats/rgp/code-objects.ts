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

export interface CodeObject {
  internalHash: bigint;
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

export function readCodeObject({ symbols, metadata }: ElfImage): CodeObject {
  const pipeline = lookUp(metadata, "amdpal.pipelines", 0);
  const hash = lookUp(pipeline, ".internal_pipeline_hash", 0);
  if (typeof hash !== "bigint" && !isCount(hash)) throw new InputError("its metadata has no hash");
  const internalHash = BigInt.asUintN(64, BigInt(hash));
  const symbolsByName = new Map(symbols.map((symbol) => [symbol.name, symbol]));
  const describe = (name: string, role: Role, ...sources: unknown[]): PipelineFunction => {
    const described: PipelineFunction = { name, internalHash, role };
    const stage = /^[a-z]+_(\d{1,9})$/.exec(name)?.[1];
    if (stage) described.stage = Number(stage);
    for (const [figure, key] of FIGURE_KEYS) {
      const value = sources.map((source) => lookUp(source, key)).find(isCount);
      if (value !== undefined) described[figure] = value;
    }
    const symbol = symbolsByName.get(name);
    if (symbol) described.address = symbol.offset;
    if (symbol?.sizeBytes) described.codeBytes = symbol.sizeBytes;
    if (lookUp(metadata, PROVENANCE_KEY, "synthetic") === true) described.synthetic = true;
    return described;
  };
  const hardwareStage = (key: unknown): unknown =>
    typeof key === "string" ? lookUp(pipeline, ".hardware_stages", key) : undefined;

  const rayFunctions = entriesOf(lookUp(pipeline, ".shader_functions")).map(([name, figures]) => {
    const subtype = lookUp(figures, ".shader_subtype");
    const role = SUBTYPES.find((row) => row[1] === subtype)?.[0] ?? "prolog";
    return describe(name, role, figures, hardwareStage(".cs"));
  });
  const shaders = API_STAGES.flatMap(([role, apiStage]) => {
    const figures = hardwareStage(lookUp(pipeline, ".shaders", apiStage, ".hardware_mapping", 0));
    const name = lookUp(figures, ".entry_point");
    return typeof name === "string" ? [describe(name, role, figures)] : [];
  });
  const instrumented = lookUp(metadata, PROVENANCE_KEY, "instrumented") === true;
  if (rayFunctions.length > 0)
    return { internalHash, instrumented, kind: "ray-tracing", functions: rayFunctions };
  const kind = shaders[0]?.role === "compute" ? "compute" : "graphics";
  return { internalHash, instrumented, kind, functions: shaders };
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
    "amdpal.version": [2, 1],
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
