// Keeps the scene's models and instances on the GPU, and builds their acceleration structures.
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES_PER_SECOND = 30, REFITS_BETWEEN_BUILDS = 16, REDUNDANT_BUILDS_PER_FRAME = 4 };

static uint32_t add_model(Scene *scene, const char *name, Model model, Geometry geometry,
                          VkBuildAccelerationStructureFlagsKHR flags) {
    if (scene->model_count == MAX_MODELS) fail("The scene has too many models.");
    snprintf(model.name, sizeof model.name, "%s", name);
    scene->models[scene->model_count] = model;
    scene->blas[scene->model_count] = structure_create(scene->gpu, name, flags, &geometry, 1);
    return scene->model_count++;
}

uint32_t add_mesh(Scene *scene, const char *name, Mesh mesh, Material material, VkGeometryFlagsKHR geometry_flags,
                  VkBuildAccelerationStructureFlagsKHR build_flags) {
    Model model = {
        .material = material,
        .vertices = buffer_upload(scene->gpu, name, mesh.vertices, mesh.vertex_count * sizeof(Vertex), BUILD_INPUT),
        .indices = buffer_upload(scene->gpu, name, mesh.triangles, mesh.triangle_count * sizeof(Triangle), BUILD_INPUT),
    };
    Geometry geometry =
        triangle_geometry(model.vertices.address, mesh.vertex_count, model.indices.address, mesh.triangle_count);
    geometry.info.geometry.triangles.vertexStride = sizeof(Vertex);
    geometry.info.flags = geometry_flags;
    scene->triangle_count += mesh.triangle_count;
    mesh_free(&mesh);
    return add_model(scene, name, model, geometry, build_flags);
}

uint32_t add_spheres(Scene *scene, const char *name, const VkAabbPositionsKHR *boxes, uint32_t count,
                     Material material) {
    Model model = {
        .material = material,
        .vertices = buffer_upload(scene->gpu, name, boxes, count * sizeof *boxes, BUILD_INPUT),
    };
    return add_model(scene, name, model, box_geometry(model.vertices.address, count), STATIC);
}

uint32_t add_instance(Scene *scene, uint32_t model, VkTransformMatrixKHR transform) {
    if (scene->instance_count == MAX_INSTANCES) fail("The scene has too many instances.");
    scene->instances[scene->instance_count] = (VkAccelerationStructureInstanceKHR){
        .transform = transform,
        .instanceCustomIndex = model,
        .mask = 0xff,
        .instanceShaderBindingTableRecordOffset = scene->models[model].indices.handle ? TRIANGLE_RECORD : SPHERE_RECORD,
    };
    return scene->instance_count++;
}

static void build_bottom_level(Scene *scene) {
    VkCommandBuffer commands = commands_begin(scene->gpu);
    label_begin(scene->gpu, commands, "load scene");
    structures_build(scene->gpu, commands, scene->blas, scene->model_count, MODE_BUILD);
    label_end(scene->gpu, commands);
    commands_run(scene->gpu, commands);
    for (uint32_t i = 0; i < scene->model_count; i++)
        if (scene->blas[i].flags & ALLOW_COMPACTION)
            structure_compact(scene->gpu, &scene->blas[i], scene->models[i].name);
}

static Buffer upload_model_table(const Scene *scene) {
    struct {
        Material material;
        VkDeviceAddress vertices, indices;
    } table[MAX_MODELS];
    for (uint32_t i = 0; i < scene->model_count; i++) {
        table[i].material = scene->models[i].material;
        table[i].vertices = scene->models[i].vertices.address;
        table[i].indices = scene->models[i].indices.address;
    }
    return buffer_upload(scene->gpu, "models", table, scene->model_count * sizeof table[0],
                         VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
}

Scene *scene_create(const Gpu *gpu, const Options *options) {
    Scene *scene = allocate_zeroed(1, sizeof *scene);
    scene->gpu = gpu;
    scene->options = options;
    add_objects(scene);
    build_bottom_level(scene);
    for (uint32_t i = 0; i < scene->instance_count; i++)
        scene->instances[i].accelerationStructureReference =
            scene->blas[scene->instances[i].instanceCustomIndex].address;

    scene->model_table = upload_model_table(scene);
    scene->banner_staging = buffer_create(gpu, "banner staging", scene->models[scene->banner_model].vertices.size,
                                          VK_BUFFER_USAGE_TRANSFER_SRC_BIT, IN_HOST_MEMORY);
    scene->instance_buffer = buffer_create(gpu, "instances", scene->instance_count * sizeof scene->instances[0],
                                           BUILD_INPUT, IN_HOST_MEMORY);
    Geometry instances = instance_geometry(scene->instance_buffer.address, scene->instance_count);
    scene->tlas = structure_create(gpu, "scene", FAST_TRACE, &instances, 1);
    return scene;
}

static void wave_banner(Scene *scene, VkCommandBuffer commands, float seconds,
                        VkBuildAccelerationStructureModeKHR mode) {
    const Buffer *staging = &scene->banner_staging;
    Mesh banner = banner_at(scene, seconds);
    memcpy(staging->mapped, banner.vertices, staging->size);
    mesh_free(&banner);
    vkCmdCopyBuffer(commands, staging->handle, scene->models[scene->banner_model].vertices.handle, 1,
                    &(VkBufferCopy){.size = staging->size});
    full_barrier(commands);
    structures_build(scene->gpu, commands, &scene->blas[scene->banner_model], 1, mode);
}

void scene_update(Scene *scene, VkCommandBuffer commands, uint32_t frame) {
    const bool *mistakes = scene->options->mistakes;
    float seconds = (float)frame / FRAMES_PER_SECOND;
    label_begin(scene->gpu, commands, "update scene");

    if (mistakes[REFIT_DECAY]) wave_banner(scene, commands, seconds, MODE_UPDATE);
    else if (frame > 0) wave_banner(scene, commands, seconds, frame % REFITS_BETWEEN_BUILDS ? MODE_UPDATE : MODE_BUILD);

    if (mistakes[REDUNDANT_BUILD])
        for (int i = 0; i < REDUNDANT_BUILDS_PER_FRAME; i++)
            structures_build(scene->gpu, commands, &scene->blas[scene->boulder_model], 1, MODE_BUILD);

    scene->instances[scene->knot_instance].transform = knot_transform(seconds);
    memcpy(scene->instance_buffer.mapped, scene->instances, scene->instance_buffer.size);
    structures_build(scene->gpu, commands, &scene->tlas, 1, MODE_BUILD);
    label_end(scene->gpu, commands);
}

void scene_destroy(Scene *scene) {
    const Gpu *gpu = scene->gpu;
    structure_destroy(gpu, &scene->tlas);
    for (uint32_t i = 0; i < scene->model_count; i++) {
        structure_destroy(gpu, &scene->blas[i]);
        buffer_destroy(gpu, &scene->models[i].vertices);
        buffer_destroy(gpu, &scene->models[i].indices);
    }
    buffer_destroy(gpu, &scene->model_table);
    buffer_destroy(gpu, &scene->instance_buffer);
    buffer_destroy(gpu, &scene->banner_staging);
    free(scene);
}
