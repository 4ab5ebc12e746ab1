// The GPU memory that instrumented shaders write. The rewriter, the host and (through a generated
// header) the layer all take the layout from here and from log-layout.ts. Positions count 32-bit words.

/**
 * The one block whose address is baked into shaders. It lives as long as its device, and is all 0 while recording is
 * dormant. One load fetches an address with the capacity that guards it, so a shader that races with a switch of
 * buffers still stays in bounds.
 */
export const ControlWord = {
  /** Two words, as each address here: that of token number 1. */
  tokensAddress: 0,
  tokenCapacity: 2,
  /** Only launches whose x, y and z are all multiples of this are recorded. */
  resolutionScale: 3,
  slotsAddress: 4,
  slotCapacity: 6,
  /** No shader reads it. The layer restores `slotCapacity` from here, after a trace that it let record nothing. */
  unmutedSlotCapacity: 7,
  logAddress: 8,
  logCapacity: 10,
  /**
   * Rays begun since recording was switched on. A counter runs on past its capacity, which counts the lost ones.
   * Each has a cache line to itself, as every subgroup waits for them.
   */
  rayCounter: 64,
  logCounter: 128,
  count: 192,
} as const;

/** What the shaders of one launch of a trace command share. Its slot is number `x + width * (y + height * z)`. */
export const SlotWord = {
  /** The number of the token that the driver is working on, counted from 1; or 0. */
  ray: 0,
  /** The `lane` of the launch's log entries, or 0. */
  lane: 1,
  count: 2,
} as const;

/**
 * Tokens lie in blocks: first the first group of words of all its tokens, then their second, and so on. The lanes of
 * a subgroup take tokens that follow each other, so each of their stores fills whole cache lines.
 */
export const BLOCK_TOKENS = 32;
export const GROUP_WORDS = 4;

/** One ray. A shader stores it a group at a time. */
export const TokenWord = {
  launchX: 0,
  launchY: 1,
  /** Launch z in bits 0-15, ray flags in bits 16-30, `QUERY_BIT` on top. */
  launchZAndFlags: 2,
  /** The number of the token whose closest-hit or miss shader traced this ray, or 0. */
  parent: 3,
  origin: 4,
  tMin: 7,
  direction: 8,
  tMax: 11,
  /** Two words, see `TlasTag`. */
  tlas: 12,
  /** Table offset in bits 0-3, stride in 4-7, miss index in 8-23, cull mask in 24-31. */
  tableAndMask: 14,
  /** A shader's tag in bits 12-31, and in bits 0-11 which of its sites began the ray. */
  site: 15,
  t: 16,
  primitive: 17,
  /** Instance index in bits 0-23, hit kind in 24-31. */
  instanceAndKind: 18,
  /** Geometry index in bits 0-23, a `TokenOutcome` in 24-25. */
  geometryAndOutcome: 19,
  /** The tag of the closest-hit or miss shader that ran, in bits 12-31. */
  shader: 20,
  /** 0, or the bits of a NaN or infinity in its payload, with `MEMBER_MASK` less the member's index in the lowest. */
  payloadFault: 21,
  anyHitCount: 22,
  intersectionCount: 23,
  count: 24,
} as const;

export const TAG_SHIFT = 12;
export const MAX_TAG = 2 ** (32 - TAG_SHIFT) - 1;
/** A site or a geometry index that does not fit under a tag. */
export const TAG_FIELD_LIMIT = 2 ** TAG_SHIFT - 1;
export const MEMBER_MASK = 31;
export const INFINITY_BITS = 0x7f800000;

export const TOKEN_BYTES = TokenWord.count * 4;
export const QUERY_BIT = 0x80000000;
export const OUTCOME_SHIFT = 24;

export const TokenOutcome = { pending: 0, miss: 1, hit: 2 } as const;

/**
 * The low two bits of a token's first TLAS word. Structures are aligned to 256 bytes, so a real address has 0 there.
 * For a descriptor, the first word also holds the set in bits 2-7 and the binding in 8-31, and the second the array index.
 */
export const TlasTag = { address: 0, descriptor: 1, unknown: 2 } as const;
