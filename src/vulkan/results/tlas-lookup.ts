// From the two words with which a token names its TLAS to the build that it saw.

import { type BuildIndex, NONE } from "../../model/common.ts";
import type { RecordedStructure } from "../../recorder/structure-tracker.ts";
import { TlasTag } from "../../spirv/ray-buffer.ts";
import type { Readback } from "../protocol/readback.ts";
import type { Bindings } from "../state/operations.ts";
import type { ExecutionContext } from "./context.ts";
import { joinWords, NULL_TLAS, type TlasTable } from "./token-context.ts";

type BuildOf = (structure: RecordedStructure | undefined) => BuildIndex;

/** The part of the table that holds until a structure is written. */
export function liveTlasTable(
  { structures }: ExecutionContext,
  buildOf: BuildOf,
): Omit<TlasTable, "byDescriptor"> {
  const live = structures.liveTlases();
  const addresses = live.flatMap(({ address }) => address ?? []);
  return {
    byAddress: new Map(addresses.map((address) => [address, buildOf(structures.atAddress(address))])),
    fallback: live.length === 1 ? buildOf(live[0]) : NONE,
  };
}

/** `candidates` holds the bindings of a dispatch, or those of each draw of a pass. */
export function descriptorTable(
  candidates: Bindings[],
  { structures, descriptors, facts }: ExecutionContext,
  readback: Readback,
  buildOf: BuildOf,
): TlasTable["byDescriptor"] {
  const table: TlasTable["byDescriptor"] = new Map();
  const ofNull = facts.hasNullDescriptors ? NULL_TLAS : NONE;
  const add = (set: number, binding: number, element: number, structure?: RecordedStructure | null): void => {
    const key = joinWords(TlasTag.descriptor | (set << 2) | (binding << 8), element);
    const build = structure === null ? ofNull : buildOf(structure);
    // Rays do not say which draw of a pass they belong to, so draws that disagree leave it open.
    table.set(key, (table.get(key) ?? build) === build ? build : NONE);
  };
  const step = facts.structureDescriptorBytes;
  for (const { sets, inBuffers } of candidates) {
    for (const [set, contents] of sets.entries()) {
      // This skips the elements that were never written.
      for (const [binding, places] of contents ?? [])
        places.forEach(
          (place, element) => void add(set, binding, element, place && structures.source(place)),
        );
    }
    for (const { set, binding, descriptors: region } of inBuffers) {
      const bytes = readback.bytes(region);
      for (let start = 0; start < bytes.length; start += step) {
        const address = descriptors.decode(bytes.subarray(start, start + step));
        if (address !== undefined)
          add(set, binding, start / step, address ? structures.atAddress(address) : null);
      }
    }
  }
  return table;
}
