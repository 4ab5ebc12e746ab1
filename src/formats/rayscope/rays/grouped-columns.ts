// The columns of a batch that are predicted and stored by group. docs/file-format.md describes the bytes.

import { RAY_COLUMNS, type RayBatch, type RayColumn } from "../../../model/rays.ts";
import { type PackedLane, packLanes, placeRays, skipLanes, unpackLanes } from "./lanes.ts";
import {
  COLUMN,
  DIRECTION,
  GROUP,
  GROUP_PREDICTORS,
  LAUNCH,
  ORIGIN,
  START,
  T,
  UNIT_CODES,
} from "./layout.ts";
import { StreamReader, StreamWriter } from "./streams.ts";
import { rayKernel } from "./wasm.ts";

export interface GroupedColumns {
  /** Per ray. */
  group: Uint8Array;
  /** Per group, that of its origins. */
  predictors: Uint8Array;
  isFused: boolean;
  /** With `direction` comes `unitCode`. */
  columns: Partial<Record<RayColumn | "unitCode", PackedLane[]>>;
  /** The planes of those columns, in their order. */
  streams: Uint8Array[];
}

/** Rays that differ in one of these get groups of their own. */
const SORTING_COLUMNS: readonly RayColumn[] = ["flags", "outcome", "site", "shader", "innerShader"];
const TRIAL_RAYS = 2048;

export function valueBytes(name: RayColumn): number {
  const [ArrayType, valueCount] = RAY_COLUMNS[name];
  return ArrayType.BYTES_PER_ELEMENT * valueCount;
}

function valuesOf(batch: RayBatch, name: RayColumn): ArrayBufferView {
  return (batch[name] as Uint8Array).subarray(0, batch.count * RAY_COLUMNS[name][1]);
}

/**
 * Whether a column is smaller in the order of its rays. Launches count upwards in it. Directions that are drawn from a
 * tile of noise come again in long runs, which groups would break up.
 */
export function needsRayOrder(batch: RayBatch, name: RayColumn): boolean {
  if (name !== "direction") return name === "launch";
  rayKernel().copyIn(DIRECTION, valuesOf(batch, name));
  return rayKernel().countReturns(batch.count) > batch.count / 3;
}

/** Gives the kernel the origins, and what they are predicted from. Returns whether any launch has two rays. */
function loadPaths(batch: RayBatch): boolean {
  const kernel = rayKernel();
  kernel.copyIn(ORIGIN, valuesOf(batch, "origin"));
  kernel.copyIn(LAUNCH, valuesOf(batch, "launch"));
  if (kernel.findPredecessors(batch.count) === 0) return false;
  kernel.copyIn(T, valuesOf(batch, "t"));
  kernel.copyIn(DIRECTION, valuesOf(batch, "direction"));
  return true;
}

/** Leaves what is to be stored in `ORIGIN`, and returns whether it fused. */
function predictOrigins(batch: RayBatch): boolean {
  const kernel = rayKernel();
  if (!loadPaths(batch)) return false;
  // The last rays of a batch are the likeliest to have a predecessor in it.
  const errorBits = (isFused: number): number =>
    kernel.predictOrigins(Math.max(0, batch.count - TRIAL_RAYS), batch.count, isFused);
  const isFused = errorBits(1) <= errorBits(0);
  kernel.predictOrigins(0, batch.count, Number(isFused));
  kernel.copyIn(ORIGIN, kernel.bytesAt(COLUMN, batch.count * valueBytes("origin")));
  return isFused;
}

export function packGrouped(batch: RayBatch, names: readonly RayColumn[]): GroupedColumns {
  const kernel = rayKernel();
  const { count } = batch;
  kernel.clearSorts(count);
  const isFused = names.includes("origin") && predictOrigins(batch);
  if (names.includes("direction")) {
    kernel.copyIn(DIRECTION, valuesOf(batch, "direction"));
    kernel.shortenDirections(count);
  }
  for (const name of SORTING_COLUMNS.filter((sorting) => names.includes(sorting))) {
    kernel.copyIn(COLUMN, valuesOf(batch, name));
    kernel.refineSorts(count, valueBytes(name));
  }
  const groups = placeRays(count, kernel.chooseGroups(count));

  const columns: GroupedColumns["columns"] = {};
  const writer = new StreamWriter();
  for (const name of names) {
    const address = name === "origin" ? ORIGIN : name === "direction" ? DIRECTION : COLUMN;
    if (address === COLUMN) kernel.copyIn(COLUMN, valuesOf(batch, name));
    const isNumber = RAY_COLUMNS[name][0].BYTES_PER_ELEMENT === 4;
    columns[name] = packLanes(address, valueBytes(name), isNumber, groups, writer);
  }
  if (columns.direction) columns.unitCode = packLanes(UNIT_CODES, 1, false, groups, writer);
  return {
    group: kernel.bytesAt(GROUP, count).slice(),
    predictors: kernel.bytesAt(GROUP_PREDICTORS, groups.sizes.length).slice(),
    isFused,
    columns,
    streams: writer.streams(),
  };
}

/** Fills these columns of a batch, which has all its others. Throws where they do not fit it. */
export function unpackGrouped(
  { group, predictors, isFused, columns, streams }: GroupedColumns,
  batch: RayBatch,
  names: readonly RayColumn[],
): void {
  const kernel = rayKernel();
  const { count } = batch;
  if (group.length !== count) throw new Error("its groups do not fit its rays");
  kernel.copyIn(GROUP, group);
  const groups = placeRays(count, predictors.length);
  const reader = new StreamReader(streams);
  for (const [name, lanes] of Object.entries(columns)) {
    const column = names.find((known) => known === name);
    if (column) {
      unpackLanes(lanes, COLUMN, valueBytes(column), groups, reader);
      kernel.copyOut(COLUMN, valuesOf(batch, column));
    } else if (name === "unitCode") {
      unpackLanes(lanes, UNIT_CODES, 1, groups, reader);
    } else {
      // A later rayscope's column, whose planes lie among the others.
      skipLanes(lanes, groups, reader);
    }
  }
  if (names.includes("direction")) {
    if (!columns.unitCode) throw new Error("its directions lack their codes");
    kernel.copyIn(DIRECTION, batch.direction);
    if (!kernel.restoreDirections(count)) throw new Error("a direction has an invalid code");
    kernel.copyOut(DIRECTION, batch.direction);
  }
  if (predictors.some((predictor) => predictor >= START)) {
    loadPaths(batch);
    kernel.copyIn(GROUP_PREDICTORS, predictors);
    if (!kernel.restoreOrigins(count, Number(isFused))) throw new Error("an origin has an invalid predictor");
    kernel.copyOut(ORIGIN, batch.origin);
  }
}
