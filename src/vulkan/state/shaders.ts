import { viewOf } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import type { ContentHasher } from "../../model/hashes.ts";
import type { ShaderKind, ShaderStage } from "../../model/pipelines.ts";
import { type HashInput, pipelineApiHash } from "../../recorder/api-hash.ts";
import { type ClockOptions, inspectShader, instrumentShader, withTag } from "../../spirv/index.ts";
import { bytesKey, type Fields } from "../protocol/fields.ts";
import type { DeviceFacts } from "./device-facts.ts";
import { ShaderTags } from "./shader-tags.ts";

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

const OP_CAPABILITY = 0x00020011;
const SPIRV_HEADER_BYTES = 20;
// RayQueryProvisionalKHR, RayQueryKHR, RayTracingKHR, RayTracingNV and RayTracingProvisionalKHR.
const RAY_CAPABILITIES = [4471, 4472, 4479, 5340, 5353];

/** Capabilities come first in a module, so this is quick for the many shaders that have nothing to do with rays. */
export function concernsRays(code: Uint8Array): boolean {
  const view = viewOf(code);
  for (
    let at = SPIRV_HEADER_BYTES;
    at + 8 <= code.length && view.getUint32(at, true) === OP_CAPABILITY;
    at += 8
  ) {
    if (RAY_CAPABILITIES.includes(view.getUint32(at + 4, true))) return true;
  }
  return false;
}

/** How a stage is timed; not at all on a device without a clock. */
export function clockOptions(facts: DeviceFacts, kind: ShaderKind): ClockOptions | undefined {
  if (!facts.hasShaderClock) return undefined;
  return { subgroupOperations: ((facts.subgroupStages >>> STAGE_KINDS.indexOf(kind)) & 1) === 1 };
}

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
  /** The code to run instead of the program's. */
  replacement?: Uint8Array;
  /** What names it in tokens. */
  tag?: number;
  /** The program gave an identifier or a binary, and no code. */
  lacksCode?: boolean;
  /** What will be missing from the capture if the pipeline is used. */
  gaps: { code: string; message: string }[];
}

/** A device's shader modules, and the instrumenting of pipeline stages. */
export class ShaderTable {
  readonly #facts: DeviceFacts;
  readonly #hash: ContentHasher;
  readonly #modules = new Map<bigint, ShaderModule>();
  readonly #tags = new ShaderTags();

  constructor(facts: DeviceFacts, hash: ContentHasher) {
    this.#facts = facts;
    this.#hash = hash;
  }

  onCreated(fields: Fields): void {
    this.#modules.set(fields.u64(), this.#describe(fields.blob()));
  }

  onDestroyed(handle: bigint): void {
    this.#modules.delete(handle);
  }

  setName(handle: bigint, name: string): void {
    const module = this.#modules.get(handle);
    if (module) module.name = name;
  }

  readStage(fields: Fields, allowEarlyTests: boolean): PreparedStage {
    const kind = STAGE_KINDS[31 - Math.clz32(fields.u32())];
    const [entryPoint, handle, chained, chainedName] = [
      fields.text(),
      fields.u64(),
      fields.blob(),
      fields.text(),
    ];
    const constants = fields.list(() => [fields.u32(), fields.blob()] as const).sort(([a], [b]) => a - b);
    const module = chained.length > 0 ? this.#describe(chained) : this.#modules.get(handle);
    const stage: ShaderStage = {
      kind,
      entryPoint,
      name: chainedName || module?.name,
      codeHash: module?.codeHash,
    };
    const identity = [
      kind,
      entryPoint,
      module?.codeHash,
      constants.map(([id, value]) => [id, bytesKey(value)]),
    ];
    const prepared: PreparedStage = { stage, identity, lacksCode: !module, gaps: [] };
    if (!module?.code) return prepared;

    const entry = { name: entryPoint, kind };
    const title = (): string =>
      `The ${kind} shader ${stage.name ?? `${entryPoint} (code hash ${module.codeHash.toString(16)})`}`;
    try {
      const { traits } = Object.assign(stage, inspectShader(module.code, entry, new Map(constants)));
      stage.name ??= stage.source?.file;
      if (kind === "fragment" && traits.usesRayQueries && !this.#facts.hasFragmentStores) {
        throw new InputError("this device cannot store from fragment shaders");
      }
      const instrumented = instrumentShader(module.code, entry, this.#facts.controlAddress, {
        allowEarlyTests,
        clock: clockOptions(this.#facts, kind),
      });
      prepared.tag = instrumented.code && this.#tags.of(pipelineApiHash(identity));
      prepared.replacement = withTag(instrumented, prepared.tag ?? 0);
      prepared.gaps = instrumented.unrecorded.map(({ code, what }) => ({
        code,
        message: `${title()}: ${what} are not recorded.`,
      }));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // Its own rays would find the slot that it failed to clear.
      const misleads = (kind === "closest-hit" || kind === "miss") && stage.traits?.tracesRays !== false;
      const loss = misleads ? ", and a ray that calls it may get the outcome of one that it traces" : "";
      const message = `${title()} runs unchanged, so what it does with rays is not recorded${loss}: ${error.message}`;
      prepared.gaps = [{ code: "shader-unchanged", message }];
    }
    return prepared;
  }

  #describe(code: Uint8Array): ShaderModule {
    return { codeHash: this.#hash([code]), code: concernsRays(code) ? new Uint8Array(code) : undefined };
  }
}
