// The rays of some launches of one dispatch, cut down to what a comparison needs, with a list for each launch.
import type { Capture } from "../../../model/capture.ts";
import { type DispatchIndex, NONE } from "../../../model/common.ts";
import { launchCoordinates, sampledSize } from "../../../model/dispatches.ts";
import type { RayBatch } from "../../../model/rays.ts";
import { scatter } from "../../../model/scatter.ts";
import { VISIBILITY_FLAGS } from "../../paths/kinds.ts";
import type { RayClasses } from "../inputs/rays.ts";
import { End, type EndReader } from "./ends.ts";
import { addFirstRay, emptyView, type View } from "./view.ts";

export const Trait = { shadow: 1, ranAnyHit: 2, startsOnSurface: 4 } as const;

/** A range that starts this near the launch's last hit, as a part of its coordinates, has no offset to speak of. */
const ON_SURFACE = 2 ** -14;

/** One primitive of one instance, as a hash. */
export function surfaceOf(
  { instance, geometry, primitive }: Record<"instance" | "geometry" | "primitive", Uint32Array>,
  row: number,
): number {
  return scatter(scatter(scatter(instance[row]) ^ geometry[row]) ^ primitive[row]);
}

export interface RayLists {
  /** Per cell, its first ray or `NONE`. */
  first: Uint32Array;
  /** The rest has a row per ray. */
  next: Uint32Array;
  /** Its number in the dispatch. */
  ray: Uint32Array;
  /** Of its origin and direction. */
  hash: Int32Array;
  /** Its direction at a length of `HEADING_STEPS`, three per ray. */
  heading: Int8Array;
  rayClass: Uint16Array;
  traits: Uint8Array;
  /** The `surfaceOf` its hit. */
  surface: Int32Array;
  end: Int32Array;
  t: Float32Array;
  shader: Uint16Array;
  view: View;
}

export const HEADING_STEPS = 127;
export const NO_SHADER = 0xffff;

/** A run of the launches that a resolution scale keeps, which are numbered row by row. */
export interface Cells {
  first: number;
  count: number;
}

export async function listRays(
  capture: Capture,
  index: DispatchIndex,
  cells: Cells,
  reader: EndReader & Pick<RayClasses, "classOf">,
  onRays?: (rays: RayBatch) => void,
): Promise<RayLists> {
  const { size, resolutionScale: scale } = capture.dispatches[index];
  const [width, height, depth] = sampledSize(size, scale);
  const cellOf = (launch: number): number => {
    if (scale === 1) return launch - cells.first;
    const [x, y, z] = launchCoordinates(size, launch);
    return (
      Math.floor(x / scale) + width * (Math.floor(y / scale) + height * Math.floor(z / scale)) - cells.first
    );
  };
  const isListed = (cell: number): boolean => cell >= 0 && cell < cells.count;

  let rayCount = capture.dispatches[index].rayCount;
  if (cells.count < width * height * depth) {
    rayCount = 0;
    for await (const { launch } of capture.readRays(index))
      for (const one of launch) rayCount += Number(isListed(cellOf(one)));
  }
  const lists: RayLists = {
    first: new Uint32Array(cells.count).fill(NONE),
    next: new Uint32Array(rayCount).fill(NONE),
    ray: new Uint32Array(rayCount),
    hash: new Int32Array(rayCount),
    heading: new Int8Array(rayCount * 3),
    rayClass: new Uint16Array(rayCount),
    traits: new Uint8Array(rayCount),
    surface: new Int32Array(rayCount),
    end: new Int32Array(rayCount),
    t: new Float32Array(rayCount),
    shader: new Uint16Array(rayCount),
    view: emptyView(),
  };
  const last = new Uint32Array(cells.count);
  const lastHits = new Float32Array(cells.count * 3).fill(Number.NaN);
  let at = 0;
  const add = (rays: RayBatch): void => {
    const { origin, direction, t } = rays;
    const [originBits, directionBits] = [origin, direction].map(
      (it) => new Int32Array(it.buffer, it.byteOffset, it.length),
    );
    for (let row = 0; row < rays.count && at < rayCount; row++) {
      const cell = cellOf(rays.launch[row]);
      if (!isListed(cell)) continue;
      const end = reader.endOf(rays, row);
      const isFirst = lists.first[cell] === NONE;
      if (isFirst) lists.first[cell] = at;
      else lists.next[last[cell]] = at;
      last[cell] = at;

      let hash = 0;
      let offset = 0;
      let reach = 1;
      const length = Math.sqrt(
        direction[row * 3] ** 2 + direction[row * 3 + 1] ** 2 + direction[row * 3 + 2] ** 2,
      );
      for (let axis = 0; axis < 3; axis++) {
        const own = row * 3 + axis;
        hash = scatter(scatter(hash ^ originBits[own]) ^ directionBits[own]);
        offset = Math.max(
          offset,
          Math.abs(origin[own] + rays.tMin[row] * direction[own] - lastHits[cell * 3 + axis]),
        );
        lists.heading[at * 3 + axis] = (HEADING_STEPS * direction[own]) / length;
        reach = Math.max(reach, Math.abs(origin[own]));
        if (!Number.isNaN(t[row])) lastHits[cell * 3 + axis] = origin[own] + t[row] * direction[own];
      }
      lists.ray[at] = rays.firstRay + row;
      lists.hash[at] = hash;
      lists.rayClass[at] = reader.classOf(rays, row);
      lists.traits[at] =
        (rays.flags[row] & VISIBILITY_FLAGS ? Trait.shadow : 0) |
        (rays.anyHitCount[row] > 0 ? Trait.ranAnyHit : 0) |
        (offset <= ON_SURFACE * reach ? Trait.startsOnSurface : 0);
      lists.surface[at] = surfaceOf(rays, row);
      lists.end[at] = end;
      lists.t[at] = t[row];
      lists.shader[at] = reader.shaderOf(rays, row);
      at++;
      if (isFirst && end !== End.invalid) addFirstRay(lists.view, rays, row);
    }
  };
  for await (const rays of capture.readRays(index)) {
    add(rays);
    onRays?.(rays);
  }
  return lists;
}
