import {
  type BlasStatistics,
  type BuildGroup,
  buildStatistics,
  type StructureStatistics,
  sceneStatistics,
  type TlasStatistics,
} from "../../analysis/statistics/index.ts";
import type { Capture } from "../../model/capture.ts";
import { BuildFlag, flagNames } from "../../model/flags.ts";
import { structureName } from "../../model/scene.ts";
import { formatBytes, formatCount } from "../../model/units.ts";
import { type Column, heading, optional, table } from "../output.ts";
import { countColumn, rareCountColumns, shortened } from "./cells.ts";
import type { InfoSection } from "./section.ts";

const NAME_LETTERS = 22;
const NAME_LIST_LETTERS = 44;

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

const nameColumn: Column<StructureStatistics> = {
  title: "Name",
  cell: ({ name }) => shortened(name, NAME_LETTERS),
};
const flagsColumn: Column<StructureStatistics> = { title: "Flags", cell: describeFlags };

function bytesColumn<Row>(title: string, bytes: (row: Row) => number | undefined): Column<Row> {
  return { title, align: "right", cell: (row) => optional(bytes(row), formatBytes) };
}

function tlasLines(rows: readonly TlasStatistics[], rowLimit: number): string[] {
  const columns: Column<TlasStatistics>[] = [
    nameColumn,
    countColumn("Instances", (row) => row.instanceCount),
    ...rareCountColumns(rows, "Inactive", (row) => row.inactiveCount),
    countColumn("BLASes", (row) => row.blasCount),
    countColumn("Triangles", (row) => row.triangleCount),
    bytesColumn("Size", (row) => row.sizeBytes),
    bytesColumn("+ BLASes", (row) => row.effectiveBytes),
    flagsColumn,
  ];
  return [heading("TLASes", "triangles are counted per instance"), ...table(rows, columns, rowLimit)];
}

function blasLines(rows: readonly BlasStatistics[], rowLimit: number): string[] {
  const columns: Column<BlasStatistics>[] = [
    nameColumn,
    countColumn("Triangles", (row) => row.triangleCount),
    ...rareCountColumns(rows, "AABBs", (row) => row.aabbCount),
    countColumn("Geometries", (row) => row.geometries.length),
    countColumn("Instances", (row) => row.instanceCount),
    bytesColumn("Size", (row) => row.sizeBytes),
    flagsColumn,
  ];
  return [heading("BLASes", "most primitives first"), ...table(rows, columns, rowLimit)];
}

function buildLines(capture: Capture, rows: readonly BuildGroup[], rowLimit: number): string[] {
  const names = ({ builds }: BuildGroup): string => {
    const structures = new Set(builds.map((build) => capture.builds[build].structure));
    return [...structures].map((structure) => structureName(capture, structure)).join(", ");
  };
  const columns: Column<BuildGroup>[] = [
    { title: "Frame", align: "right", cell: ({ frame }) => optional(frame, String) },
    { title: "Work", cell: ({ type, kind }) => `${type.toUpperCase()} ${kind}` },
    countColumn("Count", (row) => row.builds.length),
    countColumn("Primitives", (row) => row.primitiveCount),
    bytesColumn("Scratch", (row) => row.scratchBytes),
    { title: "Structures", cell: (row) => shortened(names(row), NAME_LIST_LETTERS) },
  ];
  return [heading("Builds", "in the captured frames"), ...table(rows, columns, rowLimit)];
}

export const structuresSection: InfoSection = async (capture, { rowLimit }) => {
  const { tlases, blases } = await sceneStatistics(capture);
  const builds = buildStatistics(capture);
  const largestFirst = blases.toSorted(
    (a, b) => b.triangleCount + b.aabbCount - a.triangleCount - a.aabbCount,
  );
  const tables = [
    tlases.length > 0 ? tlasLines(tlases, rowLimit) : [],
    blases.length > 0 ? blasLines(largestFirst, rowLimit) : [],
    builds.length > 0 ? buildLines(capture, builds, rowLimit) : [],
  ];
  const lines = tables.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])).slice(1);
  return { json: { tlases, blases, builds }, lines };
};
