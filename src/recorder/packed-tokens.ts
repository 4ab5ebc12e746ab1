import { viewOf } from "../model/bytes.ts";
import { InputError } from "../model/errors.ts";
import type { Ray } from "./ray-history.ts";

const HIT_TOKEN_BYTES = 76;
const MISS_TOKEN_BYTES = 60;

export interface PackedToken {
  /** The number that the shader was given for its dispatch. */
  dispatch: number;
  tlasAddress: bigint;
  ray: Ray;
}

/** Decodes the records that RADV's shaders write when a traversal ends, laid end to end. */
export function* decodePackedTokens(bytes: Uint8Array): Generator<PackedToken> {
  const view = viewOf(bytes);
  for (let start = 0; start < bytes.length; ) {
    const word = (offset: number): number => view.getUint32(start + offset, true);
    const float = (offset: number): number => view.getFloat32(start + offset, true);
    const hit = (bytes[start + 3] & 0x20) !== 0;
    const size = hit ? HIT_TOKEN_BYTES : MISS_TOKEN_BYTES;
    if (start + size > bytes.length) throw new InputError(`The packed token at byte ${start} is cut short.`);
    if (word(0) >>> 30 !== 0)
      throw new InputError(`The packed token at byte ${start} is not an end-trace token.`);
    const ray: Ray = {
      launch: word(0) & 0x1fffffff,
      flags: word(12) & 0xffff,
      sbtOffset: word(16) & 0xf,
      sbtStride: (word(16) >>> 4) & 0xf,
      missIndex: (word(16) >>> 8) & 0xffff,
      cullMask: word(16) >>> 24,
      origin: [float(20), float(24), float(28)],
      tMin: float(32),
      direction: [float(36), float(40), float(44)],
      tMax: float(48),
      iterations: word(52) & 0xffff,
      instancesEntered: word(52) >>> 16,
      anyHitCount: word(56) & 0xffff,
      intersectionCount: word(56) >>> 16,
      outcome: hit
        ? {
            primitive: word(60),
            geometry: word(64),
            instance: word(68) & 0xffffff,
            hitKind: word(68) >>> 24,
            t: float(72),
          }
        : "miss",
    };
    yield { dispatch: word(12) >>> 16, tlasAddress: view.getBigUint64(start + 4, true), ray };
    start += size;
  }
}
