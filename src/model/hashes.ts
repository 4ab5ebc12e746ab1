import xxhash from "xxhash-wasm";
import { bytesOf } from "./bytes.ts";
import type { Geometry, Instances } from "./structures.ts";

/** XXH64 over the parts in order: fast enough for every vertex and ray, and not cryptographic. */
export type ContentHasher = (parts: Iterable<ArrayBufferView>) => bigint;

// The hasher's WebAssembly memory grows to its largest input and never shrinks.
const HASH_STEP_BYTES = 1 << 20;
let hashModule: ReturnType<typeof xxhash> | undefined;

function loadHashModule(): ReturnType<typeof xxhash> {
  hashModule ??= xxhash();
  return hashModule;
}

/** XXH64 of bytes that arrive in pieces. */
export interface Checksum {
  update(bytes: Uint8Array): unknown;
  digest(): bigint;
}

export async function startChecksum(): Promise<Checksum> {
  return (await loadHashModule()).create64();
}

export async function loadContentHasher(): Promise<ContentHasher> {
  const { create64 } = await loadHashModule();
  return (parts) => {
    const state = create64();
    for (const part of parts) {
      const bytes = bytesOf(part);
      for (let at = 0; at < bytes.length; at += HASH_STEP_BYTES) {
        state.update(bytes.subarray(at, at + HASH_STEP_BYTES));
      }
    }
    return state.digest();
  };
}

export function geometryHash(hash: ContentHasher, geometries: readonly Geometry[]): bigint {
  const nothing = new Uint8Array();
  return hash(
    geometries.flatMap((geometry) => {
      const arrays =
        geometry.kind === "aabbs"
          ? [geometry.boxes]
          : [geometry.positions, geometry.indices ?? nothing, geometry.transform ?? nothing];
      return [
        Uint32Array.of(arrays.length, geometry.flags, ...arrays.map((array) => array.length)),
        ...arrays,
      ];
    }),
  );
}

export function instancesHash(hash: ContentHasher, instances: Omit<Instances, "blas">): bigint {
  const { transform, customIndex, mask, sbtOffset, flags, blasAddress } = instances;
  return hash([transform, customIndex, mask, sbtOffset, flags, blasAddress]);
}
