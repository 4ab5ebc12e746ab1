// The tables that are small enough to be lists of records in the model.

import type { Capture } from "../../model/capture.ts";
import { hex64 } from "../../model/common.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import { BuildFlag } from "../../model/flags.ts";
import {
  allFunctions,
  findPipeline,
  type ListedFunction,
  type Pipeline,
  type ShaderStage,
} from "../../model/pipelines.ts";
import { residentBuilds, structureName } from "../../model/scene.ts";
import { type Build, countPrimitives, type Structure } from "../../model/structures.ts";
import type { Span } from "../../model/timeline.ts";
import { sceneStatistics } from "../statistics/structures.ts";
import { costColumns, treeColumns } from "./modelled.ts";
import {
  type Column,
  type ColumnType,
  computed,
  defineTable,
  flagText,
  labelled,
  type Table,
} from "./table.ts";

type Value = number | boolean | string | bigint | undefined;
export type Field<Row> = [
  name: string,
  type: ColumnType,
  description: string,
  value: (row: Row, capture: Capture, index: number) => Value,
];

interface RecordPart<Row> {
  count: number;
  rows: readonly Row[];
  capture: Capture;
}

/** `more` are the columns that have to read the file or to replay. */
export function recordTable<Row>(
  name: string,
  description: string,
  rowsOf: ((capture: Capture) => readonly Row[]) | { read(capture: Capture): Promise<readonly Row[]> },
  fields: Field<Row>[],
  more: Column<RecordPart<Row>>[] = [],
): Table {
  const toColumn = ([name, type, description, value]: Field<Row>): Column<RecordPart<Row>> => ({
    name,
    type,
    description,
    read({ count, rows, capture }) {
      const at = (index: number): Value => value(rows[index], capture, index);
      if (type !== "text") return computed(count, (index) => Number(at(index)));
      return labelled(count, at, (text) => (typeof text === "bigint" ? hex64(text) : text?.toString()));
    },
  });
  return defineTable({
    name,
    description,
    columns: [...fields.map(toColumn), ...more],
    rowCount: (capture) => (typeof rowsOf === "function" ? rowsOf(capture).length : undefined),
    async *parts({ capture }) {
      const rows = typeof rowsOf === "function" ? rowsOf(capture) : await rowsOf.read(capture);
      yield { count: rows.length, rows, capture };
    },
  });
}

function contentFields<Row>(buildOf: (row: Row) => Build | undefined): Field<Row>[] {
  const ofType =
    (type: Structure["type"], count: (build: Build) => number): Field<Row>[3] =>
    (row, { structures }) => {
      const build = buildOf(row);
      return build && structures[build.structure].type === type ? count(build) : undefined;
    };
  const flags = (row: Row): number | undefined => buildOf(row)?.flags;
  return [
    ["flags", "int64", "Vulkan's build flags", flags],
    [
      "flag_names",
      "text",
      "The same as names, joined by |",
      (row) => buildOf(row) && flagText(BuildFlag, flags(row) ?? 0),
    ],
    ["geometry_count", "int64", "Geometries of a BLAS", ofType("blas", (it) => it.geometries.length)],
    [
      "triangle_count",
      "int64",
      "Triangles of a BLAS",
      ofType("blas", (it) => countPrimitives(it, "triangles")),
    ],
    [
      "aabb_count",
      "int64",
      "Procedural boxes of a BLAS",
      ofType("blas", (it) => countPrimitives(it, "aabbs")),
    ],
    ["instance_count", "int64", "Instances of a TLAS", ofType("tlas", (it) => it.instanceCount)],
    ["content_hash", "text", "Equal for equal inputs", (row) => buildOf(row)?.contentHash],
  ];
}

const WHEN_FIELDS: Field<Build | Dispatch | Span>[] = [
  ["label", "text", "The debug labels around it, joined by /", (it) => it.label],
  ["frame", "int64", "Counted from 0", (it) => it.frame],
  ["submit", "int64", "The submission that held it", (it) => it.submit],
  ["queue", "text", "The queue's name", (it, { timeline }) => timeline.queues[it.queue ?? -1]?.name],
];

const MISSING_BARRIER_FIELD: Field<Build | Dispatch> = [
  "missing_barrier_build",
  "int64",
  "The latest build whose result it reads without waiting for it",
  (it) =>
    it.missingBarrierAfter?.reduce(
      (latest: number | undefined, build) => Math.max(latest ?? 0, build),
      undefined,
    ),
];

const PIPELINE_FIELDS: Field<Dispatch | Span>[] = [
  ["api_hash", "text", "The bound pipeline; joins pipelines and functions", (it) => it.pipelineHash],
  [
    "pipeline_name",
    "text",
    "Its debug name",
    (it, { pipelines }) => findPipeline(pipelines, it.pipelineHash)?.name,
  ],
];

type StructureRow = Structure & { buildIndex?: number; build?: Build; buildCount: number };

function structureRows(capture: Capture): StructureRow[] {
  const rows: StructureRow[] = capture.structures.map((structure) => ({ ...structure, buildCount: 0 }));
  for (const { structure } of capture.builds) rows[structure].buildCount++;
  for (const buildIndex of residentBuilds(capture)) {
    const build = capture.builds[buildIndex];
    Object.assign(rows[build.structure], { buildIndex, build });
  }
  return rows;
}

export const structuresTable = recordTable(
  "structures",
  "One row per acceleration structure, with the content that rays last saw",
  structureRows,
  [
    [
      "structure_index",
      "int64",
      "Its number; joins builds, instances, triangles and rays",
      (_, __, at) => at,
    ],
    ["type", "text", "blas, tlas or micromap", (it) => it.type],
    [
      "name",
      "text",
      "Its debug name, or its type and number",
      (_, capture, at) => structureName(capture, at),
    ],
    ["address", "text", "Its device address", (it) => it.address],
    ["size_bytes", "int64", "Its measured size", (it) => it.sizeBytes],
    [
      "allocation_id",
      "int64",
      "Shared by the structures in one block of device memory",
      (it) => it.allocation?.id,
    ],
    ["allocation_bytes", "int64", "The size of that block", (it) => it.allocation?.sizeBytes],
    [
      "build_index",
      "int64",
      "The build that rays last saw; NULL if they could see none",
      (it) => it.buildIndex,
    ],
    ...contentFields<StructureRow>((it) => it.build),
    ["build_count", "int64", "Its rows in builds", (it) => it.buildCount],
    ["destroyed_at", "int64", "The sequence number of its destruction", (it) => it.destroyedAt],
  ],
  [
    {
      name: "use_count",
      type: "int64",
      description: "The instances that place a BLAS",
      async read({ count, capture }) {
        const { blases } = await sceneStatistics(capture);
        const uses = new Map(blases.map(({ structure, instanceCount }) => [structure, instanceCount]));
        return computed(count, (structure) => uses.get(structure));
      },
    },
    ...costColumns<RecordPart<StructureRow>>(
      ["steps", "instancesEntered", "finalHits"],
      ({ blases }, { rows }, row, field) => blases.get(rows[row].buildIndex ?? -1)?.total[field],
    ),
    ...treeColumns<RecordPart<StructureRow>>(({ rows }, row) => rows[row].buildIndex),
  ],
);

export const buildsTable = recordTable<Build>(
  "builds",
  "One row per build, update or copy of a structure",
  (capture) => capture.builds,
  [
    ["build_index", "int64", "Its number, which tlas_build and blas_build hold elsewhere", (_, __, at) => at],
    ["structure_index", "int64", "The structure that it wrote", (it) => it.structure],
    ["type", "text", "blas, tlas or micromap", (it, { structures }) => structures[it.structure].type],
    ["name", "text", "The structure's name", (it, capture) => structureName(capture, it.structure)],
    ["kind", "text", "build, update, copy or compact", (it) => it.kind],
    ["sequence", "int64", "Orders builds and dispatches as they ran", (it) => it.sequence],
    ...contentFields<Build>((it) => it),
    ["update_count", "int64", "Updates since the last full build", (it) => it.updateCount],
    ["source_build", "int64", "The build that was updated or copied", (it) => it.source],
    ["required_bytes", "int64", "The size that the driver asked for", (it) => it.requiredBytes],
    ["scratch_bytes", "int64", "The scratch memory that it asked for", (it) => it.scratch?.sizeBytes],
    ["batch", "int64", "Shared by the builds of one call and its span", (it) => it.batch],
    ["before_trigger", "boolean", "It ran before the captured frame", (it) => it.beforeTrigger ?? false],
    MISSING_BARRIER_FIELD,
    ...WHEN_FIELDS,
  ],
);

export const dispatchesTable = recordTable<Dispatch>(
  "dispatches",
  "One row per trace call, or per dispatch or render pass with ray queries",
  (capture) => capture.dispatches,
  [
    ["dispatch_index", "int64", "Its number; joins rays and spans", (_, __, at) => at],
    ["kind", "text", "ray-tracing, compute or graphics", (it) => it.kind],
    ["sequence", "int64", "Orders builds and dispatches as they ran", (it) => it.sequence],
    ["size_x", "int64", "Launches along x", (it) => it.size[0]],
    ["size_y", "int64", "Launches along y", (it) => it.size[1]],
    ["size_z", "int64", "Launches along z", (it) => it.size[2]],
    ["resolution_scale", "int64", "Rays were kept at multiples of this", (it) => it.resolutionScale],
    ["ray_count", "int64", "Recorded rays", (it) => it.rayCount],
    ["hit_count", "int64", "Rays that hit", (it) => it.hitCount],
    ["miss_count", "int64", "Rays that missed", (it) => it.missCount],
    ["unknown_count", "int64", "Rays of unknown outcome", (it) => it.unknownCount],
    ["lost_ray_count", "int64", "Rays that did not fit, and are in no other count", (it) => it.lostRayCount],
    ["any_hit_count", "int64", "Any-hit calls", (it) => it.anyHitCount],
    ["intersection_count", "int64", "Intersection calls", (it) => it.intersectionCount],
    ["indirect", "boolean", "Its size came from a buffer", (it) => it.indirect],
    [
      "stack_bytes",
      "int64",
      "The stack size that the program set; NULL for the default",
      (it) => it.stackBytes,
    ],
    MISSING_BARRIER_FIELD,
    ...PIPELINE_FIELDS,
    ...WHEN_FIELDS,
  ],
);

export const pipelinesTable = recordTable<Pipeline>(
  "pipelines",
  "One row per pipeline",
  (capture) => capture.pipelines,
  [
    ["api_hash", "text", "The same in every run; joins functions, dispatches and spans", (it) => it.apiHash],
    ["kind", "text", "ray-tracing, compute or graphics", (it) => it.kind],
    ["name", "text", "Its debug name", (it) => it.name],
    ["function_count", "int64", "Its rows in functions", (it) => allFunctions(it).length],
    ["stage_count", "int64", "Shader stages, those of its libraries included", (it) => it.stages?.length],
    ["group_count", "int64", "Shader groups", (it) => it.groups?.length],
    ["max_recursion_depth", "int64", "As the program declared it", (it) => it.maxRecursionDepth],
    [
      "instrumented",
      "boolean",
      "Its stack sizes include the recording of rays",
      (it) => it.instrumented ?? false,
    ],
  ],
);

type FunctionRow = ListedFunction & { pipeline: Pipeline };
const stageOf = ({ pipeline, stage = -1 }: FunctionRow): ShaderStage | undefined => pipeline.stages?.[stage];

export const functionsTable = recordTable<FunctionRow>(
  "functions",
  "One row per compiled function of a pipeline, and per any-hit or intersection shader",
  ({ pipelines }) =>
    pipelines.flatMap((pipeline) => allFunctions(pipeline).map((it) => ({ ...it, pipeline }))),
  [
    ["api_hash", "text", "Its pipeline", (it) => it.pipeline.apiHash],
    ["pipeline_name", "text", "The pipeline's debug name", (it) => it.pipeline.name],
    ["name", "text", "rgen_0, chit_3, traversal and the like", (it) => it.name],
    ["role", "text", "Its kind of shader, or traversal or prolog", (it) => it.role],
    ["internal_hash", "text", "The hash under which a profiler finds it", (it) => it.internalHash],
    ["stack_bytes", "int64", "Its measured stack size", (it) => it.stackBytes],
    ["stage_index", "int64", "Its position among the pipeline's stages", (it) => it.stage],
    ["shader_name", "text", "The name of its module or source file", (it) => stageOf(it)?.name],
    ["entry_point", "text", "Its entry point", (it) => stageOf(it)?.entryPoint],
    [
      "instruction_count",
      "int64",
      "SPIR-V instructions that it can reach",
      (it) => stageOf(it)?.traits?.instructionCount,
    ],
    [
      "shared_memory_bytes",
      "int64",
      "What a compute shader declares",
      (it) => stageOf(it)?.traits?.sharedMemoryBytes,
    ],
    [
      "query_object_count",
      "int64",
      "The ray query objects that it declares",
      (it) => stageOf(it)?.traits?.queryObjectCount,
    ],
    [
      "dynamic_query_flags",
      "boolean",
      "It computes the flags of a ray query at run time",
      (it) => stageOf(it)?.traits?.hasDynamicQueryFlags,
    ],
    ["code_bytes", "int64", "The size of its machine code", (it) => it.codeBytes],
    ["vgpr_count", "int64", "Vector registers", (it) => it.vgprCount],
    ["sgpr_count", "int64", "Scalar registers", (it) => it.sgprCount],
    [
      "synthetic",
      "boolean",
      "rayscope added the record; the driver gave none",
      (it) => it.synthetic ?? false,
    ],
  ],
);

export const spansTable = recordTable<Span>(
  "spans",
  "One row per stretch of measured time; spans of one stage may nest",
  (capture) => capture.timeline.spans,
  [
    ["span_index", "int64", "Its number", (_, __, at) => at],
    ["stage", "text", "as-build, RT, compute and the like", (it) => it.stage],
    ["name", "text", "The tracepoint", (it) => it.name],
    ["start_ns", "int64", "From the start of the timeline", (it) => Math.round(it.startNs)],
    ["duration_ns", "int64", "Its length", (it) => Math.round(it.durationNs)],
    ["clock", "text", "gpu or cpu", (_, { timeline }) => timeline.clock ?? "gpu"],
    ["dispatch_index", "int64", "The dispatch whose rays were recorded in it", (it) => it.dispatch],
    ["batch", "int64", "Joins the builds that ran in it", (it) => it.batch],
    ["recording", "boolean", "It includes the cost of recording rays", (it) => it.recording ?? false],
    [
      "first_use",
      "boolean",
      "It holds a pipeline's first use, and may hold its compilation",
      (it) => it.firstUse ?? false,
    ],
    ["args", "text", "The tracepoint's arguments as JSON", (it) => it.args && JSON.stringify(it.args)],
    ...PIPELINE_FIELDS,
    ...WHEN_FIELDS,
  ],
);
