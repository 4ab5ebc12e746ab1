export const ChunkName = {
  structure: "RawAccelStruct",
  /** As files of 2022 spell it. */
  earlyStructure: "RawAccelStruc",
  api: "ApiInfo",
  device: "AsicInfo",
  metadata: "HistoryMetadata",
  tokens: "HistoryTokensRaw",
  strings: "StringTable",
  markers: "UserMarkerHist",
  /** rayscope's own. Other readers skip it. */
  notes: "RayscopeNotes",
} as const;

/** Major in the high 16 bits. These are written, and no later major is read. */
export const STRUCTURE_VERSION = 0x100005;
export const HISTORY_VERSION = 0x20000;

export function isNewerThan(version: number, known: number): boolean {
  return version >>> 16 > known >>> 16;
}

/** Drivers cut addresses to 48 or 57 bits, so the low 48 are what identifies a structure. */
export function addressKey(address: bigint): bigint {
  return BigInt.asUintN(48, address);
}

/** An address as the program saw it: the GPU's address space is sign-extended from 48 bits. */
export function canonicalAddress(address: bigint): bigint {
  return BigInt.asUintN(64, BigInt.asIntN(48, address));
}
