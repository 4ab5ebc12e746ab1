// The arrays that only the kernel uses.

import { LAYOUT_BYTES, MAX_GROUPS, PLANE_BYTES, PREDICTOR_COUNT } from "../layout";

/** A word for each ray: a hash of what tells its sort, then its address in `SORTED`. */
export const SORTS = LAYOUT_BYTES;
export const PLACES = SORTS + 4 * PLANE_BYTES;
/** One lane as words, group by group. Each group has a word to spare before it, and ends on a whole vector. */
export const SORTED = PLACES + 4 * PLANE_BYTES;
/** For each group, an address in `SORTED`. */
export const GROUP_STARTS = SORTED + 4 * PLANE_BYTES;
export const GROUP_ENDS = GROUP_STARTS + 4 * MAX_GROUPS;

/** For each ray, a byte and a word. */
export const PREDICTORS = GROUP_ENDS + 4 * MAX_GROUPS;
export const PREDECESSORS = PREDICTORS + PLANE_BYTES;

export const LAUNCH_SLOTS = 1 << 18;
/** 16 bits for each slot. */
export const LATEST_ROWS = PREDECESSORS + 4 * PLANE_BYTES;

export const SORT_BITS = 12;
/** 16 bits for each predictor and sort. */
export const GROUP_OF_SORT = LATEST_ROWS + 2 * LAUNCH_SLOTS;

export const SEEN_BITS = 14;
/** Hashes, each under its own high bits. */
export const SEEN_DIRECTIONS = GROUP_OF_SORT + ((2 * PREDICTOR_COUNT) << SORT_BITS);

export const MEMORY_BYTES = SEEN_DIRECTIONS + (4 << SEEN_BITS);
