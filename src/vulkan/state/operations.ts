// Reads the commands of a submit. Handles and descriptors are resolved as they were at the submit, since the program
// may change or destroy them before the results come back.

import type { Size3 } from "../../model/common.ts";
import { BINDING_TABLE_KINDS, type BindingTableKind } from "../../model/dispatches.ts";
import type { PipelineKind } from "../../model/pipelines.ts";
import type { StructureType } from "../../model/structures.ts";
import {
  Command,
  type CommandNamed,
  Launch,
  MAX_LABEL_DEPTH,
  PipelineType,
  SetSource,
} from "../protocol/commands.ts";
import type { MessageNamed } from "../protocol/messages.ts";
import { Output, type Region } from "../protocol/readback.ts";
import type { CopiedInputs } from "../results/build-inputs.ts";
import { DescriptorSet, type DescriptorTable, type SetContents } from "./descriptors.ts";
import { type LivePipeline, PIPELINE_KINDS, type PipelineTable } from "./pipelines.ts";
import type { StructurePlace, StructureTable } from "./structures.ts";

/** The open debug labels, outermost first. */
export interface Labels {
  names: readonly string[];
  path?: string;
}

interface Timed {
  begin: Region;
  end: Region;
  labels: Labels;
}

export interface BuildSource {
  type: StructureType;
  flags: number;
  isUpdate: boolean;
  updateFrom?: StructurePlace;
  target?: StructurePlace;
  requiredBytes: number;
  scratch: { address: bigint; sizeBytes: number };
  inputs: CopiedInputs;
  /** For each geometry, if any has one. */
  micromaps?: (StructurePlace | undefined)[];
}

/** What the descriptors of a dispatch name. */
export interface Bindings {
  sets: (SetContents | undefined)[];
  inBuffers: { set: number; binding: number; descriptors: Region }[];
}

export interface TableSource {
  kind: BindingTableKind;
  address: bigint;
  strideBytes: number;
  sizeBytes: number;
  records: Region;
}

export interface DispatchOperation extends Timed {
  type: "dispatch";
  kind: PipelineKind;
  /** A `Launch`. */
  launch: number;
  /** In workgroups for compute. The size is zeros for an indirect launch. */
  first: Size3;
  size: Size3;
  pipeline?: LivePipeline;
  /** The further pipelines that a render pass draws with. */
  otherPipelines?: Set<LivePipeline>;
  isFirstUse: boolean;
  stackBytes?: number;
  /** Present where its shaders may trace rays. */
  tracing?: {
    rayCounter: Region;
    logCounter: Region;
    indirectArguments: Region;
    sequenceStrideBytes: number;
    sequenceCount: Region;
    tables: TableSource[];
    /** A render pass has one for each change between its draws. */
    bindings: Bindings[];
  };
}

export interface BuildOperation extends Timed {
  type: "build";
  builds: BuildSource[];
}

export interface CopyOperation extends Timed {
  type: "copy";
  /** Absent where the target gets content that is not recorded. */
  source?: StructurePlace;
  target?: StructurePlace;
  compact: boolean;
  /** Where the layer asked for the size after compaction. */
  compactedSize: Region;
}

export type Operation =
  | DispatchOperation
  | BuildOperation
  | CopyOperation
  | { type: "overwrite"; target?: StructurePlace }
  | { type: "barrier"; sourceMask: bigint; targetMask: bigint }
  | ({ type: "dispatchRun"; count: number; pipeline?: LivePipeline } & Timed)
  | CommandNamed<"transfer">
  | { type: "firstBind"; pipeline: LivePipeline }
  | { type: "binds"; kind: PipelineKind; pipelines: LivePipeline[] }
  | { type: "queueLabel"; labels: Labels; continues: boolean }
  | { type: "open"; scope: "label" | "buffer"; time: Region; labels?: Labels }
  | { type: "close"; scope: "label" | "buffer"; time: Region };

interface Tables {
  pipelines: PipelineTable;
  /** Times need neither of these. */
  structures?: StructureTable;
  descriptors?: DescriptorTable;
}

/** State that starts again in each command buffer. */
interface BufferState {
  output: Output;
  /** Filled only where the submit records rays. */
  tables: Output;
  /** By `PipelineType` and set. */
  pushed: DescriptorSet[][];
  stackBytes?: number;
}

const STRUCTURE_TYPES = ["tlas", "blas"] as const;

const UNUSED_BY_RESULTS = Command.numbersOf("bindPipelines", "bufferBegin", "bufferEnd");
const UNUSED_BY_TIMES = Command.numbersOf("barrier", "transfer", "pushStructures", "firstBind", "overwrite");
const UNUSED_WITHOUT_BINDS = new Set([...UNUSED_BY_TIMES, ...Command.numbersOf("bindPipelines")]);

/** Call it at the submit. */
export function readOperations(
  { id, commands, tablesOffset }: MessageNamed<"submit">,
  tables: Required<Tables>,
): Operation[] {
  return new OperationReader(id, tables, tablesOffset).read(commands, UNUSED_BY_RESULTS);
}

/** What makes spans, which can be read frames later. */
export function readTimedOperations(
  { id, commands }: MessageNamed<"times">,
  pipelines: PipelineTable,
  withBinds: boolean,
): Operation[] {
  return new OperationReader(id, { pipelines }, 0).read(
    commands,
    withBinds ? UNUSED_BY_TIMES : UNUSED_WITHOUT_BINDS,
  );
}

class OperationReader {
  readonly #submitId: number;
  readonly #tables: Tables;
  readonly #outerStates: BufferState[] = [];
  #state: BufferState;
  readonly #queueLabels: string[] = [];
  readonly #commandLabels: string[] = [];
  #labels: Labels = { names: [] };
  readonly #unusedPipelines = new Set<bigint>();
  /** The latest dispatch or render pass, to which further commands add. */
  #dispatch: DispatchOperation | undefined;
  #bindings: Bindings[] = [];

  constructor(submitId: number, tables: Tables, tablesOffset: number) {
    this.#submitId = submitId;
    this.#tables = tables;
    const from = (offset: number): Output => new Output({ offset, sizeBytes: Number.POSITIVE_INFINITY });
    this.#state = { output: from(0), tables: from(tablesOffset), pushed: [] };
  }

  read(commands: Uint8Array, skipped: ReadonlySet<number>): Operation[] {
    const operations: Operation[] = [];
    for (const command of Command.decodeAll(commands, skipped)) {
      const operation = this.#command(command);
      if (operation) operations.push(operation);
    }
    return operations;
  }

  #command(command: CommandNamed): Operation | undefined {
    const state = this.#state;
    const { output } = state;
    switch (command.type) {
      case "openLabel":
        (command.ofQueue ? this.#queueLabels : this.#commandLabels).push(command.name);
        this.#updateLabels();
        return command.ofQueue
          ? { type: "queueLabel", labels: this.#labels, continues: command.continues }
          : undefined;
      case "firstBind": {
        const pipeline = this.#pipeline(command.pipeline);
        return pipeline && { type: "firstBind", pipeline };
      }
      case "firstUse":
        this.#unusedPipelines.add(command.pipeline);
        return undefined;
      case "bufferBegin":
        return { type: "open", scope: "buffer", time: command.time };
      case "bufferEnd":
        return { type: "close", scope: "buffer", time: command.time };
      case "enter":
        this.#outerStates.push(state);
        this.#state = {
          output: new Output(output.locate(command.output), command.stashBytes),
          tables: new Output(state.tables.locate(command.tables)),
          pushed: [[], [], []],
        };
        return undefined;
      case "leave":
        this.#state = this.#outerStates.pop() ?? state;
        return undefined;
      case "labelBegin":
        if (this.#commandLabels.push(command.name) > MAX_LABEL_DEPTH) this.#commandLabels.shift();
        this.#updateLabels();
        return { type: "open", scope: "label", time: output.timestamp(command.time), labels: this.#labels };
      case "labelEnd":
        this.#commandLabels.pop();
        this.#updateLabels();
        return { type: "close", scope: "label", time: output.timestamp(command.time) };
      case "barrier":
      case "transfer":
        return command;
      case "bindPipelines": {
        const pipelines = command.pipelines.flatMap((handle) => this.#pipeline(handle) ?? []);
        return { type: "binds", kind: PIPELINE_KINDS[command.bindPoint], pipelines };
      }
      case "pushStructures":
        this.#push(command);
        return undefined;
      case "stackSize":
        state.stackBytes = command.stackBytes;
        return undefined;
      case "build":
        return {
          type: "build",
          builds: command.builds.map((it) => this.#build(it)),
          ...this.#timed(command),
        };
      case "copyStructure": {
        const [source, target] = [this.#structure(command.source), this.#structure(command.target)];
        const compactedSize = output.locate(command.compactedSize);
        return {
          type: "copy",
          source,
          target,
          compact: command.compact,
          compactedSize,
          ...this.#timed(command),
        };
      }
      case "overwrite":
        return { type: "overwrite", target: this.#structure(command.target) };
      case "dispatch":
        this.#beginDispatch(command);
        return command.bindPoint === PipelineType.graphics ? undefined : this.#dispatch;
      case "dispatchRun":
        return { ...command, pipeline: this.#pipeline(command.pipeline), ...this.#timed(command) };
      case "passEnd":
        if (this.#dispatch) this.#dispatch.end = output.timestamp(command.end);
        return this.#dispatch;
      case "bindings":
        this.#addBindings(command);
        return undefined;
      case "tracing":
        this.#addTracing(command);
        return undefined;
    }
  }

  #push({ bindPoint, set, layout, write }: CommandNamed<"pushStructures">): void {
    const sets = this.#state.pushed[bindPoint];
    const fresh = new DescriptorSet(layout);
    if (!sets[set]?.hasLayoutOf(fresh)) sets[set] = fresh;
    if (this.#tables.structures) sets[set].write(write, this.#tables.structures);
  }

  #updateLabels(): void {
    const names = [...this.#queueLabels, ...this.#commandLabels];
    this.#labels = { names, path: names.length > 0 ? names.join("/") : undefined };
  }

  #timed({ begin, end }: { begin: number; end: number }): Timed {
    const { output } = this.#state;
    return { begin: output.timestamp(begin), end: output.timestamp(end), labels: this.#labels };
  }

  #pipeline(handle: bigint): LivePipeline | undefined {
    return this.#tables.pipelines.get(handle, this.#submitId);
  }

  #structure(handle: bigint): StructurePlace | undefined {
    return this.#tables.structures?.get(handle);
  }

  #build(build: CommandNamed<"build">["builds"][number]): BuildSource {
    const hasMicromaps = build.geometries.some(({ micromap }) => micromap);
    return {
      type: STRUCTURE_TYPES[build.structureType] ?? "micromap",
      flags: build.flags,
      isUpdate: build.isUpdate,
      micromaps: hasMicromaps ? build.geometries.map(({ micromap }) => this.#structure(micromap)) : undefined,
      updateFrom: this.#structure(build.updateFrom),
      target: this.#structure(build.target),
      requiredBytes: build.requiredBytes,
      scratch: { address: build.scratchAddress, sizeBytes: build.scratchBytes },
      inputs: { geometries: build.geometries },
    };
  }

  #beginDispatch({ bindPoint, launch, first, size, pipeline, begin, end }: CommandNamed<"dispatch">): void {
    const { output, stackBytes } = this.#state;
    const isEmpty = launch === Launch.direct && size.includes(0);
    this.#bindings = [];
    this.#dispatch = {
      type: "dispatch",
      kind: PIPELINE_KINDS[bindPoint],
      launch,
      first,
      size,
      pipeline: this.#pipeline(pipeline),
      isFirstUse: !isEmpty && this.#unusedPipelines.delete(pipeline),
      stackBytes: bindPoint === PipelineType.rayTracing ? stackBytes : undefined,
      begin: output.timestamp(begin),
      end: output.timestamp(end),
      labels: this.#labels,
    };
  }

  #addBindings({ bindPoint, pipeline, sets, inBuffers }: CommandNamed<"bindings">): void {
    if (this.#dispatch && bindPoint === PipelineType.graphics) {
      const live = this.#pipeline(pipeline);
      this.#dispatch.pipeline ??= live;
      if (live && live !== this.#dispatch.pipeline) {
        this.#dispatch.otherPipelines ??= new Set();
        this.#dispatch.otherPipelines.add(live);
      }
      if (this.#unusedPipelines.delete(pipeline)) this.#dispatch.isFirstUse = true;
    }
    const { pushed, tables } = this.#state;
    this.#bindings.push({
      sets: sets.map(({ source, handle }, set) => {
        const bound = source === SetSource.set ? this.#tables.descriptors?.get(handle) : undefined;
        return (source === SetSource.push ? pushed[bindPoint][set] : bound)?.contents();
      }),
      inBuffers: inBuffers.map((entry) => ({ ...entry, descriptors: tables.locate(entry.descriptors) })),
    });
  }

  #addTracing({
    rayCounter,
    logCounter,
    indirectArguments,
    sequenceStrideBytes,
    sequenceCount,
    tables,
  }: CommandNamed<"tracing">): void {
    if (!this.#dispatch) return;
    const state = this.#state;
    this.#dispatch.tracing = {
      rayCounter: state.output.locate(rayCounter),
      logCounter: state.output.locate(logCounter),
      indirectArguments: state.output.locate(indirectArguments),
      sequenceStrideBytes,
      sequenceCount: state.output.locate(sequenceCount),
      tables: tables.map((table, index) => ({
        ...table,
        kind: BINDING_TABLE_KINDS[index],
        records: state.tables.locate(table.records),
      })),
      bindings: this.#bindings,
    };
  }
}
