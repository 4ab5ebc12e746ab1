import type { Capture } from "../../model/capture.ts";
import { type BuildIndex, NONE } from "../../model/common.ts";
import type { Dispatch } from "../../model/dispatches.ts";
import { RayFlag } from "../../model/flags.ts";
import { OUTCOME_NAMES, type RayBatch, RayKind } from "../../model/rays.ts";
import { BuildHistory } from "../../model/scene.ts";
import { Activity, NONE_16, readPayloadFault } from "../../model/shader-times.ts";
import { stageNames, stagesOf } from "../../model/sites.ts";
import { hasTicks, isTimed, ticksOf } from "../../model/time-sums.ts";
import type { Counter, Occluders, RayResults } from "../../replay/index.ts";
import { rayChooser } from "../paths/filter.ts";
import { PATH_KINDS } from "../paths/kinds.ts";
import { type Paths, PathTracker } from "../paths/tracker.ts";
import { TimedPass } from "../profile/timed-pass.ts";
import { dispatchInstances } from "../statistics/dispatch-instances.ts";
import { RayDepths } from "../statistics/ray-depths.ts";
import {
  type Column,
  type ColumnInfo,
  columnMaker,
  computed,
  constant,
  defineTable,
  flagTexts,
  labelled,
  lane,
  stored,
  structureNames,
  type TableContext,
} from "./table.ts";

/** Those from `blasBuild` on are filled only for the columns that need them. */
interface RayPart extends RayBatch {
  capture: Capture;
  size: Dispatch["size"];
  nsPerTick?: number;
  blasBuild(row: number): BuildIndex | undefined;
  blas: Uint32Array;
  depth?: Uint32Array;
  paths?: Paths;
  chosenRows?: number[];
  occluderBlas: Uint32Array;
  results?: RayResults;
  occluders?: Occluders;
}

const BLAS_COLUMNS = new Set(["structure_index", "blas_build", "blas_name"]);
const PATH_COLUMNS = new Set(["ray_kind", "bounce", "previous_index"]);
const OCCLUDER_PREFIX = "modelled_occluder_";

async function* rayParts(context: TableContext, columns: readonly ColumnInfo[]): AsyncIterable<RayPart> {
  const { capture, replay, rayFilter = {} } = context;
  const history = new BuildHistory(capture);
  const needsBlas = columns.some(({ name }) => BLAS_COLUMNS.has(name));
  const needsOccluders = columns.some(({ name }) => name.startsWith(OCCLUDER_PREFIX));
  const needsResults = columns.some(({ name, modelled }) => modelled && !name.startsWith(OCCLUDER_PREFIX));
  for (const [index, { size, sequence }] of capture.dispatches.entries()) {
    const tlases = needsBlas || needsOccluders ? await dispatchInstances(capture, index) : undefined;
    const depths = columns.some(({ name }) => name === "depth") ? new RayDepths() : undefined;
    const tracker = columns.some(({ name }) => PATH_COLUMNS.has(name)) ? new PathTracker() : undefined;
    const nsPerTick = TimedPass.of(capture, index)?.nsPerTick;
    const choose = rayChooser(capture, index, rayFilter);
    const blasesOf = ({ tlas }: RayBatch, instances: Uint32Array = new Uint32Array()): Uint32Array => {
      const blas = new Uint32Array(instances.length).fill(NONE);
      for (let row = 0; row < blas.length; row++)
        if (instances[row] !== NONE) blas[row] = tlases?.get(tlas[row])?.blas[instances[row]] ?? NONE;
      return blas;
    };
    const part = async (rays: RayBatch, results?: RayResults): Promise<RayPart> => {
      const blas = blasesOf(rays, needsBlas ? rays.instance : undefined);
      const blasBuild = (row: number): BuildIndex | undefined =>
        blas[row] === NONE ? undefined : history.buildAt(blas[row], sequence);
      const occluders = needsOccluders ? await replay.occluders(rays) : undefined;
      return {
        ...rays,
        capture,
        size,
        nsPerTick,
        blas,
        blasBuild,
        depth: depths?.of(rays),
        paths: tracker?.follow(rays),
        chosenRows: choose?.(rays),
        results,
        occluders,
        occluderBlas: blasesOf(rays, occluders?.instance),
      };
    };
    if (needsResults) {
      for await (const { rays, results } of replay.replayDispatch(index, capture.readRays(index)))
        yield part(rays, results);
    } else {
      for await (const rays of capture.readRays(index)) yield part(rays);
    }
  }
}

const column = columnMaker<RayPart>();

function vectorColumns(name: "origin" | "direction", description: string): Column<RayPart>[] {
  return ["x", "y", "z"].map((axis, at) =>
    column(`${name}_${axis}`, "float", description, (it) => lane(it[name], 3, at)),
  );
}

function modelled(name: string, counter: Counter, description: string): Column<RayPart> {
  const read = column(`modelled_${name}`, "uint32", description, (it) =>
    stored(it.results?.[counter], it.count),
  );
  return { ...read, modelled: true };
}

function occluder(name: Exclude<keyof Occluders, "uncertain">, description: string): Column<RayPart> {
  const read = column(OCCLUDER_PREFIX + name, name === "t" ? "float" : "uint32", description, (it) => ({
    values: it.occluders?.[name] ?? [],
    absent: name === "t" ? Number.NaN : NONE,
  }));
  return { ...read, modelled: true };
}

function time(name: string, activities: number[], description: string): Column<RayPart> {
  return column(name, "float", description, (it) => {
    const values = new Float32Array(it.count).fill(Number.NaN);
    if (it.nsPerTick === undefined || !isTimed(it)) return { values, absent: Number.NaN };
    for (let row = 0; row < it.count && hasTicks(it, row); row++) {
      values[row] = 0;
      for (const activity of activities) values[row] += ticksOf(it, row, activity) * it.nsPerTick;
    }
    return { values, absent: Number.NaN };
  });
}

export const raysTable = defineTable<RayPart>({
  name: "rays",
  description: "One row per recorded ray",
  rowCount: ({ dispatches }) => dispatches.reduce((sum, { rayCount }) => sum + rayCount, 0),
  parts: rayParts,
  columns: [
    column("dispatch_index", "uint32", "Its dispatch", (it) => constant(it.count, it.dispatch)),
    column("ray_index", "uint32", "Its number in the dispatch", (it) =>
      computed(it.count, (row) => it.firstRay + row),
    ),
    column("parent_index", "uint32", "The ray whose shader traced it", (it) => stored(it.parent)),
    column("depth", "uint32", "How many ancestors it has", (it) => stored(it.depth, it.count)),
    column("launch_x", "uint32", "Its launch", ({ count, launch, size }) =>
      computed(count, (row) => launch[row] % size[0]),
    ),
    column("launch_y", "uint32", "Its launch", ({ count, launch, size }) =>
      computed(count, (row) => Math.floor(launch[row] / size[0]) % size[1]),
    ),
    column("launch_z", "uint32", "Its launch", ({ count, launch, size }) =>
      computed(count, (row) => Math.floor(launch[row] / (size[0] * size[1]))),
    ),
    column("kind", "text", "trace or query", (it) => ({ values: it.kind, labels: Object.keys(RayKind) })),
    column("flags", "uint32", "Vulkan's ray flags", (it) => stored(it.flags)),
    column("flag_names", "text", "The same as names, joined by |", (it) => flagTexts(RayFlag, it.flags)),
    column("cull_mask", "uint32", "Meets the masks of instances", (it) => stored(it.cullMask)),
    column("sbt_offset", "uint32", "Its offset in the hit table", (it) => stored(it.sbtOffset)),
    column("sbt_stride", "uint32", "Its stride in the hit table", (it) => stored(it.sbtStride)),
    column("miss_index", "uint32", "Its record in the miss table", (it) => stored(it.missIndex)),
    ...vectorColumns("origin", "Where it starts"),
    ...vectorColumns("direction", "As given, not normalised"),
    column("t_min", "float", "The start of its range", (it) => ({ values: it.tMin })),
    column("t_max", "float", "The end of its range", (it) => ({ values: it.tMax })),
    column("outcome", "text", "hit, miss or unknown", (it) => ({
      values: it.outcome,
      labels: OUTCOME_NAMES,
    })),
    column("t", "float", "Where it hit; NULL too for a hit that no shader saw", (it) => ({
      values: it.t,
      absent: Number.NaN,
    })),
    column("tlas_build", "uint32", "The TLAS version; with instance_index, joins instances", (it) =>
      stored(it.tlas),
    ),
    column("instance_index", "uint32", "The instance that it hit", (it) => stored(it.instance)),
    column("structure_index", "uint32", "The BLAS that it hit", (it) => stored(it.blas)),
    column("blas_name", "text", "The name of that BLAS", ({ blas, capture }) =>
      structureNames(capture, blas),
    ),
    column("blas_build", "uint32", "Its version; with the next two, joins triangles", (it) =>
      computed(it.count, it.blasBuild),
    ),
    column("geometry_index", "uint32", "The geometry that it hit", (it) => stored(it.geometry)),
    column("primitive_index", "uint32", "The triangle or box that it hit", (it) => stored(it.primitive)),
    column("hit_kind", "uint32", "254 for a front face, 255 for a back face, or a shader's own", (it) =>
      computed(it.count, (row) => (it.primitive[row] === NONE ? undefined : it.hitKind[row])),
    ),
    column("any_hit_count", "uint32", "Any-hit calls", (it) => stored(it.anyHitCount)),
    column("intersection_count", "uint32", "Intersection calls", (it) => stored(it.intersectionCount)),
    column("driver_steps", "uint32", "Traversal steps, where a driver counted them", (it) =>
      stored(it.iterations, it.count),
    ),
    column("driver_instances_entered", "uint32", "Instances entered, where a driver counted them", (it) =>
      stored(it.instancesEntered, it.count),
    ),
    modelled("steps", "steps", "Box nodes and leaves visited in a replay"),
    modelled("box_tests", "boxTests", "Boxes tested in a replay"),
    modelled("triangle_tests", "triangleTests", "Triangles tested in a replay"),
    modelled("instances_entered", "instancesEntered", "Instances entered in a replay"),
    modelled(
      "any_hit_candidates",
      "anyHitCandidates",
      "Triangles that a replay would offer an any-hit shader",
    ),
    modelled(
      "procedural_candidates",
      "proceduralCandidates",
      "Boxes that it would offer an intersection shader",
    ),
    // Later columns go last, since CSV is read by position.
    column("ray_kind", "text", "primary, shadow or bounce", (it) => ({
      values: it.paths?.kind ?? [],
      labels: PATH_KINDS,
    })),
    column(
      "bounce",
      "uint32",
      "0 if it starts a path, or else one more than that of the previous ray",
      (it) => stored(it.paths?.bounce),
    ),
    column("previous_index", "uint32", "The earlier ray of its launch at whose hit it starts", (it) =>
      stored(it.paths?.previous),
    ),
    column("site", "uint32", "The instruction that began it; with dispatch_index, joins sites", (it) =>
      stored(it.site, it.count),
    ),
    column(
      "shader_name",
      "text",
      "The closest-hit or miss shader that it ran",
      ({ count, shader, capture, dispatch }) => ({
        values: shader ?? new Uint16Array(count).fill(NONE_16),
        labels: stageNames(stagesOf(capture, capture.dispatches[dispatch])),
      }),
    ),
    column(
      "payload_fault",
      "text",
      "nan or infinity, where that shader returned such a value",
      ({ count, payloadFault }) =>
        labelled(
          count,
          (row) => payloadFault?.[row] ?? 0,
          (fault) => readPayloadFault(fault)?.value,
        ),
    ),
    time("time_ns", Object.values(Activity), "What it adds to its pass: the sum of the next four"),
    time("traversal_ns", [Activity.traversal], "In the driver"),
    time("shader_ns", [Activity.shader], "In its closest-hit or miss shader"),
    time("inner_shader_ns", [Activity.inner], "In any-hit, intersection and callable shaders"),
    time(
      "launch_shader_ns",
      [Activity.launch],
      "In the launch's own shader, up to the next ray that is no shadow ray",
    ),
    occluder("t", "For a hit that no shader saw, where a replay finds it"),
    occluder("instance", "The instance that it finds there"),
    occluder("geometry", "The geometry in that instance"),
    occluder("primitive", "The triangle or box in that geometry"),
    {
      ...column(`${OCCLUDER_PREFIX}name`, "text", "The name of that instance's BLAS", (it) =>
        structureNames(it.capture, it.occluderBlas),
      ),
      modelled: true,
    },
  ],
});
