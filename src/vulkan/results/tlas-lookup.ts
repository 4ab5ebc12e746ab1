// From the two words with which a token names its TLAS to the structure.

import type { RecordedStructure } from "../../recorder/structure-tracker.ts";
import { TlasTag } from "../../spirv/ray-buffer.ts";
import type { Readback } from "../protocol/readback.ts";
import type { Bindings } from "../state/operations.ts";
import type { ExecutionContext } from "./context.ts";

interface Descriptor {
  set: number;
  binding: number;
  element: number;
}

/** `candidates` holds the bindings of a dispatch, or those of each draw of a pass. */
export function findTlas(
  [low, high]: [number, number],
  candidates: Bindings[],
  context: ExecutionContext,
  readback: Readback,
): RecordedStructure | undefined {
  const { structures } = context;
  const tag = low & 3;
  if (tag === TlasTag.address) return structures.atAddress((BigInt(high) << 32n) | BigInt(low));
  const descriptor = { set: (low >>> 2) & 0x3f, binding: low >>> 8, element: high };
  const found = new Set(
    tag === TlasTag.descriptor ? candidates.flatMap((it) => lookUp(it, descriptor, context, readback)) : [],
  );
  // Rays do not say which draw of a pass they belong to, so draws that disagree leave it open.
  if (found.size > 1) return undefined;
  return found.size === 1 ? [...found][0] : structures.soleTlas();
}

/** No item where the descriptor is not known, and an absent one where it is null. */
function lookUp(
  { sets, inBuffers }: Bindings,
  { set, binding, element }: Descriptor,
  { structures, descriptors, facts }: ExecutionContext,
  readback: Readback,
): (RecordedStructure | undefined)[] {
  const places = sets[set]?.get(binding);
  if (places && element in places) return [structures.source(places[element])];
  const array = inBuffers.find((entry) => entry.set === set && entry.binding === binding);
  if (!array) return [];
  const start = element * facts.structureDescriptorBytes;
  const bytes = readback.bytes(array.descriptors).subarray(start, start + facts.structureDescriptorBytes);
  const address = descriptors.decode(bytes);
  return address === undefined ? [] : [structures.atAddress(address)];
}
