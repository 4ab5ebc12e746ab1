// The boxes of a range of depths, and the facts of what is selected.

import { rampColor, rgbOf } from "../../../analysis/heatmap/paint.ts";
import { boxAt, boxCorners } from "../../../model/boxes.ts";
import type { Provenance } from "../../../model/common.ts";
import { NONE } from "../../../model/common.ts";
import { type Box, IDENTITY, transformAt } from "../../../model/space.ts";
import type { Geometry } from "../../../model/structures.ts";
import { triangleCorners } from "../../../model/structures.ts";
import { LEAF_BIT, type Tree } from "../../../model/tree.ts";
import { type Affine, transformPoint, type Vector, vectorAt } from "../../../model/vectors.ts";
import type { Scene } from "../../../replay/index.ts";
import type { Job } from "../../worker/job.ts";
import { DEPTH_RAMP, NODE_COLORS } from "../colorings.ts";
import { LineList } from "../draw/lines.ts";
import { type BlasNode, isLeaf, nodesOfBuild } from "../node-names.ts";
import type { Place, SceneKey } from "../types.ts";
import { loadedScene, shownScene } from "./scenes.ts";
import { boxOf, itemsOf, leavesWith, nodesBeside, pathTo, slotsOf, walk, withoutNodes } from "./tree-walk.ts";

const MAX_BOXES = 20_000;

/** The tree of an instance's BLAS, or without an instance that of the TLAS. */
export function treeOf(scene: Scene, instance: number | undefined): { tree?: Tree; transform: Affine } {
  if (instance === undefined) return { tree: scene.tlasTree, transform: IDENTITY };
  const { blas, transform } = scene.description.instances;
  return { tree: scene.blasTrees[blas[instance]], transform: transformAt(transform, instance) };
}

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
  const { blasBuilds, instances } = await shownScene(job, args.key);
  const { tree: whole, transform } = treeOf(await loadedScene(job, args.key), args.instance);
  const hidden = nodesOfBuild(args.hiddenNodes, blasBuilds[instances.blas[args.instance ?? -1]]);
  const tree = whole && withoutNodes(whole, hidden);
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
export function outlineNodes(scene: Scene, places: readonly Place[]): Float32Array {
  const list = new LineList();
  for (const { instance, node = 0 } of places) {
    const { tree, transform } = treeOf(scene, instance);
    const box = tree && boxOf(tree, node);
    if (box) list.addOutline(boxCorners(box, transform), rgbOf(kindColor(node)));
  }
  return list.finish();
}

export interface PlaceFacts {
  /** In the space of the scene: the corners of a triangle or of a box. */
  outline?: Vector[];
  /** Of a primitive, in the space of its BLAS. */
  corners?: Vector[];
  node?: {
    box: Box;
    depth: number;
    parent?: number;
    childCount: number;
    offsetBytes?: number;
    provenance: Provenance;
  };
  /** What a node of the TLAS holds. */
  instances?: number[];
  /** The nodes of a BLAS that Hide takes away, and those that Isolate does. */
  blasNodes?: { own: number[]; beside: number[] };
}

/** None for a primitive that is inactive or does not exist. */
function cornersOf(geometry: Geometry | undefined, primitive: number): Vector[] | undefined {
  if (!geometry) return undefined;
  let corners: Vector[];
  if (geometry.kind === "aabbs") corners = boxCorners(boxAt(geometry.boxes, primitive));
  else {
    const own = [0, 1, 2].map((corner) => primitive * 3 + corner);
    const indices = Uint32Array.from(own, (at) => (geometry.indices ? (geometry.indices[at] ?? NONE) : at));
    const values = triangleCorners({ ...geometry, indices });
    corners = [0, 1, 2].map((at) => vectorAt(values, at));
  }
  return corners.flat().every(Number.isFinite) ? corners : undefined;
}

async function primitiveFacts(
  job: Job,
  key: SceneKey,
  instance: number,
  geometry: number,
  primitive: number,
): Promise<PlaceFacts> {
  const { isTlas, blases, instances } = await shownScene(job, key);
  const blas = blases[instances.blas[instance]];
  const corners = cornersOf(blas?.geometries[geometry], primitive);
  if (!corners) return {};
  const transform = transformAt(instances.transform, instance);
  const facts = { corners, outline: corners.map((corner) => transformPoint(transform, corner)) };
  // In a TLAS, Hide and Isolate act on the primitive's instance.
  if (isTlas || !blas.tree) return facts;
  const own = leavesWith(blas.tree, geometry, primitive);
  return { ...facts, blasNodes: { own, beside: nodesBeside(blas.tree, own) } };
}

async function nodeFacts(
  job: Job,
  key: SceneKey,
  instance: number | undefined,
  node: number,
): Promise<PlaceFacts> {
  const { tree, transform } = treeOf(await loadedScene(job, key), instance);
  const box = tree && boxOf(tree, node);
  if (!tree || !box) return {};
  const path = pathTo(tree, node);
  const items = itemsOf(tree, node);
  const facts = {
    outline: boxCorners(box, transform),
    node: {
      box,
      depth: path.length,
      parent: path.at(-2),
      childCount: items.length + slotsOf(tree, node).length,
      offsetBytes: isLeaf(node) ? tree.leafOffsets?.[node - LEAF_BIT] : tree.nodeOffsets?.[node],
      provenance: tree.provenance,
    },
  };
  if (instance !== undefined)
    return { ...facts, blasNodes: { own: [node], beside: nodesBeside(tree, [node]) } };
  walk(tree, (slot) => items.push(...itemsOf(tree, tree.children[slot])), node);
  // A rebraided instance is in several leaves.
  return { ...facts, instances: [...new Set(items.map((item) => tree.itemPrimitive[item]))] };
}

export async function placeFacts(
  job: Job,
  { key, place }: { key: SceneKey; place: Place },
): Promise<PlaceFacts> {
  const { instance, node, geometry = 0, primitive } = place;
  if (instance !== undefined && primitive !== undefined)
    return primitiveFacts(job, key, instance, geometry, primitive);
  return node === undefined ? {} : nodeFacts(job, key, instance, node);
}
