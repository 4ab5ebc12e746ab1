// The rays to trace, in the order in which each launch traces them. expected.ts states what becomes of each.
#include "known-answer.h"

#include <string.h>

enum { FORCE_OPAQUE = 0x1, FIRST_HIT = 0x4, SKIP_CLOSEST_HIT = 0x8, CULL_FRONT = 0x20 };

// Adds a ray that goes straight down through the first triangle of the object at (4 * column, 4 * row).
static Ray *launch(Script *script, uint32_t index, int row, int column) {
    if (script->count == COUNT(script->rays)) fail("The script is full.");
    Ray *ray = &script->rays[script->count++];
    *ray = (Ray){
        .launch = index,
        .parent = -1,
        .cull_mask = 0xff,
        .origin = {4.0f * column - 0.5f, 4.0f * row - 0.25f, 8},
        .direction = {0, 0, -1},
        .t_max = 100,
    };
    return ray;
}

// The same, traced by the closest-hit or miss shader of another ray.
static Ray *child(Script *script, const Ray *parent, int row, int column) {
    Ray *ray = launch(script, parent->launch, row, column);
    ray->dispatch = parent->dispatch;
    ray->parent = (int32_t)(parent - script->rays);
    return ray;
}

static Ray *shadow(Ray *ray) {
    ray->flags = FIRST_HIT | SKIP_CLOSEST_HIT;
    ray->miss_index = MISS_SHADOW;
    return ray;
}

static Ray *null_miss(Ray *ray) {
    ray->miss_index = MISS_NULL;
    return ray;
}

static Ray *second_triangle(Ray *ray) {
    ray->origin[0] += 1;
    return ray;
}

static Ray *by_address(Ray *ray, const Structure *tlas) {
    memcpy(ray->tlas_address, &tlas->address, sizeof ray->tlas_address);
    return ray;
}

static void add_recursion(Script *script, uint32_t index, const Scene *scene) {
    Ray *root = launch(script, index, ROW_FORMATS, 0);
    Ray *left = child(script, root, ROW_LAYERS, 0);
    shadow(child(script, left, ROW_MOVING, 0));
    child(script, left, ROW_BOXES, 1);
    Ray *right = child(script, root, ROW_EMPTY, 0);
    by_address(child(script, right, ROW_EMPTY, 0), &scene->tlas[SIDE_TLAS]);
    shadow(child(script, right, ROW_EMPTY, 0));
    launch(script, index, ROW_INDEXED, 1);
}

static void add_first_dispatch(Script *script, const Scene *scene) {
    for (int column = 0; column < 6; column++) launch(script, column, ROW_FORMATS, column);
    for (int column = 0; column < 3; column++) {
        launch(script, 6 + column, ROW_INDEXED, column);
        second_triangle(launch(script, 6 + column, ROW_INDEXED, column));
    }

    launch(script, 9, ROW_LAYERS, 0);
    launch(script, 10, ROW_LAYERS, 0)->t_max = 7.5f;
    launch(script, 11, ROW_LAYERS, 0)->flags = FORCE_OPAQUE;
    launch(script, 12, ROW_LAYERS, 0)->t_min = 6.5f;
    launch(script, 13, ROW_BOXES, 0);
    launch(script, 13, ROW_BOXES, 1);
    launch(script, 14, ROW_MOVING, 0)->direction[2] = -2;

    launch(script, 15, ROW_MASKED, 0)->cull_mask = 0x01;
    launch(script, 15, ROW_MASKED, 0)->cull_mask = 0x02;
    launch(script, 15, ROW_MASKED, 0)->cull_mask = 0x04;
    launch(script, 16, ROW_MASKED, 0)->flags = CULL_FRONT;
    launch(script, 17, ROW_INDEXED, 0)->sbt_offset = 1;
    launch(script, 17, ROW_INDEXED, 1)->sbt_stride = 1;

    shadow(launch(script, 18, ROW_MASKED, 0));
    shadow(launch(script, 19, ROW_EMPTY, 0));
    shadow(launch(script, 20, ROW_LAYERS, 0));
    launch(script, 21, ROW_NO_CLOSEST, 0);
    launch(script, 22, ROW_NULL, 0);
    null_miss(launch(script, 23, ROW_EMPTY, 0));
    null_miss(launch(script, 23, ROW_NULL, 0));
    null_miss(launch(script, 23, ROW_MOVING, 0));

    by_address(launch(script, 24, ROW_MOVING, 0), &scene->tlas[MAIN_TLAS]);
    by_address(launch(script, 25, ROW_EMPTY, 0), &scene->tlas[SIDE_TLAS]);
    add_recursion(script, 26, scene);
    // Launches 27 and 28 trace nothing.
    add_recursion(script, 29, scene);
}

// Its hit table stops short of the null record, so a ray for which no shader ran has missed.
static void add_second_dispatch(Script *script) {
    uint32_t first = script->count;
    null_miss(launch(script, 0, ROW_EMPTY, 0));
    null_miss(launch(script, 1, ROW_NO_CLOSEST, 0));
    null_miss(shadow(launch(script, 2, ROW_EMPTY, 0)));
    for (uint32_t i = first; i < script->count; i++) script->rays[i].dispatch = 1;
}

void script_write(Script *script, const Scene *scene) {
    add_first_dispatch(script, scene);
    add_second_dispatch(script);
}
