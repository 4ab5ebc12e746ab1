// Joins the three tables of an .rgp file into pipelines, and finds the functions at an address.
import { decodeCString } from "../../model/bytes.ts";
import { lastAtOrBelow } from "../../model/collections.ts";
import { hex64 } from "../../model/common.ts";
import { DIGESTS, type DigestName, internalHash } from "../../model/digests.ts";
import type { Pipeline, PipelineFunction } from "../../model/pipelines.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { type HashPair, objectHash } from "./code-objects.ts";
import type { Profile } from "./profile.ts";
import { LOAD_EVENT_KIND } from "./records.ts";

/** A function where the GPU had it. Addresses have 48 bits, so numbers hold them exactly. */
export interface LoadedCode {
  start: number;
  end: number;
  pipeline: Pipeline;
  function: PipelineFunction;
}

export class CodeMap {
  /** By rising start. Each entry lists the functions that share one start. */
  readonly #places: LoadedCode[][] = [];

  constructor(loaded: readonly LoadedCode[]) {
    for (const code of loaded.toSorted((a, b) => a.start - b.start)) {
      const last = this.#places.at(-1);
      if (last?.[0].start === code.start) last.push(code);
      else this.#places.push([code]);
    }
  }

  /** Where pipelines share the code, that of `boundHash` is meant; failing that, the address decides nothing. */
  find(address: number, boundHash: bigint | undefined): LoadedCode | undefined {
    const sharers = this.#places[lastAtOrBelow(this.#places, address, (place) => place[0].start)] ?? [];
    const code =
      sharers.find(({ pipeline }) => pipeline.apiHash === boundHash) ??
      (sharers.every(({ pipeline }) => pipeline === sharers[0].pipeline) ? sharers[0] : undefined);
    return code && address < code.end ? code : undefined;
  }
}

export function readPipelines(
  file: Profile,
  log: WarningLog,
): { pipelines: Map<bigint, Pipeline>; code: CodeMap } {
  const hashOf = (record: HashPair): bigint => objectHash(record, file.dialect === "pal");
  // A hash can be listed twice, for two pipelines made from the same inputs. They are one pipeline here.
  const objects = new Map(file.codeObjects.map((object) => [hashOf(object), object]));
  const bases = new Map<bigint, Set<bigint>>();
  for (const event of file.loaderEvents) {
    if (event.kind !== LOAD_EVENT_KIND || event.address === 0n) continue;
    bases.set(hashOf(event), (bases.get(hashOf(event)) ?? new Set<bigint>()).add(event.address));
  }
  const pipelines = new Map<bigint, Pipeline>();
  const joined = new Set<string>();
  const loaded: LoadedCode[] = [];

  const join = (apiHash: bigint, hash: bigint, name: string): void => {
    if (joined.has(`${apiHash} ${hash}`)) return;
    joined.add(`${apiHash} ${hash}`);
    const object = objects.get(hash);
    const kind = object?.kind ?? (apiHash === hash ? "compute" : "ray-tracing");
    const pipeline: Pipeline = pipelines.get(apiHash) ?? { apiHash, kind, functions: [] };
    pipelines.set(apiHash, pipeline);
    // AMD's driver lists the launch kernel first, which looks like any compute shader.
    if (object?.kind === "ray-tracing") pipeline.kind = object.kind;
    if (name) pipeline.name = name;
    if (object?.instrumented) pipeline.instrumented = true;
    if (!object)
      log.add("rgp-code-missing", `Pipeline ${hex64(apiHash)} lacks the code object of a function.`);
    for (const { address: offset, ...figures } of object?.functions ?? []) {
      const placed: PipelineFunction = figures;
      pipeline.functions.push(placed);
      if (offset === undefined) continue;
      for (const base of bases.get(hash) ?? []) {
        const address = BigInt.asUintN(48, base + offset);
        placed.address ??= address;
        const start = Number(address);
        loaded.push({ start, end: start + (placed.codeBytes ?? 0), pipeline, function: placed });
      }
    }
  };

  for (const record of file.correlations) join(record.apiHash, hashOf(record), decodeCString(record.name));
  const correlated = new Set(file.correlations.map(hashOf));
  for (const hash of objects.keys()) {
    if (correlated.has(hash)) continue;
    log.add(
      "rgp-correlation-missing",
      "Code objects that no pipeline claims are listed under their own hashes.",
    );
    join(hash, hash, "");
  }
  for (const pipeline of pipelines.values()) if (pipeline.kind === "ray-tracing") markRayTracing(pipeline);
  return { pipelines, code: new CodeMap(loaded) };
}

/** Settles what follows from a pipeline's being one for ray tracing. */
export function markRayTracing(pipeline: Pipeline): void {
  const { apiHash, functions } = pipeline;
  pipeline.kind = "ray-tracing";
  // A compute shader here launches the other functions, or else has them all inlined.
  for (const each of functions)
    if (each.role === "compute") each.role = functions.length > 1 ? "prolog" : "raygen";
  const staged = functions.find(({ stage }) => stage !== undefined);
  const digest = (Object.keys(DIGESTS) as DigestName[]).find(
    (name) => staged?.internalHash === internalHash(apiHash, staged?.stage ?? 0, name),
  );
  if (digest) pipeline.digest = digest;
  const roles = new Set(functions.map(({ role }) => role));
  const isInlined = roles.has("prolog") ? roles.size === 2 : functions.length === 1 && !staged;
  if (roles.has("raygen") && isInlined) pipeline.onePiece = true;
}
