// How rays lie in the GPU's memory. The build hands these constants to the shaders in runner/shaders.

/** Origin, tMin, direction and tMax. */
export const SEGMENT_WORDS = 8;

/** The part of a ray that a what-if may change: the next ray of its launch, its options, and its outcome. */
export const StepWord = { next: 0, options: 1, t: 2, calls: 3 } as const;
export const STEP_WORDS = 4;
export const NO_RAY = 0xffffffff;

/** The options are the ray's flags, its cull mask, and the position of its TLAS among those of the dispatch. */
export const OPTION_FLAGS_MASK = 0x3ff;
export const OPTION_CULL_MASK_SHIFT = 10;
export const OPTION_SCENE_SHIFT = 18;

/** In place of a distance: for a ray whose outcome is unknown, and for one with no hit at a known distance. */
export const ACCEPT_ALL = -1;
export const REJECT_ALL = 2 ** 127;

/**
 * How far a hit may lie from the recorded one and be the same: a share of the distance, and one of the origin's
 * coordinates. Wider than in replay, as moving a mesh rounds its vertices and no primitive number makes up for that.
 */
export const DISTANCE_SLACK = 1e-4;
export const ORIGIN_SLACK = 4e-6;

/** What an intersection shader needs of its ray, per launch. */
export const CURRENT_BYTES = 16;
export const QUERY_TILE_SIDE = 8;
export const PUSH_CONSTANT_BYTES = 68;
