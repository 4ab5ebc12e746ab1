// Rays of one sort, such as the shadow rays that were blocked, agree in most columns and resemble each other in the rest.

import {
  COLUMN,
  GROUP,
  GROUP_PREDICTORS,
  GROUP_SIZES,
  MAX_GROUPS,
  PREDICTOR_COUNT,
  UNIT_CODES,
} from "../layout";
import {
  GROUP_ENDS,
  GROUP_OF_SORT,
  GROUP_STARTS,
  PLACES,
  PREDICTORS,
  SORT_BITS,
  SORTED,
  SORTS,
} from "./memory";
import { loadNumber, MIX } from "./words";

/** A group takes a few bytes in every lane. */
const MIN_MEAN_RAYS: u32 = 32;

/** Makes all rays one sort, with no predictor and no unit code. */
export function clearSorts(count: u32): void {
  memory.fill(SORTS, 0, 4 * count);
  memory.fill(PREDICTORS, 0, count);
  memory.fill(UNIT_CODES, 0, count);
}

/** Tells rays apart by `COLUMN` too. */
export function refineSorts(count: u32, sizeBytes: u32): void {
  for (let row: u32 = 0; row < count; row++) {
    const sort = rotl(load<u32>(SORTS + 4 * row), 15) + loadNumber(COLUMN + row * sizeBytes, sizeBytes);
    store<u32>(SORTS + 4 * row, sort * MIX);
  }
}

/**
 * Fills `GROUP` and `GROUP_PREDICTORS`, and returns the number of groups. Only the predictor has to be equal within a
 * group, so sorts may share one by chance, or once the numbers run out.
 */
export function chooseGroups(count: u32): u32 {
  memory.fill(GROUP_OF_SORT, 0xff, (2 * PREDICTOR_COUNT) << SORT_BITS);
  const limit = min<u32>(count / MIN_MEAN_RAYS, MAX_GROUPS - PREDICTOR_COUNT);
  let groupCount: u32 = 0;
  for (let row: u32 = 0; row < count; row++) {
    const predictor = u32(load<u8>(PREDICTORS + row));
    const sort = (load<u32>(SORTS + 4 * row) + u32(load<u8>(UNIT_CODES + row) !== 0)) * MIX;
    const slot = GROUP_OF_SORT + 2 * ((predictor << SORT_BITS) | (sort >>> (32 - SORT_BITS)));
    let group = i32(load<i16>(slot));
    if (group < 0) {
      if (groupCount >= limit) group = groupCount - 1;
      while (group >= 0 && load<u8>(GROUP_PREDICTORS + group) !== predictor) group--;
      if (group < 0) group = groupCount++;
      store<u8>(GROUP_PREDICTORS + group, predictor);
      store<i16>(slot, group);
    }
    store<u8>(GROUP + row, group);
  }
  return groupCount;
}

/** Fills `GROUP_SIZES` from `GROUP`, and gives each ray its place in `SORTED`. */
export function placeRays(count: u32): void {
  memory.fill(GROUP_SIZES, 0, 4 * MAX_GROUPS);
  for (let row: u32 = 0; row < count; row++) {
    const size = GROUP_SIZES + 4 * u32(load<u8>(GROUP + row));
    const rank = load<u32>(size);
    store<u32>(PLACES + 4 * row, 4 * rank);
    store<u32>(size, rank + 1);
  }
  for (let at: u32 = 0, end: u32 = SORTED; at < 4 * MAX_GROUPS; at += 4) {
    const start = (end + 31) & ~15;
    end = start + 4 * load<u32>(GROUP_SIZES + at);
    store<u32>(GROUP_STARTS + at, start);
    store<u32>(GROUP_ENDS + at, end);
  }
  for (let row: u32 = 0; row < count; row++) {
    const start = load<u32>(GROUP_STARTS + 4 * u32(load<u8>(GROUP + row)));
    store<u32>(PLACES + 4 * row, start + load<u32>(PLACES + 4 * row));
  }
}
