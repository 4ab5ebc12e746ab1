// Cuts a BLAS into parts with small boxes in the world, by the surface area heuristic on a sample of its primitives.

import { emptyBox, growBox, movedBoxArea } from "../../model/space.ts";
import type { Geometry } from "../../model/structures.ts";
import { listPrimitives } from "../../replay/primitives.ts";
import { keepPrimitives, spreadPicks } from "./primitives.ts";

const PROBED_PRIMITIVES = 1024;
const MAX_LEVELS = 4;
// Each further part is an instance more, so a cut must win this much area.
const MAX_AREA_AFTER_CUT = 0.9;

interface Plan {
  /** Of the boxes of all its parts. */
  area: number;
  partCount: number;
  cut?: { axis: number; doubleCentre: number; below: Plan; above: Plan };
}

function doubleCentre(boxes: Float32Array, primitive: number, axis: number): number {
  return boxes[primitive * 6 + axis] + boxes[primitive * 6 + 3 + axis];
}

/** A spread of the active primitives, and the outermost: a few strays are the most common cause of an empty box. */
function probe(boxes: Float32Array): number[] {
  const isActive = (primitive: number): boolean => !Number.isNaN(boxes[primitive * 6]);
  const picks = spreadPicks(boxes.length / 6, PROBED_PRIMITIVES).filter(isActive);
  if (picks.length === 0) return picks;
  const outermost = Array<number>(6).fill(picks[0]);
  for (let primitive = 0; primitive < boxes.length / 6; primitive++) {
    if (!isActive(primitive)) continue;
    for (let low = 0, high = 3; low < 3; low++, high++) {
      if (boxes[primitive * 6 + low] < boxes[outermost[low] * 6 + low]) outermost[low] = primitive;
      if (boxes[primitive * 6 + high] > boxes[outermost[high] * 6 + high]) outermost[high] = primitive;
    }
  }
  return [...new Set([...picks, ...outermost])];
}

/** The boxes of the primitives of a BLAS, and the transform of an instance of it. */
interface Subject {
  boxes: Float32Array;
  transform: ArrayLike<number>;
}

/** Of the transforms of a BLAS's instances, the one that turns it furthest off the axes and so swells its box most. */
export function mostTurned(transforms: readonly ArrayLike<number>[]): ArrayLike<number> {
  const UNIT_BOX = [0, 0, 0, 1, 1, 1];
  const swell = (m: ArrayLike<number>): number =>
    movedBoxArea(UNIT_BOX, m) / [0, 1, 2, 4, 5, 6, 8, 9, 10].reduce((sum, at) => sum + m[at] ** 2, 0);
  return transforms.reduce((most, next) => (swell(next) > swell(most) ? next : most));
}

function runningAreas({ boxes, transform }: Subject, primitives: readonly number[]): number[] {
  const box = emptyBox();
  return primitives.map((primitive) => {
    growBox(box, boxes, primitive * 6);
    return movedBoxArea(box, transform);
  });
}

function plan(subject: Subject, primitives: number[], levels: number, keepAnyCut = false): Plan {
  const whole = { area: runningAreas(subject, primitives).at(-1) ?? 0, partCount: 1 };
  if (levels === 0) return whole;
  const { boxes } = subject;
  let best: { cost: number; axis: number; sorted: number[]; count: number } | undefined;
  for (let axis = 0; axis < 3; axis++) {
    const centre = (primitive: number): number => doubleCentre(boxes, primitive, axis);
    const sorted = primitives.toSorted((a, b) => centre(a) - centre(b));
    const below = runningAreas(subject, sorted);
    const above = runningAreas(subject, sorted.toReversed()).reverse();
    for (let count = 1; count < sorted.length; count++) {
      if (centre(sorted[count - 1]) === centre(sorted[count])) continue;
      const cost = below[count - 1] * count + above[count] * (sorted.length - count);
      if (!best || cost < best.cost) best = { cost, axis, sorted, count };
    }
  }
  if (!best) return whole;
  const { axis, sorted, count } = best;
  const below = plan(subject, sorted.slice(0, count), levels - 1);
  const above = plan(subject, sorted.slice(count), levels - 1);
  const area = below.area + above.area;
  if (!keepAnyCut && area >= whole.area * MAX_AREA_AFTER_CUT) return whole;
  const between =
    (doubleCentre(boxes, sorted[count - 1], axis) + doubleCentre(boxes, sorted[count], axis)) / 2;
  return {
    area,
    partCount: below.partCount + above.partCount,
    cut: { axis, doubleCentre: between, below, above },
  };
}

/** How many parts a split would make, and the area of their boxes as a share of that of the whole. */
export function previewSplit(
  geometries: readonly Geometry[],
  transform: ArrayLike<number>,
): { partCount: number; areaShare: number } {
  const { boxes } = listPrimitives(geometries);
  const primitives = probe(boxes);
  const { area, partCount } = plan({ boxes, transform }, primitives, MAX_LEVELS);
  return { partCount, areaShare: partCount > 1 ? area / plan({ boxes, transform }, primitives, 0).area : 1 };
}

/** The geometries of each part: up to 16 parts, and two even where no cut makes the boxes smaller. */
export function splitGeometries(geometries: readonly Geometry[], transform: ArrayLike<number>): Geometry[][] {
  const { boxes, starts, coordinates } = listPrimitives(geometries);
  const root = plan({ boxes, transform }, probe(boxes), MAX_LEVELS, true);
  const parts = new Map<Plan, number[][]>();
  for (const index of geometries.keys()) {
    for (let primitive = starts[index]; primitive < starts[index + 1]; primitive++) {
      let node = root;
      while (node.cut) {
        const { axis, below, above } = node.cut;
        node = doubleCentre(boxes, primitive, axis) < node.cut.doubleCentre ? below : above;
      }
      const members = parts.get(node) ?? geometries.map((): number[] => []);
      parts.set(node, members);
      members[index].push(primitive - starts[index]);
    }
  }
  return [...parts.values()].map((members) =>
    members.flatMap((kept, index) =>
      kept.length ? keepPrimitives(geometries[index], coordinates[index], kept) : [],
    ),
  );
}
