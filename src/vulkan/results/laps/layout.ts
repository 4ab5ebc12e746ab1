// What the kernel hands to its host. Both compilers read this file, so it holds only numbers.

/** The times of a submit's rays lie in pages, which are cut where its tokens are cut into files. */
export const PAGE_RAYS = 65536;

// The words of a ray in a page.
/** A float for each `Activity`. */
export const TICKS_WORD = 0;
/** A byte for each, with the mean of the lanes at work. */
export const LANES_WORD = 4;
/** The `shader` of a detail, of a call that is drawn with a chance that follows its time; or 0. */
export const INNER_SHADER_WORD = 5;
/** Its instance index in bits 0-23, and the calls of callable shaders in 24-31. */
export const INNER_INSTANCE_WORD = 6;
export const RAY_WORDS = 7;
