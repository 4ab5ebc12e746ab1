// The open part of a scene's trees, as the side panel lists it.

import { type BlasNode, isLeaf, nodesOfBuild, type Place, type SceneKey } from "../../../library/places.ts";
import { itemsOf, leavesWith, pathTo, slotsOf } from "../../../library/scene.ts";
import type { Provenance } from "../../../model/common.ts";
import { structureName } from "../../../model/scene.ts";
import type { Tree } from "../../../model/tree.ts";
import { counted } from "../../../model/units.ts";
import type { Scene } from "../../../replay/index.ts";
import type { Job } from "../../worker/session.ts";
import { nodeTitle } from "../node-names.ts";

export interface TreeRow {
  id: string;
  depth: number;
  title: string;
  remark?: string;
  place: Place;
  /** Absent where there is nothing to open. */
  isOpen?: boolean;
  isSelected: boolean;
  /** It is, or is under, a hidden node of its BLAS. */
  isHidden: boolean;
}

function idOf({ instance, node, geometry, primitive }: Place): string {
  return [instance, node, primitive === undefined ? undefined : geometry, primitive].join();
}

function treeOf({ tlasTree, blasTrees, description }: Scene, instance: number | undefined): Tree | undefined {
  return instance === undefined ? tlasTree : blasTrees[description.instances.blas[instance]];
}

/** The rows that must be open for a place to show. */
function rowsAbove(scene: Scene, { instance, node, geometry = 0, primitive }: Place): string[] {
  const tree = treeOf(scene, instance);
  const inTlas = instance === undefined ? [] : leavesWith(scene.tlasTree, 0, instance);
  const places: Place[] = inTlas.flatMap((leaf) => pathTo(scene.tlasTree, leaf).map((it) => ({ node: it })));
  if (tree && (node !== undefined || primitive !== undefined)) {
    const paths =
      primitive === undefined
        ? pathTo(tree, node ?? 0).slice(0, -1)
        : leavesWith(tree, geometry, primitive).flatMap((leaf) => pathTo(tree, leaf));
    places.push({ instance }, ...paths.map((it) => ({ instance, node: it })));
  }
  return places.map(idOf);
}

interface RowsRequest {
  key: SceneKey;
  selected: Place;
  /** By id, the rows that the user opened or closed. */
  toggled: Record<string, boolean>;
  hiddenNodes: readonly BlasNode[];
}

/** A row, with the way to list those under it. */
type Entry = Pick<TreeRow, "place" | "title" | "remark"> & { children?(): Entry[] };

export async function treeRows(
  job: Job,
  { key, selected, toggled, hiddenNodes }: RowsRequest,
): Promise<{ rows: TreeRow[]; provenance: Provenance }> {
  const { capture, scenes } = job.session();
  const { isTlas, blasBuilds, instances } = await scenes.describe(key);
  job.report({ activity: "Building trees" });
  const scene = await scenes.load(key);
  const buildOf = (instance = -1): number | undefined => blasBuilds[instances.blas[instance]];

  const instanceEntry = (instance: number): Entry => {
    const [tree, build] = [treeOf(scene, instance), buildOf(instance)];
    return {
      place: { instance },
      title: build === undefined ? "No BLAS" : structureName(capture, capture.builds[build].structure),
      remark: `instance ${instance}`,
      children: tree && (() => nodeEntries(tree, instance, 0)),
    };
  };
  const primitiveEntry = (tree: Tree, instance: number, item: number): Entry => {
    const [geometry, primitive] = [tree.itemGeometry[item], tree.itemPrimitive[item]];
    const remark = geometry > 0 ? `geometry ${geometry}` : undefined;
    return { place: { instance, geometry, primitive }, title: `Primitive ${primitive}`, remark };
  };
  /** A leaf of the TLAS is listed as its instances. */
  const nodeEntries = (tree: Tree, instance: number | undefined, node: number): Entry[] => {
    const own = { place: { instance, node }, title: nodeTitle(node) };
    const items = itemsOf(tree, node);
    if (!isLeaf(node)) {
      const children = (): Entry[] =>
        slotsOf(tree, node).flatMap((slot) => nodeEntries(tree, instance, tree.children[slot]));
      return [{ ...own, children }];
    }
    if (instance === undefined) return items.map((item) => instanceEntry(tree.itemPrimitive[item]));
    const children = (): Entry[] => items.map((item) => primitiveEntry(tree, instance, item));
    return [{ ...own, remark: counted(items.length, "primitive"), children }];
  };

  const root: Place = isTlas ? { node: 0 } : { instance: 0, node: 0 };
  const tree = treeOf(scene, root.instance) ?? scene.tlasTree;
  const firstLevel = slotsOf(tree, 0).map((slot) => idOf({ ...root, node: tree.children[slot] }));
  const above = rowsAbove(scene, selected);
  const revealed = new Set([idOf(root), ...(above.length > 0 ? above : firstLevel)]);
  const rowsOf = (entries: Entry[], depth: number, isParentHidden: boolean): TreeRow[] =>
    entries.flatMap(({ children, ...entry }) => {
      const { instance, node = -1 } = entry.place;
      const id = idOf(entry.place);
      const isOpen = children && (toggled[id] ?? revealed.has(id));
      const isHidden = isParentHidden || nodesOfBuild(hiddenNodes, buildOf(instance)).includes(node);
      const row = { ...entry, id, depth, isOpen, isHidden, isSelected: id === idOf(selected) };
      return [row, ...(children && isOpen ? rowsOf(children(), depth + 1, isHidden) : [])];
    });
  const entries = tree.nodeCount > 0 ? nodeEntries(tree, root.instance, 0) : [];
  return { rows: rowsOf(entries, 0, false), provenance: tree.provenance };
}
