import type { JSX } from "preact";
import type {
  FramePart,
  ObjectProfile,
  ProfilePart,
  SiteProfile,
  TimeFilter,
  TimeShare,
} from "../../analysis/profile/index.ts";
import { shownMargin } from "../../library/savings.ts";
import { siteName } from "../../model/sites.ts";
import { formatDuration, formatFineDuration, formatShare } from "../../model/units.ts";
import { select } from "../state/url.ts";
import { formatCompact, formatNumber } from "../ui/format.ts";
import { Name } from "../ui/name.tsx";
import { type Column, numberColumn, Table } from "../ui/table.tsx";
import { focusOn, isFocused, KIND_COLORS } from "./focus.ts";

const PAGE_SIZE = 8;

function focusing<Row>(filterOf: (row: Row) => TimeFilter): {
  isSelected(row: Row): boolean;
  onSelect(row: Row, byKey: boolean): void;
} {
  return {
    isSelected: (row) => isFocused(filterOf(row)),
    onSelect: (row, byKey) => select(focusOn(filterOf(row)), byKey),
  };
}

export function shareColumns<
  Row extends Partial<Pick<TimeShare, "share" | "margin" | "timeNs">>,
>(): Column<Row>[] {
  return [
    numberColumn("Share", (it) => it.share, formatShare),
    numberColumn<Row>("±", shownMargin, (margin) => formatShare(margin, 0)),
    numberColumn("Time", (it) => it.timeNs, formatDuration),
  ];
}

export function PartName({ part: { kind, name } }: { part: Pick<FramePart, "kind" | "name"> }): JSX.Element {
  return (
    <span class="part-name" title={kind}>
      <span class="swatch" style={{ background: KIND_COLORS[kind] }} />
      <Name text={name} />
    </span>
  );
}

export function PartTable({
  parts,
  isSelectable,
}: {
  parts: readonly ProfilePart[];
  isSelectable: boolean;
}): JSX.Element {
  return (
    <Table<ProfilePart>
      rows={parts}
      pageSize={PAGE_SIZE}
      {...(isSelectable && focusing<ProfilePart>(({ stage }) => ({ part: stage ?? "traversal" })))}
      columns={[
        { title: "Part", kind: "wide", cell: (part) => <PartName part={part} /> },
        ...shareColumns(),
        numberColumn("Calls", (it) => it.callCount, formatCompact),
        numberColumn("Per call", (it) => it.nsPerCall, formatFineDuration),
        numberColumn(
          "Lanes",
          (it) => it.activeLaneShare,
          (share) => formatShare(share, 0),
        ),
      ]}
    />
  );
}

export function SiteTable({ sites }: { sites: readonly SiteProfile[] }): JSX.Element {
  return (
    <Table<SiteProfile>
      rows={sites.toSorted((a, b) => (b.share ?? 0) - (a.share ?? 0))}
      pageSize={PAGE_SIZE}
      {...focusing<SiteProfile>(({ site }) => ({ site }))}
      columns={[
        { title: "Site", kind: "wide", cell: siteName },
        ...shareColumns(),
        numberColumn("Rays", (it) => it.rayCount, formatCompact),
        numberColumn("Per ray", (it) => it.nsPerRay, formatFineDuration),
      ]}
    />
  );
}

export function ObjectTable({ objects }: { objects: readonly ObjectProfile[] }): JSX.Element {
  return (
    <Table<ObjectProfile>
      rows={objects}
      pageSize={PAGE_SIZE}
      {...focusing<ObjectProfile>(({ stage, structure, geometry }) => ({ part: stage, structure, geometry }))}
      columns={[
        { title: "Object", kind: "wide", cell: ({ name }) => name },
        { title: "Shader", cell: ({ kind, shader }) => <PartName part={{ kind, name: shader }} /> },
        ...shareColumns(),
        numberColumn(
          "× others",
          (it) => it.relativeCost,
          (ratio) => formatNumber(ratio, 2),
        ),
      ]}
    />
  );
}
