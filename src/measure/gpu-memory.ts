import { bytesOf } from "../model/bytes.ts";
import { groupsOf } from "../model/collections.ts";
import { type GpuBuffer, type StructurePlace, TRANSFER_BYTES } from "./protocol.ts";
import type { Runner } from "./runner.ts";

/** Structures need this much, and no device asks more of scratch memory or of a build's inputs. */
const ALIGNMENT_BYTES = 256;
/** Small arrays share buffers of about this size, as a device may allow only 4,096 allocations. */
const BLOCK_BYTES = 64 * 2 ** 20;

export function alignUp(address: bigint): bigint {
  const alignment = BigInt(ALIGNMENT_BYTES);
  return ((address + alignment - 1n) / alignment) * alignment;
}

/** Places things one after another. The total has room for aligning the first. */
export function layOut(sizes: readonly number[]): { offsets: number[]; totalBytes: number } {
  let end = 0;
  const offsets = sizes.map((size) => {
    const offset = end;
    end += Math.ceil(size / ALIGNMENT_BYTES) * ALIGNMENT_BYTES;
    return offset;
  });
  return { offsets, totalBytes: end + ALIGNMENT_BYTES };
}

/** Buffers and structures that are freed together. */
export class GpuMemory {
  readonly runner: Runner;
  #buffers: GpuBuffer[] = [];
  #structures: bigint[] = [];

  constructor(runner: Runner) {
    this.runner = runner;
  }

  async allocate(sizeBytes: number): Promise<GpuBuffer> {
    const { buffer } = await this.runner.call("allocate", {
      sizeBytes: Math.max(sizeBytes, ALIGNMENT_BYTES),
    });
    this.#buffers.push(buffer);
    return buffer;
  }

  async write(buffer: GpuBuffer, offset: number, values: ArrayBufferView): Promise<void> {
    const bytes = bytesOf(values);
    for (let done = 0; done < bytes.length; done += TRANSFER_BYTES) {
      await this.runner.call("write", {
        buffer,
        offset: offset + done,
        bytes: bytes.subarray(done, done + TRANSFER_BYTES),
      });
    }
  }

  async readFloats(buffer: GpuBuffer, count: number): Promise<Float32Array> {
    const floats = new Float32Array(count);
    for (let offset = 0; offset < floats.byteLength; offset += TRANSFER_BYTES) {
      const sizeBytes = Math.min(TRANSFER_BYTES, floats.byteLength - offset);
      bytesOf(floats).set((await this.runner.call("read", { buffer, offset, sizeBytes })).bytes, offset);
    }
    return floats;
  }

  /** A buffer of its own for one array. Returns its address. */
  async upload(values: ArrayBufferView): Promise<bigint> {
    const buffer = await this.allocate(values.byteLength);
    await this.write(buffer, 0, values);
    return buffer.address;
  }

  /** Returns the address of each array. */
  async uploadAll(arrays: Iterable<ArrayBufferView>): Promise<Map<ArrayBufferView, bigint>> {
    const addresses = new Map<ArrayBufferView, bigint>();
    let total = 0;
    const blocks = groupsOf(new Set(arrays), ({ byteLength }) => {
      total += byteLength + ALIGNMENT_BYTES;
      return Math.floor(total / BLOCK_BYTES);
    });
    for (const block of blocks) {
      const { offsets, totalBytes } = layOut(block.map(({ byteLength }) => byteLength));
      const bytes = new Uint8Array(totalBytes);
      for (const [at, array] of block.entries()) bytes.set(bytesOf(array), offsets[at]);
      const start = await this.upload(bytes);
      for (const [at, array] of block.entries()) addresses.set(array, start + BigInt(offsets[at]));
    }
    return addresses;
  }

  async createStructures(
    buffer: GpuBuffer,
    places: StructurePlace[],
  ): Promise<{ handle: bigint; address: bigint }[]> {
    const { structures } = await this.runner.call("create", { buffer, places });
    this.#structures = this.#structures.concat(structures.map(({ handle }) => handle));
    return structures;
  }

  async free(): Promise<void> {
    const [structures, buffers] = [this.#structures, this.#buffers];
    [this.#structures, this.#buffers] = [[], []];
    await this.runner.call("destroy", { structures, buffers });
  }
}
