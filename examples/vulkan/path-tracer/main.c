// A small path tracer that needs no display. See ../README.md.
#include "scene.h"
#include "shaders.h"

#include <stdio.h>
#include <string.h>

enum { CAMERA, SKY, SHADOW, MESH, SPHERE };
enum { BEFORE_BUILDS, BEFORE_TRACE, AFTER_TRACE, TIMESTAMP_COUNT };
enum { TEXEL_BYTES = 16, PIXEL_BYTES = 4, WORKGROUP_SIDE = 8 };

// Matches `Settings` in shaders/settings.glsl.
typedef struct {
    uint32_t width, height, samples, bounces;
    float shadow_offset, shadow_t_min;
    uint32_t slow_turns, slow_model, slow_hashes;
    float zero;
} Settings;

typedef struct {
    Descriptors descriptors;
    VkPipeline pipeline, develop;
    BindingTable table;
    Buffer film, pixels;
    VkQueryPool timestamps;
} Renderer;

static void create_tracing_pipeline(const Gpu *gpu, Renderer *renderer, const Options *options) {
    SlowPart slow = options->slow;
    const Shader *camera = slow == SLOW_RAYGEN ? &camera_rgen_SLOW : &camera_rgen;
    const ShaderGroup groups[] = {
        [CAMERA] = {.general = options->hit_objects ? &camera_rgen_HIT_OBJECTS : camera},
        [SKY] = {.general = slow == SLOW_MISS ? &sky_rmiss_SLOW : &sky_rmiss},
        [SHADOW] = {.general = &shadow_rmiss},
        [MESH] = {.closest_hit = slow == SLOW_CLOSEST_HIT || slow == SLOW_MATERIAL ? &mesh_rchit_SLOW : &mesh_rchit,
                  .any_hit = slow == SLOW_ANY_HIT ? &cutout_rahit_SLOW : &cutout_rahit},
        [SPHERE] = {.closest_hit = slow == SLOW_RARE_HIT ? &sphere_rchit_SLOW : &sphere_rchit,
                    .intersection = slow == SLOW_INTERSECTION ? &sphere_rint_SLOW : &sphere_rint},
    };
    static const Record misses[] = {{.group = SKY}, {.group = SHADOW}};
    static const Record hits[] = {[TRIANGLE_RECORD] = {.group = MESH}, [SPHERE_RECORD] = {.group = SPHERE}};
    renderer->pipeline =
        ray_tracing_pipeline(gpu, "path tracer", renderer->descriptors.layout, groups, COUNT(groups), 1);
    BindingTableLayout layout = {.raygen_group = CAMERA, .miss = {misses, COUNT(misses)}, .hit = {hits, COUNT(hits)}};
    renderer->table = binding_table_create(gpu, renderer->pipeline, &layout);
}

static Renderer renderer_create(const Gpu *gpu, const Scene *scene, const Options *options) {
    static const VkDescriptorType types[] = {VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR,
                                             VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                             VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};

    VkDeviceSize pixel_count = options->width * options->height;
    Renderer renderer = {
        .descriptors = descriptors_create(gpu, types, COUNT(types), sizeof(Settings)),
        .film =
            buffer_create(gpu, "film", pixel_count * TEXEL_BYTES, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, IN_DEVICE_MEMORY),
        .pixels =
            buffer_create(gpu, "pixels", pixel_count * PIXEL_BYTES,
                          VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT, IN_DEVICE_MEMORY),
    };
    descriptors_set_structure(gpu, renderer.descriptors.set, 0, &scene->tlas);
    descriptors_set_buffer(gpu, renderer.descriptors.set, 1, &scene->model_table);
    descriptors_set_buffer(gpu, renderer.descriptors.set, 2, &renderer.film);
    descriptors_set_buffer(gpu, renderer.descriptors.set, 3, &renderer.pixels);
    renderer.develop = compute_pipeline(gpu, "develop", renderer.descriptors.layout, &develop_comp);
    if (options->queries) {
        const Shader *shader = options->slow == NOTHING_SLOW ? &queries_comp : &queries_comp_SLOW;
        renderer.pipeline = compute_pipeline(gpu, "path tracer", renderer.descriptors.layout, shader);
    } else {
        create_tracing_pipeline(gpu, &renderer, options);
    }

    VkQueryPoolCreateInfo timestamps = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = TIMESTAMP_COUNT,
    };
    CHECK(vkCreateQueryPool(gpu->device, &timestamps, NULL, &renderer.timestamps));
    return renderer;
}

static void renderer_destroy(const Gpu *gpu, Renderer *renderer) {
    vkDestroyQueryPool(gpu->device, renderer->timestamps, NULL);
    if (renderer->table.buffer.handle) buffer_destroy(gpu, &renderer->table.buffer);
    vkDestroyPipeline(gpu->device, renderer->pipeline, NULL);
    vkDestroyPipeline(gpu->device, renderer->develop, NULL);
    buffer_destroy(gpu, &renderer->film);
    buffer_destroy(gpu, &renderer->pixels);
    descriptors_destroy(gpu, &renderer->descriptors);
}

// The model whose triangles take the planted loop. All ones stands for every model.
static uint32_t slow_model(const Scene *scene) {
    for (uint32_t model = 0; scene->options->slow == SLOW_MATERIAL && model < scene->model_count; model++)
        if (strcmp(scene->models[model].name, "urn") == 0) return model;
    return UINT32_MAX;
}

static void dispatch_over_pixels(VkCommandBuffer commands, const Options *options) {
    vkCmdDispatch(commands, align_up(options->width, WORKGROUP_SIDE) / WORKGROUP_SIDE,
                  align_up(options->height, WORKGROUP_SIDE) / WORKGROUP_SIDE, 1);
}

static void render_frame(const Gpu *gpu, const Renderer *renderer, Scene *scene, uint32_t frame) {
    const Options *options = scene->options;
    VkCommandBuffer commands = commands_begin(gpu);
    vkCmdResetQueryPool(commands, renderer->timestamps, 0, TIMESTAMP_COUNT);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, renderer->timestamps, BEFORE_BUILDS);
    scene_update(scene, commands, frame);

    label_begin(gpu, commands, "path trace");
    VkPipelineBindPoint point =
        options->queries ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR;
    vkCmdBindPipeline(commands, point, renderer->pipeline);
    descriptors_bind(commands, point, &renderer->descriptors);
    Settings settings = {
        .width = options->width,
        .height = options->height,
        .samples = options->samples,
        .bounces = options->bounces,
        .shadow_offset = options->bugs[SHADOW_ACNE] ? 0 : 1e-3f,
        .shadow_t_min = options->bugs[LIGHT_LEAK] ? 1 : 0,
        .slow_turns = options->slow_turns,
        .slow_model = slow_model(scene),
        .slow_hashes = options->hashes,
    };
    vkCmdPushConstants(commands, renderer->descriptors.layout, VK_SHADER_STAGE_ALL, 0, sizeof settings, &settings);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, renderer->timestamps, BEFORE_TRACE);
    if (options->queries) dispatch_over_pixels(commands, options);
    else trace_rays(gpu, commands, &renderer->table, (VkExtent3D){options->width, options->height, 1});
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, renderer->timestamps, AFTER_TRACE);
    label_end(gpu, commands);
    full_barrier(commands);

    label_begin(gpu, commands, "filter and tone map");
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, renderer->develop);
    descriptors_bind(commands, VK_PIPELINE_BIND_POINT_COMPUTE, &renderer->descriptors);
    dispatch_over_pixels(commands, options);
    label_end(gpu, commands);
    commands_run(gpu, commands);
}

static void print_frame_times(const Gpu *gpu, const Renderer *renderer, uint32_t frame) {
    uint64_t ticks[TIMESTAMP_COUNT];
    CHECK(vkGetQueryPoolResults(gpu->device, renderer->timestamps, 0, TIMESTAMP_COUNT, sizeof ticks, ticks,
                                sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    double tick_ns = gpu->properties.limits.timestampPeriod;
    printf("%s\n  {\"buildNs\": %.0f, \"traceNs\": %.0f}", frame > 0 ? "," : "",
           tick_ns * (ticks[BEFORE_TRACE] - ticks[BEFORE_BUILDS]),
           tick_ns * (ticks[AFTER_TRACE] - ticks[BEFORE_TRACE]));
}

static void save_picture(const Gpu *gpu, const Buffer *pixels, const Options *options) {
    Buffer copy = buffer_create(gpu, "read-back", pixels->size, VK_BUFFER_USAGE_TRANSFER_DST_BIT, IN_HOST_MEMORY);
    VkCommandBuffer commands = commands_begin(gpu);
    vkCmdCopyBuffer(commands, pixels->handle, copy.handle, 1, &(VkBufferCopy){.size = pixels->size});
    commands_run(gpu, commands);
    write_png(options->output, copy.mapped, options->width, options->height);
    buffer_destroy(gpu, &copy);
}

static Gpu open_gpu(const Options *options) {
    VkPhysicalDeviceRayQueryFeaturesKHR queries = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR,
                                                   .rayQuery = VK_TRUE};
    VkPhysicalDeviceRayTracingInvocationReorderFeaturesNV reorder = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_INVOCATION_REORDER_FEATURES_NV,
        .rayTracingInvocationReorder = VK_TRUE};
    GpuOptions wanted = {.name = "path-tracer", .presents = options->present};
    if (options->queries) {
        wanted.extensions[0] = VK_KHR_RAY_QUERY_EXTENSION_NAME;
        wanted.more_features = &queries;
    } else if (options->hit_objects) {
        wanted.extensions[0] = VK_NV_RAY_TRACING_INVOCATION_REORDER_EXTENSION_NAME;
        wanted.more_features = &reorder;
    }
    return gpu_create(&wanted);
}

int main(int argc, char **argv) {
    Options options = parse_options(argc, argv);
    Gpu gpu = open_gpu(&options);
    Scene *scene = scene_create(&gpu, &options);
    Renderer renderer = renderer_create(&gpu, scene, &options);
    Swapchain swapchain = {0};
    if (options.present) swapchain = swapchain_create(&gpu, (VkExtent2D){options.width, options.height});

    if (options.times)
        printf("{\"device\": \"%s\", \"triangleCount\": %u, \"frames\": [", gpu.properties.deviceName,
               scene->triangle_count);
    for (uint32_t frame = 0; frame < options.frames; frame++) {
        render_frame(&gpu, &renderer, scene, frame);
        if (options.times) print_frame_times(&gpu, &renderer, frame);
        if (options.present) swapchain_present(&gpu, &swapchain, &renderer.pixels);
    }
    if (options.times) puts("\n]}");
    save_picture(&gpu, &renderer.pixels, &options);

    if (options.present) swapchain_destroy(&gpu, &swapchain);
    renderer_destroy(&gpu, &renderer);
    scene_destroy(scene);
    gpu_destroy(&gpu);
    return 0;
}
