// What rayscope adds to the .rra files it writes, as JSON in a chunk of its own: above all, which trees and
// step counts are modelled, so that they never come back as measured.

import * as v from "valibot";
import { bytesOf, decodeText, viewOf } from "../../model/bytes.ts";
import type { Device } from "../../model/capture.ts";
import { hex64, type Size3 } from "../../model/common.ts";
import { emptyRayTotals, type RayTotals, type StepTotals } from "../../model/dispatches.ts";
import { loadContentHasher } from "../../model/hashes.ts";
import type { WarningLog } from "../../model/warnings.ts";
import type { Chunk, RdfFile } from "../rdf/file.ts";
import type { RdfWriter } from "../rdf/writer.ts";
import { device, parse, positive, rayTotalFields, shapeOf, size3, whole } from "../schema.ts";
import { ChunkName } from "./chunks.ts";

export interface StructureNote {
  modelled: boolean;
  address?: bigint;
  sizeBytes?: number;
}

/** What a pass over a dispatch's tokens finds. */
export interface TokenTotals {
  rays: RayTotals;
  steps: Omit<StepTotals, "provenance">;
}

/** Saves that pass for as long as the stored tokens are the same. */
export interface TokenSummary extends TokenTotals {
  tlasAddresses: bigint[];
  storedBytes: number;
  checksum: bigint;
}

export function emptyTokenTotals(): TokenTotals {
  return { rays: emptyRayTotals(), steps: { rayCount: 0, iterations: 0, instancesEntered: 0 } };
}

export interface DispatchNote {
  summary?: TokenSummary;
  modelled: boolean;
  size: Size3;
  resolutionScale: number;
  lostRayCount: number;
}

export interface Notes {
  device?: Device;
  /** In the order of their chunks. */
  structures: StructureNote[];
  dispatches: DispatchNote[];
}

const hex = v.pipe(v.string(), v.regex(/^0x[0-9a-f]{16}$/), v.toBigint());

const structureNote = shapeOf<StructureNote>()({
  modelled: v.boolean(),
  address: v.optional(hex),
  sizeBytes: v.optional(whole),
});

const tokenSummary = shapeOf<TokenSummary>()({
  rays: shapeOf<RayTotals>()(rayTotalFields),
  steps: v.object({ rayCount: whole, iterations: whole, instancesEntered: whole }),
  tlasAddresses: v.array(hex),
  storedBytes: whole,
  checksum: hex,
});

const dispatchNote = shapeOf<DispatchNote>()({
  summary: v.optional(tokenSummary),
  modelled: v.boolean(),
  size: size3,
  resolutionScale: positive,
  lostRayCount: whole,
});

const notesSchema = shapeOf<Notes>()({
  device: v.optional(device),
  structures: v.array(structureNote),
  dispatches: v.array(dispatchNote),
});

/** The chunk's header is the XXH64 of its data, as one changed digit would pass for a total. */
export async function writeNotes(file: RdfWriter, notes: Notes): Promise<void> {
  const json = JSON.stringify(notes, (_key, value) => (typeof value === "bigint" ? hex64(value) : value));
  const data = new TextEncoder().encode(json);
  const hash = await loadContentHasher();
  file.add(ChunkName.notes, 1, data, bytesOf(BigUint64Array.of(hash([data]))));
}

function decodeNotes(data: Uint8Array): Notes | undefined {
  try {
    return parse(notesSchema, JSON.parse(decodeText(data)));
  } catch {
    return undefined;
  }
}

export async function readNotes(file: RdfFile, chunk: Chunk, log: WarningLog): Promise<Notes> {
  const [header, data] = [await file.header(chunk), await file.data(chunk)];
  const hash = await loadContentHasher();
  const isIntact = header.length === 8 && viewOf(header).getBigUint64(0, true) === hash([data]);
  const notes = isIntact && decodeNotes(data);
  if (notes) return notes;
  log.add(
    "file-damaged",
    `rayscope's notes at offset ${chunk.dataOffset} are damaged, so all trees and steps count as modelled. ` +
      "Export the file again.",
  );
  return { structures: [], dispatches: [] };
}
