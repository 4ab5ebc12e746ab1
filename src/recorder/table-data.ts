import type { DispatchIndex } from "../model/common.ts";
import type { BindingTable, BindingTableKind, Dispatch } from "../model/dispatches.ts";

/** Dispatches mostly share their binding tables, whose data is then stored once. */
export class TableData {
  readonly #latest = new Map<string, { dispatch: DispatchIndex; data: Uint8Array }>();

  share(dispatch: DispatchIndex, tables: Dispatch["bindingTables"]): Dispatch["bindingTables"] {
    if (!tables) return undefined;
    const entries = Object.entries(tables) as [BindingTableKind, BindingTable | undefined][];
    return Object.fromEntries(
      entries.map(([kind, table]) => [kind, table && this.#share(dispatch, kind, table)]),
    );
  }

  #share(dispatch: DispatchIndex, kind: BindingTableKind, table: BindingTable): BindingTable {
    const { data, ...rest } = table;
    if (!data?.length) return table;
    const key = `${kind} ${table.address}`;
    const earlier = this.#latest.get(key);
    if (earlier?.data.length === data.length && earlier.data.every((byte, at) => byte === data[at]))
      return { ...rest, dataOf: earlier.dispatch };
    this.#latest.set(key, { dispatch, data });
    return table;
  }
}
