// The tokens of a thread trace. Each is a whole number of nibbles, packed from the low bit up, and told by its
// lowest bits. Most advance the shader clock by a small step before they take effect.

/** The first bit and the number of bits. */
export type Bits = readonly [first: number, count: number];

/** What the decoder does for a token, besides advancing the clock. */
export const Action = {
  none: 0,
  unknown: 1,
  header: 2,
  longTime: 3,
  register: 4,
  waveStart: 5,
  extendedWaveStart: 6,
  waveEnd: 7,
  programCounter: 8,
  status: 9,
} as const;

export interface Token {
  /** The lowest bits, written high bit first. */
  pattern: string;
  sizeBits: number;
  step?: Bits;
  stepBias?: number;
  action?: number;
}

const RDNA2_TOKENS = {
  padding: { pattern: "0000", sizeBits: 4 },
  header: { pattern: "0010001", sizeBits: 64, action: Action.header },
  shortTime: { pattern: "1000", sizeBits: 8, step: [4, 4], stepBias: 4 },
  longTime: { pattern: "0000001", sizeBits: 64, action: Action.longTime },
  register: { pattern: "1001", sizeBits: 64, step: [4, 3], action: Action.register },
  dispatchStart: { pattern: "1110001", sizeBits: 64, step: [7, 3] },
  waveStart: { pattern: "01100", sizeBits: 32, step: [5, 2], action: Action.waveStart },
  extendedWaveStart: { pattern: "11100", sizeBits: 48, step: [5, 2], action: Action.waveStart },
  waveEnd: { pattern: "10101", sizeBits: 20, step: [5, 3], action: Action.waveEnd },
  waveAllocation: { pattern: "00101", sizeBits: 20, step: [5, 3] },
  event: { pattern: "01100001", sizeBits: 24, step: [8, 3] },
  syncEvent: { pattern: "11100001", sizeBits: 32, step: [8, 3] },
  status: { pattern: "1010001", sizeBits: 24, step: [7, 9], action: Action.status },
  utilisation: { pattern: "0110001", sizeBits: 64, step: [7, 2] },
  programCounter: { pattern: "0100001", sizeBits: 64, step: [8, 3], action: Action.programCounter },
  instruction: { pattern: "010", sizeBits: 20, step: [4, 3] },
  vectorInstruction: { pattern: "011", sizeBits: 12, step: [3, 3] },
  immediate: { pattern: "1101", sizeBits: 12, step: [4, 3] },
  immediateMask: { pattern: "00100", sizeBits: 24, step: [5, 3] },
  wavesReady: { pattern: "10100", sizeBits: 24, step: [5, 3] },
  shaderData: { pattern: "00110", sizeBits: 52, step: [5, 3] },
  shortShaderData: { pattern: "10110", sizeBits: 28, step: [5, 3] },
} satisfies Record<string, Token>;

export const RDNA3_TOKENS = {
  ...RDNA2_TOKENS,
  longTime: { ...RDNA2_TOKENS.longTime, sizeBits: 48 },
  status: { ...RDNA2_TOKENS.status, action: Action.none },
  utilisation: { ...RDNA2_TOKENS.utilisation, sizeBits: 48 },
  aluExecuted: { pattern: "1110", sizeBits: 8, step: [4, 2] },
  memoryExecuted: { pattern: "1111", sizeBits: 8, step: [4, 2] },
} satisfies Record<string, Token>;

const RDNA4_TOKENS = {
  ...RDNA3_TOKENS,
  longTime: RDNA2_TOKENS.longTime,
  extendedWaveStart: { ...RDNA2_TOKENS.extendedWaveStart, sizeBits: 40, action: Action.extendedWaveStart },
  waveAllocation: { ...RDNA2_TOKENS.waveAllocation, sizeBits: 24 },
  programCounter: { ...RDNA2_TOKENS.programCounter, sizeBits: 72 },
  instruction: { ...RDNA2_TOKENS.instruction, step: [3, 3] },
  shaderData: { pattern: "0000110", sizeBits: 56, step: [7, 3] },
  shortShaderData: { pattern: "1000110", sizeBits: 32, step: [7, 3] },
  laneCount: { pattern: "1100110", sizeBits: 24, step: [7, 3] },
  laneCounts: { pattern: "010110", sizeBits: 48, step: [6, 3] },
} satisfies Record<string, Token>;

/** Where a token names a wave's place in its shader engine. */
export interface PlaceBits {
  array: Bits;
  simd: Bits;
  processor: Bits;
  slot: Bits;
}

export interface Generation {
  tokens: Record<string, Token>;
  longTime: { value: Bits; readingBit: number; lossBit?: number };
  waveStart: PlaceBits & { pipe: Bits };
  waveEnd: PlaceBits;
}

const RDNA2: Generation = {
  tokens: RDNA2_TOKENS,
  longTime: { value: [16, 48], readingBit: 15 },
  waveStart: { array: [7, 1], simd: [8, 2], processor: [10, 3], slot: [13, 5], pipe: [21, 3] },
  waveEnd: { array: [8, 1], simd: [9, 2], processor: [11, 3], slot: [15, 5] },
};

export const RDNA3: Generation = {
  ...RDNA2,
  tokens: RDNA3_TOKENS,
  longTime: { value: [12, 36], readingBit: 9, lossBit: 8 },
};

const RDNA4: Generation = {
  tokens: RDNA4_TOKENS,
  longTime: { value: [12, 52], readingBit: 7, lossBit: 8 },
  waveStart: { ...RDNA2.waveStart, processor: [10, 4], slot: [15, 5], pipe: [20, 3] },
  waveEnd: { ...RDNA2.waveEnd, processor: [11, 4] },
};

/** By the layout number in a stream's header. */
export const GENERATIONS = [RDNA2, RDNA2, RDNA2, RDNA3, RDNA4];

/** The layout number, and the one SIMD whose instructions and jumps are traced. */
export const HEADER_BITS = { layout: [7, 6], simd: [13, 2], processor: [15, 3], array: [19, 1] } as const;

/** `pipe` takes in the low bit of the micro engine, and so names one hardware queue, as in a wave start. */
export const REGISTER_BITS = { pipe: [7, 3], compute: [15, 1], address: [16, 16], value: [32, 32] } as const;

/** The address is in units of 4 bytes. */
export const PROGRAM_COUNTER_BITS = { slot: [11, 5], address: [16, 46] } as const;

/** Some values of this field mark the saving or restoring of a wave that is already counted. */
export const CONTEXT_SWITCH = { bits: [25, 7], least: 66, most: 89 } as const;

/** Only RDNA2 reports lost packets in its status token. */
export const STATUS_LOSS_BITS: Bits = [16, 1];

export const PIPE_COUNT = 8;
export const SLOTS_PER_SIMD = 32;
export const PLACE_COUNT = 2 * 16 * 4 * SLOTS_PER_SIMD;

export const Register = {
  programLow: 0x0c,
  programHigh: 0x0d,
  markerFirst: 0xc342,
  markerSecond: 0xc343,
} as const;
