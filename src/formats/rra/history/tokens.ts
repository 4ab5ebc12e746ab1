// A token is an id word, then a control word and its payload. Without the control bit in the id, the second
// word is a visited node. Positions count words from the start of the payload.

export const CONTROL_BIT = 0x80000000;
export const LAUNCH_MASK = 0x3fffffff;
export const MAX_TOKEN_WORDS = 2 + 255;

export const TokenType = {
  plainBegin: 0,
  plainEnd: 3,
  anyHit: 6,
  intersection: 8,
  end: 9,
  begin: 10,
  waveBegin: 11,
} as const;

export const PayloadWords = {
  plainBegin: 16,
  plainEnd: 2,
  anyHit: 0,
  intersection: 2,
  end: 6,
  begin: 19,
} as const;

export const BeginWord = {
  wave: 0,
  launch: 1,
  tlas: 4,
  flags: 6,
  packed: 7,
  origin: 8,
  tMin: 11,
  direction: 12,
  tMax: 15,
  callSite: 16,
  id: 17,
  parent: 18,
} as const;

export const EndWord = {
  primitive: 0,
  geometry: 1,
  instanceAndKind: 2,
  iterations: 3,
  instancesEntered: 4,
  t: 5,
} as const;

/**
 * Drivers leave the argument byte of begin and plain end tokens 0. rayscope sets this bit in it, and below
 * that the `RayKind` or the `Outcome`, which the payloads have no room for.
 */
export const NOTED_BIT = 0x80;
