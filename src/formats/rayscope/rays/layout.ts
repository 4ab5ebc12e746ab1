// The memory that the kernel and its host share. Both compilers read this file, so it holds only numbers.

export const MAX_GROUPS = 256;

/** Room for a byte of each ray of a batch. The rest pads groups, and keeps arrays from competing for lines of the cache. */
export const PLANE_BYTES = 65536 + 8 * MAX_GROUPS + 64;

/** Columns, as a batch has them. `COLUMN` holds any other in its turn. */
export const COLUMN = 1024;
export const LAUNCH = COLUMN + 12 * PLANE_BYTES;
export const T = LAUNCH + 4 * PLANE_BYTES;
export const ORIGIN = T + 4 * PLANE_BYTES;
export const DIRECTION = ORIGIN + 12 * PLANE_BYTES;

/** A byte for each ray. */
export const GROUP = DIRECTION + 12 * PLANE_BYTES;
export const UNIT_CODES = GROUP + PLANE_BYTES;
/** The four planes of one group in one lane. */
export const PLANES = UNIT_CODES + PLANE_BYTES;

/** For each group, a byte and a word. */
export const GROUP_PREDICTORS = PLANES + 4 * PLANE_BYTES;
export const GROUP_SIZES = GROUP_PREDICTORS + MAX_GROUPS;

export const LAYOUT_BYTES = GROUP_SIZES + 4 * MAX_GROUPS;

/** What `splitGroup` returns: a bit for each plane that is not all zeros, and this one. */
export const IN_STEPS = 16;

/** What an origin is predicted from. */
export const NO_PREDICTOR = 0;
/** No prediction either, but it keeps the rays of a camera in groups of their own. */
export const SHARED = 1;
export const START = 2;
export const END = 3;
/** Shaders lift an origin off its surface, and on a flat one all by the same vector. */
export const LIFTED_END = 4;
export const PREDICTOR_COUNT = 5;
