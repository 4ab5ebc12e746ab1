import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { errorMessage } from "../../model/errors.ts";
import { counted, formatCount } from "../../model/units.ts";
import { call } from "../state/client.ts";
import { useQuery } from "../state/query.ts";
import {
  currentBuild,
  selectDispatch,
  selection,
  selectObject,
  showDispatch,
  showObject,
} from "../state/selection.ts";
import { indexParameter, navigate, type Parameter, type Patch, select } from "../state/url.ts";
import { Link } from "../ui/controls.tsx";
import { download } from "../ui/download.ts";
import { useFirstFocus, useSize } from "../ui/hooks.ts";
import { Figure, Pending } from "../ui/layout.tsx";
import { Name } from "../ui/name.tsx";
import { formatCell } from "./cells.ts";
import type { SheetKey, TablePage } from "./service.ts";
import { isSelected, type RowTarget, type Selected } from "./sheet.ts";

const ROW_PIXELS = 24;
/** Browsers cap the height of an element, so a longer table scrolls by more than a row per 24 pixels. */
const MAX_SCROLL_PIXELS = 8_000_000;
/** Rows are fetched in steps of this many, with as many before and after. */
const PAGE_STEP = 50;
const WIDEST_LETTERS = 40;
/** Widths are in those of a digit, and a heading has narrower letters. */
const DIGITS_PER_HEADING_LETTER = 0.82;

const markedRow = indexParameter("row");

function currentSelection(): Selected {
  const { instance, geometry, primitive, dispatch, launch, ray } = selection;
  const parts = Object.entries({ instance, geometry, primitive, dispatch, launch, ray });
  return {
    build: instance.value === undefined ? selection.build.value : currentBuild.value,
    ...Object.fromEntries(parts.map(([part, { value }]) => [part, value])),
  };
}

/** A row of another structure than the scene's is only marked: the scene, and so its camera, stay. */
function selectTarget(target: RowTarget): Patch {
  if ("launch" in target) return { ray: undefined, ...target };
  if ("dispatch" in target) return selectDispatch(target.dispatch);
  return target.build === currentBuild.value ? selectObject(target) : {};
}

/** A launch is shown beside its table, and so leads nowhere else. */
function showTarget(target: RowTarget): Patch {
  if ("launch" in target) return selectTarget(target);
  return "dispatch" in target ? showDispatch(target.dispatch) : showObject(target);
}

interface GridProps {
  sheet: SheetKey;
  filter: Parameter<string>;
  sort: Parameter<string>;
  /** The first row in sight. */
  scroll: Parameter<number | undefined>;
}

function Heading({
  column,
  sort,
}: Pick<GridProps, "sort"> & { column: TablePage["columns"][number] }): JSX.Element {
  const order =
    sort.value === column.name ? "ascending" : sort.value === `-${column.name}` ? "descending" : undefined;
  const turns =
    column.type === "text" ? [column.name, `-${column.name}`, ""] : [`-${column.name}`, column.name, ""];
  const headingDigits = (column.name.length + (column.provenance ? 2 : 0)) * DIGITS_PER_HEADING_LETTER;
  const letterCount = Math.min(WIDEST_LETTERS, Math.max(headingDigits, column.letterCount));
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
function Grid({ sheet, filter, sort, scroll }: GridProps): JSX.Element {
  const request = { sheet, filter: filter.value, sort: sort.value };
  const isOwnView = !("region" in sheet);
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const top = scroll.value ?? 0;
  const shownCount = Math.max(1, Math.floor(height / ROW_PIXELS) - 1);
  const first = Math.max(0, Math.floor(top / PAGE_STEP) - 1) * PAGE_STEP;
  const query = useQuery("tablePage", { ...request, first, count: shownCount + 3 * PAGE_STEP });
  const page = query.latest;
  const lastTop = Math.max(0, (page?.rowCount ?? 0) - shownCount);
  const pixelsPerRow = Math.min(ROW_PIXELS, MAX_SCROLL_PIXELS / lastTop);
  const rows = page?.rows.slice(Math.max(0, top - page.first)).slice(0, shownCount + 1) ?? [];
  const scrollTo = (row: number): void => scroller.current?.scrollTo({ top: row * pixelsPerRow });
  const rowAt = (pixels: number): number => Math.min(lastTop, Math.round(pixels / pixelsPerRow));
  useLayoutEffect(() => {
    if (query.value && top > lastTop) scroll.set(lastTop);
    else if (page && rowAt(scroller.current?.scrollTop ?? 0) !== top) scrollTo(top);
  }, [top, lastTop, query.value]);

  const selected = currentSelection();
  const marked = isOwnView ? markedRow.value : undefined;
  const isCurrent = ({ row, target }: TablePage["rows"][number]): boolean =>
    marked === undefined ? isSelected(target, selected) : row === marked;
  const patchOf = (
    { row, target }: TablePage["rows"][number],
    patch: (target: RowTarget) => Patch,
  ): Patch => ({
    ...(target && patch(target)),
    row: isOwnView ? row : markedRow.value,
  });
  const position = useQuery("tablePosition", { ...request, row: marked, selected }).value ?? -1;
  // Back comes with the place that the table had, which wins over the selection.
  const keepsPlace = useRef(scroll.value !== undefined);
  useLayoutEffect(() => {
    if (position < 0 || height === 0) return;
    if (!keepsPlace.current && (position < top || position >= top + shownCount))
      scroll.set(Math.max(0, position - (shownCount >> 1)));
    keepsPlace.current = false;
  }, [position >= 0 && JSON.stringify([marked, selected]), height > 0]);
  useFirstFocus(scroller, isOwnView);

  const onKey = (event: KeyboardEvent): void => {
    const at = rows.findIndex(isCurrent);
    const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    if (!page || step === undefined || event.target !== event.currentTarget) return;
    event.preventDefault();
    const next = at < 0 ? 0 : at + step;
    const row = page.rows[top - page.first + next];
    if (row) select(patchOf(row, step === 0 ? showTarget : selectTarget), step !== 0);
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
        aria-label={`Table of ${sheet.name}`}
        aria-busy={!query.value}
        onKeyDown={onKey}
        onScroll={({ currentTarget: { scrollTop } }) =>
          rowAt(scrollTop) !== top && scroll.set(rowAt(scrollTop))
        }
      >
        <div class="sheet-window">
          {!page && <Pending query={query} />}
          {page && (
            <table class="table">
              <thead>
                <tr>
                  {isOwnView && <th class="sheet-link" />}
                  {page.columns.map((column) => (
                    <Heading key={column.name} column={column} sort={sort} />
                  ))}
                  <th />
                </tr>
              </thead>
              <tbody>
                {rows.map((row, at) => (
                  <tr
                    key={at}
                    aria-selected={isCurrent(row)}
                    onClick={() => navigate(patchOf(row, selectTarget))}
                    onDblClick={() => navigate(patchOf(row, showTarget))}
                  >
                    {isOwnView && <td>{row.target && <Link to={patchOf(row, showTarget)}>Show</Link>}</td>}
                    {page.columns.map((column, index) => (
                      <td
                        key={column.name}
                        class={`${column.type === "text" ? "" : "number"} ${column.provenance ?? ""}`}
                        title={String(row.cells[index] ?? "")}
                      >
                        {column.type === "text" ? (
                          <Name text={formatCell(column, row.cells[index])} />
                        ) : (
                          formatCell(column, row.cells[index])
                        )}
                      </td>
                    ))}
                    <td />
                  </tr>
                ))}
              </tbody>
            </table>
          )}
          {page?.filterError && <Pending query={{ error: page.filterError }} />}
          {page?.rowCount === 0 && !page.filterError && (
            <p class="pending faint">
              {page.totalCount > 0 ? "No row meets the filter." : `There are no ${sheet.name}.`}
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

interface SheetViewProps extends GridProps {
  filterExample: string;
  /** At the two ends of the toolbar. */
  before: ComponentChildren;
  after?: ComponentChildren;
}

/** A table of any length, under a toolbar that filters and exports it. */
export function SheetView({ filterExample, before, after, ...grid }: SheetViewProps): JSX.Element {
  const { sheet, filter, sort } = grid;
  const [exportError, setExportError] = useState<string>();
  useLayoutEffect(() => setExportError(undefined), [JSON.stringify(sheet), filter.value]);
  const exportCsv = (): void => {
    setExportError(undefined);
    call("tableCsv", { sheet, filter: filter.value, sort: sort.value }).then(
      (csv) => download(`${sheet.name}.csv`, csv),
      (error) => setExportError(errorMessage(error)),
    );
  };
  return (
    <div class="workspace sheet-view">
      <div class="toolbar">
        {before}
        <input
          type="search"
          class="sheet-filter"
          aria-label="Filter"
          placeholder={`Filter by words, or as in ${filterExample}`}
          value={filter.value}
          onInput={({ currentTarget }) => filter.set(currentTarget.value)}
        />
        <span class="spacer error">{exportError}</span>
        <button type="button" onClick={exportCsv}>
          Export CSV
        </button>
        {after}
      </div>
      <Grid key={sheet.name} {...grid} />
    </div>
  );
}
