// A record is a MessagePack value in which typed arrays are stored as byte planes.

import { Decoder, Encoder, ExtensionCodec } from "@msgpack/msgpack";
import { bytesOf, concatBytes, viewOf } from "../../model/bytes.ts";
import { joinPlanes, splitPlanes } from "./byte-planes.ts";
import { endOfValue, openContainer } from "./value-counts.ts";

// The position is the MessagePack extension type. Byte arrays are MessagePack's own.
const ARRAY_TYPES = [
  Uint16Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigUint64Array,
  Int32Array,
] as const;

const ARRAY_32 = 0xdd;

const extensionCodec = new ExtensionCodec();
for (const [type, ArrayType] of ARRAY_TYPES.entries()) {
  const elementBytes = ArrayType.BYTES_PER_ELEMENT;
  extensionCodec.register({
    type,
    encode: (value) => (value instanceof ArrayType ? splitPlanes(bytesOf(value), elementBytes) : null),
    decode(planes) {
      if (planes.length % elementBytes !== 0) throw new Error("an array ends inside a value");
      const array = new ArrayType(planes.length / elementBytes);
      joinPlanes(planes, elementBytes, bytesOf(array));
      return array;
    },
  });
}

// With this option a bigint is stored as a 64-bit integer and a large number as a float, so each comes back as it was.
const OPTIONS = { extensionCodec, useBigInt64: true, ignoreUndefined: true };

/** Returns a function whose result is valid until its next call, which spares growing a buffer for each record. */
export function recordEncoder(): (value: unknown) => Uint8Array {
  const encoder = new Encoder(OPTIONS);
  return (value) => encoder.encodeSharedRef(value);
}

export function decodeRecord(bytes: Uint8Array): unknown {
  endOfValue(bytes);
  return new Decoder(OPTIONS).decode(bytes);
}

/** Decodes values that follow one another. Each must have passed `endOfValue`. */
export function decodeValues(bytes: Uint8Array): Iterable<unknown> {
  return new Decoder(OPTIONS).decodeMulti(bytes);
}

/** The record that is a list of these encoded values. */
export function encodedList(values: readonly Uint8Array[]): Uint8Array {
  const head = Uint8Array.of(ARRAY_32, 0, 0, 0, 0);
  viewOf(head).setUint32(1, values.length);
  return concatBytes([head, ...values]);
}

const MIN_PIECE_BYTES = 1024;

/** Cuts a record around its large arrays. zstd then fits a code to each, where it would use one for several. */
export function cutAtArrays(record: Uint8Array): Uint8Array[] {
  const pieces: Uint8Array[] = [];
  let pieceStart = 0;
  const cut = (at: number): void => {
    if (at > pieceStart) pieces.push(record.subarray(pieceStart, at));
    pieceStart = at;
  };
  for (let at = 0; at < record.length; ) {
    const container = openContainer(record, at, "item") ?? openContainer(record, at, "pair");
    const end = container?.at ?? endOfValue(record, at);
    if (end - at >= MIN_PIECE_BYTES) {
      cut(at);
      cut(end);
    }
    at = end;
  }
  cut(record.length);
  return pieces;
}
