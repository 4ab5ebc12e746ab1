// AMD's driver compresses a chunk as one frame, which can hold gigabytes of rays, so large chunks are streamed.

import type { ZSTDDecoder } from "zstddec/stream";
import { loadZstd } from "./zstd.ts";

const MAX_UNSTREAMED_BYTES = 1 << 20;
// The decoder reports no errors; on damage it only stops making progress. A healthy stream can pause
// too, once per piece and once per empty frame.
const MAX_IDLE_STEPS = 16;
const MAX_DRAINING_STEPS = 1024;

async function decompressWhole(frame: Uint8Array, plainBytes: number): Promise<Uint8Array | undefined> {
  const zstd = await loadZstd();
  try {
    return zstd.decompress(frame, plainBytes);
  } catch {
    // Streaming still reads joined frames, and what comes before the damage.
    return undefined;
  }
}

function advance(output: Iterator<Uint8Array>): Uint8Array | undefined {
  try {
    return output.next().value;
  } catch {
    // The input ended inside a frame, which the caller sees from the length.
    return undefined;
  }
}

async function* streamFrames(
  decoder: ZSTDDecoder,
  first: Uint8Array | undefined,
  rest: AsyncIterator<Uint8Array>,
): AsyncIterable<Uint8Array> {
  // The decoder pulls its input without waiting, and at most one piece per step, so one is kept ready.
  let waiting = first;
  function* input(): Iterable<Uint8Array> {
    while (waiting) {
      const piece = waiting;
      waiting = undefined;
      yield piece;
    }
  }
  const output = decoder.decodeStreaming(input());
  let idleSteps = 0;
  try {
    while (idleSteps < MAX_IDLE_STEPS) {
      waiting ??= (await rest.next()).value;
      const piece = advance(output);
      if (!piece) return;
      idleSteps = piece.length === 0 ? idleSteps + 1 : 0;
      yield piece;
    }
  } finally {
    // The decoder frees its memory only when it has used up its input, which a stalled one never will.
    waiting = undefined;
    let stepsLeft = idleSteps < MAX_IDLE_STEPS ? MAX_DRAINING_STEPS : 0;
    while (stepsLeft > 0 && advance(output)) stepsLeft--;
  }
}

async function loadDecoder(): Promise<ZSTDDecoder> {
  const decoder = new (await import("zstddec/stream")).ZSTDDecoder();
  await decoder.init();
  return decoder;
}

/** Decodes one or more frames. It ends early where they are damaged, and never gives more than `plainBytes`. */
export async function* decompressPieces(
  stored: AsyncIterator<Uint8Array>,
  { storedBytes, plainBytes }: { storedBytes: number; plainBytes: number },
): AsyncIterable<Uint8Array> {
  const first: Uint8Array | undefined = (await stored.next()).value;
  if (first?.length === storedBytes && plainBytes <= MAX_UNSTREAMED_BYTES) {
    const whole = await decompressWhole(first, plainBytes);
    if (whole) return yield whole;
  }
  let leftBytes = plainBytes;
  for await (const piece of streamFrames(await loadDecoder(), first, stored)) {
    yield piece.subarray(0, leftBytes);
    leftBytes -= piece.length;
    if (leftBytes <= 0) return;
  }
}
