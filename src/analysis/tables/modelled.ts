// The columns that need trees or a replay. Their names differ from those of `rays`, so that a join stays unambiguous.

import type { BuildIndex } from "../../model/common.ts";
import type { CaptureReplay, CostField } from "../../replay/index.ts";
import { addTreeStatistics, sceneStatistics } from "../statistics/structures.ts";
import type { TreeStatistics } from "../statistics/trees.ts";
import { type RayCosts, rayCosts } from "../traversal/ray-costs.ts";
import { type Column, computed, labelled, type TableContext } from "./table.ts";

const COSTS = {
  steps: ["step", "Traversal steps of all rays inside it"],
  instancesEntered: ["entry", "How often rays enter it"],
  triangleTests: ["triangle_test", "Triangle tests of all rays"],
  anyHitCandidates: ["any_hit_candidate", "Triangles that would be offered to an any-hit shader"],
  finalHits: ["hit", "Replayed rays that end on it"],
} satisfies Partial<Record<CostField, [noun: string, description: string]>>;

/** Sums over a replay of all rays. They are NULL for a version that no dispatch saw. */
export function costColumns<Part extends { count: number }>(
  fields: (keyof typeof COSTS)[],
  value: (costs: RayCosts, part: Part, row: number, field: CostField) => number | undefined,
): Column<Part>[] {
  return fields.map((field) => ({
    name: `modelled_${COSTS[field][0]}_count`,
    type: "int64",
    description: COSTS[field][1],
    modelled: true,
    async read(part, { replay, onProgress }) {
      const costs = await rayCosts(replay, onProgress);
      return computed(part.count, (row) => value(costs, part, row, field));
    },
  }));
}

const TREE_FIGURES: [string, "int64" | "double", string, (tree: TreeStatistics) => number | undefined][] = [
  ["box_count", "int64", "Box nodes of its tree", (it) => it.boxNodeCount],
  [
    "half_box_count",
    "int64",
    "Those with 16-bit bounds, in a driver's tree",
    (it) => (it.provenance === "measured" ? it.halfNodeCount : undefined),
  ],
  ["leaf_count", "int64", "Leaves of its tree", (it) => it.leafCount],
  ["max_depth", "int64", "The root has depth 1", (it) => it.maxDepth],
  ["mean_depth", "double", "Over its leaves", (it) => it.meanDepth],
  ["sah_cost", "double", "Nodes and primitives that a random line through its box meets", (it) => it.sahCost],
  ["mean_fit", "double", "How well its nodes and leaves fill their boxes, from 0 to 1", (it) => it.fit?.mean],
  ["min_fit", "double", "The worst fit of a node or leaf", (it) => it.fit?.min],
  ["root_fit", "double", "The fit of its root", (it) => it.rootFit],
  ["leaf_fit", "double", "The mean fit of its leaves", (it) => it.leafFit?.mean],
];

const knownTrees = new WeakMap<CaptureReplay, Map<BuildIndex, TreeStatistics | undefined>>();

async function treeFigures({
  capture,
  replay,
  onProgress,
}: TableContext): Promise<Map<BuildIndex, TreeStatistics | undefined>> {
  const known = knownTrees.get(replay);
  if (known) return known;
  const scene = await sceneStatistics(capture);
  const structures = [...scene.blases, ...scene.tlases];
  let doneCount = 0;
  await addTreeStatistics(capture, scene, (build) => {
    onProgress?.(doneCount++, structures.length, "Building trees");
    return replay.tree(build);
  });
  const trees = new Map(structures.map(({ build, tree }) => [build, tree]));
  knownTrees.set(replay, trees);
  return trees;
}

/** What `info --full` says of the tree of each row's build. */
export function treeColumns<Part extends { count: number }>(
  buildOf: (part: Part, row: number) => BuildIndex | undefined,
): Column<Part>[] {
  const source: Column<Part> = {
    name: "tree_source",
    type: "text",
    description: "measured for a driver's tree, modelled for rayscope's own",
    modelled: true,
    async read(part, context) {
      const trees = await treeFigures(context);
      return labelled(
        part.count,
        (row) => trees.get(buildOf(part, row) ?? -1)?.provenance,
        (text) => text,
      );
    },
  };
  const figures = TREE_FIGURES.map(
    ([name, type, description, figure]): Column<Part> => ({
      name: `tree_${name}`,
      type,
      description,
      modelled: true,
      async read(part, context) {
        const trees = await treeFigures(context);
        return computed(part.count, (row) => {
          const tree = trees.get(buildOf(part, row) ?? -1);
          return tree && figure(tree);
        });
      },
    }),
  );
  return [...figures, source];
}
