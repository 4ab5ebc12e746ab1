// What lies at a place of a scene.

import { boxAt, boxCorners } from "../../model/boxes.ts";
import { sumOf } from "../../model/collections.ts";
import { NONE, type Provenance } from "../../model/common.ts";
import { type Box, transformAt } from "../../model/space.ts";
import { type Geometry, primitiveCount, triangleCorners } from "../../model/structures.ts";
import { LEAF_BIT } from "../../model/tree.ts";
import { transformPoint, type Vector, vectorAt } from "../../model/vectors.ts";
import { primitiveStarts } from "../../replay/primitives.ts";
import { type BlasNode, isLeaf, nodesOfBuild, type Place, type SceneKey } from "./places.ts";
import type { Scenes } from "./scenes.ts";
import { boxOf, itemsOf, leavesWith, nodesBeside, pathTo, slotsOf, walk, withoutNodes } from "./tree-walk.ts";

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
  scenes: Scenes,
  key: SceneKey,
  instance: number,
  geometry: number,
  primitive: number,
): Promise<PlaceFacts> {
  const { isTlas, blases, instances } = await scenes.describe(key);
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
  scenes: Scenes,
  key: SceneKey,
  instance: number | undefined,
  node: number,
): Promise<PlaceFacts> {
  const { tree, transform } = await scenes.treeOf(key, instance);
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
  scenes: Scenes,
  { key, place }: { key: SceneKey; place: Place },
): Promise<PlaceFacts> {
  const { instance, node, geometry = 0, primitive } = place;
  if (instance !== undefined && primitive !== undefined)
    return primitiveFacts(scenes, key, instance, geometry, primitive);
  return node === undefined ? {} : nodeFacts(scenes, key, instance, node);
}

/** Per primitive of the scene, 1 where it is hidden. One that a driver split shows while any of its leaves does. */
export async function hiddenPrimitives(
  scenes: Scenes,
  { key, hiddenNodes }: { key: SceneKey; hiddenNodes: readonly BlasNode[] },
): Promise<Float32Array> {
  const { blases, blasBuilds } = await scenes.describe(key);
  const { blasTrees } = await scenes.load(key);
  const hidden = new Float32Array(sumOf(blases, ({ geometries }) => sumOf(geometries, primitiveCount)));
  let first = 0;
  for (const [at, { geometries }] of blases.entries()) {
    const starts = primitiveStarts(geometries);
    const own = hidden.subarray(first, first + starts[geometries.length]);
    first += own.length;
    const nodes = nodesOfBuild(hiddenNodes, blasBuilds[at]);
    if (nodes.length === 0) continue;
    const { itemGeometry, itemPrimitive } = withoutNodes(blasTrees[at], nodes);
    own.fill(1);
    for (let item = 0; item < itemPrimitive.length; item++) {
      if (itemPrimitive[item] !== NONE) own[starts[itemGeometry[item]] + itemPrimitive[item]] = 0;
    }
  }
  return hidden;
}
