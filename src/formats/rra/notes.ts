// What rayscope adds to the .rra files it writes, as JSON in a chunk of its own: above all, which trees and
// step counts are modelled, so that they never come back as measured.

import { decodeText } from "../../model/bytes.ts";
import type { Device } from "../../model/capture.ts";
import { hex64, type Size3 } from "../../model/common.ts";

export interface StructureNote {
  modelled: boolean;
  address?: bigint;
  sizeBytes?: number;
}

export interface DispatchNote {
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
  const digits = /^0x[0-9a-f]{16}$/.exec(text(address) ?? "")?.[0];
  return {
    modelled: modelled !== false,
    address: digits ? BigInt(digits) : undefined,
    sizeBytes: whole(sizeBytes),
  };
}

function parseDispatch({ modelled, size, resolutionScale, lostRayCount }: Fields): DispatchNote {
  const [width = 0, height = 0, depth = 0] = list(size).map(whole);
  return {
    modelled: modelled !== false,
    size: [width, height, depth],
    resolutionScale: whole(resolutionScale) || 1,
    lostRayCount: whole(lostRayCount) ?? 0,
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
