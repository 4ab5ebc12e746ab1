// Turns the tallies of the threads into the cost of a scene.

import type { SceneInstances } from "./description.ts";
import type { TallySize } from "./jobs.ts";
import { COST_ROW_BYTES } from "./layout.ts";
import { COST_FIELDS, type CostColumns, costAt, emptyCost, type SceneCost } from "./results.ts";
import type { RawTally } from "./tally.ts";
import type { BuiltTlas } from "./tlas.ts";

const WORDS_PER_ROW = COST_ROW_BYTES / 4;

function mapFields(column: (field: keyof CostColumns, position: number) => Float64Array): CostColumns {
  return Object.fromEntries(
    COST_FIELDS.map((field, position) => [field, column(field, position)]),
  ) as CostColumns;
}

function sumRows(tallies: RawTally[], first: number, end: number): CostColumns {
  return mapFields((_, position) => {
    const column = new Float64Array(end - first);
    for (const { rows } of tallies) {
      for (let row = first; row < end; row++) {
        const at = row * WORDS_PER_ROW + position * 2;
        column[row - first] += rows[at] + rows[at + 1] * 2 ** 32;
      }
    }
    return column;
  });
}

function sumPrimitives(tallies: RawTally[], first: number, end: number, position: number): Uint32Array {
  const column = new Uint32Array(end - first);
  for (const { primitives } of tallies) {
    for (let row = first; row < end; row++) column[row - first] += primitives[row * 2 + position];
  }
  return column;
}

export function sumTallies(
  tallies: RawTally[],
  size: TallySize & { perPrimitive: boolean },
  instances: SceneInstances,
  { firstGeometry, firstPrimitive }: BuiltTlas,
): Omit<SceneCost, "rayCount"> {
  const total = costAt(sumRows(tallies, 0, 1), 0);
  const geometryRows = 1 + size.instances;
  const instanceCosts = sumRows(tallies, 1, geometryRows);
  const geometryCosts = sumRows(tallies, geometryRows, geometryRows + size.geometries);
  const blases = firstGeometry.slice(1).map((end, blas) => {
    const primitives = (position: number): Uint32Array =>
      sumPrimitives(tallies, firstPrimitive[blas], firstPrimitive[blas + 1], position);
    return {
      total: emptyCost(),
      // Made on demand, as a long capture has many scenes of many BLASes, and few are looked at.
      get geometries(): CostColumns {
        return mapFields((field) => geometryCosts[field].subarray(firstGeometry[blas], end));
      },
      ...(size.perPrimitive && { primitives: { tests: primitives(0), finalHits: primitives(1) } }),
    };
  });
  const tlas = { ...total };
  for (const field of COST_FIELDS) {
    const column = instanceCosts[field];
    for (let instance = 0; instance < instances.count; instance++) {
      if (column[instance] === 0) continue;
      tlas[field] -= column[instance];
      blases[instances.blas[instance]].total[field] += column[instance];
    }
  }
  return { total, tlas, instances: instanceCosts, blases };
}
