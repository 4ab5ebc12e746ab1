// Declares the messages between native code and its host. A declaration is the TypeScript type and codec, and
// scripts/build/wire.ts generates the C side from it.
//
// Fields are little-endian, unaligned and in the order declared. Text and blobs have a u32 length in front, and
// lists a u32 count. A message of a union has a u32 type and the u32 length of its fields in front.

import { BytesSink, viewOf } from "./bytes.ts";

const MESSAGE_HEADER_BYTES = 8;

type Scalar = "u32" | "u64" | "f32" | "f64" | "flag" | "text" | "blob";

export type Shape =
  | { kind: Scalar }
  | { kind: "list"; item: Shape }
  | { kind: "tuple"; item: Shape; length: number }
  | { kind: "record"; name: string; fields: Record<string, Shape> };

export interface Field<Value> {
  shape: Shape;
  read(input: Input): Value;
  write(output: BytesSink, value: Value): void;
}

export type ValueOf<Declared> = Declared extends Field<infer Value> ? Value : never;
type Fields = Record<string, Field<unknown>>;
type ValuesOf<Declared extends Fields> = { [Name in keyof Declared]: ValueOf<Declared[Name]> };

class Input {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  offset = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }

  /** Returns where the skipped bytes start. */
  skip(lengthBytes: number): number {
    this.offset += lengthBytes;
    return this.offset - lengthBytes;
  }
}

const scratch = new DataView(new ArrayBuffer(8));
const scratchBytes = { 4: new Uint8Array(scratch.buffer, 0, 4), 8: new Uint8Array(scratch.buffer) };

function scalar<Value>(
  kind: Scalar,
  sizeBytes: 4 | 8,
  read: (input: Input) => Value,
  set: (value: Value) => void,
): Field<Value> {
  return {
    shape: { kind },
    read,
    write(output, value) {
      set(value);
      output.write(scratchBytes[sizeBytes]);
    },
  };
}

export const u32 = scalar<number>(
  "u32",
  4,
  (input) => input.view.getUint32(input.skip(4), true),
  (value) => scratch.setUint32(0, value, true),
);

/** A handle, an address or a clock reading. */
export const u64 = scalar<bigint>(
  "u64",
  8,
  (input) => input.view.getBigUint64(input.skip(8), true),
  (value) => scratch.setBigUint64(0, value, true),
);

/** A 64-bit size, count or id, which a number holds. */
export const size = scalar<number>(
  "u64",
  8,
  (input) => u32.read(input) + u32.read(input) * 2 ** 32,
  (value) => scratch.setBigUint64(0, BigInt(value), true),
);

export const f32 = scalar<number>(
  "f32",
  4,
  (input) => input.view.getFloat32(input.skip(4), true),
  (value) => scratch.setFloat32(0, value, true),
);

export const f64 = scalar<number>(
  "f64",
  8,
  (input) => input.view.getFloat64(input.skip(8), true),
  (value) => scratch.setFloat64(0, value, true),
);

export const flag = scalar<boolean>(
  "flag",
  4,
  (input) => u32.read(input) !== 0,
  (value) => scratch.setUint32(0, Number(value), true),
);

/** When read, it shares the memory of its message. */
export const blob: Field<Uint8Array> = {
  shape: { kind: "blob" },
  read: (input) => input.bytes.subarray(input.skip(u32.read(input)), input.offset),
  write(output, value) {
    u32.write(output, value.length);
    output.write(value);
  },
};

const [textDecoder, textEncoder] = [new TextDecoder(), new TextEncoder()];

export const text: Field<string> = {
  shape: { kind: "text" },
  read(input) {
    const bytes = blob.read(input);
    return bytes.length > 0 ? textDecoder.decode(bytes) : "";
  },
  write: (output, value) => blob.write(output, textEncoder.encode(value)),
};

function readItems<Item>(input: Input, item: Field<Item>, count: number): Item[] {
  // Most lists are short, and the first `push` would make room for 17.
  const items = new Array<Item>(count);
  for (let index = 0; index < count; index++) items[index] = item.read(input);
  return items;
}

export function list<Item>(item: Field<Item>): Field<Item[]> {
  return {
    shape: { kind: "list", item: item.shape },
    read: (input) => readItems(input, item, u32.read(input)),
    write(output, values) {
      u32.write(output, values.length);
      for (const value of values) item.write(output, value);
    },
  };
}

/** A fixed number of items, which is an array in C. */
export function tuple<Item, Items extends readonly Item[] = Item[]>(
  item: Field<Item>,
  length: number,
): Field<Items> {
  return {
    shape: { kind: "tuple", item: item.shape, length },
    read: (input) => readItems(input, item, length) as unknown as Items,
    write(output, values) {
      for (let index = 0; index < length; index++) item.write(output, values[index]);
    },
  };
}

/** An object that a loop fills key by key becomes a hash table, many times as large and as slow as a literal. */
function compileReader<Value>(fields: Fields, type?: string): (input: Input) => Value {
  const members = Object.keys(fields).map((key) => `${key}: fields.${key}.read(input)`);
  if (type) members.unshift("type");
  return new Function("fields", "type", `return (input) => ({ ${members.join(", ")} });`)(fields, type);
}

/** `name` is that of the C struct. A message of a union is read with its `type`. */
export function record<Declared extends Fields>(
  name: string,
  fields: Declared,
  type?: string,
): Field<ValuesOf<Declared>> {
  const entries = Object.entries(fields);
  const shapes = Object.fromEntries(entries.map(([key, field]) => [key, field.shape]));
  return {
    shape: { kind: "record", name, fields: shapes },
    // Not before it is needed: the viewer's page may compile no code.
    read(input) {
      this.read = compileReader(fields, type);
      return this.read(input);
    },
    write(output, values) {
      for (const [key, field] of entries) field.write(output, values[key]);
    },
  };
}

export function decode<Value>(field: Field<Value>, bytes: Uint8Array): Value {
  return field.read(new Input(bytes));
}

export function encode<Value>(field: Field<Value>, value: Value): Uint8Array {
  const output = new BytesSink();
  field.write(output, value);
  return output.bytes();
}

type Tagged<Declared extends Record<string, Fields>> = {
  [Type in keyof Declared]: { type: Type } & ValuesOf<Declared[Type]>;
}[keyof Declared];

/** Any message of a union, or the one of a type. */
export type MessageOf<Declared, Type = string> =
  Declared extends Union<infer Messages> ? Extract<Tagged<Messages>, { type: Type }> : never;

/**
 * The messages that can follow one another in a stream. In C, `present` of the union `Event` is the struct
 * `PresentEvent`, and its header has the type `EVENT_PRESENT`.
 */
export class Union<Messages extends Record<string, Fields>> {
  readonly name: string;
  /** A message's number is its position here. */
  readonly members: { type: string; body: Field<object> }[];

  constructor(name: string, messages: Messages) {
    this.name = name;
    this.members = Object.entries(messages).map(([type, fields]) => ({
      type,
      body: record(type[0].toUpperCase() + type.slice(1) + name, fields, type),
    }));
  }

  /** With its header. */
  encode(message: Tagged<Messages>): Uint8Array {
    const number = this.members.findIndex(({ type }) => type === message.type);
    const output = new BytesSink();
    output.write(new Uint8Array(MESSAGE_HEADER_BYTES));
    this.members[number].body.write(output, message);
    const header = viewOf(output.bytes());
    header.setUint32(0, number, true);
    header.setUint32(4, header.byteLength - MESSAGE_HEADER_BYTES, true);
    return output.bytes();
  }

  /** Takes one whole message, with its header. */
  decode(bytes: Uint8Array): Tagged<Messages> {
    return this.#read(new Input(bytes));
  }

  /** Takes whole messages, laid end to end. It passes over those whose numbers are `skipped`. */
  *decodeAll(bytes: Uint8Array, skipped?: ReadonlySet<number>): Generator<Tagged<Messages>> {
    for (const input = new Input(bytes); input.offset < bytes.length; ) {
      const { view, offset } = input;
      if (!skipped?.has(view.getUint32(offset, true))) yield this.#read(input);
      else input.skip(MESSAGE_HEADER_BYTES + view.getUint32(offset + 4, true));
    }
  }

  numbersOf(...types: (keyof Messages)[]): Set<number> {
    return new Set(types.map((type) => this.members.findIndex((member) => member.type === type)));
  }

  #read(input: Input): Tagged<Messages> {
    const number = u32.read(input);
    const end = u32.read(input) + input.offset;
    const member = this.members[number];
    if (!member) throw new Error(`no ${this.name} has the number ${number}`);
    const message = member.body.read(input);
    if (input.offset !== end) throw new Error(`the ${this.name} ${member.type} has the wrong length`);
    return message as Tagged<Messages>;
  }
}

/** The length of the message that starts with this header, the header included. */
function messageBytes(header: Uint8Array): number {
  return MESSAGE_HEADER_BYTES + viewOf(header).getUint32(4, true);
}

/** Returns a function that takes a byte stream in any pieces, and passes on each whole message of a union. */
export function messageSplitter(onMessage: (bytes: Uint8Array) => void): (piece: Uint8Array) => void {
  const header = new Uint8Array(MESSAGE_HEADER_BYTES);
  let target = header;
  let filled = 0;
  return (piece) => {
    for (let at = 0; at < piece.length || filled === target.length; ) {
      const step = Math.min(piece.length - at, target.length - filled);
      target.set(piece.subarray(at, at + step), filled);
      at += step;
      filled += step;
      if (filled < target.length) return;
      if (target === header) {
        target = new Uint8Array(messageBytes(header));
        target.set(header);
      } else {
        const whole = target;
        [target, filled] = [header, 0];
        onMessage(whole);
      }
    }
  };
}
