// Reads the commands of a submit. Handles, descriptors and labels are resolved here, at the submit, since
// the program may change or destroy them before the results come back.

import type { Size3 } from "../../model/common.ts";
import { BINDING_TABLE_KINDS, type BindingTableKind } from "../../model/dispatches.ts";
import type { PipelineKind } from "../../model/pipelines.ts";
import type { StructureType } from "../../model/structures.ts";
import { Fields } from "../protocol/fields.ts";
import { Command, PipelineType, SetSource } from "../protocol/messages.ts";
import { Output, type Region } from "../protocol/readback.ts";
import { type GeometrySource, readGeometrySource } from "../results/build-inputs.ts";
import { applyPush, type DescriptorTable, type SetContents } from "./descriptors.ts";
import { type LivePipeline, PIPELINE_KINDS, type PipelineTable } from "./pipelines.ts";
import type { StructurePlace, StructureTable } from "./structures.ts";

interface Timed {
  begin: Region;
  end: Region;
  /** The open debug labels, outermost first. */
  labels: readonly string[];
}

export interface BuildSource {
  type: StructureType;
  flags: number;
  updateFrom?: StructurePlace;
  target?: StructurePlace;
  requiredBytes: number;
  scratch: { address: bigint; sizeBytes: number };
  geometries: GeometrySource[];
}

/** What the descriptors of a dispatch name. */
export interface Bindings {
  sets: (Map<number, (StructurePlace | undefined)[]> | undefined)[];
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
  stackBytes?: number;
  /** Present where its shaders may trace rays. */
  tracing?: {
    rayCounter: Region;
    indirectArguments: Region;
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
  | { type: "bind"; kind: PipelineKind; pipeline: LivePipeline }
  | { type: "open"; scope: "label" | "buffer"; time: Region; labels: readonly string[] }
  | { type: "close"; scope: "label" | "buffer"; time: Region };

export interface DeviceTables {
  structures: StructureTable;
  descriptors: DescriptorTable;
  pipelines: PipelineTable;
}

/** The labels open on a queue. Those of command buffers last from one submit to the next. */
export interface OpenLabels {
  ofQueue: readonly string[];
  ofCommands: string[];
}

/** A program that never closes its labels loses the oldest. */
export const MAX_LABEL_DEPTH = 64;

/** State that starts again in each command buffer, by `PipelineType`. */
interface BufferState {
  output: Output;
  /** Filled only where the submit records rays. */
  tables: Output;
  pipelines: (LivePipeline | undefined)[];
  pushed: SetContents[][];
  stackBytes?: number;
}

function freshState(output: Output, tables: Output): BufferState {
  return { output, tables, pipelines: [], pushed: [[], [], []] };
}

export function readOperations(fields: Fields, tables: DeviceTables, labels: OpenLabels): Operation[] {
  const reader = new OperationReader(tables, labels);
  reader.read(fields, freshState(new Output(), new Output()));
  return reader.operations;
}

class OperationReader {
  readonly operations: Operation[] = [];
  readonly #tables: DeviceTables;
  readonly #labels: OpenLabels;
  #pass: { dispatch: DispatchOperation; draws: Bindings[] } | undefined;

  constructor(tables: DeviceTables, labels: OpenLabels) {
    this.#tables = tables;
    this.#labels = labels;
  }

  read(fields: Fields, state: BufferState): void {
    while (!fields.done) {
      const operation = this.#command(fields.u32(), fields, state);
      if (operation) this.operations.push(operation);
    }
  }

  #command(command: number, fields: Fields, state: BufferState): Operation | undefined {
    const { output } = state;
    switch (command) {
      case Command.execute: {
        const tables = new Output(state.tables.readRegion(fields));
        const inner = new Output(output.readRegion(fields), fields.size());
        this.read(new Fields(fields.blob()), freshState(inner, tables));
        return undefined;
      }
      case Command.bufferBegin:
        return { type: "open", scope: "buffer", time: output.readRegion(fields), labels: [] };
      case Command.bufferEnd:
        return { type: "close", scope: "buffer", time: output.readRegion(fields) };
      case Command.labelBegin:
        if (this.#labels.ofCommands.push(fields.text()) > MAX_LABEL_DEPTH) this.#labels.ofCommands.shift();
        return {
          type: "open",
          scope: "label",
          time: output.readTimestamp(fields),
          labels: this.#openLabels(),
        };
      case Command.labelEnd:
        this.#labels.ofCommands.pop();
        return { type: "close", scope: "label", time: output.readTimestamp(fields) };
      case Command.bindPipeline: {
        const [type, pipeline] = [fields.u32(), this.#tables.pipelines.get(fields.u64())];
        state.pipelines[type] = pipeline;
        return pipeline && { type: "bind", kind: PIPELINE_KINDS[type], pipeline };
      }
      case Command.pushStructures:
        pushStructures(fields, state);
        return undefined;
      case Command.overwrite:
        return { type: "overwrite", target: this.#structure(fields) };
      case Command.barrier:
        return { type: "barrier", sourceMask: fields.u64(), targetMask: fields.u64() };
      case Command.stackSize:
        state.stackBytes = fields.u32();
        return undefined;
      case Command.build:
        return {
          type: "build",
          builds: fields.list(() => this.#build(fields, output)),
          ...this.#timed(fields, output),
        };
      case Command.copyStructure: {
        const [source, target] = [this.#structure(fields), this.#structure(fields)];
        const [compact, compactedSize] = [fields.flag(), output.readRegion(fields)];
        return { type: "copy", source, target, compact, compactedSize, ...this.#timed(fields, output) };
      }
      case Command.traceRays:
      case Command.dispatch: {
        const type = command === Command.traceRays ? PipelineType.rayTracing : PipelineType.compute;
        return this.#endDispatch(this.#beginDispatch(type, fields, state), type, fields, state);
      }
      case Command.passBegin:
        this.#pass = {
          dispatch: { ...this.#beginDispatch(PipelineType.graphics, fields, state), pipeline: undefined },
          draws: [],
        };
        return undefined;
      case Command.draws:
        this.#draws(fields, state);
        return undefined;
      case Command.passEnd:
        return this.#endPass(fields, state);
      default:
        throw new Error(`the layer sent the unknown command ${command}`);
    }
  }

  #openLabels(): string[] {
    return [...this.#labels.ofQueue, ...this.#labels.ofCommands];
  }

  #timed(fields: Fields, output: Output): Timed {
    return {
      begin: output.readTimestamp(fields),
      end: output.readTimestamp(fields),
      labels: this.#openLabels(),
    };
  }

  #structure(fields: Fields): StructurePlace | undefined {
    return this.#tables.structures.get(fields.u64());
  }

  #build(fields: Fields, output: Output): BuildSource {
    return {
      type: fields.u32() === 0 ? "tlas" : "blas",
      flags: fields.u32(),
      updateFrom: this.#structure(fields),
      target: this.#structure(fields),
      requiredBytes: fields.size(),
      scratch: { address: fields.u64(), sizeBytes: fields.size() },
      geometries: fields.list(() => readGeometrySource(fields, output)),
    };
  }

  #beginDispatch(type: number, fields: Fields, state: BufferState): DispatchOperation {
    const triple = (): Size3 => [fields.u32(), fields.u32(), fields.u32()];
    const [launch, first, size, begin] = [
      fields.u32(),
      triple(),
      triple(),
      state.output.readTimestamp(fields),
    ];
    const stackBytes = type === PipelineType.rayTracing ? state.stackBytes : undefined;
    const place = { labels: this.#openLabels(), pipeline: state.pipelines[type], stackBytes };
    return { type: "dispatch", kind: PIPELINE_KINDS[type], launch, first, size, begin, end: begin, ...place };
  }

  #endDispatch(
    dispatch: DispatchOperation,
    type: number,
    fields: Fields,
    state: BufferState,
  ): DispatchOperation {
    const { output } = state;
    dispatch.end = output.readTimestamp(fields);
    if (!fields.flag()) return dispatch;
    const [rayCounter, indirectArguments] = [output.readRegion(fields), output.readRegion(fields)];
    const tables = fields
      .list(() => ({
        address: fields.u64(),
        strideBytes: fields.size(),
        sizeBytes: fields.size(),
        records: state.tables.readRegion(fields),
      }))
      .map((table, index) => ({ ...table, kind: BINDING_TABLE_KINDS[index] }));
    dispatch.tracing = {
      rayCounter,
      indirectArguments,
      tables,
      bindings: type === PipelineType.graphics ? [] : [this.#bindings(type, fields, state)],
    };
    return dispatch;
  }

  #draws(fields: Fields, state: BufferState): void {
    const bindings = this.#bindings(PipelineType.graphics, fields, state);
    if (!this.#pass) return;
    this.#pass.draws.push(bindings);
    this.#pass.dispatch.pipeline ??= state.pipelines[PipelineType.graphics];
  }

  #endPass(fields: Fields, state: BufferState): DispatchOperation {
    if (!this.#pass) throw new Error("the layer ended a render pass that it had not begun");
    const { dispatch, draws } = this.#pass;
    this.#pass = undefined;
    const { tracing } = this.#endDispatch(dispatch, PipelineType.graphics, fields, state);
    if (tracing) tracing.bindings = draws;
    return dispatch;
  }

  #bindings(type: number, fields: Fields, state: BufferState): Bindings {
    const { descriptors, structures } = this.#tables;
    const sets = fields
      .list(() => [fields.u32(), fields.u64()] as const)
      .map(([source, handle], set) => {
        const contents =
          source === SetSource.push
            ? state.pushed[type][set]
            : source === SetSource.set
              ? descriptors.contents(handle)
              : undefined;
        return (
          contents &&
          new Map(
            [...contents].map(([binding, handles]) => [binding, handles.map((it) => structures.get(it))]),
          )
        );
      });
    const inBuffers = fields.list(() => ({
      set: fields.u32(),
      binding: fields.u32(),
      descriptors: state.output.readRegion(fields),
    }));
    return { sets, inBuffers };
  }
}

function pushStructures(fields: Fields, state: BufferState): void {
  const [sets, set] = [state.pushed[fields.u32()], fields.u32()];
  sets[set] ??= new Map();
  applyPush(fields, sets[set]);
}
