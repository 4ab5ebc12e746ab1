/** Makes the byte shuffle at `shuffle` fill one 32-bit lane from another. */
export function pickLane(shuffle: usize, to: i32, from: i32): void {
  store<u32>(shuffle + to * 4, 0x03020100 + from * 0x04040404);
}
