// The two ways to trace: a ray tracing pipeline, and a compute shader with queries. Each is made at its first
// use.

#include "runner.h"

#include "runner_shaders.h"

enum { RAYGEN, MISS, CLOSEST_HIT, ANY_HIT, INTERSECTION, STAGE_COUNT };
// An instance's record is its kind of geometry: 0 for triangles, 1 for boxes. The table starts at either pair.
enum { RAYGEN_GROUP, MISS_GROUP, TRIANGLE_GROUP, BOX_GROUP, PLAIN_TRIANGLE_GROUP, PLAIN_BOX_GROUP, GROUP_COUNT };
// A multiple of every alignment that a device may ask of a table or its records.
enum { RECORD_BYTES = 64 };

static VkPipelineLayout layout;
static VkPipeline ray_pipeline, query_pipeline;
static GpuBuffer table;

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

static VkStridedDeviceAddressRegionKHR records(uint32_t first, uint32_t count) {
  return (VkStridedDeviceAddressRegionKHR){ALIGN_UP(table.address, RECORD_BYTES) + first * RECORD_BYTES,
                                           RECORD_BYTES, count * RECORD_BYTES};
}

static void create_table(void) {
  uint8_t handles[GROUP_COUNT][RECORD_BYTES] = {0};
  for (uint32_t i = 0; i < GROUP_COUNT; i++)
    CHECK(vkGetRayTracingShaderGroupHandlesKHR, gpu.device, ray_pipeline, i, 1, RECORD_BYTES, handles[i]);
  table = create_buffer(sizeof handles + RECORD_BYTES, VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR,
                        VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  write_buffer(&table, records(0, 1).deviceAddress - table.address, (Blob){handles, sizeof handles});
}

static void create_ray_pipeline(void) {
  VkPipelineShaderStageCreateInfo stages[STAGE_COUNT] = {
      [RAYGEN] = STAGE(RAYGEN_BIT_KHR, launch_rgen),
      [MISS] = STAGE(MISS_BIT_KHR, miss_rmiss),
      [CLOSEST_HIT] = STAGE(CLOSEST_HIT_BIT_KHR, hit_rchit),
      [ANY_HIT] = STAGE(ANY_HIT_BIT_KHR, triangle_rahit),
      [INTERSECTION] = STAGE(INTERSECTION_BIT_KHR, box_rint),
  };
  const uint32_t none = VK_SHADER_UNUSED_KHR;
  VkRayTracingShaderGroupCreateInfoKHR groups[GROUP_COUNT] = {
      [RAYGEN_GROUP] = group(VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR, RAYGEN, none, none, none),
      [MISS_GROUP] = group(VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR, MISS, none, none, none),
      [TRIANGLE_GROUP] =
          group(VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR, none, CLOSEST_HIT, ANY_HIT, none),
      [BOX_GROUP] = group(VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR, none, CLOSEST_HIT, none,
                          INTERSECTION),
      [PLAIN_TRIANGLE_GROUP] =
          group(VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR, none, CLOSEST_HIT, none, none),
  };
  groups[PLAIN_BOX_GROUP] = groups[BOX_GROUP];
  VkRayTracingPipelineCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
                                            .stageCount = STAGE_COUNT,
                                            .pStages = stages,
                                            .groupCount = GROUP_COUNT,
                                            .pGroups = groups,
                                            .maxPipelineRayRecursionDepth = 1,
                                            .layout = layout};
  CHECK(vkCreateRayTracingPipelinesKHR, gpu.device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL,
        &ray_pipeline);
  for (uint32_t i = 0; i < STAGE_COUNT; i++) vkDestroyShaderModule(gpu.device, stages[i].module, NULL);
  create_table();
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
  if (!request->uses_queries && !ray_pipeline) create_ray_pipeline();

  begin_work();
  vkCmdPushConstants(gpu.commands, layout, constants.stageFlags, 0, constants.size, request->constants.data);
  if (request->uses_queries) {
    vkCmdBindPipeline(gpu.commands, VK_PIPELINE_BIND_POINT_COMPUTE, query_pipeline);
    vkCmdDispatch(gpu.commands, request->width, request->height, request->depth);
  } else {
    VkStridedDeviceAddressRegionKHR raygen = records(RAYGEN_GROUP, 1), miss = records(MISS_GROUP, 1),
                                    hit = records(request->has_any_hit ? TRIANGLE_GROUP : PLAIN_TRIANGLE_GROUP, 2), callable = {0};
    vkCmdBindPipeline(gpu.commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, ray_pipeline);
    vkCmdTraceRaysKHR(gpu.commands, &raygen, &miss, &hit, &callable, request->width, request->height,
                      request->depth);
  }
  PUT(reply, TraceReply, .ns = finish_work());
}

void destroy_pipelines(void) {
  if (!layout) return;
  destroy_buffer(&table);
  vkDestroyPipeline(gpu.device, ray_pipeline, NULL);
  vkDestroyPipeline(gpu.device, query_pipeline, NULL);
  vkDestroyPipelineLayout(gpu.device, layout, NULL);
}
