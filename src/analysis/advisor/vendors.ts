import type { CaptureTables } from "../../model/capture.ts";
import { BuildFlag } from "../../model/flags.ts";
import { VENDORS, type Vendor } from "./findings.ts";

const PCI_IDS: Record<Vendor, number> = { amd: 0x1002, arm: 0x13b5, intel: 0x8086, nvidia: 0x10de };

/** The vendor of the captured device. */
export function vendorOf({ origin }: CaptureTables): Vendor | undefined {
  return VENDORS.find((name) => PCI_IDS[name] === origin.device?.vendorId);
}

/**
 * Whether a builder is taken to leave triangles with two equal corners out of its tree. An NVIDIA H100 traces a
 * static BLAS as fast with them as without. One that allows updates must keep them, as an update may open them.
 */
export function dropsCollapsedTriangles(vendor: Vendor | undefined, buildFlags: number): boolean {
  return vendor === "nvidia" && !(buildFlags & BuildFlag.allowUpdate);
}
