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

typedef struct {
    uint32_t width, height, samples, bounces, triangles, frames;
    const char *output;
    bool present, times;
    bool mistakes[MISTAKE_COUNT], bugs[BUG_COUNT];
} Options;

// Ends the process on `--help` or bad usage.
Options parse_options(int argc, char **argv);
