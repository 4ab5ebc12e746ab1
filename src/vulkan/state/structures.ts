import type { Recorder } from "../../recorder/recorder.ts";
import type { RecordedStructure } from "../../recorder/structure-tracker.ts";
import type { MessageNamed } from "../protocol/messages.ts";

/** A stretch of memory that holds a structure. Several handles may name it. */
export interface StructurePlace {
  address?: bigint;
  sizeBytes: number;
  vulkanType: number;
  /** Those that still have their buffer and its memory. */
  handleCount: number;
  /** Of its latest content. */
  extentBytes?: number;
  recorded: RecordedStructure;
}

interface Handle {
  place: StructurePlace;
  buffer: bigint;
  allocationId: number;
  hasStorage: boolean;
}

/**
 * Translation layers learn what a structure is only when it is built. They make it of this type, let it reach to the end
 * of its buffer, and keep its handle long after the program has put something else there.
 */
const GENERIC_TYPE = 2;
const PAGE_BITS = 16n;

const pageOf = (address: bigint): number => Number(address >> PAGE_BITS);

function addTo<Key, Item>(sets: Map<Key, Set<Item>>, key: Key, item: Item): void {
  sets.set(key, (sets.get(key) ?? new Set()).add(item));
}

function removeFrom<Key, Item>(sets: Map<Key, Set<Item>>, key: Key, item: Item): void {
  sets.get(key)?.delete(item);
  if (sets.get(key)?.size === 0) sets.delete(key);
}

/** Maps a device's handles to structures, whose identity is their address and lifetime. */
export class StructureTable {
  readonly #recorder: Recorder<unknown>;
  readonly #device: number;
  readonly #byHandle = new Map<bigint, Handle>();
  readonly #byBuffer = new Map<bigint, Set<Handle>>();
  readonly #byAllocation = new Map<number, Set<Handle>>();
  /** The buffers for structures in which none has been created. */
  readonly #bareStorage = new Map<bigint, MessageNamed<"bareStorage">["range"]>();
  readonly #byAddress = new Map<bigint, StructurePlace>();
  /** Those that hold something, by the page in which they start. */
  readonly #written = new Map<number, Set<StructurePlace>>();

  constructor(recorder: Recorder<unknown>, device: number) {
    this.#recorder = recorder;
    this.#device = device;
  }

  onCreated(message: MessageNamed<"structureCreated">): void {
    const { handle, sizeBytes, vulkanType, buffer, allocationId } = message;
    const address = message.address || undefined;
    const block = { id: allocationId, sizeBytes: message.allocationBytes };
    const description = {
      address,
      sizeBytes: vulkanType === GENERIC_TYPE ? undefined : sizeBytes,
      generic: vulkanType === GENERIC_TYPE || undefined,
      allocation: block.id ? block : undefined,
    };
    const alias = this.#byAddress.get(address ?? 0n);
    const place =
      alias?.sizeBytes === sizeBytes && alias.vulkanType === vulkanType
        ? alias
        : { address, sizeBytes, vulkanType, handleCount: 0, recorded: this.#create(description) };
    place.handleCount++;
    const entry = { place, buffer, allocationId, hasStorage: true };
    this.#byHandle.set(handle, entry);
    addTo(this.#byBuffer, buffer, entry);
    addTo(this.#byAllocation, allocationId, entry);
    this.#bareStorage.delete(buffer);
    if (address) this.#byAddress.set(address, place);
  }

  onAddress({ handle, address }: MessageNamed<"structureAddress">): void {
    const place = this.get(handle);
    if (!place || place.address) return;
    place.address = address;
    this.#recorder.placeStructure(place.recorded, address);
  }

  onDestroyed(handle: bigint): void {
    const entry = this.#byHandle.get(handle);
    this.#byHandle.delete(handle);
    if (entry) this.#release(entry);
  }

  onBareStorage({ buffer, range }: MessageNamed<"bareStorage">): void {
    this.#bareStorage.set(buffer, range);
  }

  /** A structure lives no longer than its buffer and that one's memory, even if its handle does. */
  onStorageDestroyed(buffer: bigint): void {
    this.#bareStorage.delete(buffer);
    for (const entry of this.#byBuffer.get(buffer) ?? []) this.#release(entry);
  }

  onStorageFreed(allocationId: number): void {
    for (const entry of this.#byAllocation.get(allocationId) ?? []) this.#release(entry);
  }

  setName(handle: bigint, name: string): void {
    const place = this.get(handle);
    if (place) place.recorded.name = name || undefined;
  }

  get(handle: bigint): StructurePlace | undefined {
    return this.#byHandle.get(handle)?.place;
  }

  /** One of these addresses at which a command that the layer does not know may have made a structure. */
  findUnseen(addresses: Iterable<bigint>): bigint | undefined {
    if (this.#bareStorage.size === 0) return undefined;
    const ranges = [...this.#bareStorage.values()];
    return [...new Set(addresses)].find(
      (at) =>
        at &&
        !this.atAddress(at) &&
        ranges.some(({ address, sizeBytes }) => at >= address && at - address < sizeBytes),
    );
  }

  atAddress(address: bigint): RecordedStructure | undefined {
    return this.#recorder.findStructure(address, this.#device);
  }

  liveTlases(): RecordedStructure[] {
    return this.#recorder.liveTlases(this.#device);
  }

  /** The structure that is read through a handle. Another handle on the same memory may have built it. */
  source(place: StructurePlace | undefined): RecordedStructure | undefined {
    return (place?.address ? this.atAddress(place.address) : undefined) ?? place?.recorded;
  }

  /** The bytes that an update or a clone of it writes. After a compaction, they are fewer than a build needs. */
  extentOf(place: StructurePlace | undefined): number | undefined {
    return place?.extentBytes ?? this.source(place)?.sizeBytes;
  }

  /** Something that was not recorded has overwritten the structure. */
  clear(place: StructurePlace): void {
    this.#retire(place);
    this.#revive(place);
  }

  /** The structure that a build or a copy of so many bytes writes. That ends the life of any that starts inside them. */
  write(place: StructurePlace, writtenBytes: number | undefined): RecordedStructure {
    const recorded = this.#revive(place);
    const isGeneric = place.vulkanType === GENERIC_TYPE;
    const extentBytes = Math.min(writtenBytes ?? (isGeneric ? 0 : place.sizeBytes), place.sizeBytes);
    if (isGeneric) recorded.sizeBytes = Math.max(recorded.sizeBytes ?? 0, extentBytes) || undefined;
    place.extentBytes = extentBytes || undefined;
    const start = place.address;
    if (!start) return recorded;
    const end = start + BigInt(extentBytes);
    for (let page = pageOf(start), last = pageOf(end); page <= last; page++) {
      for (const other of this.#written.get(page) ?? []) {
        if (other.address && other.address > start && other.address < end) this.#retire(other);
      }
    }
    addTo(this.#written, pageOf(start), place);
    return recorded;
  }

  #release(entry: Handle): void {
    const { place } = entry;
    if (entry.hasStorage) place.handleCount--;
    entry.hasStorage = false;
    removeFrom(this.#byBuffer, entry.buffer, entry);
    removeFrom(this.#byAllocation, entry.allocationId, entry);
    if (place.handleCount > 0) return;
    if (place.address && this.#byAddress.get(place.address) === place) this.#byAddress.delete(place.address);
    this.#retire(place);
  }

  #retire(place: StructurePlace): void {
    this.#recorder.destroyStructure(place.recorded);
    place.extentBytes = undefined;
    removeFrom(this.#written, pageOf(place.address ?? 0n), place);
  }

  /** One that has been overwritten starts a new life. */
  #revive(place: StructurePlace): RecordedStructure {
    const { recorded } = place;
    const sizeBytes = place.vulkanType === GENERIC_TYPE ? undefined : place.sizeBytes;
    if (recorded.destroyedAt !== undefined) place.recorded = this.#create({ ...recorded, sizeBytes });
    return place.recorded;
  }

  #create({ address, sizeBytes, name, generic, allocation }: RecordedStructure): RecordedStructure {
    return this.#recorder.createStructure({
      address,
      sizeBytes,
      name,
      generic,
      allocation,
      device: this.#device,
    });
  }
}
