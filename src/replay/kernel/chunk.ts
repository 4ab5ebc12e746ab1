import { CHUNK_BYTES } from "../layout";

/** The columns of the rays being traced, and of their results. */
export const chunk = memory.data(CHUNK_BYTES, 64);

export function chunkAddress(): usize {
  return chunk;
}
