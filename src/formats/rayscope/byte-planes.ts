// Byte planes hold the first byte of every element, then every second byte, and so on. Neighbouring
// values share their high bytes, so zstd finds far more to remove in them.

import { viewOf } from "../../model/bytes.ts";

/** Transposes four words, `fromStep` bytes apart, as a square of bytes. */
function transposeSquare(
  from: DataView,
  at: number,
  fromStep: number,
  to: DataView,
  out: number,
  toStep: number,
): void {
  const a = from.getInt32(at, true);
  const b = from.getInt32(at + fromStep, true);
  const c = from.getInt32(at + 2 * fromStep, true);
  const d = from.getInt32(at + 3 * fromStep, true);
  const evenAb = (a & 0xff00ff) | ((b & 0xff00ff) << 8);
  const oddAb = ((a >>> 8) & 0xff00ff) | (b & ~0xff00ff);
  const evenCd = (c & 0xff00ff) | ((d & 0xff00ff) << 8);
  const oddCd = ((c >>> 8) & 0xff00ff) | (d & ~0xff00ff);
  to.setInt32(out, (evenAb & 0xffff) | (evenCd << 16), true);
  to.setInt32(out + toStep, (oddAb & 0xffff) | (oddCd << 16), true);
  to.setInt32(out + 2 * toStep, (evenAb >>> 16) | (evenCd & ~0xffff), true);
  to.setInt32(out + 3 * toStep, (oddAb >>> 16) | (oddCd & ~0xffff), true);
}

/** How many elements can be moved four at a time. */
function inSquares(count: number, elementBytes: number): number {
  return elementBytes % 4 === 0 ? count - (count % 4) : 0;
}

export function splitPlanes(source: Uint8Array, elementBytes: number): Uint8Array {
  const planes = new Uint8Array(source.length);
  const count = source.length / elementBytes;
  const [from, to, fast] = [viewOf(source), viewOf(planes), inSquares(count, elementBytes)];
  for (let plane = 0; plane < elementBytes; plane++) {
    for (let element = 0; plane % 4 === 0 && element < fast; element += 4) {
      transposeSquare(from, element * elementBytes + plane, elementBytes, to, plane * count + element, count);
    }
    for (let element = fast; element < count; element++)
      planes[plane * count + element] = source[element * elementBytes + plane];
  }
  return planes;
}

export function joinPlanes(planes: Uint8Array, elementBytes: number, target: Uint8Array): void {
  const count = target.length / elementBytes;
  const [from, to, fast] = [viewOf(planes), viewOf(target), inSquares(count, elementBytes)];
  for (let plane = 0; plane < elementBytes; plane++) {
    for (let element = 0; plane % 4 === 0 && element < fast; element += 4) {
      transposeSquare(from, plane * count + element, count, to, element * elementBytes + plane, elementBytes);
    }
    for (let element = fast; element < count; element++)
      target[element * elementBytes + plane] = planes[plane * count + element];
  }
}
