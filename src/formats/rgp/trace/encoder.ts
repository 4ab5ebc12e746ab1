// Writes markers as an RDNA3 stream: a header, register writes and steps of the clock, and no waves.
import { BytesSink, viewOf } from "../../../model/bytes.ts";
import { roundUp } from "../layout.ts";
import { encodeMarker, type Marker } from "./markers.ts";
import {
  type Bits,
  GENERATIONS,
  HEADER_BITS,
  RDNA3,
  RDNA3_TOKENS,
  REGISTER_BITS,
  Register,
  type Token,
} from "./tokens.ts";

export interface TimedMarker {
  /** In whole shader clocks. */
  time: number;
  pipe: number;
  marker: Marker;
}

const STREAM_STEP_BYTES = 32;
const LONGEST_STEP = 2 ** RDNA3.longTime.value[1] - 1;

/** For tokens of whole bytes, at most 8. */
function encodeToken({ pattern, sizeBits }: Token, ...fields: [Bits, number][]): Uint8Array {
  const bytes = new Uint8Array(8);
  const value = fields.reduce(
    (sum, [[first], part]) => sum | (BigInt(part) << BigInt(first)),
    BigInt(`0b${pattern}`),
  );
  viewOf(bytes).setBigUint64(0, value, true);
  return bytes.subarray(0, sizeBits / 8);
}

export function encodeStream(markers: readonly TimedMarker[]): Uint8Array {
  const sink = new BytesSink();
  sink.write(encodeToken(RDNA3_TOKENS.header, [HEADER_BITS.layout, GENERATIONS.indexOf(RDNA3)]));
  let now = 0;
  for (const { time, pipe, marker } of markers.toSorted((a, b) => a.time - b.time)) {
    while (now < time) {
      const step = Math.min(time - now, LONGEST_STEP);
      sink.write(encodeToken(RDNA3_TOKENS.longTime, [RDNA3.longTime.value, step]));
      now += step;
    }
    for (const [index, word] of encodeMarker(marker).entries()) {
      const address = index % 2 === 0 ? Register.markerFirst : Register.markerSecond;
      sink.write(
        encodeToken(
          RDNA3_TOKENS.register,
          [REGISTER_BITS.pipe, pipe],
          [REGISTER_BITS.address, address],
          [REGISTER_BITS.value, word],
        ),
      );
    }
  }
  const { length } = sink.bytes();
  sink.write(new Uint8Array(roundUp(length, STREAM_STEP_BYTES) - length));
  return sink.bytes();
}
