#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    THIN_TRIANGLES,
    DEGENERATE_TRIANGLES,
    INSTANCE_OVERLAP,
    EMPTY_INSTANCE_BOX,
    DUPLICATE_BLAS,
    NEEDLESS_ANY_HIT,
    MISSING_COMPACTION,
    REFIT_DECAY,
    REDUNDANT_BUILD,
    MISTAKE_COUNT,
} Mistake;

typedef enum { NAN_NORMALS, SHADOW_ACNE, LIGHT_LEAK, WRONG_MASK, WRONG_TABLE_OFFSET, BUG_COUNT } Bug;

typedef enum {
    SLOW_CLOSEST_HIT,
    SLOW_MATERIAL,
    SLOW_RARE_HIT,
    SLOW_MISS,
    SLOW_ANY_HIT,
    SLOW_INTERSECTION,
    SLOW_RAYGEN,
    SLOW_PART_COUNT,
    NOTHING_SLOW = SLOW_PART_COUNT,
} SlowPart;

typedef struct {
    uint32_t width, height, samples, bounces, triangles, frames;
    const char *output;
    SlowPart slow;
    uint32_t slow_turns;
    bool present, times, queries, hit_objects, hashes;
    bool mistakes[MISTAKE_COUNT], bugs[BUG_COUNT];
} Options;

// Ends the process on `--help` or bad usage.
Options parse_options(int argc, char **argv);
