#pragma once

#include "common.h"

enum { FORMATS, INDEXED, LAYERS, BOXES, MOVING, QUAD, BLAS_COUNT };
enum { MAIN_TLAS, SIDE_TLAS, TLAS_COUNT };
enum { HIT_PLAIN, HIT_OTHER, HIT_LAYERS, HIT_BOXES, HIT_NO_CLOSEST, HIT_NULL };
enum { MISS_SKY, MISS_SHADOW, MISS_NULL };
// Each object of the main TLAS lies at y = 4 * row, and is reached by rays that go straight down from z = 8.
enum { ROW_FORMATS, ROW_INDEXED, ROW_LAYERS, ROW_BOXES, ROW_MOVING, ROW_MASKED, ROW_NO_CLOSEST, ROW_NULL, ROW_EMPTY };

typedef struct {
    Structure blas[BLAS_COUNT], tlas[TLAS_COUNT];
    Buffer inputs[16];
    uint32_t input_count;
} Scene;

// A ray to trace, then what the shaders saw of it. It matches `Ray` in script.glsl.
typedef struct {
    uint32_t dispatch, launch;
    int32_t parent;
    uint32_t tlas_address[2]; // Zero means the TLAS in the descriptor set.
    uint32_t flags, cull_mask, sbt_offset, sbt_stride, miss_index;
    float origin[3], t_min, direction[3], t_max;

    uint32_t record, any_hits; // `record` is the data of the closest-hit or miss record that ran, or 0.
    float t;
    uint32_t instance, custom_index, geometry, primitive, hit_kind;
} Ray;

typedef struct {
    Ray rays[64];
    uint32_t count;
} Script;

void scene_build(const Gpu *gpu, Scene *scene);
void scene_destroy(const Gpu *gpu, Scene *scene);
void script_write(Script *script, const Scene *scene);
