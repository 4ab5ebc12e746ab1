import { bytesKey, type Fields } from "../protocol/fields.ts";

/** Structure handles by binding, then by array element. */
export type SetContents = Map<number, bigint[]>;

interface StructureWrite {
  binding: number;
  element: number;
  handles: bigint[];
}

/** The bindings of a set that can hold structures, in rising order. */
type SetLayout = { binding: number; count: number }[];

function readStructureWrite(fields: Fields): StructureWrite {
  return { binding: fields.u32(), element: fields.u32(), handles: fields.list(() => fields.u64()) };
}

function readLayout(fields: Fields): SetLayout {
  return fields
    .list(() => ({ binding: fields.u32(), count: fields.u32() }))
    .sort((a, b) => a.binding - b.binding);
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

function write(
  layout: SetLayout,
  contents: SetContents,
  { binding, element, handles }: StructureWrite,
): void {
  let next = 0;
  for (const [target, at] of placesFrom(layout, binding, element, handles.length)) {
    const elements = contents.get(target) ?? [];
    elements[at] = handles[next++];
    contents.set(target, elements);
  }
}

/** Applies the rest of a command that pushes descriptors. */
export function applyPush(fields: Fields, contents: SetContents): void {
  write(readLayout(fields), contents, readStructureWrite(fields));
}

/** Which acceleration structures a device's descriptors name. */
export class DescriptorTable {
  readonly #sets = new Map<bigint, DescriptorSet>();
  readonly #addressByBytes = new Map<string, bigint>();

  onAllocated(fields: Fields): void {
    const [pool, handle] = [fields.u64(), fields.u64()];
    this.#sets.set(handle, { pool, layout: readLayout(fields), contents: new Map() });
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
    const places = [...placesFrom(source.layout, sourceBinding, sourceElement, count)];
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

  #write(handle: bigint, update: StructureWrite): void {
    const set = this.#sets.get(handle);
    if (set) write(set.layout, set.contents, update);
  }
}
