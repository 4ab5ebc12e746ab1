import { MAX_TAG } from "../../spirv/ray-buffer.ts";

/** Gives each shader of a device the number that names it in tokens. */
export class ShaderTags {
  readonly #identities = new Map<number, bigint>();

  /**
   * `identity` is a hash of code, entry point and constants. The tag follows from it as far as it can, so that a shader
   * is the same in every run and the driver's cache knows it. Past a million shaders, the rest have no name: 0.
   */
  of(identity: bigint): number {
    for (
      let tag = Number(identity % BigInt(MAX_TAG)) + 1;
      this.#identities.size < MAX_TAG;
      tag = (tag % MAX_TAG) + 1
    ) {
      if (!this.#identities.has(tag)) this.#identities.set(tag, identity);
      if (this.#identities.get(tag) === identity) return tag;
    }
    return 0;
  }
}
