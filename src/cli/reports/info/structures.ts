import type {
  BlasStatistics,
  BuildGroup,
  StructureStatistics,
  TlasStatistics,
  TreeStatistics,
} from "../../../analysis/statistics/index.ts";
import type { Info } from "../../../library/info.ts";
import type { Capture } from "../../../model/capture.ts";
import { BuildFlag, flagNames } from "../../../model/flags.ts";
import { structureName } from "../../../model/scene.ts";
import { formatBytes, formatCount } from "../../../model/units.ts";
import { type Column, figureColumn, heading, paragraphs } from "../../terminal/output.ts";
import { decimalColumn, fittedTable, rareCountColumns } from "./cells.ts";

const FLAG_WORDS: Record<keyof typeof BuildFlag, string> = {
  preferFastTrace: "fast trace",
  preferFastBuild: "fast build",
  lowMemory: "low memory",
  allowUpdate: "updatable",
  allowCompaction: "compactable",
};

/** What was done with a flag takes the place of the flag. */
function describeFlags({ flags, compacted, updateCount }: StructureStatistics): string {
  const words = { ...FLAG_WORDS };
  if (compacted) words.allowCompaction = "compacted";
  if (updateCount > 0) words.allowUpdate = `updated ×${formatCount(updateCount)}`;
  const used = (compacted ? BuildFlag.allowCompaction : 0) | (updateCount > 0 ? BuildFlag.allowUpdate : 0);
  const names = flagNames(BuildFlag, flags | used);
  const order = Object.keys(FLAG_WORDS) as typeof names;
  return order.flatMap((name) => (names.includes(name) ? words[name] : [])).join(", ") || "none";
}

const nameColumn: Column<{ name: string }> = {
  title: "Name",
  cell: ({ name }) => name,
};
const flagsColumn: Column<StructureStatistics> = { title: "Flags", cell: describeFlags };

function bytesColumn<Row>(title: string, bytes: (row: Row) => number | undefined): Column<Row> {
  return figureColumn(title, bytes, formatBytes);
}

function tlasLines(rows: readonly TlasStatistics[], rowLimit: number): string[] {
  const columns: Column<TlasStatistics>[] = [
    nameColumn,
    figureColumn("Instances", (row) => row.instanceCount),
    ...rareCountColumns(rows, "Inactive", (row) => row.inactiveCount),
    figureColumn("BLASes", (row) => row.blasCount),
    figureColumn("Triangles", (row) => row.triangleCount),
    bytesColumn("Size", (row) => row.sizeBytes),
    bytesColumn("+ BLASes", (row) => row.effectiveBytes),
    flagsColumn,
  ];
  return [
    heading("TLASes", "triangles are counted per instance"),
    ...fittedTable(rows, columns, nameColumn, rowLimit),
  ];
}

function blasLines(rows: readonly BlasStatistics[], rowLimit: number): string[] {
  const columns: Column<BlasStatistics>[] = [
    nameColumn,
    figureColumn("Triangles", (row) => row.triangleCount),
    ...rareCountColumns(rows, "AABBs", (row) => row.aabbCount),
    figureColumn("Geometries", (row) => row.geometries.length),
    figureColumn("Instances", (row) => row.instanceCount),
    bytesColumn("Size", (row) => row.sizeBytes),
    flagsColumn,
  ];
  return [heading("BLASes", "most primitives first"), ...fittedTable(rows, columns, nameColumn, rowLimit)];
}

function treeLines(structures: readonly StructureStatistics[], rowLimit: number): string[] {
  const rows = structures.flatMap(({ name, tree }) => (tree ? { name, ...tree } : []));
  if (rows.length === 0) return [];
  const sources = [...new Set(rows.map(({ provenance }) => provenance))];
  const columns: Column<TreeStatistics & { name: string }>[] = [
    nameColumn,
    { title: "Source", cell: (row) => (sources.length > 1 ? row.provenance : undefined) },
    figureColumn("Boxes", (row) => row.boxNodeCount),
    ...rareCountColumns(rows, "16-bit", (row) => row.halfNodeCount),
    figureColumn("Leaves", (row) => row.leafCount),
    decimalColumn("Mean depth", 1, (row) => row.meanDepth),
    decimalColumn("Max", 0, (row) => row.maxDepth),
    decimalColumn("Mean fit", 2, (row) => row.fit?.mean),
    decimalColumn("Root", 2, (row) => row.rootFit),
    decimalColumn("Worst", 2, (row) => row.fit?.min),
    decimalColumn("Leaf", 2, (row) => row.leafFit?.mean),
    decimalColumn("SAH cost", 1, (row) => row.sahCost),
  ];
  const remark = `${sources.join(" and ")}; fit is 1 at best; SAH cost is boxes and primitives met per ray`;
  return [heading("Trees", remark), ...fittedTable(rows, columns, nameColumn, rowLimit)];
}

function buildLines(capture: Capture, rows: readonly BuildGroup[], rowLimit: number): string[] {
  const listNames = ({ builds }: BuildGroup): string => {
    const structures = new Set(builds.map((build) => capture.builds[build].structure));
    return [...structures].map((structure) => structureName(capture, structure)).join(", ");
  };
  const names = { title: "Structures", cell: listNames };
  const columns: Column<BuildGroup>[] = [
    figureColumn("Frame", ({ frame }) => frame, String),
    { title: "Work", cell: ({ type, kind }) => `${type.toUpperCase()} ${kind}` },
    figureColumn("Count", (row) => row.builds.length),
    figureColumn("Primitives", (row) => row.primitiveCount),
    bytesColumn("Scratch", (row) => row.scratchBytes),
    names,
  ];
  return [heading("Builds", "in the captured frames"), ...fittedTable(rows, columns, names, rowLimit)];
}

export function structureLines(
  capture: Capture,
  { tlases, blases, builds }: Info,
  rowLimit: number,
): string[] {
  const largestFirst = blases.toSorted(
    (a, b) => b.triangleCount + b.aabbCount - a.triangleCount - a.aabbCount,
  );
  return paragraphs([
    tlases.length > 0 ? tlasLines(tlases, rowLimit) : [],
    blases.length > 0 ? blasLines(largestFirst, rowLimit) : [],
    treeLines([...tlases, ...largestFirst], rowLimit),
    builds.length > 0 ? buildLines(capture, builds, rowLimit) : [],
  ]);
}
