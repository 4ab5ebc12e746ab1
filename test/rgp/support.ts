import { readdirSync } from "node:fs";
import { rgpFormat } from "../../src/formats/rgp/index.ts";
import { BytesSink, bytesSource, concatBytes, viewOf } from "../../src/model/bytes.ts";
import { readSample, samplePath } from "../support/samples.ts";

export const SAMPLES = [
  "25.0.7-navi31-mock",
  "25.0.7-navi31-mock-frame",
  "25.0.7-navi31-shim",
  "25.0.7-navi31-shim-extra",
  "26.2.6-gfx1201-shim",
  "26.2.6-navi31-mock",
  "26.2.6-navi31-mock-frame",
  "26.2.6-navi31-shim",
];

export const samplesOnDisk = () =>
  readdirSync(samplePath("rgp")).flatMap((file) => /^radv-(.*)\.rgp\.xz$/.exec(file)?.[1] ?? []);

export const sampleJson = (path) => JSON.parse(new TextDecoder().decode(readSample(path)));
export const rgpSample = (name) => readSample(`rgp/radv-${name}.rgp.xz`);
export const appOf = (name) => sampleJson(`rgp/radv-${name}.app.json`);
export const dumpOf = (name) => sampleJson(`rgp/radv-${name}.dump.json.xz`);
export const apiHashOf = (pipeline) => BigInt(pipeline.executables[0]["Driver pipeline hash"]);

export const readRgp = (bytes) => rgpFormat.reader.read(bytesSource(bytes));
export const codesOf = (warnings) => warnings.map(({ code }) => code);
export const spansNamed = (capture, name) => capture.timeline.spans.filter((span) => span.name === name);

export async function writeRgp(capture) {
  const sink = new BytesSink();
  const warnings = await rgpFormat.writers[0].write(capture, sink, {});
  return { bytes: sink.bytes(), warnings };
}

export function chunksOf(bytes) {
  const chunks = [];
  for (let offset = 56; offset < bytes.length; offset += chunks.at(-1).size) {
    chunks.push({ type: bytes[offset], offset, size: viewOf(bytes).getUint32(offset + 8, true) });
  }
  return chunks;
}

/** A sample with other payloads for its first shader engines. */
export function withStreams(bytes, streams) {
  const waiting = [...streams];
  const parts = chunksOf(bytes).flatMap(({ type, offset, size }) => {
    if (type !== 2 || waiting.length === 0) return [bytes.subarray(offset, offset + size)];
    const stream = waiting.shift();
    const header = bytes.slice(offset, offset + 24);
    viewOf(header).setUint32(8, 24 + stream.length, true);
    viewOf(header).setUint32(20, stream.length, true);
    return [header, stream];
  });
  return concatBytes([bytes.subarray(0, 56), ...parts]);
}

/** Packs tokens by hand, without the tables under test. Fields are given as `{ firstBit: value }`. */
export class Stream {
  nibbles = [];

  constructor(layout, detailedSimd = {}) {
    this.layout = layout;
    this.token(0b0010001, 64, { 7: layout, ...detailedSimd });
  }

  token(pattern, sizeBits, fields = {}) {
    let bits = BigInt(pattern);
    for (const [first, value] of Object.entries(fields)) bits |= BigInt(value) << BigInt(first);
    for (let at = 0n; at < sizeBits; at += 4n) this.nibbles.push(Number((bits >> at) & 15n));
    return this;
  }

  wait(clocks) {
    if (this.layout === 2) return this.token(1, 64, { 14: 1, 16: clocks });
    return this.token(1, this.layout === 3 ? 48 : 64, { 12: clocks });
  }

  reading(ticks) {
    if (this.layout === 2) return this.token(1, 64, { 14: 2, 16: ticks });
    return this.layout === 3
      ? this.token(1, 48, { 9: 1, 12: ticks })
      : this.token(1, 64, { 7: 1, 12: ticks });
  }

  marker(words, pipe = 0) {
    for (const [index, word] of words.entries()) {
      this.token(0b1001, 64, { 7: pipe, 16: 0xc342 + (index % 2), 32: word });
    }
    return this;
  }

  bind(hash, pipe) {
    return this.marker([0x8c, hash & 0xffffffffn, hash >> 32n], pipe);
  }

  event(type, command, size, pipe) {
    return this.marker([2 ** 31 + type * 128, 2, command, ...size], pipe);
  }

  program(address) {
    this.token(0b1001, 64, { 15: 1, 16: 0x0c, 32: (address >> 8n) & 0xffffffffn });
    return this.token(0b1001, 64, { 15: 1, 16: 0x0d, 32: address >> 40n });
  }

  waveStart(slot, { simd = 0, pipe = 0, count = 0 } = {}) {
    const [slotBit, pipeBit] = this.layout === 4 ? [15, 20] : [13, 21];
    return this.token(0b01100, 32, { 8: simd, [slotBit]: slot, [pipeBit]: pipe, 25: count });
  }

  waveEnd(slot, { simd = 0 } = {}) {
    return this.token(0b10101, 20, { 9: simd, 15: slot });
  }

  jump(slot, address) {
    return this.token(0b0100001, this.layout === 4 ? 72 : 64, { 11: slot, 16: address >> 2n });
  }

  bytes() {
    const { nibbles } = this;
    const length = Math.ceil(nibbles.length / 64) * 32;
    return Uint8Array.from({ length }, (_, at) => (nibbles[2 * at] ?? 0) | ((nibbles[2 * at + 1] ?? 0) << 4));
  }
}
