import { expect } from "vitest";
import { bytesSource } from "../../src/model/bytes.ts";
import { InputError } from "../../src/model/errors.ts";

/** `RAYSCOPE_MUTATIONS=5000 npm test` is the long mode. */
const ROUNDS = Number(process.env.RAYSCOPE_MUTATIONS ?? 120);

/** A seeded generator of numbers from 0 up to 1 (Mulberry32). */
export function seededRandom(seed) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const AWKWARD_WORDS = [0, 1, 0x7f, 0xffff, 0x7fc00000, 0x7fffffff, 0x80000000, 0xfffffff0, 0xffffffff];

function mutate(original, seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  // Headers and indexes lie near the ends, and matter more than their share of the bytes.
  const near = Math.min(original.length, 1024);
  const place = () => [below(original.length), below(near), original.length - 1 - below(near)][below(3)];
  if (seed % 8 === 0) return original.slice(0, place());
  const bytes = Uint8Array.from(original);
  for (let edits = 1 + below(6); edits > 0; edits--) {
    const at = place();
    const kind = below(4);
    if (kind === 0) bytes[at] ^= 1 << below(8);
    else if (kind === 1)
      bytes.set(original.subarray(below(bytes.length)).subarray(0, Math.min(64, bytes.length - at)), at);
    else if ((at & ~3) + 4 <= bytes.length) {
      new DataView(bytes.buffer).setUint32(at & ~3, AWKWARD_WORDS[below(AWKWARD_WORDS.length)], true);
    }
  }
  return bytes;
}

/** Damages `bytes` in seeded ways. Each time `use` must finish, or refuse with an `InputError`. */
export async function expectSurvivesMutations(bytes, use) {
  await use(bytes);
  const faults = [];
  for (let seed = 1; seed <= ROUNDS; seed++) {
    try {
      await use(mutate(bytes, seed));
    } catch (error) {
      if (!(error instanceof InputError)) faults.push(`seed ${seed}: ${error.stack}`);
    }
  }
  expect(faults).toEqual([]);
}

/** Opens bytes with a format's reader, and reads every part of the capture. */
export async function readEverything(reader, bytes) {
  const capture = await reader.read(bytesSource(bytes));
  for (const [index, build] of capture.builds.entries()) {
    if (capture.structures[build.structure].type === "tlas") await capture.readInstances(index);
    else await capture.readGeometry(index);
    await capture.readTree(index);
  }
  for (const index of capture.dispatches.keys()) {
    for await (const batch of capture.readRays(index)) expect(batch.launch.length).toBe(batch.count);
  }
  return capture;
}
