#pragma once

#include "common.h"
#include "mesh.h"
#include "options.h"

enum { MAX_MODELS = 128, MAX_INSTANCES = 128 };
enum { TRIANGLE_RECORD, SPHERE_RECORD };
// Bits of an instance's mask. Shadow rays ask for the second.
enum { VISIBLE = 0x01, CASTS_SHADOW = 0x02 };
enum { PLAIN, TILES, STARS, LATTICE, STRIPES, BEADS };

// Matches the start of `Model` in shaders/model.glsl.
typedef struct {
    Vec3 color;
    uint32_t pattern;
    float metal, gloss;
} Material;

typedef struct {
    char name[32];
    Material material;
    Buffer vertices, indices; // Spheres have their boxes in `vertices`, and no indices.
} Model;

// A model is a BLAS with what the shaders need of it. An instance's custom index is that of its model.
typedef struct {
    const Gpu *gpu;
    const Options *options;
    uint32_t model_count, instance_count, triangle_count;
    Model models[MAX_MODELS];
    Structure blas[MAX_MODELS], tlas;
    VkAccelerationStructureInstanceKHR instances[MAX_INSTANCES];
    Buffer model_table, instance_buffer, banner_staging;
    uint32_t knot_instance, banner_model, boulder_model;
} Scene;

// ---- scene.c

// Generates the scene and builds its BLASes.
Scene *scene_create(const Gpu *gpu, const Options *options);
// Records the builds of a frame. The commands of the frame before must have finished.
void scene_update(Scene *scene, VkCommandBuffer commands, uint32_t frame);
void scene_destroy(Scene *scene);

// These return the index of what they add. `add_mesh` frees the mesh.
uint32_t add_mesh(Scene *scene, const char *name, Mesh mesh, Material material, VkGeometryFlagsKHR geometry_flags,
                  VkBuildAccelerationStructureFlagsKHR build_flags);
uint32_t add_spheres(Scene *scene, const char *name, const VkAabbPositionsKHR *boxes, uint32_t count,
                     Material material);
uint32_t add_instance(Scene *scene, uint32_t model, VkTransformMatrixKHR transform);

// ---- terrace.c

#define OPAQUE VK_GEOMETRY_OPAQUE_BIT_KHR
#define STATIC (FAST_TRACE | ALLOW_COMPACTION)

void add_objects(Scene *scene);
VkTransformMatrixKHR knot_transform(float seconds);
Mesh banner_at(const Scene *scene, float seconds);
