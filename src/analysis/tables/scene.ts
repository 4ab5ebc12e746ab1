// The tables of what structures hold.

import type { Capture } from "../../model/capture.ts";
import { type BuildIndex, hex64 } from "../../model/common.ts";
import { GeometryFlag, InstanceFlag } from "../../model/flags.ts";
import { BuildHistory, residentBuilds, structureName } from "../../model/scene.ts";
import { triangleArea } from "../../model/space.ts";
import {
  countPrimitives,
  type GeometryInfo,
  type Instances,
  primitiveCount,
  type StructureType,
  type TriangleGeometry,
  triangleCorners,
} from "../../model/structures.ts";
import { primitiveStarts } from "../../replay/primitives.ts";
import { type PrimitiveMeasures, primitiveMeasures } from "../statistics/trees.ts";
import { costColumns } from "./modelled.ts";
import { recordTable } from "./records.ts";
import {
  type Column,
  type ColumnType,
  columnMaker,
  computed,
  constant,
  defineTable,
  flagText,
  flagTexts,
  labelled,
  lane,
  ROWS_PER_BATCH,
  repeated,
  stored,
  structureNames,
} from "./table.ts";

const AXES = ["x", "y", "z"];

interface Version {
  build: BuildIndex;
  resident: boolean;
}

/** The builds that some dispatch could see, so that every ray finds its rows. */
function visibleVersions(capture: Capture, type: StructureType): Version[] {
  const history = new BuildHistory(capture);
  const resident = new Set(residentBuilds(capture));
  const visible = new Set(resident);
  for (const [structure, { destroyedAt = Number.POSITIVE_INFINITY }] of capture.structures.entries()) {
    if (history.buildsOf(structure).length < 2) continue;
    for (const { sequence } of capture.dispatches) {
      const build = sequence < destroyedAt ? history.buildAt(structure, sequence) : undefined;
      if (build !== undefined) visible.add(build);
    }
  }
  return [...visible]
    .filter((build) => capture.structures[capture.builds[build].structure].type === type)
    .sort((a, b) => a - b)
    .map((build) => ({ build, resident: resident.has(build) }));
}

const RESIDENT_DESCRIPTION = "True for the version that rays saw last, which is what `info` counts";

interface InstancePart extends Instances, Version {
  capture: Capture;
  /** The BLAS version that the first dispatch on this TLAS found. */
  blasBuild(row: number): BuildIndex | undefined;
}

const instanceColumn = columnMaker<InstancePart>();

export const instancesTable = defineTable<InstancePart>({
  name: "instances",
  description: "One row per entry of each TLAS version that rays could see",
  rowCount: (capture) =>
    visibleVersions(capture, "tlas").reduce((sum, { build }) => sum + capture.builds[build].instanceCount, 0),
  async *parts({ capture }) {
    const history = new BuildHistory(capture);
    for (const version of visibleVersions(capture, "tlas")) {
      const instances = await capture.readInstances(version.build);
      const user = capture.dispatches.find(({ tlasBuilds }) => tlasBuilds.includes(version.build));
      const sequence = user?.sequence ?? Number.POSITIVE_INFINITY;
      yield {
        ...instances,
        ...version,
        capture,
        blasBuild: (row) => history.buildAt(instances.blas[row], sequence),
      };
    }
  },
  columns: [
    instanceColumn("tlas_build", "uint32", "The TLAS version; with instance_index, joins rays", (it) =>
      constant(it.count, it.build),
    ),
    instanceColumn("instance_index", "uint32", "Its position in the TLAS", (it) =>
      computed(it.count, (row) => row),
    ),
    instanceColumn("tlas_name", "text", "The name of the TLAS", ({ count, capture, build }) =>
      repeated(count, structureName(capture, capture.builds[build].structure)),
    ),
    instanceColumn("resident", "boolean", RESIDENT_DESCRIPTION, (it) => constant(it.count, it.resident)),
    instanceColumn("structure_index", "uint32", "Its BLAS; NULL if inactive or stale", (it) =>
      stored(it.blas),
    ),
    instanceColumn("blas_build", "uint32", "The version of that BLAS; joins triangles", (it) =>
      computed(it.count, it.blasBuild),
    ),
    instanceColumn("blas_name", "text", "The name of that BLAS", ({ blas, capture }) =>
      structureNames(capture, blas),
    ),
    instanceColumn("blas_address", "text", "The address as the program wrote it", (it) =>
      labelled(it.count, (row) => it.blasAddress[row], hex64),
    ),
    instanceColumn("triangle_count", "uint32", "Triangles of that BLAS", ({ count, blasBuild, capture }) =>
      computed(count, (row) => {
        const build = blasBuild(row);
        return build === undefined ? undefined : countPrimitives(capture.builds[build], "triangles");
      }),
    ),
    instanceColumn("custom_index", "uint32", "The program's own number for it", (it) =>
      stored(it.customIndex),
    ),
    instanceColumn("mask", "uint32", "Its visibility mask", (it) => stored(it.mask)),
    instanceColumn("sbt_offset", "uint32", "Its first record in the hit table", (it) => stored(it.sbtOffset)),
    instanceColumn("flags", "uint32", "Vulkan's instance flags", (it) => stored(it.flags)),
    instanceColumn("flag_names", "text", "The same as names, joined by |", (it) =>
      flagTexts(InstanceFlag, it.flags),
    ),
    ...AXES.map((axis, row) =>
      instanceColumn(`position_${axis}`, "float", "Its translation", (it) =>
        lane(it.transform, 12, row * 4 + 3),
      ),
    ),
    ...[0, 1, 2].flatMap((row) =>
      [0, 1, 2].map((at) =>
        instanceColumn(`m${row}${at}`, "float", "The rest of its transform, by row and column", (it) =>
          lane(it.transform, 12, row * 4 + at),
        ),
      ),
    ),
    ...costColumns<InstancePart>(
      ["steps", "instancesEntered", "anyHitCandidates", "finalHits"],
      ({ instances }, { build }, row, field) => instances.get(build)?.[field][row],
    ),
  ],
});

type GeometryRow = GeometryInfo & Version & { index: number };

export const geometriesTable = recordTable<GeometryRow>(
  "geometries",
  "One row per geometry of each BLAS version that rays could see",
  (capture) =>
    visibleVersions(capture, "blas").flatMap((version) =>
      capture.builds[version.build].geometries.map((info, index) => ({ ...info, ...version, index })),
    ),
  [
    [
      "blas_build",
      "int64",
      "The BLAS version; with geometry_index, joins rays and triangles",
      (it) => it.build,
    ],
    ["geometry_index", "int64", "Its position in the BLAS", (it) => it.index],
    ["structure_index", "int64", "Its BLAS", (it, { builds }) => builds[it.build].structure],
    [
      "blas_name",
      "text",
      "The name of the BLAS",
      (it, capture) => structureName(capture, capture.builds[it.build].structure),
    ],
    ["name", "text", "The debug name of its vertex, box or index buffer", (it) => it.name],
    ["resident", "boolean", RESIDENT_DESCRIPTION, (it) => it.resident],
    ["kind", "text", "triangles or aabbs", (it) => it.kind],
    ["primitive_count", "int64", "Its triangles or boxes", (it) => it.primitiveCount],
    ["flags", "int64", "Vulkan's geometry flags", (it) => it.flags],
    ["flag_names", "text", "The same as names, joined by |", (it) => flagText(GeometryFlag, it.flags)],
    ["vertex_format", "text", "As the program gave it", (it) => it.layout?.vertexFormat],
    ["stride_bytes", "int64", "Between vertices or boxes", (it) => it.layout?.strideBytes],
    ["index_bits", "int64", "16 or 32, if it has indices", (it) => it.layout?.indexBits],
    ["micromap_index", "int64", "Its opacity micromap; joins structures", (it) => it.micromap],
  ],
  costColumns(
    ["triangleTests", "anyHitCandidates", "finalHits"],
    ({ blases }, { rows }, row, field) => blases.get(rows[row].build)?.geometries[field][rows[row].index],
  ),
);

interface TrianglePart extends Version {
  count: number;
  capture: Capture;
  geometryIndex: number;
  firstPrimitive: number;
  /** The same among the primitives of all geometries of its BLAS. */
  firstInBlas: number;
  /** Per geometry of the BLAS. Only for the columns that need it. */
  measures?: PrimitiveMeasures[];
  flags: number;
  corners: Float32Array;
}

function sliceTriangles(geometry: TriangleGeometry, start: number, end: number): TriangleGeometry {
  const { indices, positions } = geometry;
  return indices
    ? { ...geometry, indices: indices.subarray(start * 3, end * 3) }
    : { ...geometry, positions: positions.subarray(start * 9, end * 9) };
}

function longestEdge(corners: Float32Array, at: number): number {
  let longest = 0;
  for (let edge = 0; edge < 3; edge++) {
    let squared = 0;
    for (let axis = 0; axis < 3; axis++) {
      squared += (corners[at + edge * 3 + axis] - corners[at + ((edge + 1) % 3) * 3 + axis]) ** 2;
    }
    longest = Math.max(longest, squared);
  }
  return Math.sqrt(longest);
}

const triangleColumn = columnMaker<TrianglePart>();

/** NULL for a triangle that is in no leaf. */
function measureColumn(
  name: keyof PrimitiveMeasures,
  type: ColumnType,
  description: string,
): Column<TrianglePart> {
  const column = triangleColumn(
    `tree_${name}`,
    type,
    description,
    ({ count, measures, geometryIndex, firstPrimitive }) => {
      const own = measures?.[geometryIndex];
      return computed(count, (row) =>
        own?.depth[firstPrimitive + row] ? own[name][firstPrimitive + row] : undefined,
      );
    },
  );
  return { ...column, modelled: true };
}

export const trianglesTable = defineTable<TrianglePart>({
  name: "triangles",
  description: "One row per triangle of each BLAS version that rays could see, in the space of the BLAS",
  rowCount: (capture) =>
    visibleVersions(capture, "blas").reduce(
      (sum, { build }) => sum + countPrimitives(capture.builds[build], "triangles"),
      0,
    ),
  async *parts({ capture, replay }, columns) {
    const needsTrees = columns.some(({ name }) => name.startsWith("tree_"));
    for (const version of visibleVersions(capture, "blas")) {
      const geometries = await capture.readGeometry(version.build);
      const starts = primitiveStarts(geometries);
      const measures = needsTrees
        ? primitiveMeasures(await replay.tree(version.build), geometries)
        : undefined;
      for (const [geometryIndex, geometry] of geometries.entries()) {
        if (geometry.kind !== "triangles") continue;
        for (let first = 0; first < primitiveCount(geometry); first += ROWS_PER_BATCH) {
          const corners = triangleCorners(sliceTriangles(geometry, first, first + ROWS_PER_BATCH));
          const { flags } = geometry;
          yield {
            ...version,
            count: corners.length / 9,
            capture,
            geometryIndex,
            firstPrimitive: first,
            firstInBlas: starts[geometryIndex] + first,
            measures,
            flags,
            corners,
          };
        }
      }
    }
  },
  columns: [
    triangleColumn("blas_build", "uint32", "The BLAS version; with the next two, joins rays", (it) =>
      constant(it.count, it.build),
    ),
    triangleColumn("geometry_index", "uint32", "Its geometry in the BLAS", (it) =>
      constant(it.count, it.geometryIndex),
    ),
    triangleColumn("primitive_index", "uint32", "Its position in the geometry", (it) =>
      computed(it.count, (row) => it.firstPrimitive + row),
    ),
    triangleColumn("structure_index", "uint32", "Its BLAS", (it) =>
      constant(it.count, it.capture.builds[it.build].structure),
    ),
    triangleColumn("blas_name", "text", "The name of the BLAS", ({ count, capture, build }) =>
      repeated(count, structureName(capture, capture.builds[build].structure)),
    ),
    triangleColumn("resident", "boolean", RESIDENT_DESCRIPTION, (it) => constant(it.count, it.resident)),
    triangleColumn("opaque", "boolean", "Its geometry is marked opaque", (it) =>
      constant(it.count, it.flags & GeometryFlag.opaque),
    ),
    triangleColumn("area", "double", "NULL for an inactive triangle", (it) =>
      computed(it.count, (row) => triangleArea(it.corners, row * 9)),
    ),
    triangleColumn("longest_edge", "double", "The length of its longest edge", (it) =>
      computed(it.count, (row) => longestEdge(it.corners, row * 9)),
    ),
    ...[0, 1, 2].flatMap((corner) =>
      AXES.map((axis, at) =>
        triangleColumn(`v${corner}_${axis}`, "float", "Its corners", (it) =>
          lane(it.corners, 9, corner * 3 + at),
        ),
      ),
    ),
    ...costColumns<TrianglePart>(
      ["triangleTests", "finalHits"],
      ({ blases }, { build, firstInBlas }, row, field) =>
        blases.get(build)?.primitives?.[field === "finalHits" ? field : "tests"][firstInBlas + row],
    ),
    measureColumn("fit", "float", "How well it fills its box, from 0 to 1"),
    measureColumn("depth", "uint32", "Of its leaf; the root has depth 1"),
  ],
});
