import xxhash from "xxhash-wasm";

/** XXH64 of bytes that arrive in pieces of any length. */
export interface Checksum {
  update(bytes: Uint8Array): unknown;
  digest(): bigint;
}

let hashModule: ReturnType<typeof xxhash> | undefined;

export async function startChecksum(): Promise<Checksum> {
  hashModule ??= xxhash();
  return (await hashModule).create64();
}
