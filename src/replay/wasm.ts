// Starts the kernel's modules, and looks after their memories.

import { decodeBase64 } from "../model/bytes.ts";
import { formatBytes } from "../model/units.ts";
import { BUILDER_BASE64, SHARED_TRACER_BASE64, TRACER_BASE64 } from "./generated/kernel.ts";
import { TooLargeError } from "./limits.ts";

const MODULES = { builder: BUILDER_BASE64, tracer: TRACER_BASE64, sharedTracer: SHARED_TRACER_BASE64 };

const PAGE_BYTES = 1 << 16;
const MAX_PAGES = 1 << 16;
/** The last page stays free, so that no end of a block wraps round to 0. */
export const MAX_MEMORY_BYTES = (MAX_PAGES - 1) * PAGE_BYTES;

interface ArrayType<Values> {
  new (buffer: ArrayBuffer, byteOffset: number, length: number): Values;
}

const compiled: Partial<Record<keyof typeof MODULES, WebAssembly.Module>> = {};

// The modules are small, so they are compiled on the spot. Waiting for a compilation would leave Node's event loop
// empty, and Node 20 can then deadlock with its own optimising compiler.
export function instantiate<Exports>(name: keyof typeof MODULES, imports?: WebAssembly.Imports): Exports {
  compiled[name] ??= new WebAssembly.Module(decodeBase64(MODULES[name]));
  return new WebAssembly.Instance(compiled[name], imports).exports as Exports;
}

export function createMemory(shared: boolean): WebAssembly.Memory {
  return new WebAssembly.Memory({ initial: 1, maximum: MAX_PAGES, shared });
}

export function isShared(memory: WebAssembly.Memory): boolean {
  return !(memory.buffer instanceof ArrayBuffer);
}

/** Valid until the memory grows. Addresses come signed from the kernel. */
export function viewIn<Values>(
  memory: WebAssembly.Memory,
  Type: ArrayType<Values>,
  address: number,
  length: number,
): Values {
  return new Type(memory.buffer, address >>> 0, length);
}

export function growTo(memory: WebAssembly.Memory, bytes: number): void {
  if (bytes <= memory.buffer.byteLength) return;
  // Another thread may have grown it already, which this one learns only by asking.
  const sizeBytes = memory.grow(0) * PAGE_BYTES;
  if (bytes <= sizeBytes) return;
  // Growing is slow, and pages cost nothing until they are used.
  const wanted = Math.max(bytes, Math.min(sizeBytes * 1.25, MAX_MEMORY_BYTES));
  try {
    memory.grow(Math.ceil((wanted - sizeBytes) / PAGE_BYTES));
  } catch (cause) {
    throw new TooLargeError(
      `there is not enough memory to replay the scene: WebAssembly was refused ${formatBytes(wanted)}. ` +
        "Capture a smaller part of the scene.",
      { cause },
    );
  }
}
