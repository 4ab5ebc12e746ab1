import { bytesToHex } from "@noble/hashes/utils.js";
import type { Capture } from "../../model/capture.ts";
import { sumOf } from "../../model/collections.ts";
import type { DispatchIndex } from "../../model/common.ts";
import {
  BINDING_TABLE_KINDS,
  type BindingTableKind,
  FOREIGN_RECORD,
  NULL_RECORD,
  recordData,
} from "../../model/dispatches.ts";
import { findPipeline, type Pipeline, type ShaderGroup } from "../../model/pipelines.ts";
import { structureName } from "../../model/scene.ts";
import { stageNames } from "../../model/sites.ts";
import { type RecordReach, recordReach } from "../statistics/record-reach.ts";
import { type RecordUsers, recordUsers } from "../statistics/record-users.ts";
import { type Column, columnMaker, computed, constant, defineTable, labelled, repeated } from "./table.ts";

/** One binding table of one dispatch. The last two are filled only for the columns that need them. */
interface TablePart {
  count: number;
  capture: Capture;
  dispatch: DispatchIndex;
  kind: BindingTableKind;
  groups: readonly number[];
  pipeline?: Pipeline;
  reach?: RecordReach;
  users?: Map<number, RecordUsers>;
}

const USER_COLUMNS = new Set(["instance_count", "blas_count", "blas_names"]);
const MAX_LISTED_NAMES = 16;

const column = columnMaker<TablePart>();

function shaderColumn(
  name: string,
  role: Exclude<keyof ShaderGroup, "type">,
  description: string,
): Column<TablePart> {
  return column(name, "text", description, ({ count, groups, pipeline }) => {
    const names = stageNames(pipeline?.stages ?? []);
    return labelled(
      count,
      (record) => pipeline?.groups?.[groups[record]]?.[role],
      (stage) => names[stage ?? -1],
    );
  });
}

function userCount(
  name: string,
  description: string,
  count: (users: RecordUsers) => number,
): Column<TablePart> {
  return column(name, "uint32", description, (it) =>
    computed(
      it.count,
      (record) => it.users && (it.users.has(record) ? count(it.users.get(record) as RecordUsers) : 0),
    ),
  );
}

function blasNames({ capture, users }: TablePart, record: number): string | undefined {
  const names = new Set([...(users?.get(record)?.blases ?? [])].map((blas) => structureName(capture, blas)));
  const more = names.size > MAX_LISTED_NAMES ? ["…"] : [];
  return [...[...names].slice(0, MAX_LISTED_NAMES), ...more].join("|") || undefined;
}

export const recordsTable = defineTable<TablePart>({
  name: "records",
  description: "One row per record of a dispatch's shader binding tables",
  rowCount: ({ dispatches }) =>
    sumOf(dispatches, ({ bindingTables }) =>
      sumOf(BINDING_TABLE_KINDS, (kind) => bindingTables?.[kind]?.groups?.length ?? 0),
    ),
  async *parts({ capture }, columns) {
    const needsUsers = columns.some(({ name }) => USER_COLUMNS.has(name));
    const needsRays = needsUsers || columns.some(({ name }) => name === "ray_count");
    for (const [dispatch, { bindingTables, pipelineHash, rayCount }] of capture.dispatches.entries()) {
      if (!bindingTables) continue;
      const pipeline = findPipeline(capture.pipelines, pipelineHash);
      const reach = needsRays ? await recordReach(capture, dispatch) : undefined;
      for (const kind of BINDING_TABLE_KINDS) {
        const groups = bindingTables[kind]?.groups ?? [];
        const hasUsers = needsUsers && kind === "hit" && rayCount > 0;
        const users = reach && hasUsers ? await recordUsers(capture, dispatch, reach.addressings) : undefined;
        if (groups.length > 0)
          yield { count: groups.length, capture, dispatch, kind, groups, pipeline, reach, users };
      }
    }
  },
  columns: [
    column("dispatch_index", "uint32", "Its dispatch", (it) => constant(it.count, it.dispatch)),
    column("table_kind", "text", "raygen, miss, hit or callable", (it) => repeated(it.count, it.kind)),
    column("record_index", "uint32", "Its position in its table", (it) =>
      computed(it.count, (record) => record),
    ),
    column("group_index", "uint32", "The pipeline's shader group whose handle it holds", (it) =>
      computed(it.count, (record) => (it.groups[record] >= 0 ? it.groups[record] : undefined)),
    ),
    column(
      "group_type",
      "text",
      "general, triangles or procedural; null for zeros, foreign for an unknown handle",
      (it) =>
        labelled(
          it.count,
          (record) => it.groups[record],
          (group) =>
            group === NULL_RECORD
              ? "null"
              : group === FOREIGN_RECORD
                ? "foreign"
                : it.pipeline?.groups?.[group]?.type,
        ),
    ),
    shaderColumn("general_shader", "general", "Its ray generation, miss or callable shader"),
    shaderColumn("closest_hit_shader", "closestHit", "Of a hit group"),
    shaderColumn("any_hit_shader", "anyHit", "Of a hit group"),
    shaderColumn("intersection_shader", "intersection", "Of a hit group"),
    column("data", "text", "The bytes after its handle, in hex and in the order of memory", (it) => {
      const dataOf = recordData(it.capture.dispatches, it.dispatch, it.kind);
      return labelled(
        it.count,
        (record) => dataOf && bytesToHex(dataOf(record)),
        (hex) => hex,
      );
    }),
    userCount(
      "instance_count",
      "Instances that the rays' masks, offsets and strides lead to it",
      (users) => users.instanceCount,
    ),
    userCount("blas_count", "Their BLASes", (users) => users.blases.size),
    column("blas_names", "text", `The first ${MAX_LISTED_NAMES} names of those, joined by |`, (it) =>
      labelled(
        it.count,
        (record) => blasNames(it, record),
        (names) => names,
      ),
    ),
    column(
      "ray_count",
      "int64",
      "Rays that ended at it, without hits that no shader saw",
      ({ count, kind, reach }) =>
        computed(count, (record) =>
          kind === "hit" || kind === "miss" ? (reach?.[kind].get(record) ?? 0) : undefined,
        ),
    ),
  ],
});
