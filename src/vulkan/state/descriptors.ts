import type { ValueOf } from "../../model/wire.ts";
import type { CommandNamed, DescriptorBinding, StructureWrite } from "../protocol/commands.ts";
import type { MessageNamed } from "../protocol/messages.ts";
import { bytesKey } from "../protocol/readback.ts";
import type { StructurePlace, StructureTable } from "./structures.ts";

/** By binding, then by array element. A descriptor goes on naming what was written, whatever gets its handle later. */
export type SetContents = Map<number, (StructurePlace | undefined)[]>;

interface Write {
  binding: number;
  element: number;
  structures: (StructurePlace | undefined)[];
}

function resolve(
  { binding, element, handles }: ValueOf<typeof StructureWrite>,
  table: StructureTable,
): Write {
  return { binding, element, structures: handles.map((handle) => table.get(handle)) };
}

/** The bindings of a set that can hold structures, in rising order. */
type SetLayout = ValueOf<typeof DescriptorBinding>[];

function inOrder(layout: SetLayout): SetLayout {
  return layout.sort((a, b) => a.binding - b.binding);
}

interface DescriptorSet {
  pool: bigint;
  layout: SetLayout;
  contents: SetContents;
}

/** Where `count` descriptors lie, given that an update which overruns a binding goes on in the next. */
function* placesFrom(
  layout: SetLayout,
  binding: number,
  element: number,
  count: number,
): Generator<[number, number]> {
  if (!layout.some((entry) => entry.binding === binding)) return;
  let [skip, left] = [element, count];
  for (const entry of layout) {
    if (entry.binding < binding) continue;
    for (let at = skip; at < entry.count && left > 0; at++, left--) yield [entry.binding, at];
    skip = Math.max(0, skip - entry.count);
  }
}

function write(layout: SetLayout, contents: SetContents, { binding, element, structures }: Write): void {
  let next = 0;
  for (const [target, at] of placesFrom(layout, binding, element, structures.length)) {
    const elements = contents.get(target) ?? [];
    elements[at] = structures[next++];
    contents.set(target, elements);
  }
}

export function applyPush(
  push: CommandNamed<"pushStructures">,
  contents: SetContents,
  table: StructureTable,
): void {
  write(inOrder(push.layout), contents, resolve(push.write, table));
}

/** Which acceleration structures a device's descriptors name. */
export class DescriptorTable {
  readonly #sets = new Map<bigint, DescriptorSet>();
  readonly #setsByPool = new Map<bigint, Set<bigint>>();
  readonly #addressByBytes = new Map<string, bigint>();

  onAllocated({ pool, set, layout }: MessageNamed<"setAllocated">): void {
    this.#sets.set(set, { pool, layout: inOrder(layout), contents: new Map() });
    this.#setsByPool.set(pool, (this.#setsByPool.get(pool) ?? new Set()).add(set));
  }

  onFreed(handles: bigint[]): void {
    for (const handle of handles) {
      this.#setsByPool.get(this.#sets.get(handle)?.pool ?? 0n)?.delete(handle);
      this.#sets.delete(handle);
    }
  }

  onPoolReset(pool: bigint): void {
    for (const handle of this.#setsByPool.get(pool) ?? []) this.#sets.delete(handle);
    this.#setsByPool.delete(pool);
  }

  onWrite({ set, write }: MessageNamed<"descriptorWrite">, table: StructureTable): void {
    this.#write(set, resolve(write, table));
  }

  onCopy(copy: MessageNamed<"descriptorCopy">): void {
    const { sourceBinding, sourceElement, target, binding, element, count } = copy;
    const source = this.#sets.get(copy.source);
    if (!source) return;
    const places = [...placesFrom(source.layout, sourceBinding, sourceElement, count)];
    const structures = places.map(([from, at]) => source.contents.get(from)?.[at]);
    this.#write(target, { binding, element, structures });
  }

  onEncoded({ address, descriptor }: MessageNamed<"descriptorEncoded">): void {
    this.#addressByBytes.set(bytesKey(descriptor), address);
  }

  contents(handle: bigint): SetContents | undefined {
    return this.#sets.get(handle)?.contents;
  }

  /** The address behind a descriptor that was read from a descriptor buffer. */
  decode(descriptor: Uint8Array): bigint | undefined {
    return this.#addressByBytes.get(bytesKey(descriptor));
  }

  #write(handle: bigint, update: Write): void {
    const set = this.#sets.get(handle);
    if (set) write(set.layout, set.contents, update);
  }
}
