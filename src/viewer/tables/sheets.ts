// The tables of the viewer: those of SQL, with the figures of trees and of a replay added on request.

import { sceneStatistics } from "../../analysis/statistics/index.ts";
import {
  blasTreeStatistics,
  type PrimitiveMeasures,
  primitiveMeasures,
  type TreeStatistics,
  tlasTreeStatistics,
} from "../../analysis/statistics/trees.ts";
import { flagText } from "../../analysis/tables/table.ts";
import type { BuildIndex, Provenance } from "../../model/common.ts";
import { GeometryFlag } from "../../model/flags.ts";
import { residentBuilds } from "../../model/scene.ts";
import type { BlasCost, CostColumns, CostField } from "../../replay/index.ts";
import { primitiveStarts } from "../../replay/primitives.ts";
import { buildName, jointProvenance, optional } from "../ui/format.ts";
import { progressOf, type Reporter, yieldToEventLoop } from "../worker/job.ts";
import type { Session } from "../worker/session.ts";
import {
  arranged,
  column,
  type LinkedSheet,
  numbersIn,
  readSheet,
  type Sheet,
  type SheetColumn,
  sqlTable,
} from "./sheet.ts";

interface Source {
  session: Session;
  reporter: Reporter;
  /** Adds the columns that need trees or a replay. */
  withCost: boolean;
}

const COST_COLUMNS = {
  steps: ["steps", "Traversal steps of the recorded rays inside it"],
  instancesEntered: ["entered", "How often the recorded rays enter it"],
  triangleTests: ["triangle_tests", "Triangle tests of the recorded rays"],
  anyHitCandidates: ["any_hit_candidates", "Triangles that would be offered to an any-hit shader"],
  finalHits: ["hits", "Replayed rays that end on it"],
} satisfies Partial<Record<CostField, [name: string, description: string]>>;
type ShownCost = keyof typeof COST_COLUMNS;
const COST_NAMES = Object.values(COST_COLUMNS).map(([name]) => name);

/** A row has a part per scene that holds it, and no figure where no ray met it. */
function costColumns(
  fields: ShownCost[],
  partsOf: (row: number, field: ShownCost) => number[] | undefined,
): SheetColumn[] {
  return fields.map((field) => {
    const [name, description] = COST_COLUMNS[field];
    return column(
      name,
      "int64",
      description,
      (row) => partsOf(row, field)?.reduce((a, b) => a + b, 0),
      "modelled",
    );
  });
}

async function costsOf({ session, reporter, withCost }: Source): Promise<{
  blases: Map<BuildIndex, BlasCost[]>;
  instances: Map<BuildIndex, CostColumns[]>;
}> {
  const costs = {
    blases: new Map<BuildIndex, BlasCost[]>(),
    instances: new Map<BuildIndex, CostColumns[]>(),
  };
  const append = <Part>(parts: Map<BuildIndex, Part[]>, build: BuildIndex, part: Part): unknown =>
    parts.set(build, [...(parts.get(build) ?? []), part]);
  for (const { captured, cost } of withCost ? (await session.cost(reporter)).scenes : []) {
    append(costs.instances, captured.tlasBuild, cost.instances);
    for (const [at, build] of captured.blasBuilds.entries()) append(costs.blases, build, cost.blases[at]);
  }
  return costs;
}

function sqlSheet({ session: { capture, replay }, reporter }: Source, name: string): Promise<Sheet> {
  return readSheet(sqlTable(name), { capture, replay }, progressOf(reporter, `Reading ${name}`));
}

async function structures(source: Source): Promise<LinkedSheet> {
  const { capture, replay } = source.session;
  const sheet = await sqlSheet(source, "structures");
  const [buildOf, structureOf] = ["build_index", "structure_index"].map((name) => numbersIn(sheet, name));
  const { blases, tlases } = await sceneStatistics(capture);
  const uses = new Map(blases.map(({ structure, instanceCount }) => [structure, instanceCount]));
  const costs = await costsOf(source);
  const trees = new Map<number, TreeStatistics>();
  for (const [done, { build, structure }] of source.withCost ? [...blases, ...tlases].entries() : []) {
    source.reporter.report({ activity: "Measuring trees", share: done / (blases.length + tlases.length) });
    const tree = await replay.tree(build);
    const statistics = uses.has(structure)
      ? blasTreeStatistics(tree, await capture.readGeometry(build))
      : tlasTreeStatistics(tree, await capture.readInstances(build), (blas) => trees.get(blas)?.bounds);
    trees.set(structure, statistics);
    await yieldToEventLoop();
  }
  const provenance = jointProvenance([...trees.values()]);
  const ofTree = (
    name: string,
    description: string,
    figure: (tree: TreeStatistics) => number | undefined,
  ): SheetColumn =>
    column(name, "double", description, (row) => optional(trees.get(structureOf(row)), figure), provenance);
  const added = [
    column(
      "resident",
      "boolean",
      "False for one that no ray saw, such as the original of a compacted copy",
      (row) => buildOf(row) >= 0,
    ),
    column("instanced", "uint32", "How many instances use this BLAS", (row) => uses.get(structureOf(row))),
    ...costColumns(["steps", "instancesEntered", "finalHits"], (row, field) =>
      costs.blases.get(buildOf(row))?.map(({ total }) => total[field]),
    ),
    ofTree("box_nodes", "Inner nodes of its tree", (it) => it.boxNodeCount),
    ofTree("half_nodes", "Those with 16-bit bounds", (it) =>
      it.provenance === "measured" ? it.halfNodeCount : undefined,
    ),
    ofTree("leaves", "Leaves of its tree", (it) => it.leafCount),
    ofTree("max_depth", "The root has depth 1", (it) => it.maxDepth),
    ofTree("mean_depth", "Over its leaves", (it) => it.meanDepth),
    ofTree("sah_cost", "Nodes and primitives that a random line through its box meets", (it) => it.sahCost),
    ofTree("root_fit", "How well its root's children fill it; RRA calls this SAH", (it) => it.rootFit),
    ofTree("min_fit", "The worst fit of a leaf, from 0 to 1", (it) => it.leafFit?.min),
    ofTree("mean_fit", "The mean fit of its leaves, from 0 to 1", (it) => it.leafFit?.mean),
  ];
  const first = [
    "name",
    "type",
    "size_bytes",
    "triangle_count",
    "aabb_count",
    "instance_count",
    ...added.map(({ name }) => name),
    "flag_names",
  ];
  return {
    ...arranged({ ...sheet, columns: [...sheet.columns, ...added] }, first),
    targetOf: (row) => (buildOf(row) < 0 ? undefined : { build: buildOf(row) }),
  };
}

async function instances(source: Source): Promise<LinkedSheet> {
  const sheet = await sqlSheet(source, "instances");
  const [buildOf, instanceOf] = ["tlas_build", "instance_index"].map((name) => numbersIn(sheet, name));
  const costs = await costsOf(source);
  const added = costColumns(["steps", "instancesEntered", "anyHitCandidates", "finalHits"], (row, field) =>
    costs.instances.get(buildOf(row))?.map((columns) => columns[field][instanceOf(row)]),
  );
  const first = [
    "instance_index",
    "blas_name",
    "triangle_count",
    ...COST_NAMES,
    "mask",
    "sbt_offset",
    "custom_index",
    "flag_names",
    "position_x",
    "position_y",
    "position_z",
  ];
  return {
    ...arranged({ ...sheet, columns: [...sheet.columns, ...added] }, first),
    targetOf: (row) => ({ build: buildOf(row), instance: instanceOf(row) }),
  };
}

async function geometries(source: Source): Promise<LinkedSheet> {
  const { capture } = source.session;
  const costs = await costsOf(source);
  const rows = residentBuilds(capture).flatMap((build) =>
    capture.builds[build].geometries.map((info, geometry) => ({ build, geometry, ...info })),
  );
  const columns = [
    column("blas_name", "text", "The name of its BLAS", (row) => buildName(capture, rows[row].build)),
    column("geometry_index", "uint32", "Its position in the BLAS", (row) => rows[row].geometry),
    column("kind", "text", "triangles or aabbs", (row) => rows[row].kind),
    column("primitive_count", "uint32", "Its triangles or boxes", (row) => rows[row].primitiveCount),
    ...costColumns(["triangleTests", "anyHitCandidates", "finalHits"], (row, field) =>
      costs.blases.get(rows[row].build)?.map((cost) => cost.geometries[field][rows[row].geometry]),
    ),
    column("flag_names", "text", "Vulkan's geometry flags", (row) => flagText(GeometryFlag, rows[row].flags)),
    column("vertex_format", "text", "As the program gave it", (row) => rows[row].layout?.vertexFormat),
    column("stride_bytes", "uint32", "Between vertices or boxes", (row) => rows[row].layout?.strideBytes),
    column("index_bits", "uint32", "16 or 32, if it has indices", (row) => rows[row].layout?.indexBits),
    column("blas_build", "uint32", "The version of its BLAS", (row) => rows[row].build),
  ];
  return {
    ...arranged({ rowCount: rows.length, columns }, []),
    targetOf: (row) => ({ build: rows[row].build, geometry: rows[row].geometry }),
  };
}

async function triangles(source: Source): Promise<LinkedSheet> {
  const { capture, replay } = source.session;
  const sheet = await sqlSheet(source, "triangles");
  const [buildOf, geometryOf, primitiveOf] = ["blas_build", "geometry_index", "primitive_index"].map((name) =>
    numbersIn(sheet, name),
  );
  const costs = await costsOf(source);
  const trees = new Map<
    BuildIndex,
    { provenance: Provenance; starts: Uint32Array; measures: PrimitiveMeasures[] }
  >();
  for (let row = 0; source.withCost && row < sheet.rowCount; row++) {
    const build = buildOf(row);
    if (trees.has(build)) continue;
    source.reporter.report({ activity: "Measuring trees", share: row / sheet.rowCount });
    const [tree, inputs] = [await replay.tree(build), await capture.readGeometry(build)];
    trees.set(build, {
      provenance: tree.provenance,
      starts: primitiveStarts(inputs),
      measures: primitiveMeasures(tree, inputs),
    });
    await yieldToEventLoop();
  }
  const provenance = jointProvenance([...trees.values()]);
  const measure = (row: number, name: keyof PrimitiveMeasures): number | undefined => {
    const own = trees.get(buildOf(row))?.measures[geometryOf(row)];
    return own?.depth[primitiveOf(row)] ? own[name][primitiveOf(row)] : undefined;
  };
  const added = [
    ...costColumns(["triangleTests", "finalHits"], (row, field) => {
      const number = (trees.get(buildOf(row))?.starts[geometryOf(row)] ?? 0) + primitiveOf(row);
      return costs.blases
        .get(buildOf(row))
        ?.map(({ primitives }) => primitives?.[field === "finalHits" ? field : "tests"][number] ?? 0);
    }),
    column(
      "fit",
      "float",
      "How well it fills its box, from 0 to 1",
      (row) => measure(row, "fit"),
      provenance,
    ),
    column(
      "depth",
      "uint32",
      "Of its leaf; the root has depth 1",
      (row) => measure(row, "depth"),
      provenance,
    ),
  ];
  const first = [
    "blas_name",
    "geometry_index",
    "primitive_index",
    "area",
    "longest_edge",
    ...added.map(({ name }) => name),
    "opaque",
  ];
  return {
    ...arranged({ ...sheet, columns: [...sheet.columns, ...added] }, first),
    targetOf: (row) => ({ build: buildOf(row), geometry: geometryOf(row), primitive: primitiveOf(row) }),
  };
}

async function builds(source: Source): Promise<LinkedSheet> {
  const first = [
    "build_index",
    "name",
    "type",
    "kind",
    "frame",
    "batch",
    "triangle_count",
    "aabb_count",
    "instance_count",
    "scratch_bytes",
    "flag_names",
    "label",
  ];
  return { ...arranged(await sqlSheet(source, "builds"), first), targetOf: (build) => ({ build }) };
}

async function dispatches(source: Source): Promise<LinkedSheet> {
  const first = ["dispatch_index", "label", "pipeline_name", "kind", "size_x", "size_y", "size_z"];
  return { ...arranged(await sqlSheet(source, "dispatches"), first), targetOf: (dispatch) => ({ dispatch }) };
}

export const SHEETS = { structures, instances, geometries, triangles, builds, dispatches };
export type SheetName = keyof typeof SHEETS;
