import { InputError } from "../model/errors.ts";
import { formatCount } from "../model/units.ts";

/** A builder works in WebAssembly's 4 GiB, and needs 160 bytes for each. */
export const MAX_BLAS_PRIMITIVES = 26_000_000;
/** A TLAS and its tallies share a memory with 2 GiB of BLASes. */
const MAX_INSTANCES = 8_000_000;

/** A scene is past what replay can hold. All that needs no trees still works. */
export class TooLargeError extends InputError {}

export function checkBlasSize(primitiveCount: number, name = () => "a BLAS"): void {
  if (primitiveCount <= MAX_BLAS_PRIMITIVES) return;
  throw new TooLargeError(
    `${name()} has ${formatCount(primitiveCount)} primitives, and replay builds trees of up to ` +
      `${formatCount(MAX_BLAS_PRIMITIVES)}. Split it into several BLASes.`,
  );
}

export function checkTlasSize(instanceCount: number, name = () => "the TLAS"): void {
  if (instanceCount <= MAX_INSTANCES) return;
  throw new TooLargeError(
    `${name()} has ${formatCount(instanceCount)} instances, and replay builds trees of up to ` +
      `${formatCount(MAX_INSTANCES)}. Capture a smaller part of the scene.`,
  );
}
