import type { CaptureTables } from "../../model/capture.ts";
import type { StructureIndex } from "../../model/common.ts";
import { addressKey } from "./chunks.ts";
import { HEADER_BYTES } from "./structures/layout.ts";

// A chunk's address is its identity less its metadata, which may take this much.
const MIN_IDENTITY = 1n << 28n;
const FIRST_INVENTED = 0x7f00_0000_0000n;
const ALIGNMENT = 64n;

/**
 * The addresses by which instances and rays name structures in a file. Each is the program's own where
 * that is known and unique: a file has no lifetimes, so an address that was used again cannot be.
 */
export class Identities {
  readonly #byStructure = new Map<StructureIndex, bigint>();
  readonly #taken = new Set<bigint>();
  #nextInvented = FIRST_INVENTED;
  #unknown: bigint | undefined;

  constructor({ structures }: CaptureTables, written: readonly StructureIndex[]) {
    for (const structure of written) {
      const key = addressKey(structures[structure].address ?? 0n);
      const isUsable = key >= MIN_IDENTITY && key % ALIGNMENT === 0n && !this.#taken.has(key);
      const identity = isUsable ? key : this.#invent();
      this.#taken.add(identity);
      this.#byStructure.set(structure, identity);
    }
  }

  /** Absent for a structure that is not written. */
  of(structure: StructureIndex): bigint | undefined {
    return this.#byStructure.get(structure);
  }

  /** What an instance holds for an address at which the file has nothing. It stays dangling. */
  dangling(address: bigint): bigint {
    const identity = address && addressKey(address + BigInt(HEADER_BYTES));
    if (!this.#taken.has(identity)) return identity;
    this.#unknown ??= this.#invent();
    return this.#unknown;
  }

  #invent(): bigint {
    do this.#nextInvented += 1n << 20n;
    while (this.#taken.has(this.#nextInvented));
    return this.#nextInvented;
  }
}
