// The profile as tables: where each dispatch spent its time.

import type { Capture } from "../../model/capture.ts";
import { memoize } from "../../model/memoize.ts";
import { sitesOf, stagesOf } from "../../model/sites.ts";
import {
  type ObjectProfile,
  type ProfilePart,
  profileDispatch,
  type SiteProfile,
  splitsOf,
  type TimeShare,
} from "../profile/index.ts";
import { type Field, recordTable } from "./records.ts";
import type { Table } from "./table.ts";

type InDispatch<Row> = Row & { dispatch?: number };

const DISPATCH_FIELD: Field<InDispatch<object>> = [
  "dispatch_index",
  "int64",
  "Its dispatch",
  (it) => it.dispatch,
];

const SHARE_FIELDS: Field<Partial<TimeShare>>[] = [
  ["share", "double", "Its part of the pass's measured time, from 0 to 1", (it) => it.share],
  ["time_ns", "int64", "That part of the pass's time", (it) => it.timeNs],
];

const CALL_FIELDS: Field<TimeShare>[] = [
  ["share_margin", "double", "Half the width of the 95% interval of share", (it) => it.margin],
  ["call_count", "int64", "Its calls; for traversal, the rays", (it) => it.callCount],
  [
    "active_lane_share",
    "double",
    "The part of its subgroups' lanes that was at work",
    (it) => it.activeLaneShare,
  ],
];

const splitsIn = memoize((capture: Capture) => splitsOf(capture));

export const shaderTimesTable = recordTable<InDispatch<ProfilePart> & { label: string }>(
  "shader_times",
  "One row for traversal and for each shader that ran in a timed pass",
  (capture) =>
    splitsIn(capture).flatMap(({ dispatch, label, parts }) =>
      parts.map((part) => ({ ...part, dispatch, label })),
    ),
  [
    DISPATCH_FIELD,
    ["pass_name", "text", "The pass's label, or its pipeline's name", (it) => it.label],
    ["kind", "text", "traversal, raygen, closest-hit and so on", (it) => it.kind],
    ["shader_name", "text", "Joins rays, sites and object_times", (it) => it.name],
    ["source", "text", "The file and line of its entry point", (it) => it.source],
    [
      "instruction_count",
      "int64",
      "SPIR-V instructions that it can reach",
      ({ dispatch, stage = -1 }, capture) =>
        dispatch === undefined
          ? undefined
          : stagesOf(capture, capture.dispatches[dispatch])[stage]?.traits?.instructionCount,
    ],
    ...SHARE_FIELDS,
    ...CALL_FIELDS,
  ],
);

export const sitesTable = recordTable<InDispatch<Omit<SiteProfile, "rayCount"> & { rayCount?: number }>>(
  "sites",
  "One row per trace or query instruction in the shaders of a dispatch",
  (capture) =>
    capture.dispatches.flatMap((record, dispatch) => {
      const { sites: timed, parts } = splitsIn(capture)[dispatch];
      const unused = parts.length > 0 && record.clock ? { rayCount: 0, share: 0 } : {};
      return sitesOf(capture, record).map((site) => ({
        ...site,
        ...unused,
        ...timed.find((it) => it.site === site.site),
        dispatch,
      }));
    }),
  [
    DISPATCH_FIELD,
    ["site", "int64", "Its number; with dispatch_index, joins rays", (it) => it.site],
    ["shader_name", "text", "The shader that holds it", (it) => it.shader],
    ["source", "text", "Such as camera.rgen:47", (it) => it.source],
    ["function_name", "text", "The function that holds it", (it) => it.function],
    ["file", "text", "As the compiler was given it", (it) => it.file],
    ["line", "int64", "In that file", (it) => it.line],
    ["ray_count", "int64", "Its rays, in a timed pass", (it) => it.rayCount],
    ...SHARE_FIELDS,
    [
      "traversal_share",
      "double",
      "The same without the shaders that its rays ran",
      (it) => it.traversalShare,
    ],
  ],
);

const objectRows = memoize(async (capture: Capture): Promise<InDispatch<ObjectProfile>[]> => {
  const rows: InDispatch<ObjectProfile>[][] = [];
  for (const [dispatch, { clock }] of capture.dispatches.entries()) {
    if (clock)
      rows.push(
        (await profileDispatch(capture, dispatch)).objects.map((object) => ({ ...object, dispatch })),
      );
  }
  return rows.flat();
});

export const objectTimesTable: Table = recordTable<InDispatch<ObjectProfile>>(
  "object_times",
  "One row per shader and geometry that it ran for in a timed pass",
  { read: objectRows },
  [
    DISPATCH_FIELD,
    ["kind", "text", "The kind of shader", (it) => it.kind],
    ["shader_name", "text", "Joins shader_times", (it) => it.shader],
    ["object_name", "text", "The BLAS, and its geometry where it has several", (it) => it.name],
    ["structure_index", "int64", "The BLAS", (it) => it.structure],
    ["geometry_index", "int64", "Its geometry", (it) => it.geometry],
    [
      "hit_records",
      "text",
      "The records through which rays reached it, joined by |",
      (it) => it.records.join("|") || undefined,
    ],
    ...SHARE_FIELDS,
    ...CALL_FIELDS,
    [
      "relative_cost",
      "double",
      "Its time a call, over that of the same shader for other objects",
      (it) => it.relativeCost,
    ],
  ],
);
