// The GPU memory that instrumented shaders write. The rewriter, the host and (through a generated
// header) the layer all take the layout from here. Positions count 32-bit words.

/** The one block whose address is baked into shaders. It lives as long as its device. */
export const ControlWord = {
  /** Two words: the address of the ray buffer, or 0 while recording is dormant. */
  bufferAddress: 0,
  /**
   * Rays begun since recording was switched on. It runs on past the capacity, which counts the lost ones.
   * It has a cache line to itself, as every ray changes it and every shader reads the address.
   */
  rayCounter: 64,
  count: 128,
} as const;

/**
 * A ray buffer is this header, then the slots, then the tokens. The limits sit beside the memory they
 * guard, so a shader that races with a switch of buffers still stays in bounds.
 */
export const HeaderWord = {
  /** Two words: the address of token number 1, aligned to 16 bytes. */
  tokensAddress: 0,
  tokenCapacity: 2,
  slotCapacity: 3,
  /** Only launches whose x, y and z are all multiples of this are recorded. */
  resolutionScale: 4,
  /**
   * One slot per launch of a trace command, at `x + width * (y + height * z)`. It holds the number of the
   * token whose traversal is under way, counted from 1, or 0.
   */
  slots: 64,
} as const;

/** One ray. Five groups of four words, so that a shader stores it with five aligned vector writes. */
export const TokenWord = {
  launchX: 0,
  launchY: 1,
  /** Launch z in bits 0-15, ray flags in bits 16-31. */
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
  /** Any-hit calls in bits 0-15, intersection calls in 16-31. Each stops growing at `COUNT_LIMIT`. */
  calls: 15,
  t: 16,
  primitive: 17,
  /** Instance index in bits 0-23, hit kind in 24-31. */
  instanceAndKind: 18,
  /** Geometry index in bits 0-23, a `TokenOutcome` in 24-25, `QUERY_BIT` on top. */
  geometryAndOutcome: 19,
  count: 20,
} as const;

export const TOKEN_BYTES = TokenWord.count * 4;
export const COUNT_LIMIT = 0xfff0;
export const QUERY_BIT = 0x80000000;
export const OUTCOME_SHIFT = 24;

export const TokenOutcome = { pending: 0, miss: 1, hit: 2 } as const;

/**
 * The low two bits of a token's first TLAS word. Structures are aligned to 256 bytes, so a real address has 0 there.
 * For a descriptor, the first word also holds the set in bits 2-7 and the binding in 8-31, and the second the array index.
 */
export const TlasTag = { address: 0, descriptor: 1, unknown: 2 } as const;
