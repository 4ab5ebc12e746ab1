// A record's layout is written down once, and serves both to decode and to encode it.
import { viewOf } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";

interface Field<Value> {
  at: number;
  sizeBytes: number;
  get(view: DataView): Value;
  set(view: DataView, value: Value): void;
}

function unsigned(bits: 8 | 16 | 32): (at: number) => Field<number> {
  return (at) => ({
    at,
    sizeBytes: bits / 8,
    get: (view) => view[`getUint${bits}`](at, true),
    set: (view, value) => view[`setUint${bits}`](at, value, true),
  });
}

export const u8 = unsigned(8);
export const u16 = unsigned(16);
export const u32 = unsigned(32);

export function u64(at: number): Field<bigint> {
  return {
    at,
    sizeBytes: 8,
    get: (view) => view.getBigUint64(at, true),
    set: (view, value) => view.setBigUint64(at, value, true),
  };
}

/** A C string in a fixed field. It stays bytes, as what follows its end need not be zeros. */
export function chars(at: number, sizeBytes: number): Field<Uint8Array> {
  const bytesIn = (view: DataView): Uint8Array =>
    new Uint8Array(view.buffer, view.byteOffset + at, sizeBytes);
  return {
    at,
    sizeBytes,
    get: (view) => bytesIn(view).slice(),
    set: (view, value) => bytesIn(view).set(value),
  };
}

const utf8 = new TextEncoder();

/** As many whole characters as leave room for a terminator in a field of `fieldBytes`. */
export function encodeChars(text: string, fieldBytes: number): Uint8Array {
  const bytes = new Uint8Array(fieldBytes - 1);
  return bytes.subarray(0, utf8.encodeInto(text, bytes).written);
}

export class Layout<Values extends object> {
  /** For messages. */
  readonly name: string;
  readonly sizeBytes: number;
  readonly #fields: [keyof Values, Field<Values[keyof Values]>][];

  constructor(name: string, sizeBytes: number, fields: { [Key in keyof Values]: Field<Values[Key]> }) {
    this.name = name;
    this.sizeBytes = sizeBytes;
    this.#fields = Object.entries(fields) as [keyof Values, Field<Values[keyof Values]>][];
  }

  decode(bytes: Uint8Array): Values {
    const view = viewOf(bytes);
    const values = {} as Values;
    for (const [key, field] of this.#fields) values[key] = field.get(view);
    return values;
  }

  /** What a record holds besides its fields, or nothing where that is all zeros. */
  padding(bytes: Uint8Array): Uint8Array | undefined {
    const padding = new Uint8Array(bytes);
    for (const [, { at, sizeBytes }] of this.#fields) padding.fill(0, at, at + sizeBytes);
    return padding.some((byte) => byte !== 0) ? padding : undefined;
  }

  /** Fields without a value are zero. */
  encode(values: Partial<Values>, padding?: Uint8Array): Uint8Array {
    const bytes = padding?.slice() ?? new Uint8Array(this.sizeBytes);
    const view = viewOf(bytes);
    for (const [key, field] of this.#fields) {
      const value = values[key];
      if (value !== undefined) field.set(view, value as Values[keyof Values]);
    }
    return bytes;
  }
}

export type ValuesOf<Of> = Of extends Layout<infer Values> ? Values : never;

/** A stretch of a file that was decoded, and can be encoded again from its values. */
export interface DecodedRange {
  offset: number;
  encode(): Uint8Array;
}

/** Apart from `Block`, so that the closure keeps no hold on the block's bytes. */
function decodedRecord<Values extends object>(
  offset: number,
  layout: Layout<Values>,
  values: Values,
  padding: Uint8Array | undefined,
): DecodedRange {
  return { offset, encode: () => layout.encode(values, padding) };
}

/** Bytes of a file, from which records are decoded with their bounds checked and their places noted. */
export class Block {
  readonly bytes: Uint8Array;
  /** Within the file. */
  readonly offset: number;
  readonly decoded: DecodedRange[];

  constructor(bytes: Uint8Array, offset: number, decoded: DecodedRange[]) {
    this.bytes = bytes;
    this.offset = offset;
    this.decoded = decoded;
  }

  part(name: string, at: number, sizeBytes: number): Block {
    if (at + sizeBytes > this.bytes.length) {
      throw new InputError(`the ${name} at offset ${this.offset + at} is cut short`);
    }
    return new Block(this.bytes.subarray(at, at + sizeBytes), this.offset + at, this.decoded);
  }

  read<Values extends object>(layout: Layout<Values>, at = 0): Values {
    const { bytes, offset } = this.part(layout.name, at, layout.sizeBytes);
    const values = layout.decode(bytes);
    this.decoded.push(decodedRecord(offset, layout, values, layout.padding(bytes)));
    return values;
  }

  /** Appends to `list` one by one, so that a table which is cut short keeps its first records. */
  readTable<Values extends object>(
    list: { push(values: NoInfer<Values>): unknown },
    layout: Layout<Values>,
    at: number,
    count: number,
    strideBytes = layout.sizeBytes,
  ): void {
    if (count > 0 && strideBytes < layout.sizeBytes) {
      throw new InputError(`each ${layout.name} claims ${strideBytes} bytes, not ${layout.sizeBytes}`);
    }
    for (let index = 0; index < count; index++) list.push(this.read(layout, at + index * strideBytes));
  }
}

export function roundUp(value: number, step: number): number {
  return Math.ceil(value / step) * step;
}
