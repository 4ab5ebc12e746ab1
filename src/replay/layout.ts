// The memory layout that the kernel and its host share. Both compilers read this file, so it holds only numbers.

/** A reference is the address of a record plus one of these tags, which names the stage that handles it. */
export const TAG_NODE = 0;
export const TAG_WIDE_NODE = 1;
export const TAG_TRIANGLES = 2;
export const TAG_BOX = 3;
export const TAG_INSTANCE = 4;
/** Markers on a ray's stack, with no address. */
export const TAG_LEAVE = 5;
export const TAG_DONE = 6;
export const TAG_MASK = 7;

/** Positions of the counters, in the order of `COST_FIELDS`. */
export const STEPS = 0;
export const BOX_TESTS = 1;
export const BOX_HITS = 2;
export const TRIANGLE_TESTS = 3;
export const TRIANGLE_HITS = 4;
export const INSTANCES_ENTERED = 5;
export const ANY_HIT_CANDIDATES = 6;
export const PROCEDURAL_CANDIDATES = 7;
export const FINAL_HITS = 8;

/** Four children as vectors: min x, max x, min y, max y, min z, max z. An 8-wide node is two of these. */
export const NODE_BYTES = 128;
export const NODE_CHILDREN = 96;
/** What a visit adds to the first four counters. */
export const NODE_COUNTS = 112;

/**
 * A packet is up to four triangles of one geometry, or one box. After its header come rows of one word per primitive:
 * their numbers, then nine coordinates, by axis and then by vertex. The kernel reads a row as a vector of four, and
 * ignores what lies past its end. The first four fields are bytes.
 */
export const PACKET_STEPS = 0;
/** The reference of the leaf's next packet less this one's address, or 0. */
export const PACKET_NEXT = 1;
export const PACKET_PRIMITIVE_COUNT = 2;
export const PACKET_TRIANGLE_COUNT = 3;
export const PACKET_GEOMETRY = 4;
export const PACKET_PRIMITIVES = 8;
export const PACKET_BYTES_PER_PRIMITIVE = 40;
/** The two corners of a box, 16 bytes apart. */
export const PACKET_BOX = 12;

/** Starts with the four columns of the world-to-object matrix. */
export const INSTANCE_BYTES = 128;
/** The reference at which a ray starts in its BLAS, less that of the root. */
export const INSTANCE_ENTRY = 64;
export const INSTANCE_INDEX = 68;
export const INSTANCE_MASK = 72;
export const INSTANCE_FLAGS = 76;
/** The ray flags that skip all that its BLAS holds. */
export const INSTANCE_SKIPPED_BY = 80;
/** How many geometries the BLASes before its own have. */
export const INSTANCE_FIRST_GEOMETRY = 84;
export const INSTANCE_NEXT = 88;
/** 1 for the first record of a leaf. */
export const INSTANCE_STEPS = 92;
/** The position of its BLAS in the scene. */
export const INSTANCE_BLAS = 96;
/** 1 if its transform is the identity, as that of a level's static geometry often is. */
export const INSTANCE_IS_IDENTITY = 100;

/** The image of a TLAS ends with a record for each geometry of each BLAS. */
export const GEOMETRY_BYTES = 8;
/** How many primitives the geometries before it have. */
export const GEOMETRY_FIRST_PRIMITIVE = 0;
export const GEOMETRY_OPAQUE = 4;

/** A ray that waits for a BLAS: this header, its counters and its hit so far, and its stack. */
export const PARKED_BYTES = 0;
export const PARKED_ROW = 4;
export const PARKED_BLAS = 8;
export const PARKED_T_MAX = 12;
export const PARKED_PROGRESS = 16;
export const PARKED_STACK = 80;

/** How far past the end of an image the kernel may read, and so how far the memory must go on. */
export const READ_AHEAD_BYTES = 256;

/** A row of a tally: the counters and the final hits as 64-bit integers. */
export const COST_ROW_BYTES = 80;

export const RAY_BYTES = 192;
export const RAYS_IN_FLIGHT = 160;
export const RAYS_PER_CHUNK = 2048;

/** The columns of a table of rays. Each starts at this number times the table's stride, which counts rows. */
export const IN_ORIGIN = 0;
export const IN_DIRECTION = 12;
export const IN_T_MIN = 24;
export const IN_T_MAX = 28;
export const IN_FLAGS = 32;
export const IN_CULL_MASK = 34;
export const IN_OUTCOME = 35;
export const IN_T = 36;
export const IN_INSTANCE = 40;
export const IN_GEOMETRY = 44;
export const IN_PRIMITIVE = 48;
export const IN_ANY_HIT_COUNT = 52;
export const IN_INTERSECTION_COUNT = 54;
export const IN_HIT_KIND = 56;
export const OUT_HIT_KIND = 57;
export const OUT_GUIDED = 58;
export const OUT_GRAZED = 59;
/** All columns from here on hold 32-bit results. */
export const OUT_T = 60;
export const OUT_INSTANCE = 64;
export const OUT_GEOMETRY = 68;
export const OUT_PRIMITIVE = 72;
export const OUT_U = 76;
export const OUT_V = 80;
/** The geometry of the hit, counted through the whole scene. */
export const OUT_SCENE_GEOMETRY = 84;
/** Eight columns, in the order of `COUNTERS`. */
export const OUT_COUNTERS = 88;
export const TABLE_ROW_BYTES = 120;
/** Rows past the last: vectors reach into them, and they keep one ray's values out of a single cache set. */
export const SPARE_ROWS = 16;
/** Every workspace starts with a table for one chunk. */
export const CHUNK_BYTES = (RAYS_PER_CHUNK + SPARE_ROWS) * TABLE_ROW_BYTES;
/** A chunk, and room for what kernel/trace/workspace.ts lists. */
export const WORKSPACE_BYTES = CHUNK_BYTES + RAYS_IN_FLIGHT * 512;

/** The tracer's constants lie below its three tables, and the host owns all that follows. */
export const PARTITIONS = 1792;
export const LANE_MASKS = 2048;
export const SHUFFLES = 4096;
export const HEAP_START = 8192;

/** What stands in for any-hit and intersection shaders. */
export const DECIDE_ACCEPT_ALL = 0;
export const DECIDE_BY_RECORDED_IDS = 1;
export const DECIDE_BY_RECORDED_DISTANCE = 2;
export const DECIDE_BY_FILTER = 3;

/** Which child of a node a ray visits first, as positions in `CHILD_ORDERS`. */
export const ORDER_NEAREST = 0;
export const ORDER_MIDPOINT = 1;
