// Memory lasts for one dispatch. Within it, what is given back is used again.

export function allocateZeroed(sizeBytes: usize): usize {
  const address = heap.alloc(sizeBytes);
  memory.fill(address, 0, sizeBytes);
  return address;
}

/** Items of one size. */
@unmanaged
export class Pool {
  itemBytes: usize;
  /** A free item starts with the address of the next. */
  firstFree: usize;

  constructor(itemBytes: usize) {
    this.itemBytes = itemBytes;
    this.firstFree = 0;
  }

  /** It may hold anything. */
  @inline take<Item>(): Item {
    const address = this.firstFree;
    if (address === 0) return changetype<Item>(heap.alloc(this.itemBytes));
    this.firstFree = load<usize>(address);
    return changetype<Item>(address);
  }

  @inline takeZeroed<Item>(): Item {
    const address = this.take<usize>();
    memory.fill(address, 0, this.itemBytes);
    return changetype<Item>(address);
  }

  @inline giveBack<Item>(item: Item): void {
    store<usize>(changetype<usize>(item), this.firstFree);
    this.firstFree = changetype<usize>(item);
  }
}
