import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../../model/units.ts";
import { MoreButton } from "./controls.tsx";
import { ABSENT, optional } from "./format.ts";
import { Name } from "./name.tsx";

export interface Column<Row> {
  title: string;
  /** `number` aligns right; `wide` takes the spare room and is cut short where there is none; `name` is cut at a fixed width. */
  kind?: "number" | "mono" | "wide" | "name";
  /** A column that is `undefined` in every row is left out. */
  cell(row: Row, index: number): ComponentChildren;
}

interface TableProps<Row> {
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  /** How many rows show at first, and how many more each press of the button adds. */
  pageSize?: number;
  isSelected?(row: Row): boolean;
  onSelect?(row: Row, byKey: boolean): void;
}

function content(kind: Column<unknown>["kind"], cell: ComponentChildren): ComponentChildren {
  return typeof cell === "string" && (kind === "wide" || kind === "name") ? (
    <Name text={cell} />
  ) : (
    (cell ?? ABSENT)
  );
}

/** A short table. Those that can have millions of rows belong to the Tables view. */
export function Table<Row>({
  rows,
  columns,
  pageSize = 100,
  isSelected,
  onSelect,
}: TableProps<Row>): JSX.Element {
  const [pages, setPages] = useState(1);
  const selectedAt = isSelected ? rows.findIndex(isSelected) : -1;
  const shownPages = Math.max(pages, Math.ceil((selectedAt + 1) / pageSize));
  const shown = rows.slice(0, shownPages * pageSize);
  const body = useRef<HTMLTableSectionElement>(null);
  useLayoutEffect(() => {
    // The first row is selected by default, which is no reason to scroll what holds the table.
    if (selectedAt > 0) body.current?.children[selectedAt]?.scrollIntoView({ block: "nearest" });
  }, [selectedAt]);
  const filled = columns
    .map((column) => ({ ...column, cells: shown.map(column.cell) }))
    .filter(({ cells }) => cells.some((cell) => cell !== undefined));
  const onKey = (event: KeyboardEvent & { currentTarget: HTMLElement }, at: number): void => {
    const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    if (step === undefined || event.target !== event.currentTarget) return;
    event.preventDefault();
    if (at + step < 0 || at + step >= shown.length) return;
    (event.currentTarget.parentElement?.children[at + step] as HTMLElement | undefined)?.focus();
    onSelect?.(shown[at + step], step !== 0);
  };
  return (
    <>
      <table class="table">
        <thead>
          <tr>
            {filled.map(({ title, kind }, at) => (
              <th key={at} class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody ref={body}>
          {shown.map((row, at) => (
            <tr
              key={at}
              aria-selected={isSelected?.(row)}
              {...(onSelect && {
                // One stop for Tab; the arrows lead to the other rows.
                tabIndex: at === Math.max(0, selectedAt) ? 0 : -1,
                onClick: () => onSelect(row, false),
                onKeyDown: (event) => onKey(event, at),
              })}
            >
              {filled.map(({ kind, cells }, column) => (
                <td key={column} class={kind}>
                  {content(kind, cells[at])}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <MoreButton
        restCount={rows.length - shown.length}
        step={pageSize}
        onClick={() => setPages(shownPages + 1)}
      />
    </>
  );
}

export function numberColumn<Row>(
  title: string,
  value: (row: Row) => number | undefined,
  format = formatCount,
): Column<Row> {
  return { title, kind: "number", cell: (row) => optional(value(row), format) };
}
