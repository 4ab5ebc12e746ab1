import { BinaryTree, BOX_BYTES, Box } from "./binary-tree";
import { collapse } from "./collapse";
import { buildLbvh } from "./lbvh";
import { buildPloc } from "./ploc";
import { buildSah } from "./sah";

const SAH = 0;
const PLOC = 1;

// Per item: itself and two nodes, then scratch that serves the input, the sort and the output in turn.
const TREE_BYTES_PER_ITEM: usize = 3 * BOX_BYTES;
const SCRATCH_BYTES_PER_ITEM: usize = 64;
const SLACK_BYTES: usize = 256;

// Builders only choose the tree's shape, so they may see clamped boxes, whose areas cannot overflow.
const LARGEST_COORDINATE: f32 = 1e14;

export function workspaceBytes(count: f64): f64 {
  return count * f64(TREE_BYTES_PER_ITEM + SCRATCH_BYTES_PER_ITEM) + f64(SLACK_BYTES);
}

/** Where the host puts the input: six floats per box, with NaN first in one that is inactive. */
export function itemsAddress(workspace: usize, count: u32): usize {
  return workspace + count * TREE_BYTES_PER_ITEM;
}

function clamp(corner: v128): v128 {
  return f32x4.pmax(f32x4.pmin(corner, f32x4.splat(LARGEST_COORDINATE)), f32x4.splat(-LARGEST_COORDINATE));
}

function loadItems(input: usize, count: u32, items: Box): u32 {
  let active: u32 = 0;
  for (let id: u32 = 0; id < count; id++, input += 24) {
    if (F32.isNaN(load<f32>(input))) continue;
    items.at(active++).set(clamp(v128.load(input)), clamp(v128.load(input, 12)), id, 1);
  }
  return active;
}

/** Returns the number of box nodes. `builder` is a position in `BUILDERS`. */
export function buildTree(workspace: usize, count: u32, builder: i32, width: u32, leafSize: u32): u32 {
  const scratch = itemsAddress(workspace, count);
  const items = changetype<Box>(workspace);
  BinaryTree.reset(items, loadItems(scratch, count, items), leafSize);
  if (BinaryTree.itemCount === 0) return 0;
  if (builder === SAH) buildSah();
  else if (builder === PLOC) buildPloc(scratch);
  else buildLbvh(scratch);
  return collapse(scratch, width);
}
