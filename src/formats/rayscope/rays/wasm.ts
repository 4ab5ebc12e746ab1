// Starts the kernel, which has room for one batch. Its functions are described in kernel/.

import { bytesOf, decodeBase64 } from "../../../model/bytes.ts";
import { RAYS_BASE64 } from "./generated/kernel.ts";

/** A flag is 0 or 1. */
interface Exports {
  memory: WebAssembly.Memory;
  findPredecessors(count: number): number;
  predictOrigins(firstRow: number, count: number, isFused: number): number;
  restoreOrigins(count: number, isFused: number): number;
  countReturns(count: number): number;
  shortenDirections(count: number): void;
  restoreDirections(count: number): number;
  clearSorts(count: number): void;
  refineSorts(count: number, sizeBytes: number): void;
  chooseGroups(count: number): number;
  placeRays(count: number): void;
  isRepeated(sizeBytes: number, valueBytes: number): number;
  sortLane(count: number, address: number, strideBytes: number, sizeBytes: number): void;
  unsortLane(count: number, address: number, strideBytes: number): void;
  firstOf(group: number): number;
  splitGroup(group: number, allowsSteps: number): number;
  fillGroup(group: number, value: number): void;
  joinGroup(group: number, first: number, inSteps: number): void;
}

export interface Kernel extends Exports {
  /** A view of its memory. */
  bytesAt(address: number, sizeBytes: number): Uint8Array;
  copyIn(address: number, values: ArrayBufferView): void;
  copyOut(address: number, values: ArrayBufferView): void;
}

let kernel: Kernel | undefined;

export function rayKernel(): Kernel {
  if (kernel) return kernel;
  const binary = decodeBase64(RAYS_BASE64);
  const exports = new WebAssembly.Instance(new WebAssembly.Module(binary)).exports as unknown as Exports;
  const bytes = new Uint8Array(exports.memory.buffer);
  kernel = {
    ...exports,
    bytesAt: (address, sizeBytes) => bytes.subarray(address, address + sizeBytes),
    copyIn: (address, values) => bytes.set(bytesOf(values), address),
    copyOut: (address, values) => bytesOf(values).set(bytes.subarray(address, address + values.byteLength)),
  };
  return kernel;
}
