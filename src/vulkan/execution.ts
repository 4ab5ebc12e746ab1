// Feeds the results of one finished submit to the recorder.

import { NONE, type Size3 } from "../model/common.ts";
import { type Dispatch, launchCount } from "../model/dispatches.ts";
import { Stage, Tracepoint } from "../model/timeline.ts";
import type { DispatchRecorder } from "../recorder/ray-history.ts";
import type { Recorder } from "../recorder/recorder.ts";
import type { RecordedStructure } from "../recorder/structure-tracker.ts";
import { TlasTag, TokenWord } from "../spirv/ray-buffer.ts";
import { decodeTable, recordCount, silentOutcome } from "./binding-tables.ts";
import { blasInputs, tlasInputs } from "./build-inputs.ts";
import { type DeviceFacts, ticksToNs } from "./device-facts.ts";
import { commandArguments, launchSize } from "./launches.ts";
import type {
  Bindings,
  BuildSource,
  DeviceTables,
  DispatchOperation,
  Operation,
  TableSource,
} from "./operations.ts";
import { Launch } from "./protocol.ts";
import { labelPath, type QueueLabel, type QueueTimeline, type SpanDetails } from "./queue-timeline.ts";
import { bytesAt, type Region, viewAt } from "./readback.ts";
import { decodeTokens, type TokenContext } from "./tokens.ts";

/** A submit between the program's call and its results. */
export interface PendingSubmit {
  number: number;
  frame: number;
  cpuNs: bigint;
  queue: QueueTimeline;
  queueLabels: readonly QueueLabel[];
  operations: Operation[];
  /** Whether the trigger wants its builds, and which of its dispatches it wants the rays of. */
  captured: boolean;
  wanted: Set<DispatchOperation>;
  slotCapacity: number;
}

export interface ExecutionContext extends DeviceTables {
  recorder: Recorder<unknown>;
  facts: DeviceFacts;
  nextBatch(): number;
}

/** Yields when it needs the next piece of tokens, and is resumed with it, or with nothing if none will come. */
export type TokenConsumer<Result = void> = Generator<void, Result, Uint32Array | undefined>;

const SPAN_NAMES = {
  "ray-tracing": { stage: Stage.rays, name: Tracepoint.rays },
  compute: { stage: Stage.compute, name: Tracepoint.compute },
  graphics: { stage: Stage.renderPass, name: Tracepoint.renderPass },
} as const;

const COLD_FRAME =
  "The captured frame is the first to use a pipeline, so its times may include compilation. Take times from later frames, or capture one with --frame.";

export class Execution {
  readonly #context: ExecutionContext;
  readonly #submit: PendingSubmit;
  readonly #readback: Uint8Array;
  /** How many tokens will arrive; absent where recording was dormant. */
  readonly #tokenCount: number | undefined;
  #raysBegun = 0;
  #tokens: Uint32Array | undefined = new Uint32Array();

  constructor(
    context: ExecutionContext,
    submit: PendingSubmit,
    readback: Uint8Array,
    tokenCount: number | undefined,
  ) {
    this.#context = context;
    this.#submit = submit;
    this.#readback = readback;
    this.#tokenCount = tokenCount;
  }

  *run(): TokenConsumer {
    const { tracepoints } = this.#context.recorder;
    const { queue, number: submit, cpuNs } = this.#submit;
    tracepoints.addSubmit({ id: submit, queue: queue.index, cpuNs });
    queue.beginResults(this.#submit.queueLabels);
    for (const operation of this.#submit.operations) {
      if (operation.type === "open")
        queue.open(operation.scope, this.#timeNs(operation.time), operation.labels);
      else if (operation.type === "close") queue.close(operation.scope, this.#timeNs(operation.time), submit);
      else if (operation.type === "bind") this.#bind(operation);
      else {
        const details =
          operation.type === "dispatch"
            ? yield* this.#dispatch(operation)
            : this.#changeStructures(operation);
        queue.add(this.#timeNs(operation.begin), this.#timeNs(operation.end), {
          ...details,
          submit,
          label: labelPath(operation.labels),
        });
      }
    }
    queue.endResults();
  }

  #bind({ kind, pipeline }: Extract<Operation, { type: "bind" }>): void {
    const { tracepoints, warnings } = this.#context.recorder;
    const { queue, number: submit } = this.#submit;
    tracepoints.addBind({ apiHash: pipeline.apiHash, bindPoint: kind, queue: queue.index, submit });
    // Not at the first dispatch, since the draws of a pipeline that records nothing are never reported.
    for (const { code, message } of pipeline.untoldGaps.splice(0)) warnings.add(code, message);
  }

  #timeNs(region: Region): bigint | undefined {
    if (region.sizeBytes === 0) return undefined;
    return ticksToNs(this.#context.facts, viewAt(this.#readback, region).getBigUint64(0, true));
  }

  #changeStructures(operation: Extract<Operation, { type: "build" | "copy" }>): SpanDetails {
    const { recorder, structures } = this.#context;
    const batch = this.#context.nextBatch();
    const place = {
      submit: this.#submit.number,
      queue: this.#submit.queue.index,
      batch,
      label: labelPath(operation.labels),
    };
    if (operation.type === "copy") {
      const { target, compact } = operation;
      const source = structures.source(operation.source);
      if (source && target) recorder.copyStructure(source, structures.target(target), { ...place, compact });
      else if (target) structures.clear(target);
      return { stage: Stage.build, name: Tracepoint.copy, batch };
    }
    for (const build of operation.builds) this.#build(build, place);
    const tlasCount = operation.builds.filter((build) => build.type === "tlas").length;
    const args = { n_tlas: tlasCount, n_blas: operation.builds.length - tlasCount };
    // Drivers that build with shaders compile them for the first build.
    return { stage: Stage.build, name: Tracepoint.build, args, batch, firstUse: batch === 0 || undefined };
  }

  #build({ type, target, updateFrom, geometries, ...details }: BuildSource, place: object): void {
    if (!target) return;
    const { recorder, structures } = this.#context;
    const structure = structures.target(target);
    const options = { ...details, ...place, updateFrom: structures.source(updateFrom) };
    // What has been built twice will probably be built again, before any capture needs this version.
    const inputs = {
      readback: this.#readback,
      geometries,
      warnings: recorder.warnings,
      name: structure.name,
      defer: target.wasBuilt,
    };
    target.wasBuilt = true;
    if (type === "blas") recorder.buildBlas(structure, blasInputs(inputs), options);
    else
      recorder.buildTlas(structure, tlasInputs(inputs), {
        ...options,
        instanceAddress: geometries[0]?.address,
      });
  }

  *#dispatch(operation: DispatchOperation): TokenConsumer<SpanDetails> {
    const { kind, pipeline, tracing } = operation;
    const command = commandArguments(operation, this.#readback);
    const [x, y, z] = command?.size ?? [];
    const firstUse = pipeline !== undefined && !pipeline.used && x !== 0 && y !== 0 && z !== 0;
    if (firstUse) pipeline.used = true;
    const recording = tracing !== undefined && this.#tokenCount !== undefined;
    const rays = recording ? yield* this.#recordRays(operation, command) : undefined;
    if (rays && firstUse) this.#context.recorder.warnings.add("cold-frame", COLD_FRAME);
    return {
      ...SPAN_NAMES[kind],
      args:
        command &&
        (kind === "graphics"
          ? { width: command.size[0], height: command.size[1] }
          : groupArguments(command.size)),
      pipelineHash: pipeline?.apiHash,
      dispatch: rays?.index,
      firstUse: firstUse || undefined,
      recording: recording || undefined,
    };
  }

  *#recordRays(
    operation: DispatchOperation,
    command: ReturnType<typeof commandArguments>,
  ): TokenConsumer<DispatchRecorder | undefined> {
    const { warnings } = this.#context.recorder;
    const tokensBefore = this.#raysBegun;
    const counter = operation.tracing?.rayCounter;
    if (counter?.sizeBytes) this.#raysBegun = viewAt(this.#readback, counter).getUint32(0, true);
    const traced = this.#raysBegun - tokensBefore;
    const stored = Math.max(0, Math.min(this.#raysBegun, this.#tokenCount ?? 0) - tokensBefore);

    const size = command && launchSize(operation, command.size);
    // A pass or a compute dispatch is one of ray tracing only if it traces.
    const counts = size && launchCount(size) > 0 && (operation.kind === "ray-tracing" || traced > 0);
    const rays =
      counts && this.#submit.wanted.has(operation)
        ? this.#beginDispatch(operation, size, command.tables)
        : undefined;
    if (!size)
      warnings.add(
        "launch-unknown",
        "The size of an indirect launch could not be read, so its rays are left out.",
      );
    const context = rays && this.#tokenContext(operation, rays, tokensBefore);

    let received = 0;
    while (received < stored) {
      if (this.#tokens?.length === 0) this.#tokens = yield;
      if (!this.#tokens) break;
      const words = this.#tokens.subarray(0, (stored - received) * TokenWord.count);
      this.#tokens = this.#tokens.subarray(words.length);
      if (rays && context) {
        const { batch, strayCount } = decodeTokens(words, received, context);
        rays.addRays(batch);
        if (strayCount > 0)
          warnings.add(
            "rays-stray",
            "Some rays came from work that the layer does not see, and are filed under launch 0 of another dispatch.",
            strayCount,
          );
      }
      received += words.length / TokenWord.count;
    }
    rays?.addLostRays(traced - received);
    rays?.end();
    return rays;
  }

  #beginDispatch(
    { kind, launch, pipeline, labels, stackBytes }: DispatchOperation,
    size: Size3,
    sources: TableSource[],
  ): DispatchRecorder {
    const { recorder, facts } = this.#context;
    const description: Partial<Dispatch> = {};
    if (kind === "ray-tracing") {
      const { handleSizeBytes } = facts.device.limits;
      const tables = Object.fromEntries(
        sources.map((source) => [
          source.kind,
          decodeTable(source, this.#readback, pipeline, handleSizeBytes),
        ]),
      );
      description.bindingTables = tables;
      description.shaderCounts = pipeline && {
        hitRecords: recordCount(tables.hit),
        missRecords: recordCount(tables.miss),
        shaders: pipeline.stages.length,
      };
      if (launchCount(size) > this.#submit.slotCapacity) {
        recorder.warnings.add(
          "launches-unrecorded",
          `Only the first ${this.#submit.slotCapacity} launches of an indirect trace are recorded.`,
        );
      }
    }
    // Another device's results may have come between two pieces of this submit's tokens.
    recorder.startCapture();
    return recorder.beginDispatch({
      ...description,
      kind,
      size,
      indirect: launch !== Launch.direct || undefined,
      pipelineHash: pipeline?.apiHash,
      label: labelPath(labels),
      submit: this.#submit.number,
      queue: this.#submit.queue.index,
      stackBytes,
    });
  }

  #tokenContext(
    { pipeline, tracing }: DispatchOperation,
    rays: DispatchRecorder,
    tokensBefore: number,
  ): TokenContext {
    const { size, resolutionScale, bindingTables } = rays.dispatch;
    const builds = new Map<string, number>();
    const tlasBuild = (low: number, high: number): number => {
      const key = `${low} ${high}`;
      const known = builds.get(key);
      if (known !== undefined) return known;
      const build = rays.tlasBuild(this.#findTlas(low, high, tracing?.bindings ?? []));
      if (build === NONE) {
        this.#context.recorder.warnings.add(
          "tlas-unknown",
          "Some rays name a TLAS that is null, unbuilt or could not be told from the others, so they cannot be replayed.",
        );
      }
      builds.set(key, build);
      return build;
    };
    return {
      size,
      resolutionScale,
      tokensBefore,
      tlasBuild,
      silentOutcome: silentOutcome(bindingTables, pipeline),
    };
  }

  #findTlas(low: number, high: number, candidates: Bindings[]): RecordedStructure | undefined {
    const { structures } = this.#context;
    const tag = low & 3;
    if (tag === TlasTag.address) return structures.atAddress((BigInt(high) << 32n) | BigInt(low));
    const descriptor = { set: (low >>> 2) & 0x3f, binding: low >>> 8, element: high };
    const found = new Set(
      tag === TlasTag.descriptor ? candidates.flatMap((it) => this.#lookUp(it, descriptor)) : [],
    );
    // Rays do not say which draw of a pass they belong to, so draws that disagree leave it open.
    if (found.size > 1) return undefined;
    return found.size === 1 ? [...found][0] : structures.soleTlas();
  }

  /** No item where the descriptor is not known, and an absent one where it is null. */
  #lookUp(
    { sets, inBuffers }: Bindings,
    { set, binding, element }: { set: number; binding: number; element: number },
  ): (RecordedStructure | undefined)[] {
    const { structures, descriptors, facts } = this.#context;
    const places = sets[set]?.get(binding);
    if (places && element in places) return [structures.source(places[element])];
    const array = inBuffers.find((entry) => entry.set === set && entry.binding === binding);
    const start = element * facts.structureDescriptorBytes;
    const bytes =
      array &&
      bytesAt(this.#readback, array.descriptors).subarray(start, start + facts.structureDescriptorBytes);
    const address = bytes && descriptors.decode(bytes);
    return address === undefined ? [] : [structures.atAddress(address)];
  }
}

function groupArguments([x, y, z]: Size3): Record<string, number> {
  return { group_x: x, group_y: y, group_z: z };
}
