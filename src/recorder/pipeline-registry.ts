import { type DigestName, internalHash } from "../model/digests.ts";
import type { Pipeline, PipelineFunction, ShaderKind, ShaderStage } from "../model/pipelines.ts";

export interface PipelineDescription extends Omit<Pipeline, "functions" | "stages"> {
  stages: ShaderStage[];
  /** A library is only a part of other pipelines, and gets no records. */
  library?: boolean;
}

export interface RegistryOptions {
  /** What internal hashes are derived with. SHA-1 by default. */
  digest?: DigestName;
  /** Whether a driver really compiled `traversal` and the prolog. By default they are marked synthetic. */
  driverFunctions?: boolean;
}

// Any-hit and intersection shaders have no prefix, because they are inlined into traversal.
const NAME_PREFIXES: Partial<Record<ShaderKind, string>> = {
  raygen: "rgen",
  miss: "miss",
  "closest-hit": "chit",
  callable: "call",
};

/** The name of a compute shader, and of the prolog that starts ray generation. */
const COMPUTE_ENTRY = "_amdgpu_cs_main";

/** The live pipelines, each with the function records that a profiler joins to binds by API hash. */
export class PipelineRegistry {
  readonly #options: RegistryOptions;
  // A program may create the same pipeline twice, and destroy one.
  readonly #entries = new Map<bigint, { pipeline: Pipeline; references: number }>();

  constructor(options: RegistryOptions = {}) {
    this.#options = options;
  }

  register({ library, ...description }: PipelineDescription): Pipeline | undefined {
    if (library) return undefined;
    const { apiHash, kind, stages, onePiece } = description;
    const { digest = "sha1" } = this.#options;
    const entry = this.#entries.get(apiHash) ?? {
      pipeline:
        kind === "ray-tracing"
          ? { ...description, digest, functions: this.#rayTracingFunctions(apiHash, stages, onePiece) }
          : { ...description, functions: plainFunctions(description) },
      references: 0,
    };
    entry.references++;
    this.#entries.set(apiHash, entry);
    return entry.pipeline;
  }

  destroy(apiHash: bigint): void {
    const entry = this.#entries.get(apiHash);
    if (entry && --entry.references === 0) this.#entries.delete(apiHash);
  }

  get(apiHash: bigint): Pipeline | undefined {
    return this.#entries.get(apiHash)?.pipeline;
  }

  list(): Pipeline[] {
    return [...this.#entries.values()].map((entry) => entry.pipeline);
  }

  #rayTracingFunctions(apiHash: bigint, stages: ShaderStage[], onePiece = false): PipelineFunction[] {
    const hashOf = (index: number): bigint => internalHash(apiHash, index, this.#options.digest);
    const mark = this.#options.driverFunctions ? {} : { synthetic: true };
    const functions = stages.flatMap(({ kind, stackBytes }, stage): PipelineFunction[] => {
      const prefix = NAME_PREFIXES[kind];
      if (!prefix || (onePiece && kind !== "raygen")) return [];
      return [{ name: `${prefix}_${stage}`, internalHash: hashOf(stage), role: kind, stage, stackBytes }];
    });
    let next = stages.length;
    if (!onePiece) {
      const stackBytes = traversalStackBytes(stages);
      functions.push({
        name: "traversal",
        internalHash: hashOf(next++),
        role: "traversal",
        stackBytes,
        ...mark,
      });
    }
    functions.push({
      name: COMPUTE_ENTRY,
      internalHash: hashOf(next),
      role: "prolog",
      stackBytes: 0,
      ...mark,
    });
    return functions;
  }
}

/** A compute or graphics pipeline has one record, under its API hash. Its last stage stands for all of them. */
function plainFunctions({ apiHash, kind, stages }: PipelineDescription): PipelineFunction[] {
  const role = stages.at(-1)?.kind ?? (kind === "compute" ? kind : "vertex");
  const name = kind === "compute" ? COMPUTE_ENTRY : kind;
  return [{ name, internalHash: apiHash, role, ...(stages.length > 0 && { stage: stages.length - 1 }) }];
}

/** The largest any-hit plus the largest intersection shader, as one can call the other. */
function traversalStackBytes(stages: ShaderStage[]): number | undefined {
  const largest = (kind: ShaderKind): number =>
    stages.reduce(
      (most, stage) => (stage.kind === kind ? Math.max(most, stage.stackBytes ?? Number.NaN) : most),
      0,
    );
  const total = largest("any-hit") + largest("intersection");
  return Number.isNaN(total) ? undefined : total;
}
