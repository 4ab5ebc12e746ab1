// The MessagePack decoder allocates each array at the length that it claims, and a byte can become an object.
// So a record is first walked without decoding it.

/** Maps, lists and typed arrays. */
const MAX_OBJECTS = 1 << 23;
const MAX_VALUES = 1 << 26;

/** What follows a value's first byte: a length, fixed bytes, and per unit of the length either bytes or values. */
interface Syntax {
  lengthBytes?: number;
  length?: number;
  fixedBytes?: number;
  unit?: "byte" | "item" | "pair";
  isObject?: boolean;
}

function syntaxOf(code: number): Syntax {
  const from = (first: number): number => 1 << (code - first);
  if (code < 0x80 || code >= 0xe0) return {};
  if (code < 0x90) return { length: code & 15, unit: "pair", isObject: true };
  if (code < 0xa0) return { length: code & 15, unit: "item", isObject: true };
  if (code < 0xc0) return { length: code & 31, unit: "byte" };
  if (code < 0xc4) return {};
  if (code < 0xc7) return { lengthBytes: from(0xc4), unit: "byte", isObject: true };
  if (code < 0xca) return { lengthBytes: from(0xc7), fixedBytes: 1, unit: "byte", isObject: true };
  if (code < 0xcc) return { fixedBytes: 4 * from(0xca) };
  if (code < 0xd4) return { fixedBytes: 1 << (code & 3) };
  if (code < 0xd9) return { fixedBytes: 1 + from(0xd4), isObject: true };
  if (code < 0xdc) return { lengthBytes: from(0xd9), unit: "byte" };
  return { lengthBytes: 2 << (code & 1), unit: code < 0xde ? "item" : "pair", isObject: true };
}

const DEFAULTS = { lengthBytes: 0, length: 0, fixedBytes: 0, unit: "byte", isObject: false } as const;
const SYNTAX = Array.from(
  { length: 256 },
  (_, code): Required<Syntax> => ({ ...DEFAULTS, ...syntaxOf(code) }),
);

/** Where the value that starts at `start` ends. Throws unless the bytes hold all that it claims, and that fits in memory. */
export function endOfValue(bytes: Uint8Array, start = 0): number {
  let at = start;
  let valueCount = 1;
  let objectCount = 0;
  for (let doneCount = 0; doneCount < valueCount; doneCount++) {
    if (valueCount - doneCount > bytes.length - at) throw new Error("it claims more values than it holds");
    if (objectCount > MAX_OBJECTS || valueCount > MAX_VALUES)
      throw new Error("it holds more values than the limit");
    const syntax = SYNTAX[bytes[at++]];
    let { length } = syntax;
    for (let left = syntax.lengthBytes; left > 0; left--) length = length * 256 + (bytes[at++] ?? 0);
    at += syntax.fixedBytes;
    if (syntax.unit === "byte") at += length;
    else valueCount += syntax.unit === "pair" ? 2 * length : length;
    if (syntax.isObject) objectCount++;
  }
  return at;
}

/** The length of the list or map that starts at `start`, and where its first value is. Nothing for another value. */
export function openContainer(
  bytes: Uint8Array,
  start: number,
  unit: "item" | "pair",
): { length: number; at: number } | undefined {
  const syntax = SYNTAX[bytes[start]];
  if (syntax?.unit !== unit) return undefined;
  const at = start + 1 + syntax.lengthBytes;
  return { length: bytes.subarray(start + 1, at).reduce((sum, byte) => sum * 256 + byte, syntax.length), at };
}
