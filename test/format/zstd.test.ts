import { expect, it } from "vitest";
import { unpack } from "../../src/formats/unpack.ts";
import { loadCompressor } from "../../src/formats/zstd/compress.ts";
import { decompress, decompressPieces } from "../../src/formats/zstd/decompress.ts";

const compress = await loadCompressor();
const sample = (length, seed = 1) =>
  Buffer.from(Uint8Array.from({ length }, (_, at) => Math.imul(at >> 2, at * seed) >>> 27));

async function* inParts(bytes, partBytes) {
  for (let at = 0; at < bytes.length; at += partBytes) yield bytes.subarray(at, at + partBytes);
}

it.each([7, 1 << 20])("streams joined frames that arrive in parts of %i bytes", async (partBytes) => {
  const plain = [sample(1 << 17), sample(0), Buffer.alloc(1 << 20), sample(300_001)];
  const pieces = [];
  for await (const piece of decompressPieces(inParts(Buffer.concat(plain.map(compress)), partBytes), 1 << 30))
    pieces.push(piece.slice());
  expect(Buffer.concat(pieces).equals(Buffer.concat(plain))).toBe(true);
});

it("keeps a stream's piece whole while other data is decoded", async () => {
  const plain = sample(300_000);
  const other = compress(Buffer.alloc(20 << 20, 1));
  const pieces = [];
  for await (const piece of decompressPieces(inParts(compress(plain), 1 << 20), plain.length)) {
    expect(decompress(other, 20 << 20).at(-1)).toBe(1);
    pieces.push(piece.slice());
  }
  expect(Buffer.concat(pieces).equals(plain)).toBe(true);
});

it("refuses a frame of another size than is claimed", () => {
  for (const sizeBytes of [999, 1001])
    expect(() => decompress(compress(sample(1000)), sizeBytes)).toThrow("damaged");
});

it("reports a cut or damaged stream, and keeps what came before", async () => {
  const plain = sample(1 << 20);
  const frame = compress(plain);
  for (const packed of [frame.subarray(0, frame.length >> 1), Buffer.concat([frame, sample(100)])]) {
    const { bytes, fault } = await unpack(packed, "zstd", 1 << 30);
    expect([fault, bytes.length > 100_000]).toEqual(["damaged", true]);
    expect(plain.subarray(0, bytes.length).equals(bytes)).toBe(true);
  }
});
