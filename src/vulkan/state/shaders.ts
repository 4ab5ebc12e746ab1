import type { ContentHasher } from "../../model/hashes.ts";
import type { ShaderKind, ShaderStage } from "../../model/pipelines.ts";
import type { Warning } from "../../model/warnings.ts";
import type { ValueOf } from "../../model/wire.ts";
import { type HashInput, pipelineApiHash } from "../../recorder/api-hash.ts";
import { withTag } from "../../spirv/index.ts";
import type { MessageNamed, StageSource } from "../protocol/messages.ts";
import { bytesKey } from "../protocol/readback.ts";
import type { JobPool } from "../workers/job-pool.ts";
import { type DeviceFacts, probeOptions } from "./device-facts.ts";
import { ShaderTags } from "./shader-tags.ts";
import type { StageCode, StageJob } from "./stage-code.ts";

// By the position of the bit in VkShaderStageFlagBits.
const STAGE_KINDS: readonly ShaderKind[] = [
  "vertex",
  "tessellation-control",
  "tessellation-evaluation",
  "geometry",
  "fragment",
  "compute",
  "task",
  "mesh",
  "raygen",
  "any-hit",
  "closest-hit",
  "miss",
  "intersection",
  "callable",
];

// Engines use one shader in many pipelines, and make a pipeline again for each level.
const MAX_CACHED_BYTES = 128 << 20;

interface ShaderModule {
  codeHash: bigint;
  /** Kept only where it concerns rays. */
  code?: Uint8Array;
  name?: string;
}

/** A stage of a pipeline that is about to be created. */
export interface PreparedStage {
  stage: ShaderStage;
  identity: HashInput;
  /** The program gave an identifier or a binary, and no code. */
  lacksCode: boolean;
  /** Only where its code concerns rays. `stage` is complete once this resolves. */
  change?: Promise<StageChange>;
}

export interface StageChange {
  /** The code to run instead of the program's. */
  replacement?: Uint8Array;
  /** What names it in tokens. */
  tag?: number;
  /** What will be missing from the capture if the pipeline is used. */
  warnings: Warning[];
}

function applyCode(stage: ShaderStage, { info, instrumented, problem }: StageCode, tag: number): StageChange {
  const { kind, entryPoint, codeHash } = stage;
  Object.assign(stage, info);
  stage.name ??= stage.source?.file;
  const title = `The ${kind} shader ${stage.name ?? `${entryPoint} (code hash ${codeHash?.toString(16)})`}`;
  if (instrumented) {
    const warnings = instrumented.unrecorded.map(({ code, what }) => ({
      code,
      message: `${title}: ${what} are not recorded.`,
    }));
    return { replacement: withTag(instrumented, tag), tag: instrumented.code && tag, warnings };
  }
  // Its own rays would find the slot that it failed to clear.
  const misleads = (kind === "closest-hit" || kind === "miss") && stage.traits?.tracesRays !== false;
  const loss = misleads ? ", and a ray that calls it may get the outcome of one that it traces" : "";
  const message = `${title} runs unchanged, so what it does with rays is not recorded${loss}: ${problem}`;
  return { warnings: [{ code: "shader-unchanged", message }] };
}

/** A device's shader modules, and the instrumenting of pipeline stages. */
export class ShaderTable {
  readonly #facts: DeviceFacts;
  readonly #hash: ContentHasher;
  readonly #pool: JobPool;
  readonly #modules = new Map<bigint, ShaderModule>();
  readonly #tags = new ShaderTags();
  /** By content, the latest used last. */
  readonly #cache = new Map<string, { result: Promise<StageCode>; sizeBytes: number }>();
  #cachedBytes = 0;

  constructor(facts: DeviceFacts, hash: ContentHasher, pool: JobPool) {
    this.#facts = facts;
    this.#hash = hash;
    this.#pool = pool;
  }

  onCreated({ handle, code, concernsRays }: MessageNamed<"moduleCreated">): void {
    this.#modules.set(handle, this.#describe(code, concernsRays));
  }

  onDestroyed(handle: bigint): void {
    this.#modules.delete(handle);
  }

  setName(handle: bigint, name: string): void {
    const module = this.#modules.get(handle);
    if (module) module.name = name;
  }

  prepare(source: ValueOf<typeof StageSource>, allowEarlyTests: boolean): PreparedStage {
    const { entryPoint } = source;
    const kind = STAGE_KINDS[31 - Math.clz32(source.stageBit)] ?? "unknown";
    const module =
      source.code.length > 0
        ? this.#describe(source.code, source.codeConcernsRays)
        : this.#modules.get(source.module);
    const stage: ShaderStage = {
      kind,
      entryPoint,
      name: source.name || module?.name,
      codeHash: module?.codeHash,
    };
    const constants = source.constants.toSorted((a, b) => a.id - b.id);
    const values = constants.map(({ id, value }) => [id, bytesKey(value)]);
    const prepared = { stage, identity: [kind, entryPoint, module?.codeHash, values], lacksCode: !module };
    if (!module?.code) return prepared;

    const key = JSON.stringify([kind, entryPoint, String(module.codeHash), values, allowEarlyTests]);
    const result = this.#instrument(key, {
      code: module.code,
      entry: { name: entryPoint, kind },
      constants: new Map(constants.map(({ id, value }) => [id, value.slice()])),
      controlAddress: this.#facts.controlAddress,
      allowEarlyTests,
      ...probeOptions(this.#facts),
      checksPayload: this.#facts.checksPayloads,
      hasFragmentStores: this.#facts.hasFragmentStores,
      hasViews: this.#facts.hasMultiview,
    });
    const tag = this.#tags.of(pipelineApiHash(prepared.identity));
    return { ...prepared, change: result.then((code) => applyCode(stage, code, tag)) };
  }

  #instrument(key: string, job: StageJob): Promise<StageCode> {
    const sizeBytes = job.code.length;
    const entry = this.#cache.get(key) ?? {
      result: this.#pool.run("instrumentStage", job, sizeBytes),
      sizeBytes,
    };
    if (!this.#cache.delete(key)) this.#cachedBytes += sizeBytes;
    this.#cache.set(key, entry);
    for (const [oldKey, old] of this.#cache) {
      if (this.#cachedBytes <= MAX_CACHED_BYTES) break;
      this.#cache.delete(oldKey);
      this.#cachedBytes -= old.sizeBytes;
    }
    return entry.result;
  }

  #describe(code: Uint8Array, concernsRays: boolean): ShaderModule {
    return { codeHash: this.#hash([code]), code: concernsRays ? code.slice() : undefined };
  }
}
