// WebAssembly has no prefetch, so these read a word from each cache line. What they return must go to `keepLoads`.
// They read past a short record, by less than `READ_AHEAD_BYTES`.

import { TOUCHED, workspace } from "./workspace";

export function touchNode(node: usize): u32 {
  return load<u32>(node) ^ load<u32>(node, 64);
}

/** A node, an instance or most of a packet. */
export function touchRecord(record: usize): u32 {
  return touchNode(record) ^ load<u32>(record, 128);
}

export function touchPacket(packet: usize): u32 {
  return touchRecord(packet) ^ load<u32>(packet, 160);
}

export function keepLoads(words: u32): void {
  store<u32>(workspace, words, TOUCHED);
}
