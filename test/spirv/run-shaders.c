// Runs instrumented shaders on a fixed scene, without the layer, and hands back the memory that they wrote.
//
//   run-shaders MEMORY WIDTH HEIGHT DEPTH SHADER...
//
// The shaders are one compute shader; vertex and fragment; or ray generation, miss, closest-hit, any-hit,
// intersection and perhaps a callable one. MEMORY holds the control block and then a ray buffer. The three addresses
// in that block are relative to its start.
#include "common.h"

#include <stdio.h>
#include <stdlib.h>

// The control address that the tests bake in. It is replaced by the real one.
#define PLACEHOLDER 0x76543210fedcba90ull

enum { MAX_FILE_BYTES = 1 << 23, TLAS_ARRAY_LENGTH = 4 };

static size_t read_file(const char *path, void *bytes) {
    FILE *file = fopen(path, "rb");
    if (!file) fail("Cannot read %s.", path);
    size_t size = fread(bytes, 1, MAX_FILE_BYTES, file);
    fclose(file);
    return size;
}

static Shader read_shader(const char *path, VkShaderStageFlagBits stage, VkDeviceAddress control) {
    uint32_t *words = allocate_zeroed(MAX_FILE_BYTES, 1);
    size_t size = read_file(path, words);
    for (uint32_t *word = words; word < words + size / 4; word++) {
        if (*word == (uint32_t)PLACEHOLDER) *word = (uint32_t)control;
        else if (*word == PLACEHOLDER >> 32) *word = (uint32_t)(control >> 32);
    }
    return (Shader){path, stage, words, size};
}

static VkDeviceAddress upload(const Gpu *gpu, const void *data, size_t size) {
    return buffer_from(gpu, "input", data, size, BUILD_INPUT).address;
}

static Structure build(const Gpu *gpu, const Geometry *geometries, uint32_t count) {
    Structure structure = structure_create(gpu, "structure", FAST_TRACE, geometries, count);
    VkCommandBuffer commands = commands_begin(gpu);
    structures_build(gpu, commands, &structure, 1, MODE_BUILD);
    commands_run(gpu, commands);
    return structure;
}

// Along x: an opaque triangle at z = 1, a translucent one that is wound the other way at z = 2, and a box from z = 3.
static Structure build_scene(const Gpu *gpu) {
    const float opaque[][3] = {{0, 0, 1}, {0, 1, 1}, {1, 0, 1}};
    const float translucent[][3] = {{-9, 0, 2}, {-8, 0, 2}, {-9, 1, 2}, {1, 0, 2}, {2, 0, 2}, {1, 1, 2}};
    const VkAabbPositionsKHR box = {2, 0, 3, 3, 1, 4};
    Geometry triangles[] = {triangle_geometry(upload(gpu, opaque, sizeof opaque), 3, 0, 1),
                            triangle_geometry(upload(gpu, translucent, sizeof translucent), 6, 0, 2)};
    triangles[1].info.flags = VK_GEOMETRY_NO_DUPLICATE_ANY_HIT_INVOCATION_BIT_KHR;
    Geometry boxes = box_geometry(upload(gpu, &box, sizeof box), 1);
    const VkTransformMatrixKHR identity = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    const VkAccelerationStructureInstanceKHR instances[] = {
        {identity, 70, 0xff, 1, 0, build(gpu, &boxes, 1).address},
        {identity, 71, 0xff, 0, 0, build(gpu, triangles, 2).address},
    };
    Geometry top = instance_geometry(upload(gpu, instances, sizeof instances), 2);
    return build(gpu, &top, 1);
}

// The TLAS is at binding 0, in every element of binding 1, and by address in the push constants.
static VkPipelineLayout bind_scene(const Gpu *gpu, VkCommandBuffer commands, VkPipelineBindPoint point, Structure tlas) {
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR;
    const VkDescriptorSetLayoutBinding bindings[] = {{0, type, 1, VK_SHADER_STAGE_ALL, NULL},
                                                     {1, type, TLAS_ARRAY_LENGTH, VK_SHADER_STAGE_ALL, NULL}};
    VkDescriptorSetLayoutCreateInfo set_info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL,
                                                VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, 2, bindings};
    VkDescriptorSetLayout set_layout;
    CHECK(vkCreateDescriptorSetLayout(gpu->device, &set_info, NULL, &set_layout));
    VkPushConstantRange range = {VK_SHADER_STAGE_ALL, 0, sizeof tlas.address};
    VkPipelineLayoutCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set_layout, 1, &range};
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(gpu->device, &info, NULL, &layout));

    const VkAccelerationStructureKHR handles[TLAS_ARRAY_LENGTH] = {tlas.handle, tlas.handle, tlas.handle, tlas.handle};
    for (uint32_t i = 0; i < COUNT(bindings); i++) {
        VkWriteDescriptorSetAccelerationStructureKHR structures = {
            VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR, NULL, bindings[i].descriptorCount, handles};
        VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, &structures, .dstBinding = i,
                                      .descriptorCount = bindings[i].descriptorCount, .descriptorType = type};
        EXT(gpu, vkCmdPushDescriptorSetKHR)(commands, point, layout, 0, 1, &write);
    }
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_ALL, 0, sizeof tlas.address, &tlas.address);
    return layout;
}

typedef struct {
    const Gpu *gpu;
    VkCommandBuffer commands;
    Structure tlas;
    VkExtent3D size;
    VkDeviceAddress control;
    char **paths;
} Job;

static void dispatch(Job job) {
    Shader shader = read_shader(job.paths[0], VK_SHADER_STAGE_COMPUTE_BIT, job.control);
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = shader_stage(job.gpu, &shader),
        .layout = bind_scene(job.gpu, job.commands, VK_PIPELINE_BIND_POINT_COMPUTE, job.tlas)};
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(job.gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkCmdBindPipeline(job.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(job.commands, job.size.width, job.size.height, job.size.depth);
}

static void draw(Job job) {
    Shader vertex = read_shader(job.paths[0], VK_SHADER_STAGE_VERTEX_BIT, job.control);
    Shader fragment = read_shader(job.paths[1], VK_SHADER_STAGE_FRAGMENT_BIT, job.control);
    VkRect2D area = {{0, 0}, {job.size.width, job.size.height}};
    VkViewport viewport = {0, 0, (float)job.size.width, (float)job.size.height, 0, 1};
    VkGraphicsPipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = 2,
        .pStages = (VkPipelineShaderStageCreateInfo[]){shader_stage(job.gpu, &vertex), shader_stage(job.gpu, &fragment)},
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                                                      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                               NULL, 0, 1, &viewport, 1, &area},
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){
            VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1},
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){
            VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
        .layout = bind_scene(job.gpu, job.commands, VK_PIPELINE_BIND_POINT_GRAPHICS, job.tlas),
    };
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(job.gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkCmdBindPipeline(job.commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdBeginRendering(job.commands, &(VkRenderingInfo){VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea = area, .layerCount = 1});
    vkCmdDraw(job.commands, 3, 1, 0, 0);
    vkCmdEndRendering(job.commands);
}

static void trace(Job job) {
    Shader raygen = read_shader(job.paths[0], VK_SHADER_STAGE_RAYGEN_BIT_KHR, job.control);
    Shader miss = read_shader(job.paths[1], VK_SHADER_STAGE_MISS_BIT_KHR, job.control);
    Shader closest_hit = read_shader(job.paths[2], VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR, job.control);
    Shader any_hit = read_shader(job.paths[3], VK_SHADER_STAGE_ANY_HIT_BIT_KHR, job.control);
    Shader intersection = read_shader(job.paths[4], VK_SHADER_STAGE_INTERSECTION_BIT_KHR, job.control);
    Shader callable = job.paths[5] ? read_shader(job.paths[5], VK_SHADER_STAGE_CALLABLE_BIT_KHR, job.control) : miss;
    const ShaderGroup groups[] = {{.general = &raygen},
                                  {.general = &miss},
                                  {.closest_hit = &closest_hit, .any_hit = &any_hit},
                                  {.closest_hit = &closest_hit, .any_hit = &any_hit, .intersection = &intersection},
                                  {.general = &callable}};
    VkPipelineLayout layout = bind_scene(job.gpu, job.commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, job.tlas);
    VkPipeline pipeline = ray_tracing_pipeline(job.gpu, "pipeline", layout, groups, COUNT(groups), 2);
    BindingTableLayout records = {.miss = {(Record[]){{1, 0}, {1, 0}}, 2},
                                  .hit = {(Record[]){{2, 0}, {3, 0}}, 2},
                                  .callable = {(Record[]){{4, 0}}, job.paths[5] != NULL}};
    BindingTable table = binding_table_create(job.gpu, pipeline, &records);
    vkCmdBindPipeline(job.commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline);
    trace_rays(job.gpu, job.commands, &table, job.size);
}

int main(int argc, char **argv) {
    if (argc < 6) fail("Usage: run-shaders MEMORY WIDTH HEIGHT DEPTH SHADER...");
    VkPhysicalDeviceShaderClockFeaturesKHR clock = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR,
                                                    .shaderSubgroupClock = VK_TRUE};
    VkPhysicalDeviceRayQueryFeaturesKHR queries = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR, &clock, VK_TRUE};
    Gpu gpu = gpu_create(&(GpuOptions){
        .name = "run-shaders",
        .extensions = {VK_KHR_RAY_QUERY_EXTENSION_NAME, VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
                       VK_KHR_SHADER_CLOCK_EXTENSION_NAME},
        .features = {.fragmentStoresAndAtomics = VK_TRUE, .shaderInt64 = VK_TRUE},
        .vulkan12 = {.vulkanMemoryModel = VK_TRUE, .vulkanMemoryModelDeviceScope = VK_TRUE},
        .vulkan13 = {.dynamicRendering = VK_TRUE, .shaderDemoteToHelperInvocation = VK_TRUE},
        .more_features = &queries,
    });
    Buffer memory = buffer_create(&gpu, "memory", MAX_FILE_BYTES, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, IN_HOST_MEMORY);
    size_t size = read_file(argv[1], memory.mapped);
    uint64_t(*regions)[2] = memory.mapped;
    for (int i = 0; i < 3 && regions[i][0]; i++) regions[i][0] += memory.address;

    Structure tlas = build_scene(&gpu);
    Job job = {&gpu, commands_begin(&gpu), tlas, {atoi(argv[2]), atoi(argv[3]), atoi(argv[4])}, memory.address, argv + 5};
    if (argc == 6) dispatch(job);
    else if (argc == 7) draw(job);
    else trace(job);
    full_barrier(job.commands);
    commands_run(&gpu, job.commands);

    FILE *file = fopen(argv[1], "wb");
    if (!file || fwrite(memory.mapped, 1, size, file) != size || fclose(file)) fail("Cannot write %s.", argv[1]);
    printf("TLAS at 0x%llx\n", (unsigned long long)tlas.address);
}
