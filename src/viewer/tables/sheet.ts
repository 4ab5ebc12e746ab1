import type { LoadedColumn, LoadedTable, ReadTableOptions } from "../../library/read-table.ts";
import type { DispatchIndex } from "../../model/common.ts";
import type { SceneObject } from "../scene/types.ts";
import { progressOf, type Reporter, yieldToEventLoop } from "../worker/progress.ts";

export type ColumnHeading = Omit<LoadedColumn, "cell">;

export type RowTarget = SceneObject | { dispatch: DispatchIndex } | { launch: number; ray?: number };

/** What the views have selected, by the parts of a target. */
export type Selected = Partial<Record<keyof SceneObject | "dispatch" | "launch" | "ray", number>>;

export function isSelected(target: RowTarget | undefined, selected: Selected): boolean {
  const parts = Object.entries(target ?? {}) as [keyof Selected, number][];
  // With an instance selected, the TLAS only says where that is.
  if (parts.length === 1 && parts[0][0] === "build" && selected.instance !== undefined) return false;
  return parts.length > 0 && parts.every(([part, value]) => selected[part] === value);
}

/** A table whose rows lead to what they describe. */
export interface Sheet extends LoadedTable {
  targetOf(row: number): RowTarget | undefined;
}

export function readingOptions(reporter: Reporter, name: string, modelled: boolean): ReadTableOptions {
  return { modelled, onProgress: progressOf(reporter, `Reading ${name}`), betweenBatches: yieldToEventLoop };
}

/** A column that is known to exist and to hold numbers. An absent one reads as -1, which indexes nothing. */
export function numbersIn({ columns }: LoadedTable, name: string): (row: number) => number {
  const { cell } = columns.find((it) => it.name === name) as LoadedColumn;
  return (row) => Number(cell(row) ?? -1);
}

/** Puts the named columns first. `*` stands for those of trees and of a replay. */
export function arranged({ rowCount, columns }: LoadedTable, first: readonly string[]): LoadedTable {
  const rank = ({ name, provenance }: LoadedColumn): number =>
    [first.indexOf(name), provenance ? first.indexOf("*") : -1].find((at) => at >= 0) ?? first.length;
  return { rowCount, columns: columns.toSorted((a, b) => rank(a) - rank(b)) };
}
