import { digest64 } from "../model/digests.ts";

/** Numbers, text and hashes, nested as the caller likes. */
export type HashInput = number | bigint | string | undefined | readonly HashInput[];

/**
 * The API hash of a pipeline: 64 bits of SHA-1 over a description of it. Pass the hashes of its original
 * shaders, their specialisation and its state, and nothing that differs between runs, such as a handle.
 */
export function pipelineApiHash(description: HashInput): bigint {
  const text = JSON.stringify([description], (_key, value) =>
    typeof value === "bigint" ? `${value}n` : value,
  );
  return digest64(new TextEncoder().encode(text));
}
