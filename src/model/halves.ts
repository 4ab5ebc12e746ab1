// IEEE 754 half precision, which Node 20 has no array type for.

let table: Float32Array | undefined;

/** The value of every half, by its bits. */
export function halfValues(): Float32Array {
  table ??= Float32Array.from({ length: 0x10000 }, (_, bits) => {
    const exponent = (bits >> 10) & 31;
    const fraction = bits & 1023;
    const sign = bits & 0x8000 ? -1 : 1;
    if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
    return (sign * (exponent === 0 ? fraction * 2 : (1024 + fraction) * (1 << exponent))) / (1 << 25);
  });
  return table;
}

/** The bits of a value that a half holds exactly. */
export function halfBits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const values = halfValues();
  const magnitude = Math.abs(value);
  let bits = 0;
  for (let bit = 0x4000; bit > 0; bit >>= 1) if (values[bits | bit] <= magnitude) bits |= bit;
  return value < 0 || Object.is(value, -0) ? bits | 0x8000 : bits;
}
