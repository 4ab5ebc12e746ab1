// The boxes of trees, as lines.

import { rampColor, rgbOf } from "../../../library/painting.ts";
import { type BlasNode, isLeaf, nodesOfBuild, type Place, type SceneKey } from "../../../library/places.ts";
import { boxOf, walk, withoutNodes } from "../../../library/scene.ts";
import { boxAt, boxCorners } from "../../../model/boxes.ts";
import type { Box } from "../../../model/space.ts";
import type { Job } from "../../worker/session.ts";
import { DEPTH_RAMP, NODE_COLORS } from "../colorings.ts";
import { LineList } from "../draw/lines.ts";

const MAX_BOXES = 20_000;

function kindColor(node: number): string {
  return isLeaf(node) ? NODE_COLORS.leaf : NODE_COLORS.box;
}

export interface TreeBoxes {
  lines: Float32Array;
  deepest: number;
  /** Those of the range that are not drawn. */
  omittedCount: number;
}

interface BoxesRequest {
  key: SceneKey;
  instance?: number;
  minDepth: number;
  maxDepth: number;
  byKind: boolean;
  hiddenNodes: readonly BlasNode[];
}

/** The boxes of the TLAS, or of the BLAS of an instance. */
export async function treeBoxes(job: Job, args: BoxesRequest): Promise<TreeBoxes> {
  job.report({ activity: "Building trees" });
  const { tree: whole, build, transform } = await job.session().scenes.treeOf(args.key, args.instance);
  const tree = whole && withoutNodes(whole, nodesOfBuild(args.hiddenNodes, build));
  const list = new LineList();
  let deepest = 1;
  let boxCount = 0;
  const addBox = (box: Box | Float32Array | undefined, reference: number, depth: number): void => {
    const isEmpty = !box || box[0] > box[3];
    if (isEmpty || depth < args.minDepth || depth > args.maxDepth || ++boxCount > MAX_BOXES) return;
    const color = args.byKind
      ? kindColor(reference)
      : rampColor(DEPTH_RAMP, (depth - 1) / (deepest - 1 || 1));
    list.addOutline(boxCorners(box, transform), rgbOf(color));
  };
  if (tree) {
    walk(tree, (_, depth) => {
      deepest = depth;
    });
    addBox(boxOf(tree, 0), 0, 1);
    walk(tree, (slot, depth) => addBox(boxAt(tree.childBounds, slot), tree.children[slot], depth));
  }
  const lines = list.finish();
  job.transfer(lines);
  return { lines, deepest, omittedCount: Math.max(0, boxCount - MAX_BOXES) };
}

/** The outlines of the nodes and leaves that a ray visited. */
export async function outlineNodes(job: Job, key: SceneKey, places: readonly Place[]): Promise<Float32Array> {
  const list = new LineList();
  for (const { instance, node = 0 } of places) {
    const { tree, transform } = await job.session().scenes.treeOf(key, instance);
    const box = tree && boxOf(tree, node);
    if (box) list.addOutline(boxCorners(box, transform), rgbOf(kindColor(node)));
  }
  return list.finish();
}
