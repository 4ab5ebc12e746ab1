// The tables of SQL as the viewer shows them: the columns that matter most first, and each row leading somewhere.

import { type LoadedColumn, readTable } from "../../library/read-table.ts";
import type { Capture } from "../../model/capture.ts";
import type { Reporter } from "../worker/progress.ts";
import { arranged, numbersIn, type RowTarget, readingOptions, type Sheet } from "./sheet.ts";

interface Layout {
  /** As `arranged` takes them, joined by spaces. */
  first: string;
  /** The column of each part of a row's target. */
  target: Record<string, string>;
}

export const SHEETS = {
  structures: {
    first:
      "name structure_index type size_bytes triangle_count aabb_count instance_count use_count * build_index flag_names",
    target: { build: "build_index" },
  },
  instances: {
    first:
      "instance_index blas_name triangle_count * mask sbt_offset custom_index flag_names position_x position_y position_z",
    target: { build: "tlas_build", instance: "instance_index" },
  },
  geometries: {
    first:
      "blas_name geometry_index name kind primitive_count * flag_names vertex_format stride_bytes index_bits",
    target: { build: "blas_build", geometry: "geometry_index" },
  },
  triangles: {
    first: "blas_name geometry_index primitive_index area longest_edge * opaque",
    target: { build: "blas_build", geometry: "geometry_index", primitive: "primitive_index" },
  },
  builds: {
    first:
      "build_index name type kind frame batch triangle_count aabb_count instance_count scratch_bytes flag_names label",
    target: { build: "build_index" },
  },
  dispatches: {
    first: "dispatch_index label pipeline_name kind size_x size_y size_z",
    target: { dispatch: "dispatch_index" },
  },
  records: {
    first:
      "dispatch_index table_kind record_index ray_count blas_names instance_count general_shader closest_hit_shader any_hit_shader intersection_shader data",
    target: { dispatch: "dispatch_index" },
  },
} satisfies Record<string, Layout>;
export type SheetName = keyof typeof SHEETS;

export interface TableKey {
  name: SheetName;
  /** Adds the columns that need trees or a replay. */
  withCost: boolean;
}

/** Leaves out the columns that no row has. */
export async function readSheet(
  capture: Capture,
  reporter: Reporter,
  { name, withCost }: TableKey,
): Promise<Sheet> {
  const { first, target }: Layout = SHEETS[name];
  const table = await readTable(capture, name, readingOptions(reporter, name, withCost));
  const { rowCount } = table;
  const isUsed = ({ cell }: LoadedColumn): boolean => {
    for (let row = 0; row < rowCount; row++) if (cell(row) !== null) return true;
    return rowCount === 0;
  };
  const parts = Object.entries(target).map(([part, column]) => ({ part, at: numbersIn(table, column) }));
  return {
    ...arranged({ rowCount, columns: table.columns.filter(isUsed) }, first.split(" ")),
    targetOf: (row) =>
      parts.every(({ at }) => at(row) >= 0)
        ? (Object.fromEntries(parts.map(({ part, at }) => [part, at(row)])) as RowTarget)
        : undefined,
  };
}
