// What all builders read and write: one array of boxes, with the items first and the tree's nodes after them.

export const BOX_BYTES: usize = 32;

// Numbers ride in the fourth lanes of the bounds. This bit keeps them from being slow denormal floats.
const NORMAL_BIT: u32 = 0x40000000;

@unmanaged
export class Box {
  min: v128;
  max: v128;

  /** Of an item: its number. Of a node: its first item, or past the items the first of its two children. */
  @inline get link(): u32 {
    return load<u32>(changetype<usize>(this), 12) ^ NORMAL_BIT;
  }

  /** The items under a node. */
  @inline get count(): u32 {
    return load<u32>(changetype<usize>(this), 28) ^ NORMAL_BIT;
  }

  @inline get centre(): v128 {
    return f32x4.add(this.min, this.max);
  }

  @inline set(min: v128, max: v128, link: u32, count: u32): void {
    this.min = i32x4.replace_lane(min, 3, link | NORMAL_BIT);
    this.max = i32x4.replace_lane(max, 3, count | NORMAL_BIT);
  }

  @inline copy(other: Box): void {
    this.min = other.min;
    this.max = other.max;
  }

  @inline clear(): void {
    this.min = f32x4.splat(Infinity);
    this.max = f32x4.splat(-Infinity);
  }

  @inline grow(min: v128, max: v128): void {
    this.min = f32x4.pmin(this.min, min);
    this.max = f32x4.pmax(this.max, max);
  }

  @inline at(index: u32): Box {
    return changetype<Box>(changetype<usize>(this) + index * BOX_BYTES);
  }
}

export namespace BinaryTree {
  export let boxes: Box = changetype<Box>(0);
  export let itemCount: u32 = 0;
  export let leafSize: u32 = 1;
  let boxCount: u32 = 0;

  export function reset(items: Box, count: u32, itemsPerLeaf: u32): void {
    boxes = items;
    itemCount = count;
    leafSize = itemsPerLeaf;
    boxCount = count + 1;
  }

  export function root(): Box {
    return boxes.at(itemCount);
  }

  export function addPair(): u32 {
    boxCount += 2;
    return boxCount - 2;
  }

  export function halfArea(min: v128, max: v128): f32 {
    const size = f32x4.sub(max, min);
    const faces = f32x4.mul(size, v128.shuffle<f32>(size, size, 1, 2, 0, 0));
    return f32x4.extract_lane(faces, 0) + f32x4.extract_lane(faces, 1) + f32x4.extract_lane(faces, 2);
  }
}

/** The bounds of the centres of some items, doubled as `Box.centre` is. */
export function boundCentres(first: u32, count: u32, bounds: Box): void {
  let min = f32x4.splat(Infinity);
  let max = f32x4.splat(-Infinity);
  const items = BinaryTree.boxes.at(first);
  for (let index: u32 = 0; index < count; index++) {
    const centre = items.at(index).centre;
    min = f32x4.pmin(min, centre);
    max = f32x4.pmax(max, centre);
  }
  bounds.min = min;
  bounds.max = max;
}

/** Makes `node` the parent of a run of items. */
export function encloseItems(node: Box, first: u32, count: u32): void {
  const items = BinaryTree.boxes.at(first);
  let min = items.min;
  let max = items.max;
  for (let index: u32 = 1; index < count; index++) {
    min = f32x4.pmin(min, items.at(index).min);
    max = f32x4.pmax(max, items.at(index).max);
  }
  node.set(min, max, first, count);
}

/** Makes `node` the parent of the two nodes at `pair`. */
export function enclosePair(node: Box, pair: u32): void {
  const left = BinaryTree.boxes.at(pair);
  const right = left.at(1);
  node.set(f32x4.pmin(left.min, right.min), f32x4.pmax(left.max, right.max), pair, left.count + right.count);
}
