// AMD's driver compresses a chunk as one frame, which can hold gigabytes of rays, so large chunks are streamed.

import { loadZstd } from "../zstd.ts";

const MOST_UNSTREAMED_BYTES = 1 << 20;
// The decoder reports no errors; on damage it only stops making progress. A healthy stream can pause
// too, once per piece and once per empty frame.
const MOST_IDLE_STEPS = 64;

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

/** Decodes one or more frames. It ends early where they are damaged, and never gives more than `plainBytes`. */
export async function* decompressPieces(
  stored: AsyncIterator<Uint8Array>,
  { storedBytes, plainBytes }: { storedBytes: number; plainBytes: number },
): AsyncIterable<Uint8Array> {
  let waiting: Uint8Array | undefined = (await stored.next()).value;
  if (waiting?.length === storedBytes && plainBytes <= MOST_UNSTREAMED_BYTES) {
    const whole = await decompressWhole(waiting, plainBytes);
    if (whole) return yield whole;
  }

  const { ZSTDDecoder } = await import("zstddec/stream");
  const decoder = new ZSTDDecoder();
  await decoder.init();
  // The decoder pulls its input without waiting, and at most one piece per step, so one is kept ready.
  function* input(): Iterable<Uint8Array> {
    while (waiting) {
      const piece = waiting;
      waiting = undefined;
      yield piece;
    }
  }
  const output = decoder.decodeStreaming(input());
  try {
    for (let leftBytes = plainBytes, idleSteps = 0; leftBytes > 0 && idleSteps < MOST_IDLE_STEPS; ) {
      waiting ??= (await stored.next()).value;
      const piece = advance(output)?.subarray(0, leftBytes);
      if (!piece) return;
      idleSteps = piece.length === 0 ? idleSteps + 1 : 0;
      leftBytes -= piece.length;
      if (piece.length > 0) yield piece;
    }
  } finally {
    // The decoder frees its memory only when it has used up its input.
    waiting = undefined;
    for (let step = 0; step < 1024 && advance(output); step++);
  }
}
