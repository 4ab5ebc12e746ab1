import { isDeepStrictEqual } from "node:util";
import { sumOf } from "../../model/collections.ts";
import type { ValueOf } from "../../model/wire.ts";
import type { DescriptorBinding, StructureWrite } from "../protocol/commands.ts";
import type { MessageNamed } from "../protocol/messages.ts";
import { bytesKey } from "../protocol/readback.ts";
import type { StructurePlace, StructureTable } from "./structures.ts";

/**
 * A descriptor goes on naming what was written, whatever gets its handle later. A null handle is `null`, and those never
 * written are holes.
 */
type Descriptors = (StructurePlace | null | undefined)[];

/** By binding, then by array element. */
export type SetContents = Map<number, Descriptors>;

/** The bindings of a set that can hold structures. */
type SetLayout = ValueOf<typeof DescriptorBinding>[];

/** The descriptors of all its bindings lie end to end, since an update that overruns one goes on in the next. */
export class DescriptorSet {
  readonly #layout: SetLayout;
  #descriptors: Descriptors | undefined;

  constructor(layout: SetLayout) {
    this.#layout = layout.length > 1 ? layout.sort((a, b) => a.binding - b.binding) : layout;
  }

  hasLayoutOf(other: DescriptorSet): boolean {
    return isDeepStrictEqual(this.#layout, other.#layout);
  }

  write({ binding, element, handles }: ValueOf<typeof StructureWrite>, table: StructureTable): void {
    const places = handles.map((handle) => (handle ? table.get(handle) : null));
    this.#put(binding, element, places);
  }

  copy(source: DescriptorSet, copy: MessageNamed<"descriptorCopy">): void {
    const start = source.#startOf(copy.sourceBinding);
    if (start === undefined) return;
    const length = Math.min(copy.count, source.#count - start - copy.sourceElement);
    const places = Array.from({ length }, (_, at) => source.#descriptors?.[start + copy.sourceElement + at]);
    this.#put(copy.binding, copy.element, places);
  }

  /** As they are now. One that names a destroyed structure names nothing. */
  contents(): SetContents {
    const contents: SetContents = new Map();
    let start = 0;
    for (const { binding, count } of this.#layout) {
      const places = this.#descriptors?.slice(start, start + count) ?? [];
      contents.set(
        binding,
        places.map((place) => (place?.handleCount === 0 ? undefined : place)),
      );
      start += count;
    }
    return contents;
  }

  get #count(): number {
    return sumOf(this.#layout, ({ count }) => count);
  }

  #startOf(binding: number): number | undefined {
    let start = 0;
    for (const entry of this.#layout) {
      if (entry.binding === binding) return start;
      start += entry.count;
    }
    return undefined;
  }

  #put(binding: number, element: number, places: Descriptors): void {
    const start = this.#startOf(binding);
    if (start === undefined) return;
    const first = start + element;
    if (first === 0 && !this.#descriptors) this.#descriptors = places;
    this.#descriptors ??= [];
    for (let at = 0; at < places.length; at++) this.#descriptors[first + at] = places[at];
  }
}

/** Which acceleration structures a device's descriptors name. */
export class DescriptorTable {
  readonly #sets = new Map<bigint, { pool: bigint; set?: DescriptorSet }>();
  readonly #setsByPool = new Map<bigint, Set<bigint>>();
  readonly #addressByBytes = new Map<string, bigint>();

  onAllocated({ pool, set, layout }: MessageNamed<"setAllocated">): void {
    this.#sets.set(set, { pool, set: new DescriptorSet(layout) });
    if (!this.#setsByPool.get(pool)?.add(set)) this.#setsByPool.set(pool, new Set([set]));
  }

  onFreed(handles: bigint[]): void {
    for (const handle of handles) {
      this.#setsByPool.get(this.#sets.get(handle)?.pool ?? 0n)?.delete(handle);
      this.#forget(handle);
    }
  }

  onPoolReset(pool: bigint): void {
    for (const handle of this.#setsByPool.get(pool) ?? []) this.#forget(handle);
    this.#setsByPool.delete(pool);
  }

  onWrite({ set, write }: MessageNamed<"descriptorWrite">, table: StructureTable): void {
    this.get(set)?.write(write, table);
  }

  onCopy(copy: MessageNamed<"descriptorCopy">): void {
    const source = this.get(copy.source);
    if (source) this.get(copy.target)?.copy(source, copy);
  }

  onEncoded({ address, descriptor }: MessageNamed<"descriptorEncoded">): void {
    this.#addressByBytes.set(bytesKey(descriptor), address);
  }

  get(handle: bigint): DescriptorSet | undefined {
    return this.#sets.get(handle)?.set;
  }

  /** The address behind a descriptor that was read from a descriptor buffer. */
  decode(descriptor: Uint8Array): bigint | undefined {
    return this.#addressByBytes.get(bytesKey(descriptor));
  }

  // A map's outgrown tables keep their values alive until a full collection, and a game frees hundreds a frame.
  #forget(handle: bigint): void {
    const entry = this.#sets.get(handle);
    if (entry) entry.set = undefined;
    this.#sets.delete(handle);
  }
}
