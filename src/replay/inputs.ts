// Picks what the kernel reads of some rays.

import { RAY_COLUMNS } from "../model/rays.ts";
import type { Rays } from "./results.ts";
import { GEOMETRIC_COLUMNS, INPUT_COLUMNS, inputsIn, type RayInputs } from "./table.ts";

/** The bits that any of some rays has among its flags. */
export function combinedFlags({ flags }: Rays, start: number, end: number): number {
  let combined = 0;
  for (let row = start; row < end; row++) combined |= flags[row];
  return combined;
}

/** Views of some rows. */
export function selectInputs(rays: RayInputs, start: number, end: number, withRecord: boolean): RayInputs {
  const inputs: Record<string, unknown> = { count: end - start };
  for (const name of withRecord ? INPUT_COLUMNS : GEOMETRIC_COLUMNS) {
    const lanes = RAY_COLUMNS[name][1];
    inputs[name] = rays[name]?.subarray(start * lanes, end * lanes);
  }
  return inputs as RayInputs;
}

/** Returns the copy, which is a table at `address`, as far as its inputs go. */
export function copyInputs(rays: RayInputs, buffer: ArrayBufferLike, address = 0): RayInputs {
  const copy = inputsIn(buffer, { address, count: rays.count }, rays);
  for (const name of INPUT_COLUMNS) copy[name]?.set(rays[name] ?? []);
  return copy;
}
