import { errorMessage } from "../../model/errors.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { parse, type Schema } from "../schema.ts";
import { ROW_SCHEMAS } from "./table-schemas.ts";

type RowName = keyof typeof ROW_SCHEMAS;
export type Row<Name extends RowName> =
  (typeof ROW_SCHEMAS)[Name] extends Schema<infer Value> ? Value : never;

/** A fault in an optional field costs that field. One in a required field throws. */
export class RowParser {
  readonly #log: WarningLog;

  constructor(log: WarningLog) {
    this.#log = log;
  }

  one<Name extends RowName>(name: Name, value: unknown, subject: string = `the ${name}`): Row<Name> {
    const onDropped = (fault: string): void =>
      this.#log.add("file-damaged", `Part of ${subject} was left out: ${fault}.`);
    try {
      return parse(ROW_SCHEMAS[name] as Schema<Row<Name>>, value, onDropped);
    } catch (error) {
      throw new Error(`in ${subject}, ${errorMessage(error)}`);
    }
  }

  list<Name extends RowName>(name: Name, values: unknown, firstRow = 0): Row<Name>[] {
    if (typeof values !== "object" || !(Symbol.iterator in Object(values)))
      throw new Error(`its ${name} table is no list`);
    return Array.from(values as Iterable<unknown>, (value, index) =>
      this.one(name, value, `${name} ${firstRow + index}`),
    );
  }
}

export function requirePositions<Key extends string>(
  rows: Record<Key, number>[],
  key: Key,
  count: number,
): void {
  const stray = rows.find((row) => row[key] >= count);
  if (stray) throw new Error(`a row names ${key} ${stray[key]}, of ${count}`);
}
