import type { JSX } from "preact";
import type { RecordReach } from "../../library/launch.ts";
import { sumValues } from "../../model/collections.ts";
import type { DispatchIndex } from "../../model/common.ts";
import {
  BINDING_TABLE_KINDS,
  type BindingTableKind,
  type Dispatch,
  recordedLaunchCount,
} from "../../model/dispatches.ts";
import { counted, formatBytes, formatCount } from "../../model/units.ts";
import { DispatchSelect } from "../rays/dispatch.tsx";
import type { ViewProps } from "../state/captures.ts";
import { useQuery } from "../state/query.ts";
import { currentDispatch, showDispatch } from "../state/selection.ts";
import { textParameter } from "../state/url.ts";
import { Link } from "../ui/controls.tsx";
import { optional } from "../ui/format.ts";
import { Bar, Facts, Pending, Section } from "../ui/layout.tsx";
import { numberColumn, Table } from "../ui/table.tsx";
import { describeRecord } from "./records.ts";

/** Such as `hit-3`. */
const selectedRecord = textParameter("record");

interface RecordRow {
  kind: BindingTableKind;
  record: number;
  /** Absent for callable shaders, whose calls are not recorded. */
  reachedCount?: number;
}

function recordRows(dispatch: Dispatch, reach: RecordReach): RecordRow[] {
  const launches = recordedLaunchCount(dispatch);
  const counts = { raygen: new Map([[0, launches]]), miss: reach.miss, hit: reach.hit, callable: undefined };
  return BINDING_TABLE_KINDS.flatMap((kind) => {
    const records = new Set([
      ...(dispatch.bindingTables?.[kind]?.groups?.keys() ?? []),
      ...(counts[kind]?.keys() ?? []),
    ]);
    return [...records]
      .map((record) => ({ kind, record, reachedCount: optional(counts[kind], (it) => it.get(record) ?? 0) }))
      .sort((a, b) => (b.reachedCount ?? 0) - (a.reachedCount ?? 0) || a.record - b.record);
  });
}

function Records({
  capture,
  dispatch,
  reach,
}: ViewProps & { dispatch: Dispatch; reach: RecordReach }): JSX.Element {
  const rows = recordRows(dispatch, reach);
  const most = rows.reduce((best, { reachedCount = 0 }) => Math.max(best, reachedCount), 0);
  const missCount = sumValues([...reach.miss.values()]);
  const calls = [
    `${formatCount(reach.shadedHitCount)} closest-hit`,
    `${formatCount(missCount)} miss`,
    `${formatCount(dispatch.anyHitCount)} any-hit`,
    `${formatCount(dispatch.intersectionCount)} intersection`,
  ];
  const sizes = BINDING_TABLE_KINDS.flatMap((kind) => {
    const table = dispatch.bindingTables?.[kind];
    return table?.sizeBytes ? `${kind} ${formatBytes(table.sizeBytes)} in steps of ${table.strideBytes}` : [];
  });
  return (
    <>
      <Facts
        rows={[
          ["Calls", calls.join(", ")],
          ["Tables", sizes.join("; ") || undefined],
          ["Stack set", optional(dispatch.stackBytes, formatBytes)],
        ]}
      />
      <Table<RecordRow>
        rows={rows}
        pageSize={40}
        isSelected={({ kind, record }) => selectedRecord.value === `${kind}-${record}`}
        columns={[
          { title: "Table", cell: ({ kind }) => kind },
          { title: "Record", kind: "number", cell: ({ record }) => record },
          { title: "Shaders", cell: ({ kind, record }) => describeRecord(capture, dispatch, kind, record) },
          numberColumn("Reached", (it) => it.reachedCount),
          {
            title: "",
            kind: "wide",
            cell: ({ reachedCount }) => optional(reachedCount, (count) => <Bar share={count / most} />),
          },
        ]}
      />
      <p class="faint">
        A hit record is reached by the rays that end on it.
        {reach.unseenHitCount > 0 &&
          ` No shader saw ${counted(reach.unseenHitCount, "hit")}, as with shadow rays, so their records are not known.`}
      </p>
    </>
  );
}

/** The tables of one of these dispatches. */
export function BindingTables({ capture, users }: ViewProps & { users: DispatchIndex[] }): JSX.Element {
  const index = users.find((it) => it === currentDispatch.value) ?? users[0];
  const query = useQuery("recordReach", { dispatch: index });
  return (
    <Section
      title="Binding table records"
      provenance="measured"
      class="card"
      actions={
        <>
          <DispatchSelect capture={capture} current={index} among={users} />
          <Link to={{ view: "tables", table: "records", filter: `dispatch_index = ${index}` }}>
            Data and objects
          </Link>
          <Link to={showDispatch(index)}>Rays</Link>
        </>
      }
    >
      {query.value ? (
        <Records capture={capture} dispatch={capture.dispatches[index]} reach={query.value} />
      ) : (
        <Pending query={query} />
      )}
    </Section>
  );
}
