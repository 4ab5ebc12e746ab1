import { BuildFlag } from "../model/flags.ts";
import type { Tree } from "../model/tree.ts";
import { BUILDERS, type Builder, type TreeShape } from "./description.ts";
import { growTo, instantiate, viewIn } from "./wasm.ts";

/** See kernel/build/index.ts. */
interface BuilderExports {
  memory: WebAssembly.Memory;
  heapStart(): number;
  workspaceBytes(count: number): number;
  itemsAddress(workspace: number, count: number): number;
  buildTree(workspace: number, count: number, builder: number, width: number, leafSize: number): number;
  collapsedChildren(): number;
  collapsedLeafStarts(): number;
  collapsedItems(): number;
  collapsedLeafCount(): number;
  fitTree(nodeCount: number, width: number, boxes: number, bounds: number): void;
}

/** Writes six floats per item, with NaN first in one that is inactive. */
export type BoxWriter = (boxes: Float32Array) => void;

const ALIGNMENT_BYTES = 64;
// The kernel reads three floats as a vector of four.
const VECTOR_BYTES = 16;
// A memory never shrinks, so a builder that has grown past this is left to the garbage collector.
const MAX_KEPT_BYTES = 16 * 2 ** 20;

let keptBuilder: BuilderExports | undefined;

/** Drivers spend build time as the flags ask: a Morton-order tree is quickest, a top-down search best. */
function builderFor(flags: number): Builder {
  if (flags & BuildFlag.preferFastTrace) return "sah";
  return flags & BuildFlag.preferFastBuild ? "lbvh" : "ploc";
}

export function chooseShape(flags: number, shape: TreeShape = {}): Required<TreeShape> {
  return {
    builder: shape.builder ?? builderFor(flags),
    width: shape.width ?? 4,
    leafSize: shape.leafSize ?? 4,
  };
}

/**
 * A tree over `count` boxes, whose `itemPrimitive` are positions among them. With `writeBaseBoxes`, it takes its
 * shape from those and only its bounds from the others, as a refit does. It lies in the builder's memory, and is
 * valid until this thread's next build.
 */
export function buildTree(
  { builder, width, leafSize }: Required<TreeShape>,
  count: number,
  writeBoxes: BoxWriter,
  writeBaseBoxes = writeBoxes,
): Tree {
  const kernel = keptBuilder ?? instantiate<BuilderExports>("builder");
  const { memory } = kernel;
  const workspace = Math.ceil(kernel.heapStart() / ALIGNMENT_BYTES) * ALIGNMENT_BYTES;
  const workspaceEnd = workspace + kernel.workspaceBytes(count);
  keptBuilder = workspaceEnd <= MAX_KEPT_BYTES ? kernel : undefined;
  growTo(memory, workspaceEnd);
  const scratch = kernel.itemsAddress(workspace, count) >>> 0;
  writeBaseBoxes(viewIn(memory, Float32Array, scratch, count * 6));
  const nodeCount = kernel.buildTree(workspace, count, BUILDERS.indexOf(builder), width, leafSize);

  // The binary tree before the scratch has done its job. The boxes take its place, and the bounds where they fit.
  writeBoxes(viewIn(memory, Float32Array, workspace, count * 6));
  const boxesEnd = workspace + count * 24;
  const boundsBytes = nodeCount * width * 24 + VECTOR_BYTES;
  const bounds = boxesEnd + boundsBytes <= scratch ? boxesEnd : workspaceEnd;
  growTo(memory, bounds + boundsBytes);
  kernel.fitTree(nodeCount, width, workspace, bounds);

  const column = (address: number, length: number): Uint32Array =>
    length === 0 ? new Uint32Array() : viewIn(memory, Uint32Array, address, length);
  const leafStart =
    nodeCount === 0
      ? Uint32Array.of(0)
      : column(kernel.collapsedLeafStarts(), kernel.collapsedLeafCount() + 1);
  const itemCount = leafStart[leafStart.length - 1];
  return {
    provenance: "modelled",
    width,
    nodeCount,
    children: column(kernel.collapsedChildren(), nodeCount * width),
    childBounds: viewIn(memory, Float32Array, bounds, nodeCount * width * 6),
    leafStart,
    itemGeometry: column(workspace, itemCount).fill(0),
    itemPrimitive: column(kernel.collapsedItems(), itemCount),
  };
}

/** A tree from `buildTree`, to keep. */
export function copyTree(tree: Tree): Tree {
  return {
    ...tree,
    children: tree.children.slice(),
    childBounds: tree.childBounds.slice(),
    leafStart: tree.leafStart.slice(),
    itemGeometry: tree.itemGeometry.slice(),
    itemPrimitive: tree.itemPrimitive.slice(),
  };
}
