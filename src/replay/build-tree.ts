import { BuildFlag } from "../model/flags.ts";
import type { Tree } from "../model/tree.ts";
import { BUILDERS, type Builder, type TreeShape } from "./description.ts";
import type { Kernel } from "./wasm.ts";

// The kernel reads three floats as a vector of four.
const VECTOR_BYTES = 16;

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
 * A tree over boxes of six floats, whose `itemPrimitive` are positions among them. With `baseBoxes`, it takes its
 * shape from those and only its bounds from `boxes`, as a refit does.
 */
export function buildTree(
  kernel: Kernel,
  shape: Required<TreeShape>,
  boxes: Float32Array,
  baseBoxes = boxes,
): Tree {
  const { exports } = kernel;
  const { builder, width, leafSize } = shape;
  const count = baseBoxes.length / 6;
  const column = (address: number, length: number): Uint32Array =>
    kernel.view(Uint32Array, address, length).slice();
  return kernel.borrow(exports.workspaceBytes(count), (workspace) => {
    kernel.view(Float32Array, exports.itemsAddress(workspace, count), baseBoxes.length).set(baseBoxes);
    const nodeCount = exports.buildTree(workspace, count, BUILDERS.indexOf(builder), width, leafSize);
    const leafStart =
      nodeCount === 0
        ? Uint32Array.of(0)
        : column(exports.collapsedLeafStarts(), exports.collapsedLeafCount() + 1);
    const itemCount = leafStart[leafStart.length - 1];
    // The binary tree at the start of the workspace has done its job.
    kernel.view(Float32Array, workspace, boxes.length).set(boxes);
    const boundsLength = nodeCount * width * 6;
    const childBounds = kernel.borrow(boundsLength * 4 + VECTOR_BYTES, (bounds) => {
      exports.fitTree(nodeCount, width, workspace, bounds);
      return kernel.view(Float32Array, bounds, boundsLength).slice();
    });
    return {
      provenance: "modelled",
      width,
      nodeCount,
      children: column(exports.collapsedChildren(), nodeCount * width),
      childBounds,
      leafStart,
      itemGeometry: new Uint32Array(itemCount),
      itemPrimitive: column(exports.collapsedItems(), itemCount),
    };
  });
}
