// A record is a MessagePack value in which typed arrays are stored as byte planes: all first bytes, then
// all second bytes and so on. Neighbouring values share their high bytes, so zstd finds far more to remove.

import { Decoder, Encoder, ExtensionCodec } from "@msgpack/msgpack";
import { bytesOf } from "../../model/bytes.ts";

// The position is the MessagePack extension type. Byte arrays are MessagePack's own.
const ARRAY_TYPES = [
  Uint16Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigUint64Array,
  Int32Array,
] as const;

/** Byte `b` of element `e` goes to `b * count + e`. */
export function splitPlanes(
  source: Uint8Array,
  elementBytes: number,
  planes = new Uint8Array(source.length),
): Uint8Array {
  const count = source.length / elementBytes;
  for (let plane = 0, out = 0; plane < elementBytes; plane++) {
    for (let at = plane, end = out + count; out < end; at += elementBytes) planes[out++] = source[at];
  }
  return planes;
}

export function joinPlanes(planes: Uint8Array, elementBytes: number, target: Uint8Array): void {
  const count = target.length / elementBytes;
  for (let plane = 0, from = 0; plane < elementBytes; plane++) {
    for (let at = plane, end = from + count; from < end; at += elementBytes) target[at] = planes[from++];
  }
}

const extensionCodec = new ExtensionCodec();
for (const [type, ArrayType] of ARRAY_TYPES.entries()) {
  const elementBytes = ArrayType.BYTES_PER_ELEMENT;
  extensionCodec.register({
    type,
    encode: (value) => (value instanceof ArrayType ? splitPlanes(bytesOf(value), elementBytes) : null),
    decode(planes) {
      const array = new ArrayType(planes.length / elementBytes);
      joinPlanes(planes, elementBytes, bytesOf(array));
      return array;
    },
  });
}

// With this option a bigint is stored as a 64-bit integer and a large number as a float, so each comes back as it was.
const OPTIONS = { extensionCodec, useBigInt64: true, ignoreUndefined: true };

export function encodeRecord(value: unknown): Uint8Array {
  return new Encoder(OPTIONS).encodeSharedRef(value);
}

export function decodeRecord(bytes: Uint8Array): unknown {
  return new Decoder(OPTIONS).decode(bytes);
}
