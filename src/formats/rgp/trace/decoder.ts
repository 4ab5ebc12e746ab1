// Walks the tokens of one shader engine's stream. Nearly all of them only advance the clock, at one table look-up each.
import { type ByteSource, viewOf } from "../../../model/bytes.ts";
import { InputError } from "../../../model/errors.ts";
import {
  Action,
  type Bits,
  CONTEXT_SWITCH,
  GENERATIONS,
  type Generation,
  HEADER_BITS,
  PIPE_COUNT,
  type PlaceBits,
  PROGRAM_COUNTER_BITS,
  RDNA3_TOKENS,
  REGISTER_BITS,
  Register,
  SLOTS_PER_SIMD,
  STATUS_LOSS_BITS,
} from "./tokens.ts";

/** Times are shader clocks from the start of the stream. A place is a wave slot, numbered across the engine. */
export interface TokenListener {
  /** `mayOpen` is set for the register to which every marker's first word goes. */
  markerWord(time: number, pipe: number, word: number, mayOpen: boolean): void;
  /** `address` is the pipe's compute program, which means nothing for a graphics wave. */
  waveStart(time: number, place: number, pipe: number, address: number): void;
  waveEnd(time: number, place: number): void;
  jump(time: number, place: number, address: number): void;
  /** The GPU's fixed-rate clock, or as many of its low bits as the token holds. */
  clockReading(time: number, ticks: number): void;
  packetsLost(fileOffset: number): void;
}

export interface StreamSummary {
  endTime: number;
  unknownTokenCount: number;
  firstUnknownOffset?: number;
}

const WINDOW_BYTES = 1 << 22;
/** More than the longest token and the loads that reach past it. */
const MARGIN_BYTES = 16;
const HEADER_BYTES = 8;

// An entry of the table, from the low bits up: nibbles (5), step shift (4), step bias (3), step mask (12), action.
const SHIFT_AT = 5;
const BIAS_AT = 9;
const MASK_AT = 12;
const ACTION_AT = 24;

function tableByFirstByte({ tokens }: Generation): Int32Array {
  const table = new Int32Array(256).fill(1 | (Action.unknown << ACTION_AT));
  for (const { pattern, sizeBits, step = [0, 0], stepBias = 0, action = Action.none } of Object.values(
    tokens,
  )) {
    const mask = (1 << step[1]) - 1;
    const entry =
      (sizeBits / 4) |
      (step[0] << SHIFT_AT) |
      (stepBias << BIAS_AT) |
      (mask << MASK_AT) |
      (action << ACTION_AT);
    for (let byte = Number.parseInt(pattern, 2); byte < 256; byte += 1 << pattern.length) table[byte] = entry;
  }
  return table;
}

/** A field within the first 32 bits of a token. */
function field(low: number, bits: Bits): number {
  return (low >>> bits[0]) & ((1 << bits[1]) - 1);
}

/** A field that starts in the first 32 bits and ends in the second. */
function wideField(low: number, high: number, bits: Bits): number {
  const lowCount = 32 - bits[0];
  const spare = 32 - (bits[1] - lowCount);
  return (low >>> bits[0]) + ((high << spare) >>> spare) * (1 << lowCount);
}

function firstPlaceOfSimd(low: number, bits: Omit<PlaceBits, "slot">): number {
  const processor = field(low, bits.array) * 16 + field(low, bits.processor);
  return (processor * 4 + field(low, bits.simd)) * SLOTS_PER_SIMD;
}

function placeOf(low: number, bits: PlaceBits): number {
  return firstPlaceOfSimd(low, bits) + field(low, bits.slot);
}

/** The 32 bits from a nibble on. */
function wordAt(view: DataView, nibble: number): number {
  const word = view.getUint32(nibble >> 1, true);
  return nibble & 1 ? ((word >>> 4) | (view.getUint8((nibble >> 1) + 4) << 28)) >>> 0 : word;
}

class TokenDecoder {
  readonly summary: StreamSummary = { endTime: 0, unknownTokenCount: 0 };
  readonly #generation: Generation;
  readonly #table: Int32Array;
  readonly #listener: TokenListener;
  readonly #programLow = new Uint32Array(PIPE_COUNT);
  readonly #programHigh = new Uint32Array(PIPE_COUNT);
  #detailedSimd = 0;
  #inExtension = false;

  constructor(generation: Generation, listener: TokenListener) {
    this.#generation = generation;
    this.#table = tableByFirstByte(generation);
    this.#listener = listener;
  }

  /** Decodes the tokens that start before `stop` and end by `end`. Returns the nibble at which to go on. */
  run(view: DataView, fileOffset: number, start: number, stop: number, end: number): number {
    const table = this.#table;
    let time = this.summary.endTime;
    let nibble = this.#skipExtension(view, start, stop);
    while (nibble < stop) {
      const head = view.getInt32(nibble >> 1, true) >> ((nibble & 1) << 2);
      const entry = table[head & 0xff];
      const next = nibble + (entry & 0x1f);
      if (next > end) break;
      time += ((head >> ((entry >> SHIFT_AT) & 0xf)) & (entry >> MASK_AT) & 0xfff) + ((entry >> BIAS_AT) & 7);
      const action = entry >> ACTION_AT;
      if (action === Action.none) {
        nibble = next;
      } else {
        time += this.#act(action, time, view, nibble, fileOffset + (nibble >> 1));
        nibble = this.#skipExtension(view, next, stop);
      }
    }
    this.summary.endTime = time;
    return nibble;
  }

  /** On RDNA4 an extended wave start goes on for as long as bytes have their low bit set. */
  #skipExtension(view: DataView, start: number, stop: number): number {
    let nibble = start;
    while (this.#inExtension && nibble < stop) {
      if (wordAt(view, nibble) & 1) nibble += 2;
      else this.#inExtension = false;
    }
    return nibble;
  }

  /** Returns a further step of the clock. */
  #act(action: number, time: number, view: DataView, nibble: number, fileOffset: number): number {
    const low = wordAt(view, nibble);
    switch (action) {
      case Action.waveStart:
      case Action.extendedWaveStart:
        this.#inExtension = action === Action.extendedWaveStart;
        this.#startWave(time, low);
        break;
      case Action.waveEnd:
        this.#listener.waveEnd(time, placeOf(low, this.#generation.waveEnd));
        break;
      case Action.register:
        this.#writeRegister(time, low, wordAt(view, nibble + 8));
        break;
      case Action.longTime:
        return this.#longTime(time, low, wordAt(view, nibble + 8), fileOffset);
      case Action.programCounter: {
        const address = wideField(low, wordAt(view, nibble + 8), PROGRAM_COUNTER_BITS.address) * 4;
        this.#listener.jump(time, this.#detailedSimd + field(low, PROGRAM_COUNTER_BITS.slot), address);
        break;
      }
      case Action.header:
        this.#detailedSimd = firstPlaceOfSimd(low, HEADER_BITS);
        break;
      case Action.status:
        if (field(low, STATUS_LOSS_BITS)) this.#listener.packetsLost(fileOffset);
        break;
      default:
        this.summary.unknownTokenCount++;
        this.summary.firstUnknownOffset ??= fileOffset;
    }
    return 0;
  }

  #startWave(time: number, low: number): void {
    const count = field(low, CONTEXT_SWITCH.bits);
    if (count >= CONTEXT_SWITCH.least && count <= CONTEXT_SWITCH.most) return;
    const bits = this.#generation.waveStart;
    const pipe = field(low, bits.pipe);
    // Addresses have 48 bits, of which the registers leave out the low 8.
    const address = ((this.#programHigh[pipe] & 0xff) * 2 ** 32 + this.#programLow[pipe]) * 256;
    this.#listener.waveStart(time, placeOf(low, bits), pipe, address);
  }

  #writeRegister(time: number, low: number, value: number): void {
    const pipe = field(low, REGISTER_BITS.pipe);
    const address = field(low, REGISTER_BITS.address);
    if (address === Register.markerFirst || address === Register.markerSecond) {
      this.#listener.markerWord(time, pipe, value, address === Register.markerFirst);
    } else if (field(low, REGISTER_BITS.compute)) {
      if (address === Register.programLow) this.#programLow[pipe] = value;
      if (address === Register.programHigh) this.#programHigh[pipe] = value;
    }
  }

  #longTime(time: number, low: number, high: number, fileOffset: number): number {
    const { value: valueBits, readingBit, lossBit } = this.#generation.longTime;
    const value = wideField(low, high, valueBits);
    if (lossBit !== undefined && (low >>> lossBit) & 1) {
      this.#listener.packetsLost(fileOffset);
    } else if ((low >>> readingBit) & 1) {
      this.#listener.clockReading(time, value);
      return 0;
    }
    return value;
  }
}

async function readGeneration(source: ByteSource, offset: number, sizeBytes: number): Promise<Generation> {
  const bytes = await source.read(offset, Math.min(sizeBytes, HEADER_BYTES));
  const low = bytes.length === HEADER_BYTES ? viewOf(bytes).getUint32(0, true) : 0;
  const { pattern } = RDNA3_TOKENS.header;
  if (field(low, [0, pattern.length]) !== Number.parseInt(pattern, 2)) {
    throw new InputError("it does not open with an RDNA header, so it is damaged or from an older GPU");
  }
  const layout = field(low, HEADER_BITS.layout);
  if (layout >= GENERATIONS.length) throw new InputError(`its layout, ${layout}, is newer than RDNA4's`);
  return GENERATIONS[layout];
}

/** Reads a stream a window at a time. Throws `InputError` where it is not one of RDNA 2, 3 or 4. */
export async function decodeStream(
  source: ByteSource,
  { offset, sizeBytes }: { offset: number; sizeBytes: number },
  listener: TokenListener,
  windowBytes = WINDOW_BYTES,
): Promise<StreamSummary> {
  const decoder = new TokenDecoder(await readGeneration(source, offset, sizeBytes), listener);
  const window = new Uint8Array(Math.min(sizeBytes, windowBytes) + MARGIN_BYTES);
  let at = 0;
  let nibble = 0;
  for (let isLast = false; !isLast; ) {
    const bytes = await source.read(offset + at, Math.min(windowBytes, sizeBytes - at));
    isLast = bytes.length < windowBytes;
    window.set(bytes);
    const stopBytes = isLast ? bytes.length : bytes.length - MARGIN_BYTES;
    nibble = decoder.run(viewOf(window), offset + at, nibble & 1, stopBytes * 2, bytes.length * 2);
    at += nibble >> 1;
  }
  return decoder.summary;
}
