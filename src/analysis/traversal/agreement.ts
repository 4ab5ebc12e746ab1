// Checks a replay against the outcomes that the driver recorded.

import { type DispatchIndex, NONE } from "../../model/common.ts";
import { HitKind, RayFlag } from "../../model/flags.ts";
import { Outcome, type RayBatch, selectRays } from "../../model/rays.ts";
import type { RayResults, ReplayedRays } from "../../replay/index.ts";
import { DISTANCE_TOLERANCE, ORIGIN_TOLERANCE } from "../../replay/tolerance.ts";

export const DISAGREEMENTS = {
  missed: "the driver hit, and the replay missed",
  extra: "the driver missed, and the replay hit",
  closer: "the replay hit something closer",
  farther: "the replay hit something farther",
  absent: "the driver's first hit is not on the ray",
  edge: "the ray meets the very edge of a triangle, where drivers may differ",
  range: "a hit lies at the very start or end of the ray, where drivers may differ",
} as const;
export type DisagreementKind = keyof typeof DISAGREEMENTS;

export interface Hit {
  t?: number;
  instance?: number;
  geometry?: number;
  primitive?: number;
}

export interface Disagreement {
  kind: DisagreementKind;
  dispatch: DispatchIndex;
  launch: number;
  /** Absent for a miss. */
  recorded?: Hit;
  replayed?: Hit;
}

export interface Agreement {
  /** All rays with a known outcome. */
  compared: number;
  agreed: number;
  /** The same without the rays that the recorded outcome guided. Only this is a check on the capture. */
  independent: { compared: number; agreed: number };
  /** Rays with an unknown outcome. */
  notCompared: number;
  disagreements: Record<DisagreementKind, number>;
  /** The first few of each kind. */
  examples: Disagreement[];
}

const EXAMPLES_PER_KIND = 5;
const EDGE_WEIGHT = 1e-5;

export function emptyAgreement(): Agreement {
  return {
    compared: 0,
    agreed: 0,
    independent: { compared: 0, agreed: 0 },
    notCompared: 0,
    disagreements: { missed: 0, extra: 0, closer: 0, farther: 0, absent: 0, edge: 0, range: 0 },
    examples: [],
  };
}

/** Of one vector in a column, to whose size its rounding is proportional. */
export function longestComponent(vectors: Float32Array, row: number): number {
  return Math.max(Math.abs(vectors[row * 3]), Math.abs(vectors[row * 3 + 1]), Math.abs(vectors[row * 3 + 2]));
}

function tolerance({ origin, direction }: RayBatch, row: number, t: number): number {
  const originShare = longestComponent(origin, row) / longestComponent(direction, row);
  return Math.abs(t) * DISTANCE_TOLERANCE + originShare * ORIGIN_TOLERANCE;
}

function samePrimitive(rays: RayBatch, results: RayResults, row: number): boolean {
  return (
    rays.primitive[row] === results.primitive[row] &&
    rays.instance[row] === results.instance[row] &&
    rays.geometry[row] === results.geometry[row]
  );
}

function disagreementOf(rays: RayBatch, results: RayResults, row: number): DisagreementKind | undefined {
  const isHit = results.instance[row] !== NONE;
  if (rays.outcome[row] === Outcome.miss) return isHit ? "extra" : undefined;
  if (!isHit) return "missed";
  // A hit that no shader saw says only that something was in the way.
  if (Number.isNaN(rays.t[row]) || samePrimitive(rays, results, row)) return undefined;
  if (Math.abs(results.t[row] - rays.t[row]) <= tolerance(rays, row, rays.t[row])) return undefined;
  if (rays.flags[row] & RayFlag.terminateOnFirstHit) return "absent";
  return results.t[row] < rays.t[row] ? "closer" : "farther";
}

/** Names the cause where it is only rounding. What one side has and the other lacks is the nearer of the two hits. */
function explain(rays: RayBatch, results: RayResults, row: number, kind: DisagreementKind): DisagreementKind {
  const isOurs = kind === "extra" || kind === "closer";
  const t = (isOurs ? results : rays).t[row];
  if (Math.min(t - rays.tMin[row], rays.tMax[row] - t) <= tolerance(rays, row, t)) return "range";
  if (!isOurs) return results.grazed[row] ? "edge" : kind;
  const [u, v] = [results.u[row], results.v[row]];
  const isTriangle = results.hitKind[row] >= HitKind.frontFacing;
  return isTriangle && Math.min(u, v, 1 - u - v) < EDGE_WEIGHT ? "edge" : kind;
}

function hitAt(columns: RayBatch | RayResults, row: number): Hit {
  const id = (column: Uint32Array): number | undefined => (column[row] === NONE ? undefined : column[row]);
  const t = Number.isNaN(columns.t[row]) ? undefined : columns.t[row];
  return {
    t,
    instance: id(columns.instance),
    geometry: id(columns.geometry),
    primitive: id(columns.primitive),
  };
}

function count(
  agreement: Agreement,
  { rays, results }: ReplayedRays,
  row: number,
  kind?: DisagreementKind,
): void {
  const isIndependent = results.guided[row] ^ 1;
  agreement.compared++;
  agreement.independent.compared += isIndependent;
  if (!kind) {
    agreement.agreed++;
    agreement.independent.agreed += isIndependent;
  } else if (agreement.disagreements[kind]++ < EXAMPLES_PER_KIND) {
    agreement.examples.push({
      kind,
      dispatch: rays.dispatch,
      launch: rays.launch[row],
      recorded: rays.outcome[row] === Outcome.hit ? hitAt(rays, row) : undefined,
      replayed: results.instance[row] === NONE ? undefined : hitAt(results, row),
    });
  }
}

/** A ray that ends at its first hit may end at any. This asks whether the scene has one where the driver's was. */
async function checkFirstHits(agreement: Agreement, replayed: ReplayedRays, rows: number[]): Promise<void> {
  const probes = selectRays(replayed.rays, rows);
  for (let row = 0; row < probes.count; row++) {
    // Wider than elsewhere, as no equal primitive number makes up for the rounding at a grazing angle.
    const reach = 100 * tolerance(probes, row, probes.t[row]);
    probes.tMin[row] = Math.max(probes.tMin[row], probes.t[row] - reach);
    probes.tMax[row] = Math.min(probes.tMax[row], probes.t[row] + reach);
  }
  const found = await replayed.scene?.replay(probes, { extraFlags: replayed.extraFlags });
  for (const [probe, row] of rows.entries()) {
    count(agreement, replayed, row, found && found.instance[probe] !== NONE ? undefined : "absent");
  }
}

/** Compares some rays of a run of the captured scene. Call it from `RunOptions.onRays`. */
export async function addAgreement(agreement: Agreement, replayed: ReplayedRays): Promise<void> {
  const { rays, results } = replayed;
  const otherFirstHits: number[] = [];
  for (let row = 0; row < rays.count; row++) {
    if (rays.outcome[row] === Outcome.unknown) {
      agreement.notCompared++;
      continue;
    }
    const kind = disagreementOf(rays, results, row);
    if (kind === "absent") otherFirstHits.push(row);
    else count(agreement, replayed, row, kind && explain(rays, results, row, kind));
  }
  if (otherFirstHits.length > 0) await checkFirstHits(agreement, replayed, otherFirstHits);
}
