// Makes captures of different resolution scales comparable, by keeping the launches that both have.
import type { Capture } from "../../model/capture.ts";
import { type DispatchIndex, NONE } from "../../model/common.ts";
import { addRayTotals, emptyRayTotals, keepsLaunch } from "../../model/dispatches.ts";
import { type RayBatch, selectRays } from "../../model/rays.ts";
import { SIDES, type Sides } from "./matching.ts";

const commonDivisor = (a: number, b: number): number => (b === 0 ? a : commonDivisor(b, a % b));

/** Absent where the two have the same scales. */
export function commonScale(captures: Sides<Capture>): number | undefined {
  const [was, is] = SIDES.map((side) =>
    [
      ...new Set(
        captures[side].dispatches.flatMap(({ rayCount, resolutionScale }) =>
          rayCount > 0 ? resolutionScale : [],
        ),
      ),
    ].sort(),
  );
  if (was.length === 0 || is.length === 0 || `${was}` === `${is}`) return undefined;
  return [...was, ...is].reduce((a, b) => (a * b) / commonDivisor(a, b));
}

/** The capture as `--scale` would have recorded it, but that its rays have no parents. */
export async function atScale(capture: Capture, resolutionScale: number): Promise<Capture> {
  if (capture.dispatches.every((dispatch) => dispatch.resolutionScale === resolutionScale)) return capture;
  const dispatches = capture.dispatches.map((dispatch) => ({
    ...dispatch,
    ...emptyRayTotals(),
    resolutionScale,
    steps: undefined,
  }));
  async function* readRays(dispatch: DispatchIndex): AsyncIterable<RayBatch> {
    let firstRay = 0;
    for await (const batch of capture.readRays(dispatch)) {
      const rows: number[] = [];
      for (let row = 0; row < batch.count; row++)
        if (keepsLaunch(dispatches[dispatch], batch.launch[row])) rows.push(row);
      if (rows.length === 0) continue;
      const rays = { ...selectRays(batch, rows), firstRay };
      rays.parent.fill(NONE);
      firstRay += rays.count;
      yield rays;
    }
  }
  for (const [index, dispatch] of dispatches.entries())
    for await (const rays of readRays(index)) addRayTotals(dispatch, rays);
  return { ...capture, dispatches, readRays };
}
