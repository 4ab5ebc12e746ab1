import type {
  DispatchProfile,
  FramePart,
  ObjectProfile,
  ProfilePart,
  RecordProfile,
  SiteProfile,
  TimeShare,
} from "../../analysis/profile/index.ts";
import type { Profile } from "../../library/profile.ts";
import { shownMargin } from "../../library/savings.ts";
import { siteName } from "../../model/sites.ts";
import { formatDuration, formatFineDuration, formatShare } from "../../model/units.ts";
import {
  type Column,
  colors,
  figureColumn,
  heading,
  optional,
  paragraphs,
  plain,
  wrapped,
} from "../terminal/output.ts";
import { fittedTable } from "./info/cells.ts";

const SHORT_TABLE_ROWS = 8;
const SHORT_PASS_COUNT = 6;
const BAR_CELLS = 10;
const EIGHTHS = " ▏▎▍▌▋▊▉";
const MAX_NAMES = 3;

const NOT_TIMED =
  "Its shaders were not timed. That takes a capture of a Vulkan program on a device with VK_KHR_shader_clock and without --rays-only, or a thread trace with instruction timing.";
const NO_SOURCES =
  "For file names and lines, compile the shaders with debug information, as by glslang's -g.";

function bar(share: number): string {
  const eighths = Math.round(share * BAR_CELLS * 8);
  return "█".repeat(eighths >> 3) + EIGHTHS[eighths & 7].trim();
}

function shareColumns<Row extends Partial<Pick<TimeShare, "share" | "margin" | "timeNs">>>(): Column<Row>[] {
  return [
    figureColumn("Share", ({ share }) => share, formatShare),
    figureColumn<Row>("±", shownMargin, (margin) => formatShare(margin, 0)),
    { title: "", cell: ({ share }) => optional(share, bar) },
    figureColumn("Time", ({ timeNs }) => timeNs, formatDuration),
  ];
}

function callColumns<Row extends TimeShare>(): Column<Row>[] {
  return [
    figureColumn("Calls", ({ callCount }) => callCount),
    figureColumn("/call", ({ nsPerCall }) => nsPerCall, formatFineDuration),
    figureColumn(
      "Lanes",
      ({ activeLaneShare }) => activeLaneShare,
      (share) => formatShare(share, 0),
    ),
  ];
}

function listed(names: readonly (string | number)[]): string | undefined {
  const rest = names.length - MAX_NAMES;
  return names.slice(0, MAX_NAMES).join(", ") + (rest > 0 ? ` +${rest}` : "") || undefined;
}

function partLines(parts: readonly (ProfilePart | FramePart)[], rowLimit: number): string[] {
  const name: Column<ProfilePart> = { title: "Part", cell: (part) => part.name };
  const kind: Column<ProfilePart> = {
    title: "Kind",
    cell: (part) => (part.kind === part.name ? "" : part.kind),
  };
  return fittedTable(parts, [name, kind, ...shareColumns(), ...callColumns()], name, rowLimit);
}

function siteLines(sites: readonly SiteProfile[], rowLimit: number): string[] {
  const name: Column<SiteProfile> = { title: "Site", cell: siteName };
  const columns: Column<SiteProfile>[] = [
    figureColumn("#", ({ site }) => site, String),
    name,
    ...shareColumns(),
    figureColumn("Traversal", ({ traversalShare }) => traversalShare, formatShare),
    figureColumn("Rays", ({ rayCount }) => rayCount),
    figureColumn("/ray", ({ nsPerRay }) => nsPerRay, formatFineDuration),
  ];
  return fittedTable(
    sites.toSorted((a, b) => (b.share ?? 0) - (a.share ?? 0)),
    columns,
    name,
    rowLimit,
  );
}

function objectLines(objects: readonly ObjectProfile[], rowLimit: number): string[] {
  const name: Column<ObjectProfile> = { title: "Object", cell: (object) => object.name };
  const columns: Column<ObjectProfile>[] = [
    name,
    { title: "Shader", cell: ({ shader }) => shader },
    ...shareColumns(),
    ...callColumns(),
    figureColumn(
      "×others",
      ({ relativeCost }) => relativeCost,
      (ratio) => ratio.toFixed(ratio < 100 ? 1 : 0),
    ),
  ];
  return fittedTable(objects, columns, name, rowLimit);
}

function recordLines(records: readonly RecordProfile[], rowLimit: number): string[] {
  const objects: Column<RecordProfile> = { title: "Objects", cell: (record) => listed(record.objects) };
  const columns: Column<RecordProfile>[] = [
    figureColumn("Hit record", ({ record }) => record, String),
    objects,
    { title: "Shaders", cell: ({ shaders }) => listed(shaders) },
    ...shareColumns(),
    figureColumn("Calls", ({ callCount }) => callCount),
  ];
  return fittedTable(records, columns, objects, rowLimit);
}

function passLines(pass: DispatchProfile, rowLimit: number): string[] {
  const { dispatch, label, timeNs, subgroupSize, parts, sites, objects, records } = pass;
  const facts = [
    dispatch !== undefined && label !== `dispatch ${dispatch}` && `dispatch ${dispatch}`,
    timeNs !== undefined && formatDuration(timeNs),
    subgroupSize && `subgroups of ${subgroupSize}`,
    parts.length > 0 && "measured",
  ];
  const notes = parts.length + pass.notes.length > 0 ? pass.notes : [NOT_TIMED];
  return paragraphs([
    [
      heading(plain(label), facts.filter(Boolean).join(", ")),
      ...(parts.length > 0 ? partLines(parts, rowLimit) : []),
    ],
    sites.length > 0 ? siteLines(sites, rowLimit) : [],
    objects.length > 0 ? objectLines(objects, rowLimit) : [],
    records.length > 1 ? recordLines(records, rowLimit) : [],
    notes.flatMap((note) => wrapped(note, 2)).map((line) => colors.dim(`  ${line}`)),
  ]);
}

export function profileLines({ parts, dispatches }: Profile, { full = false } = {}): string[] {
  const rowLimit = full ? Number.POSITIVE_INFINITY : SHORT_TABLE_ROWS;
  const passes = dispatches.toSorted((a, b) => (b.timeNs ?? 0) - (a.timeNs ?? 0));
  const shown = full ? passes : passes.slice(0, SHORT_PASS_COUNT);
  const restCount = passes.length - shown.length;
  const sites = shown.flatMap((pass) => pass.sites);
  return paragraphs([
    passes.length > 1 && parts.length > 0 ? [heading("All passes"), ...partLines(parts, rowLimit)] : [],
    ...shown.map((pass) => passLines(pass, rowLimit)),
    restCount > 0 ? [colors.dim(`… and ${restCount} more passes, which --full prints`)] : [],
    sites.length > 0 && !sites.some(({ source }) => source) ? wrapped(NO_SOURCES, 0).map(colors.dim) : [],
  ]);
}
