// The quality of a tree. "Fit" is what Radeon Raytracing Analyzer calls SAH: a ratio per node, 1 at best.

import type { Provenance, StructureIndex } from "../../model/common.ts";
import { boxArea, transformBox, triangleArea } from "../../model/space.ts";
import { type Geometry, type Instances, primitiveCount } from "../../model/structures.ts";
import {
  boundChildren,
  leafCountOf,
  nodesFromRoot,
  PrimitiveCoordinates,
  type Tree,
} from "../../model/tree.ts";

export interface FitRange {
  min: number;
  mean: number;
}

export interface TreeStatistics {
  provenance: Provenance;
  width: 4 | 8;
  /** Minimum x, y, z then maximum x, y, z. This and the other optional figures are absent for an empty tree. */
  bounds?: number[];
  boxNodeCount: number;
  /** Those of the box nodes that store 16-bit bounds. */
  halfNodeCount: number;
  leafCount: number;
  /** Primitives or instances in the leaves. One that the driver split counts once per leaf. */
  itemCount: number;
  /** The root has depth 1, and leaves count. The mean is over leaves. */
  maxDepth?: number;
  meanDepth?: number;
  rootFit?: number;
  /** Over all nodes, and over the leaves alone. */
  fit?: FitRange;
  leafFit?: FitRange;
  /** The box nodes visited plus the items tested by a random line through the root's box, if it hits nothing. */
  sahCost?: number;
  /** For a BLAS, the fit of each geometry's primitives. */
  geometryFit?: (FitRange | undefined)[];
  rebraided?: boolean;
  fusedInstances?: boolean;
}

/** For each primitive of a geometry, its fit and the depth of its leaf: NaN and 0 where it is in none. */
export interface PrimitiveMeasures {
  fit: Float32Array;
  depth: Uint16Array;
}

/** Writes the fit of each leaf, and replaces the area of its box with that which it counts for in its parent. */
type LeafMeasure = (areas: Float64Array, fits: Float32Array) => void;

class FitTally {
  #count = 0;
  #sum = 0;
  #least = 1;

  add(fit: number): void {
    if (Number.isNaN(fit)) return;
    this.#count++;
    this.#sum += fit;
    if (fit < this.#least) this.#least = fit;
  }

  range(): FitRange | undefined {
    return this.#count > 0 ? { min: this.#least, mean: Math.min(1, this.#sum / this.#count) } : undefined;
  }
}

/** 0 for a box that is inverted, infinite or NaN. */
function surfaceArea(boxes: Float32Array, at: number): number {
  const area = 2 * boxArea(boxes, at);
  return area < Number.POSITIVE_INFINITY ? area : 0;
}

function ratio(area: number, whole: number): number {
  return area > 0 ? Math.min(1, area / whole) : 0;
}

/** The surface of the box around one triangle, all of whose corners are numbers. */
function triangleBoxArea(corners: Float32Array, at: number): number {
  const x = spread(corners[at], corners[at + 3], corners[at + 6]);
  const y = spread(corners[at + 1], corners[at + 4], corners[at + 7]);
  const z = spread(corners[at + 2], corners[at + 5], corners[at + 8]);
  const area = 2 * (x * y + y * z + z * x);
  return area < Number.POSITIVE_INFINITY ? area : 0;
}

function spread(a: number, b: number, c: number): number {
  return Math.max(Math.abs(a - b), Math.abs(b - c), Math.abs(c - a));
}

/** Per triangle, its area and its fit alone. This order reads memory much faster than that of the leaves. */
function measureTriangles(corners: Float32Array): Float64Array {
  const measures = new Float64Array(Math.floor(corners.length / 9) * 2);
  for (let triangle = 0; triangle * 2 < measures.length; triangle++) {
    const area = triangleArea(corners, triangle * 9) || 0;
    measures[triangle * 2] = area;
    measures[triangle * 2 + 1] = ratio(4 * area, triangleBoxArea(corners, triangle * 9));
  }
  return measures;
}

/** Also writes the fit of each item. */
function primitiveLeaves(tree: Tree, geometries: readonly Geometry[], itemFits: Float32Array): LeafMeasure {
  return (areas, fits) => {
    const { width, leafStart, itemGeometry, itemPrimitive } = tree;
    const isModelled = tree.provenance === "modelled";
    const coordinates = new PrimitiveCoordinates(geometries);
    const { values, strides } = coordinates;
    const measures = values.map((corners, geometry) =>
      strides[geometry] === 9 ? measureTriangles(corners) : undefined,
    );
    const tight = new Float32Array(6);
    for (let leaf = 0; leaf < fits.length; leaf++) {
      const first = leafStart[leaf];
      const end = leafStart[leaf + 1];
      if (strides[itemGeometry[first]] !== 9) {
        fits[leaf] = 1;
        for (let item = first; item < end; item++) itemFits[item] = 1;
        continue;
      }
      let area = 0;
      let fitSum = 0;
      for (let item = first; item < end; item++) {
        const own = measures[itemGeometry[item]];
        const at = itemPrimitive[item] * 2;
        if (!own || at >= own.length) continue;
        area += own[at];
        itemFits[item] = own[at + 1];
        fitSum += itemFits[item];
      }
      // A modelled leaf holds more triangles than a driver's, so each is judged alone.
      if (isModelled || (width === 4 && end - first === 1)) fits[leaf] = fitSum / (end - first);
      else {
        if (width === 4) coordinates.boundItems(tree, first, end, tight);
        fits[leaf] =
          width === 4
            ? ratio((4 * area) / (end - first), surfaceArea(tight, 0))
            : ratio(2 * area, areas[leaf]);
        for (let item = first; item < end; item++) itemFits[item] = fits[leaf];
      }
      areas[leaf] = area;
    }
  };
}

function instanceLeaves(tree: Tree, instances: Instances, blasBounds: BlasBounds): LeafMeasure {
  const local = new Float32Array(6);
  const moved = new Float32Array(6);
  return (areas, fits) => {
    for (let leaf = 0; leaf < fits.length; leaf++) {
      const instance = tree.itemPrimitive[tree.leafStart[leaf]];
      const bounds = blasBounds(instances.blas[instance]);
      local.set(bounds ?? []);
      transformBox(local, 0, instances.transform, instance * 12, moved);
      fits[leaf] = bounds && areas[leaf] > 0 ? Math.min(1, surfaceArea(moved, 0) / areas[leaf]) : 0;
    }
  };
}

/** Three passes over a tree, each a loop that is simple enough to compile well. */
class TreeMeasure {
  readonly leafDepths: Uint16Array;
  readonly leafAreas: Float64Array;
  readonly leafFits: Float32Array;
  readonly allFits = new FitTally();
  readonly leafTally = new FitTally();
  readonly nodeAreas: Float64Array;
  weightedArea = 0;
  depthSum = 0;
  maxDepth = 0;
  rootFit = 0;
  readonly #tree: Tree;
  readonly #order: Uint32Array;
  /** As signed numbers, which are cheaper: -1 is no child, and the other negative ones are leaves. */
  readonly #children: Int32Array;

  constructor(tree: Tree) {
    const { buffer, byteOffset, length } = tree.children;
    this.#tree = tree;
    this.#order = nodesFromRoot(tree);
    this.#children = new Int32Array(buffer, byteOffset, length);
    this.nodeAreas = new Float64Array(tree.nodeCount);
    this.leafDepths = new Uint16Array(leafCountOf(tree));
    this.leafAreas = new Float64Array(leafCountOf(tree));
    this.leafFits = new Float32Array(leafCountOf(tree));
  }

  measureBoxes(rootArea: number): void {
    const { width, childBounds, leafStart } = this.#tree;
    const { nodeAreas, leafAreas, leafDepths } = this;
    const [order, children] = [this.#order, this.#children];
    const depths = new Uint32Array(nodeAreas.length).fill(1, 0, 1);
    nodeAreas[0] = rootArea;
    for (let turn = 0; turn < order.length; turn++) {
      const node = order[turn];
      const depth = depths[node] + 1;
      for (let slot = node * width; slot < (node + 1) * width && children[slot] !== -1; slot++) {
        const child = children[slot];
        const area = surfaceArea(childBounds, slot * 6);
        if (child >= 0) {
          nodeAreas[child] = area;
          depths[child] = depth;
          continue;
        }
        const leaf = child & 0x7fffffff;
        leafAreas[leaf] = area;
        leafDepths[leaf] = Math.min(depth, 0xffff);
        this.depthSum += depth;
        this.weightedArea += area * (leafStart[leaf + 1] - leafStart[leaf]);
      }
      this.weightedArea += Math.fround(nodeAreas[node]);
      this.maxDepth = depth;
    }
  }

  tallyFits(isProcedural: boolean): void {
    const { width } = this.#tree;
    const { nodeAreas, leafAreas, leafFits, allFits, leafTally } = this;
    const [order, children] = [this.#order, this.#children];
    for (let turn = 0; turn < order.length; turn++) {
      const node = order[turn];
      let childArea = 0;
      for (let slot = node * width; slot < (node + 1) * width && children[slot] !== -1; slot++) {
        const index = children[slot] & 0x7fffffff;
        if (children[slot] >= 0) {
          childArea += nodeAreas[index];
          continue;
        }
        childArea += leafAreas[index];
        allFits.add(leafFits[index]);
        leafTally.add(leafFits[index]);
      }
      const area = Math.fround(nodeAreas[node]);
      const fit = isProcedural ? 1 : area > 0 ? childArea / (4 * area) : 0;
      if (node === 0) this.rootFit = Math.min(1, fit);
      allFits.add(fit);
    }
  }
}

interface Measured {
  statistics: TreeStatistics;
  leafDepths: Uint16Array;
}

function measure(tree: Tree, measureLeaves: LeafMeasure, isProcedural = false): Measured {
  const { provenance, width, nodeCount } = tree;
  const leafCount = leafCountOf(tree);
  const statistics: TreeStatistics = {
    provenance,
    width,
    boxNodeCount: nodeCount,
    halfNodeCount: tree.halfNodes?.reduce((sum, isHalf) => sum + isHalf, 0) ?? 0,
    leafCount,
    itemCount: tree.itemPrimitive.length,
    rebraided: tree.itemEntry && true,
    fusedInstances: tree.fusedInstances,
  };
  if (nodeCount === 0 || leafCount === 0) return { statistics, leafDepths: new Uint16Array(leafCount) };

  const bounds = new Float32Array(6);
  boundChildren(tree, 0, bounds);
  const rootArea = Math.fround(surfaceArea(bounds, 0));
  const passes = new TreeMeasure(tree);
  passes.measureBoxes(rootArea);
  measureLeaves(passes.leafAreas, passes.leafFits);
  passes.tallyFits(isProcedural);
  Object.assign(statistics, {
    rootFit: passes.rootFit,
    bounds: [...bounds],
    maxDepth: passes.maxDepth,
    meanDepth: passes.depthSum / leafCount,
    fit: passes.allFits.range(),
    leafFit: passes.leafTally.range(),
    sahCost: rootArea > 0 ? passes.weightedArea / rootArea : undefined,
  });
  return { statistics, leafDepths: passes.leafDepths };
}

function measureBlas(tree: Tree, geometries: readonly Geometry[]): Measured & { itemFits: Float32Array } {
  const itemFits = new Float32Array(tree.itemPrimitive.length);
  const isProcedural = geometries.every(({ kind }) => kind === "aabbs");
  return { ...measure(tree, primitiveLeaves(tree, geometries, itemFits), isProcedural), itemFits };
}

export function blasTreeStatistics(tree: Tree, geometries: readonly Geometry[]): TreeStatistics {
  const { statistics, itemFits } = measureBlas(tree, geometries);
  const tallies = geometries.map(() => new FitTally());
  for (let item = 0; item < itemFits.length; item++) tallies[tree.itemGeometry[item]]?.add(itemFits[item]);
  return { ...statistics, geometryFit: tallies.map((tally) => tally.range()) };
}

/** The `bounds` of a BLAS's tree. Absent for one that is empty or missing. */
export type BlasBounds = (structure: StructureIndex) => readonly number[] | undefined;

export function tlasTreeStatistics(tree: Tree, instances: Instances, blasBounds: BlasBounds): TreeStatistics {
  return measure(tree, instanceLeaves(tree, instances, blasBounds)).statistics;
}

/** One entry per geometry, for colouring a BLAS. */
export function primitiveMeasures(tree: Tree, geometries: readonly Geometry[]): PrimitiveMeasures[] {
  const { itemFits, leafDepths } = measureBlas(tree, geometries);
  const measures = geometries.map(primitiveCount).map((count) => ({
    fit: new Float32Array(count).fill(Number.NaN),
    depth: new Uint16Array(count),
  }));
  for (let leaf = 0, item = 0; leaf < leafDepths.length; leaf++) {
    for (; item < tree.leafStart[leaf + 1]; item++) {
      const columns = measures[tree.itemGeometry[item]];
      if (!columns) continue;
      columns.fit[tree.itemPrimitive[item]] = itemFits[item];
      columns.depth[tree.itemPrimitive[item]] = leafDepths[leaf];
    }
  }
  return measures;
}
