// The GPU memory that instrumented shaders write. The rewriter, the host and (through a generated
// header) the layer all take the layout from here. Positions count 32-bit words.

/** The one block whose address is baked into shaders. It lives as long as its device. Cells follow these words. */
export const ControlWord = {
  /**
   * Two words: the address of token number 1, or 0 while recording is dormant. One load fetches it with the limits
   * that guard it, so a shader that races with a switch of buffers still stays in bounds.
   */
  tokensAddress: 0,
  tokenCapacity: 2,
  slotCapacity: 3,
  /** Only launches whose x, y and z are all multiples of this are recorded. */
  resolutionScale: 4,
  /** No shader reads it. The layer restores `slotCapacity` from here, after a trace that it let record nothing. */
  unmutedSlotCapacity: 5,
  /**
   * Rays begun since recording was switched on. It runs on past the capacity, which counts the lost ones.
   * The counters have a cache line to themselves, as every ray changes them and every shader reads the address.
   */
  rayCounter: 64,
  /** The timelines begun, and the lanes that they began with. */
  timelineCounter: 65,
  laneCounter: 66,
  /** How often an invocation turned up in another subgroup during traversal. */
  moveCounter: 67,
  /** Two words: the subgroup time of launches that traced no ray. */
  raylessTicks: 68,
  /** The subgroup time that recording took, in `RECORDING_UNIT_TICKS`. */
  recordingUnits: 70,
  /** How many words from `rayCounter` on are counters. The host takes their growth over each dispatch. */
  counterCount: 8,
  count: 128,
} as const;

export const RECORDING_UNIT_TICKS = 1024;

/**
 * What the lanes of a subgroup share. Each running subgroup has its timeline in a ring of such cells. The cells
 * after the ring are drawn by lot.
 */
export const CellWord = {
  /** When the lap began. In a drawn cell, when lanes last left the shader. */
  startTick: 0,
  recordingTicks: 1,
  // These stand in for subgroup operations.
  sum: 2,
  election: 3,
  broadcast: 4,
  /** Two words. */
  maxima: 5,
  count: 8,
} as const;
export const TIMELINE_BITS = 17;
export const DRAWN_CELL_BITS = 14;
export const CONTROL_BYTES =
  4 * (ControlWord.count + CellWord.count * (2 ** TIMELINE_BITS + 2 ** DRAWN_CELL_BITS));

/**
 * What the shaders of one launch of a trace command share. Its slot is number `x + width * (y + height * z)`.
 * Slots lie below the tokens, from the top down.
 */
export const SlotWord = {
  /** The number of the token whose traversal is under way, counted from 1; or one with `SERVED_BIT`; or 0. */
  ray: 0,
  /** The number of its subgroup's timeline. */
  timeline: 1,
  count: 2,
} as const;

/** Marks a ray whose traversal is over, and on whose behalf a shader is called. */
export const SERVED_BIT = 0x80000000;
/** The number of a ray that the resolution scale passes over. No buffer has such a token. */
export const SKIPPED_RAY = 0x7fffffff;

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
  /** Bits 12-31 of these three hold a shader's tag. Here bits 0-11 say which of its sites began the ray. */
  site: 20,
  /** The closest-hit or miss shader that ran, with a payload fault (see src/model/shader-times.ts) in bits 0-7. */
  shader: 21,
  /**
   * One of the any-hit, intersection and callable shaders that ran, drawn with a chance that follows its time.
   * Bits 0-11 hold the index of the geometry that it ran for.
   */
  innerShader: 22,
  /** Its instance index in bits 0-23, and the calls of callable shaders in 24-31. */
  innerInstanceAndCalls: 23,
  /**
   * Four words, in the order of `Activity`, with the ray's part of its subgroup's ticks. Their low `LANE_BITS` hold
   * one less than the active lanes. A shader's time is a float, with their mean. That of traversal is a count of
   * `TRAVERSAL_UNIT_TICKS`, so that it can be added to without a load, with the lanes that began the ray.
   */
  times: 24,
  count: 28,
} as const;

export const TAG_SHIFT = 12;
export const MAX_TAG = 2 ** (32 - TAG_SHIFT) - 1;
/** A site or a geometry index that does not fit under a tag. */
export const TAG_FIELD_LIMIT = 2 ** TAG_SHIFT - 1;
export const LANE_BITS = 7;
export const TRAVERSAL_UNIT_TICKS = 4;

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
