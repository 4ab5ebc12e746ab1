// What rayscope adds to the .rra files it writes, as JSON in a chunk of its own: above all, which trees and
// step counts are modelled, so that they never come back as measured.

import { decodeText } from "../../model/bytes.ts";
import type { Device } from "../../model/capture.ts";
import { hex64, type Size3 } from "../../model/common.ts";
import { emptyRayTotals, type RayTotals, type StepTotals } from "../../model/dispatches.ts";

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

export function encodeNotes(notes: Notes): Uint8Array {
  const json = JSON.stringify(notes, (_key, value) => (typeof value === "bigint" ? hex64(value) : value));
  return new TextEncoder().encode(json);
}

type Fields = Record<string, unknown>;

const fields = (value: unknown): Fields => (value && typeof value === "object" ? (value as Fields) : {});
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const whole = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isSafeInteger(value) && value >= 0 ? value : undefined;

const hex = (value: unknown): bigint | undefined =>
  typeof value === "string" && /^0x[0-9a-f]{16}$/.test(value) ? BigInt(value) : undefined;

/** Replaces the values of `counts` with those of `source`. False where one is missing. */
function readCounts<Name extends string>(counts: Record<Name, number>, source: unknown): boolean {
  return (Object.keys(counts) as Name[]).every((name) => {
    counts[name] = whole(fields(source)[name]) ?? -1;
    return counts[name] >= 0;
  });
}

function parseSummary(summary: Fields): TokenSummary | undefined {
  const { rays, steps } = emptyTokenTotals();
  const checksum = hex(summary.checksum);
  if (checksum === undefined || !readCounts(rays, summary.rays) || !readCounts(steps, summary.steps))
    return undefined;
  if (rays.rayCount !== rays.hitCount + rays.missCount + rays.unknownCount) return undefined;
  const tlasAddresses = list(summary.tlasAddresses).flatMap((address) => hex(address) ?? []);
  return { rays, steps, tlasAddresses, storedBytes: whole(summary.storedBytes) ?? 0, checksum };
}

function parseDevice({ name, vendorId, deviceId, driver, memoryBytes }: Fields): Device | undefined {
  if (typeof name !== "string") return undefined;
  return {
    name,
    vendorId: whole(vendorId),
    deviceId: whole(deviceId),
    driver: text(driver),
    memoryBytes: whole(memoryBytes),
  };
}

function parseStructure({ modelled, address, sizeBytes }: Fields): StructureNote {
  return {
    modelled: modelled !== false,
    address: hex(address),
    sizeBytes: whole(sizeBytes),
  };
}

function parseDispatch({ modelled, size, resolutionScale, lostRayCount, summary }: Fields): DispatchNote {
  const [width = 0, height = 0, depth = 0] = list(size).map(whole);
  return {
    modelled: modelled !== false,
    size: [width, height, depth],
    resolutionScale: whole(resolutionScale) || 1,
    lostRayCount: whole(lostRayCount) ?? 0,
    summary: parseSummary(fields(summary)),
  };
}

/** Absent where the chunk is damaged. */
export function decodeNotes(bytes: Uint8Array): Notes | undefined {
  let notes: Fields;
  try {
    notes = fields(JSON.parse(decodeText(bytes)));
  } catch {
    return undefined;
  }
  return {
    device: parseDevice(fields(notes.device)),
    structures: list(notes.structures).map(fields).map(parseStructure),
    dispatches: list(notes.dispatches).map(fields).map(parseDispatch),
  };
}
