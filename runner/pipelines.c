// The two ways to trace: a ray tracing pipeline, and a compute shader with queries. Each is made at its first
// use.

#include "runner.h"

#include "runner_shaders.h"

enum { RAYGEN, MISS, CLOSEST_HIT, FIRST_OPTIONAL_STAGE, MAX_STAGES = FIRST_OPTIONAL_STAGE + 2 };
// An instance's record is its kind of geometry: 0 for triangles, 1 for boxes.
enum { RAYGEN_GROUP, MISS_GROUP, TRIANGLE_GROUP, BOX_GROUP, GROUP_COUNT };
// A multiple of every alignment that a device may ask of a table or its records.
enum { RECORD_BYTES = 64 };

typedef struct {
  VkPipeline handle;
  GpuBuffer table;
} RayPipeline;

static VkPipelineLayout layout;
static VkPipeline query_pipeline;
// Without and with an any-hit shader, and an intersection shader. A driver may fit traversal to the whole pipeline.
static RayPipeline ray_pipelines[2][2];

static VkPipelineShaderStageCreateInfo create_stage(VkShaderStageFlagBits stage, const uint32_t *code,
                                                    size_t size) {
  VkShaderModuleCreateInfo module = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
  VkPipelineShaderStageCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage, .pName = "main"};
  CHECK(vkCreateShaderModule, gpu.device, &module, NULL, &info.module);
  return info;
}
#define STAGE(stage, code) create_stage(VK_SHADER_STAGE_##stage, code, sizeof code)

static VkRayTracingShaderGroupCreateInfoKHR group(VkRayTracingShaderGroupTypeKHR type, uint32_t general,
                                                  uint32_t closest_hit, uint32_t any_hit,
                                                  uint32_t intersection) {
  return (VkRayTracingShaderGroupCreateInfoKHR){
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
      .type = type,
      .generalShader = general,
      .closestHitShader = closest_hit,
      .anyHitShader = any_hit,
      .intersectionShader = intersection};
}

static VkStridedDeviceAddressRegionKHR records(const RayPipeline *pipeline, uint32_t first, uint32_t count) {
  VkDeviceAddress start = ALIGN_UP(pipeline->table.address, RECORD_BYTES);
  return (VkStridedDeviceAddressRegionKHR){start + first * RECORD_BYTES, RECORD_BYTES, count * RECORD_BYTES};
}

static void create_table(RayPipeline *pipeline, uint32_t group_count) {
  uint8_t handles[GROUP_COUNT][RECORD_BYTES] = {0};
  for (uint32_t i = 0; i < group_count; i++)
    CHECK(vkGetRayTracingShaderGroupHandlesKHR, gpu.device, pipeline->handle, i, 1, RECORD_BYTES, handles[i]);
  pipeline->table = create_buffer(sizeof handles + RECORD_BYTES, VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR,
                                  VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  write_buffer(&pipeline->table, records(pipeline, 0, 1).deviceAddress - pipeline->table.address,
               (Blob){handles, sizeof handles});
}

static void create_ray_pipeline(RayPipeline *pipeline, bool has_any_hit, bool has_intersection) {
  VkPipelineShaderStageCreateInfo stages[MAX_STAGES] = {
      [RAYGEN] = STAGE(RAYGEN_BIT_KHR, launch_rgen),
      [MISS] = STAGE(MISS_BIT_KHR, miss_rmiss),
      [CLOSEST_HIT] = STAGE(CLOSEST_HIT_BIT_KHR, hit_rchit),
  };
  const uint32_t none = VK_SHADER_UNUSED_KHR;
  uint32_t stage_count = FIRST_OPTIONAL_STAGE;
  uint32_t any_hit = has_any_hit ? stage_count++ : none, intersection = has_intersection ? stage_count++ : none;
  if (has_any_hit) stages[any_hit] = STAGE(ANY_HIT_BIT_KHR, triangle_rahit);
  if (has_intersection) stages[intersection] = STAGE(INTERSECTION_BIT_KHR, box_rint);
  VkRayTracingShaderGroupCreateInfoKHR groups[GROUP_COUNT] = {
      [RAYGEN_GROUP] = group(VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR, RAYGEN, none, none, none),
      [MISS_GROUP] = group(VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR, MISS, none, none, none),
      [TRIANGLE_GROUP] =
          group(VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR, none, CLOSEST_HIT, any_hit, none),
      [BOX_GROUP] = group(VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR, none, CLOSEST_HIT, none,
                          intersection),
  };
  VkRayTracingPipelineCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
                                            .stageCount = stage_count,
                                            .pStages = stages,
                                            .groupCount = has_intersection ? GROUP_COUNT : BOX_GROUP,
                                            .pGroups = groups,
                                            .maxPipelineRayRecursionDepth = 1,
                                            .layout = layout};
  CHECK(vkCreateRayTracingPipelinesKHR, gpu.device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL,
        &pipeline->handle);
  for (uint32_t i = 0; i < stage_count; i++) vkDestroyShaderModule(gpu.device, stages[i].module, NULL);
  create_table(pipeline, info.groupCount);
}

static void create_query_pipeline(void) {
  VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                      .stage = STAGE(COMPUTE_BIT, query_comp),
                                      .layout = layout};
  CHECK(vkCreateComputePipelines, gpu.device, VK_NULL_HANDLE, 1, &info, NULL, &query_pipeline);
  vkDestroyShaderModule(gpu.device, info.stage.module, NULL);
}

void on_trace(const TraceRequest *request) {
  VkPushConstantRange constants = {VK_SHADER_STAGE_ALL, 0, (uint32_t)request->constants.size};
  VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                     .pushConstantRangeCount = 1,
                                     .pPushConstantRanges = &constants};
  if (!layout) CHECK(vkCreatePipelineLayout, gpu.device, &info, NULL, &layout);
  if (request->uses_queries && !query_pipeline) create_query_pipeline();
  RayPipeline *pipeline = &ray_pipelines[request->has_any_hit][request->has_intersection];
  if (!request->uses_queries && !pipeline->handle)
    create_ray_pipeline(pipeline, request->has_any_hit, request->has_intersection);

  begin_work();
  vkCmdPushConstants(gpu.commands, layout, constants.stageFlags, 0, constants.size, request->constants.data);
  if (request->uses_queries) {
    vkCmdBindPipeline(gpu.commands, VK_PIPELINE_BIND_POINT_COMPUTE, query_pipeline);
    vkCmdDispatch(gpu.commands, request->width, request->height, request->depth);
  } else {
    VkStridedDeviceAddressRegionKHR raygen = records(pipeline, RAYGEN_GROUP, 1),
                                    miss = records(pipeline, MISS_GROUP, 1),
                                    hit = records(pipeline, TRIANGLE_GROUP, 1 + request->has_intersection),
                                    callable = {0};
    vkCmdBindPipeline(gpu.commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline->handle);
    vkCmdTraceRaysKHR(gpu.commands, &raygen, &miss, &hit, &callable, request->width, request->height,
                      request->depth);
  }
  PUT(reply, TraceReply, .ns = finish_work());
}

void destroy_pipelines(void) {
  if (!layout) return;
  for (int i = 0; i < 4; i++) {
    RayPipeline *pipeline = &ray_pipelines[i / 2][i % 2];
    if (!pipeline->handle) continue;
    destroy_buffer(&pipeline->table);
    vkDestroyPipeline(gpu.device, pipeline->handle, NULL);
  }
  vkDestroyPipeline(gpu.device, query_pipeline, NULL);
  vkDestroyPipelineLayout(gpu.device, layout, NULL);
}
