import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { errorMessage } from "../../model/errors.ts";
import { counted, formatCount } from "../../model/units.ts";
import type { ViewProps } from "../state/captures.ts";
import { call } from "../state/client.ts";
import { useQuery } from "../state/query.ts";
import { selectDispatch, selection, selectObject, showDispatch, showObject } from "../state/selection.ts";
import {
  choiceParameter,
  navigate,
  type Patch,
  switchParameter,
  textParameter,
  update,
} from "../state/url.ts";
import { download, Link, optionsOf, Segments, Toggle } from "../ui/controls.tsx";
import { useSize } from "../ui/hooks.ts";
import { Empty, Figure, Pending } from "../ui/layout.tsx";
import { formatCell } from "./cells.ts";
import type { TablePage, TableRequest } from "./service.ts";
import type { RowTarget, SheetName } from "./sheets.ts";

const TITLES: Record<SheetName, string> = {
  structures: "Structures",
  instances: "Instances",
  geometries: "Geometries",
  triangles: "Triangles",
  builds: "Builds",
  dispatches: "Dispatches",
};

const ROW_PIXELS = 24;
/** Browsers cap the height of an element, so a longer table scrolls by more than a row per 24 pixels. */
const MOST_SCROLL_PIXELS = 8_000_000;
/** Rows are fetched in steps of this many, with as many before and after. */
const PAGE_STEP = 50;
const WIDEST_LETTERS = 40;

const name = choiceParameter("table", Object.keys(TITLES) as SheetName[]);
const filter = textParameter("filter");
const sort = textParameter("sort");
const withCost = switchParameter("cost");

function isSelected(target: RowTarget | undefined): boolean {
  const parts = Object.entries(target ?? {}) as [keyof typeof selection, number][];
  return parts.length > 0 && parts.every(([part, value]) => selection[part].value === value);
}

const selectTarget = (target: RowTarget): Patch =>
  "dispatch" in target ? selectDispatch(target.dispatch) : selectObject(target);
const showTarget = (target: RowTarget): Patch =>
  "dispatch" in target ? showDispatch(target.dispatch) : showObject(target);

function Heading({ column }: { column: TablePage["columns"][number] }): JSX.Element {
  const order =
    sort.value === column.name ? "ascending" : sort.value === `-${column.name}` ? "descending" : undefined;
  const turns =
    column.type === "text" ? [column.name, `-${column.name}`, ""] : [`-${column.name}`, column.name, ""];
  const letterCount = Math.min(
    WIDEST_LETTERS,
    Math.max(column.name.length, column.letterCount) + (column.provenance ? 2 : 0),
  );
  return (
    <th
      aria-sort={order}
      class={column.type === "text" ? undefined : "number"}
      style={{ width: `calc(${letterCount}ch + 24px)` }}
    >
      <button
        type="button"
        title={column.description}
        onClick={() => sort.set(turns[order ? turns.indexOf(sort.value) + 1 : 0])}
      >
        {column.provenance === "modelled" ? (
          <Figure provenance="modelled">{column.name}</Figure>
        ) : (
          column.name
        )}
      </button>
    </th>
  );
}

/** Only the rows in sight exist, under a heading that stays while an empty block scrolls. */
function Grid({ request }: { request: TableRequest }): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const shownCount = Math.max(1, Math.floor(height / ROW_PIXELS) - 1);
  const first = Math.max(0, Math.floor(top / PAGE_STEP) - 1) * PAGE_STEP;
  const query = useQuery("tablePage", { ...request, first, count: shownCount + 3 * PAGE_STEP });
  const page = query.latest;
  const lastTop = Math.max(0, (page?.rowCount ?? 0) - shownCount);
  const pixelsPerRow = Math.min(ROW_PIXELS, MOST_SCROLL_PIXELS / lastTop);
  const rows = page?.rows.slice(Math.max(0, top - page.first)).slice(0, shownCount + 1) ?? [];
  const scrollTo = (row: number): void => scroller.current?.scrollTo({ top: row * pixelsPerRow });
  useLayoutEffect(() => scrollTo(0), [request.filter, request.sort]);

  const onKey = (event: KeyboardEvent): void => {
    const at = rows.findIndex(({ target }) => isSelected(target));
    const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    if (!page || step === undefined || event.target !== event.currentTarget) return;
    event.preventDefault();
    const next = at < 0 ? 0 : at + step;
    const target = page.rows[top - page.first + next]?.target;
    if (target && step === 0) navigate(showTarget(target));
    else if (target) update(selectTarget(target));
    if (next < 0 || next >= shownCount) scrollTo(top + step);
  };

  return (
    <>
      <div
        ref={scroller}
        class="sheet"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keys of the rows live here, as rows come and go.
        tabIndex={0}
        role="application"
        aria-label={TITLES[request.name]}
        aria-busy={!query.value}
        onKeyDown={onKey}
        onScroll={({ currentTarget }) =>
          setTop(Math.min(lastTop, Math.round(currentTarget.scrollTop / pixelsPerRow)))
        }
      >
        <div class="sheet-window">
          {!page && <Pending query={query} />}
          {page && (
            <table class="table">
              <thead>
                <tr>
                  <th class="sheet-link" />
                  {page.columns.map((column) => (
                    <Heading key={column.name} column={column} />
                  ))}
                  <th />
                </tr>
              </thead>
              <tbody>
                {rows.map(({ cells, target }, at) => (
                  <tr
                    key={at}
                    aria-selected={isSelected(target)}
                    onClick={() => target && update(selectTarget(target))}
                    onDblClick={() => target && navigate(showTarget(target))}
                  >
                    <td>{target && <Link to={showTarget(target)}>Show</Link>}</td>
                    {page.columns.map((column, index) => (
                      <td
                        key={column.name}
                        class={`${column.type === "text" ? "" : "number"} ${column.provenance ?? ""}`}
                        title={String(cells[index] ?? "")}
                      >
                        {formatCell(column, cells[index])}
                      </td>
                    ))}
                    <td />
                  </tr>
                ))}
              </tbody>
            </table>
          )}
          {page?.rowCount === 0 && (
            <p class="pending faint">
              {page.totalCount > 0 ? "No row meets the filter." : `This file holds no ${request.name}.`}
            </p>
          )}
        </div>
        <div style={{ height: `${lastTop * pixelsPerRow}px` }} />
      </div>
      <footer class="sheet-status faint">
        {page &&
          (page.rowCount < page.totalCount ? `${formatCount(page.rowCount)} of ` : "") +
            counted(page.totalCount, "row")}
      </footer>
    </>
  );
}

export function TablesView({ capture }: ViewProps): JSX.Element {
  const [exportError, setExportError] = useState<string>();
  if (capture.structures.length + capture.dispatches.length === 0) {
    return (
      <Empty title="This file holds no structures or rays to list">
        They are in .rayscope and .rra files. Record one with <code>rayscope capture -- ./program</code>.
      </Empty>
    );
  }
  const hasCost = name.value !== "builds" && name.value !== "dispatches";
  const request = {
    name: name.value,
    filter: filter.value,
    sort: sort.value,
    withCost: hasCost && withCost.value,
  };
  const exportCsv = (): Promise<void> =>
    call("tableCsv", request).then(
      (csv) => download(`${request.name}.csv`, csv),
      (error) => setExportError(errorMessage(error)),
    );
  return (
    <div class="workspace">
      <div class="toolbar">
        <Segments
          label="Table"
          options={optionsOf(TITLES)}
          state={{
            value: name.value,
            set: (table) => navigate({ table, filter: undefined, sort: undefined }),
          }}
        />
        <input
          type="search"
          class="sheet-filter"
          aria-label="Filter"
          placeholder="Filter by words, or as in triangle_count > 1000"
          value={filter.value}
          onInput={({ currentTarget }) => filter.set(currentTarget.value)}
        />
        {hasCost && <Toggle label="Trees and ray cost" state={withCost} />}
        <span class="spacer error">{exportError}</span>
        <button type="button" onClick={exportCsv}>
          Export CSV
        </button>
      </div>
      <Grid key={name.value} request={request} />
    </div>
  );
}
