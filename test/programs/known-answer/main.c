// Traces a fixed script of rays through a small scene, and prints each with what the shaders saw as a line of JSON.
#include "known-answer.h"
#include "shaders.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RAYGEN, SKY, SHADOW, PLAIN, LAYERED, PROCEDURAL, ANY_HIT_ONLY };
enum { RECURSION_DEPTH = 3 };

static const ShaderGroup GROUPS[] = {
    [RAYGEN] = {.general = &launch_rgen},
    [SKY] = {.general = &sky_rmiss},
    [SHADOW] = {.general = &shadow_rmiss},
    [PLAIN] = {.closest_hit = &surface_rchit},
    [LAYERED] = {.closest_hit = &surface_rchit, .any_hit = &layers_rahit},
    [PROCEDURAL] = {.closest_hit = &surface_rchit, .intersection = &slab_rint},
    [ANY_HIT_ONLY] = {.any_hit = &layers_rahit},
};
static const Record MISS_RECORDS[] = {
    [MISS_SKY] = {SKY, 200},
    [MISS_SHADOW] = {SHADOW, 201},
    [MISS_NULL] = {NULL_GROUP, 0},
};
static const Record HIT_RECORDS[] = {
    [HIT_PLAIN] = {PLAIN, 100},      [HIT_OTHER] = {PLAIN, 101},             [HIT_LAYERS] = {LAYERED, 102},
    [HIT_BOXES] = {PROCEDURAL, 103}, [HIT_NO_CLOSEST] = {ANY_HIT_ONLY, 104}, [HIT_NULL] = {NULL_GROUP, 0},
};

static void print_rays(const Ray *rays, uint32_t count, const Scene *scene) {
    for (const Ray *ray = rays; ray < rays + count; ray++) {
        bool is_side = memcmp(ray->tlas_address, &scene->tlas[SIDE_TLAS].address, sizeof ray->tlas_address) == 0;
        printf("{\"dispatch\":%u,\"launch\":%u,\"parent\":%d,\"tlas\":\"%s\",", ray->dispatch, ray->launch, ray->parent,
               is_side ? "side" : "main");
        printf("\"flags\":%u,\"cullMask\":%u,\"sbtOffset\":%u,\"sbtStride\":%u,\"missIndex\":%u,", ray->flags,
               ray->cull_mask, ray->sbt_offset, ray->sbt_stride, ray->miss_index);
        printf("\"origin\":[%g,%g,%g],\"tMin\":%g,\"direction\":[%g,%g,%g],\"tMax\":%g,", ray->origin[0],
               ray->origin[1], ray->origin[2], ray->t_min, ray->direction[0], ray->direction[1], ray->direction[2],
               ray->t_max);
        if (ray->t > 0)
            printf("\"t\":%g,\"instance\":%u,\"customIndex\":%u,\"geometry\":%u,\"primitive\":%u,\"hitKind\":%u,",
                   ray->t, ray->instance, ray->custom_index, ray->geometry, ray->primitive, ray->hit_kind);
        printf("\"anyHitCount\":%u,\"record\":%u}\n", ray->any_hits, ray->record);
    }
    fflush(stdout);
}

static void trace_script(const Gpu *gpu, const Scene *scene, bool crash) {
    Script script = {0};
    script_write(&script, scene);
    Buffer rays =
        buffer_from(gpu, "script", script.rays, script.count * sizeof(Ray), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);

    const VkDescriptorType types[] = {VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
    Descriptors descriptors = descriptors_create(gpu, types, COUNT(types), sizeof(uint32_t));
    descriptors_set_structure(gpu, descriptors.set, 0, &scene->tlas[MAIN_TLAS]);
    descriptors_set_buffer(gpu, descriptors.set, 1, &rays);
    VkPipeline pipeline =
        ray_tracing_pipeline(gpu, "known answer", descriptors.layout, GROUPS, COUNT(GROUPS), RECURSION_DEPTH);
    BindingTableLayout layout = {
        .raygen_group = RAYGEN,
        .miss = {MISS_RECORDS, COUNT(MISS_RECORDS)},
        .hit = {HIT_RECORDS, COUNT(HIT_RECORDS)},
    };
    BindingTable table = binding_table_create(gpu, pipeline, &layout);

    static const struct {
        const char *label;
        VkExtent3D size;
        uint32_t hit_records;
    } dispatches[] = {{"all records", {5, 3, 2}, COUNT(HIT_RECORDS)}, {"no null hit record", {3, 1, 1}, HIT_NULL}};
    VkCommandBuffer commands = commands_begin(gpu);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline);
    descriptors_bind(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, &descriptors);
    label_begin(gpu, commands, "script");
    for (uint32_t i = 0; i < COUNT(dispatches); i++) {
        table.hit.size = dispatches[i].hit_records * table.hit.stride;
        label_begin(gpu, commands, dispatches[i].label);
        vkCmdPushConstants(commands, descriptors.layout, VK_SHADER_STAGE_ALL, 0, sizeof i, &i);
        trace_rays(gpu, commands, &table, dispatches[i].size);
        label_end(gpu, commands);
        full_barrier(commands);
    }
    label_end(gpu, commands);
    commands_run(gpu, commands);
    if (crash) abort();
    print_rays(rays.mapped, script.count, scene);

    buffer_destroy(gpu, &table.buffer);
    vkDestroyPipeline(gpu->device, pipeline, NULL);
    descriptors_destroy(gpu, &descriptors);
    buffer_destroy(gpu, &rays);
}

int main(int argc, char **argv) {
    bool crash = false, trace = true;
    int status = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--crash") == 0) crash = true;
        else if (strcmp(argv[i], "--no-trace") == 0) trace = false;
        else if (strcmp(argv[i], "--exit") == 0 && i + 1 < argc) status = atoi(argv[++i]);
        else fail("Usage: known-answer [--crash] [--no-trace] [--exit STATUS]");
    }
    Gpu gpu = gpu_create(&(GpuOptions){.name = "known-answer"});
    if (gpu.ray_tracing.maxRayRecursionDepth < RECURSION_DEPTH) {
        fprintf(stderr, "%s cannot recurse to depth %d.\n", gpu.properties.deviceName, RECURSION_DEPTH);
        return EXIT_UNSUPPORTED;
    }
    Scene scene = {0};
    scene_build(&gpu, &scene);
    if (trace) trace_script(&gpu, &scene, crash);
    scene_destroy(&gpu, &scene);
    gpu_destroy(&gpu);
    return status;
}
