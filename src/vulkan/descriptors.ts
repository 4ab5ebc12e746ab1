import { bytesKey, type Fields } from "./fields.ts";

/** Structure handles by binding, then by array element. */
export type SetContents = Map<number, bigint[]>;

export interface StructureWrite {
  binding: number;
  element: number;
  handles: bigint[];
}

export function readStructureWrite(fields: Fields): StructureWrite {
  return { binding: fields.u32(), element: fields.u32(), handles: fields.list(() => fields.u64()) };
}

interface DescriptorSet {
  pool: bigint;
  /** The bindings that can hold structures, in rising order. */
  layout: { binding: number; count: number }[];
  contents: SetContents;
}

/** Where `count` descriptors lie, given that an update which overruns a binding goes on in the next. */
function* placesFrom(
  set: DescriptorSet,
  binding: number,
  element: number,
  count: number,
): Generator<[number, number]> {
  if (!set.layout.some((entry) => entry.binding === binding)) return;
  let [skip, left] = [element, count];
  for (const entry of set.layout) {
    if (entry.binding < binding) continue;
    for (let at = skip; at < entry.count && left > 0; at++, left--) yield [entry.binding, at];
    skip = Math.max(0, skip - entry.count);
  }
}

export function storeHandle(contents: SetContents, binding: number, element: number, handle: bigint): void {
  const handles = contents.get(binding) ?? [];
  handles[element] = handle;
  contents.set(binding, handles);
}

/** Which acceleration structures a device's descriptors name. */
export class DescriptorTable {
  readonly #sets = new Map<bigint, DescriptorSet>();
  readonly #addressByBytes = new Map<string, bigint>();

  onAllocated(fields: Fields): void {
    const [pool, handle] = [fields.u64(), fields.u64()];
    const layout = fields.list(() => ({ binding: fields.u32(), count: fields.u32() }));
    this.#sets.set(handle, {
      pool,
      layout: layout.sort((a, b) => a.binding - b.binding),
      contents: new Map(),
    });
  }

  onFreed(fields: Fields): void {
    for (const handle of fields.list(() => fields.u64())) this.#sets.delete(handle);
  }

  onPoolReset(pool: bigint): void {
    for (const [handle, set] of this.#sets) if (set.pool === pool) this.#sets.delete(handle);
  }

  onWrite(fields: Fields): void {
    this.#write(fields.u64(), readStructureWrite(fields));
  }

  onCopy(fields: Fields): void {
    const [source, sourceBinding, sourceElement] = [this.#sets.get(fields.u64()), fields.u32(), fields.u32()];
    const [target, binding, element, count] = [fields.u64(), fields.u32(), fields.u32(), fields.u32()];
    if (!source) return;
    const places = [...placesFrom(source, sourceBinding, sourceElement, count)];
    const handles = places.map(([from, at]) => source.contents.get(from)?.[at] ?? 0n);
    this.#write(target, { binding, element, handles });
  }

  onEncoded(fields: Fields): void {
    const address = fields.u64();
    this.#addressByBytes.set(bytesKey(fields.blob()), address);
  }

  contents(handle: bigint): SetContents | undefined {
    return this.#sets.get(handle)?.contents;
  }

  /** The address behind a descriptor that was read from a descriptor buffer. */
  decode(descriptor: Uint8Array): bigint | undefined {
    return this.#addressByBytes.get(bytesKey(descriptor));
  }

  #write(handle: bigint, { binding, element, handles }: StructureWrite): void {
    const set = this.#sets.get(handle);
    if (!set) return;
    for (const [index, place] of [...placesFrom(set, binding, element, handles.length)].entries()) {
      storeHandle(set.contents, ...place, handles[index]);
    }
  }
}
