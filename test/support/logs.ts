// Logs as shaders write them, and the times that are read from them.

import { ACTIVITY_COUNT } from "../../src/model/shader-times.ts";
import {
  DETAIL_BIT,
  ENDS_IN_RAY,
  ENTRY_BYTES,
  FIRST_BIT,
  MAX_NUMBER,
  NUMBER_BITS,
  ON_BIT,
  PROBE_SHIFT,
  SKIPPED_BIT,
  WORK_SHIFT,
} from "../../src/spirv/log-layout.ts";
import {
  INNER_INSTANCE_WORD,
  INNER_SHADER_WORD,
  LANES_WORD,
  RAY_WORDS,
  TICKS_WORD,
} from "../../src/vulkan/results/laps/layout.ts";
import { LogReader } from "../../src/vulkan/results/laps/reader.ts";

/** For each ray of the pages. */
export function timesIn(pages) {
  return pages.flatMap((page) =>
    Array.from({ length: page.byteLength / 4 / RAY_WORDS }, (_, ray) => {
      const at = (word) => (ray * RAY_WORDS + word) * 4;
      const words = new Uint32Array(page, at(0), RAY_WORDS);
      return {
        ticks: [...new Float32Array(page, at(TICKS_WORD), ACTIVITY_COUNT)],
        lanes: [...new Uint8Array(page, at(LANES_WORD), ACTIVITY_COUNT)],
        innerShader: words[INNER_SHADER_WORD],
        innerInstance: words[INNER_INSTANCE_WORD] & 0xffffff,
        callableCount: words[INNER_INSTANCE_WORD] >>> 24,
      };
    }),
  );
}

const floatBits = (value) => new Uint32Array(Float32Array.of(value).buffer)[0];

export class Log {
  words = [];
  tokenCount = 0;
  #options;

  /** The options go into the `LogContext`; `clockTicks` is where the clock wraps. */
  constructor(options = {}) {
    this.#options = { entriesBefore: 0, tokensBefore: 0, clockTicks: 2 ** 32, ...options };
  }

  get entryCount() {
    return (this.words.length * 4) / ENTRY_BYTES;
  }

  /** Lanes that begin together. */
  launch(count, tick, { isSkipped = false } = {}) {
    const word =
      ON_BIT | FIRST_BIT | (isSkipped ? SKIPPED_BIT : 0) | ((tick % this.#options.clockTicks) & MAX_NUMBER);
    return Array.from({ length: count }, () => ({ word, ray: 0 }));
  }

  /** Lanes begin a ray each, after a stretch. */
  trace(lanes, from, to, stretch = {}) {
    for (const lane of lanes)
      lane.ray = lane.word & SKIPPED_BIT ? MAX_NUMBER : this.#options.tokensBefore + ++this.tokenCount;
    this.add(lanes, from, to, { ending: ENDS_IN_RAY, ...stretch });
  }

  /** A stretch from one tick to another, and then a probe. */
  add(lanes, from, to, { ending, probeTicks = 0, work = 8, detail = undefined, ray = undefined }) {
    const { clockTicks, entriesBefore } = this.#options;
    const ticks = ((to % clockTicks) - (from % clockTicks)) | 0;
    const timing =
      (floatBits(ticks) & 0xffff0000) |
      (((floatBits(work) >>> WORK_SHIFT) & 0xff) << 8) |
      ((to >>> PROBE_SHIFT) & 0xff);
    for (const lane of lanes) {
      const { word } = lane;
      if (word & FIRST_BIT) lane.word = (word & SKIPPED_BIT) | ON_BIT | (entriesBefore + this.entryCount);
      const rayWord = (ray ?? lane.ray) | (ending << NUMBER_BITS) | (detail ? DETAIL_BIT : 0);
      this.words.push((to + probeTicks) % clockTicks, timing, word, rayWord);
      if (detail)
        this.words.push(detail.callee, detail.served ?? lane.ray, detail.shader ?? 0, detail.instance ?? 0);
    }
  }

  get bytes() {
    return new Uint8Array(Uint32Array.from(this.words).buffer);
  }

  /** Its `LogContext`, with some fields changed. */
  context(changes = {}) {
    const { entryCount, tokenCount } = this;
    const usual = { entryCount, tokenCount, subgroupSize: 32, maxTicks: Infinity, keptShare: 1 };
    return { ...usual, ...this.#options, ...changes };
  }

  /** Reads it in pieces of so many entries. */
  read({ pieceEntries = Infinity, ...changes } = {}) {
    const context = this.context(changes);
    const reader = new LogReader(context);
    const bytes = this.bytes.subarray(0, context.entryCount * ENTRY_BYTES);
    const results = [];
    for (let start = 0; start < context.entryCount; start += pieceEntries)
      results.push(reader.read(bytes.subarray(start * ENTRY_BYTES, (start + pieceEntries) * ENTRY_BYTES)));
    return {
      clock: results.at(-1).clock,
      pageCounts: results.map(({ pages }) => pages.length),
      times: timesIn(results.flatMap(({ pages }) => pages)),
    };
  }
}
