import { NONE } from "../model/common.ts";
import { RayFlag } from "../model/flags.ts";
import { Outcome, type RayBatch, selectRays } from "../model/rays.ts";
import type { LazyScene, Occluders } from "./api.ts";

export function noOccluders(count: number): Occluders {
  const absent = (): Uint32Array => new Uint32Array(count).fill(NONE);
  return {
    t: new Float32Array(count).fill(Number.NaN),
    instance: absent(),
    geometry: absent(),
    primitive: absent(),
    uncertain: new Uint8Array(count),
  };
}

export function rowsWithUnseenHits({ count, outcome, t }: RayBatch): number[] {
  const rows: number[] = [];
  for (let row = 0; row < count; row++)
    if (outcome[row] === Outcome.hit && Number.isNaN(t[row])) rows.push(row);
  return rows;
}

/**
 * Such a ray ends at whatever its tree offers first. The nearest opaque triangle is named instead, as it is the same
 * in every tree. Only where there is none does the recorded count of shader calls choose among the other candidates.
 */
export async function findOccluders(
  scene: LazyScene,
  rays: RayBatch,
  extraFlags: number,
): Promise<Occluders> {
  const flags = rays.flags.map((own) => own & ~RayFlag.terminateOnFirstHit);
  const { t, instance, geometry, primitive } = await scene.trace(
    { ...rays, flags },
    { extraFlags: extraFlags | RayFlag.cullNoOpaque | RayFlag.skipAabbs },
  );
  const occluders = { t, instance, geometry, primitive, uncertain: new Uint8Array(rays.count) };
  const open = [...instance.keys()].filter((row) => instance[row] === NONE);
  if (open.length === 0) return occluders;
  const guessed = await scene.replay(selectRays(rays, open), { extraFlags });
  const uncertain = Uint8Array.from(guessed.instance, (hit) => Number(hit !== NONE));
  copyOccluders({ ...guessed, uncertain }, occluders, open);
  return occluders;
}

/** Writes each row of `from` to the row of `to` that `rows` names. */
export function copyOccluders(from: Occluders, to: Occluders, rows: readonly number[]): void {
  for (const name of ["t", "instance", "geometry", "primitive", "uncertain"] as const) {
    for (let row = 0; row < rows.length; row++) to[name][rows[row]] = from[name][row];
  }
}
