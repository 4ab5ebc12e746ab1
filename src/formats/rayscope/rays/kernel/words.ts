// Floats are moved and subtracted as their bits, which keeps every NaN and leaves nothing to round.

/** A factor that spreads a word over the high bits of a hash. */
export const MIX: u32 = 0x9e3779b1;

/** Zigzag order keeps the high bytes of small negative steps at 0. */
export function zigzag(steps: v128): v128 {
  return v128.xor(i32x4.shl(steps, 1), i32x4.shr_s(steps, 31));
}

export function undoZigzag(codes: v128): v128 {
  return v128.xor(i32x4.shr_u(codes, 1), i32x4.shr_s(i32x4.shl(codes, 31), 31));
}

export function bitLength(word: i32): i32 {
  return 32 - clz(word);
}

/** Takes a size of 1, 2 or 4. */
export function loadNumber(address: usize, sizeBytes: u32): u32 {
  return load<u32>(address) & (u32.MAX_VALUE >>> (32 - 8 * sizeBytes));
}
