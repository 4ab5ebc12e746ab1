// What a capture cannot record, and drivers that fail. Each case also traces rays that must still be
// recorded.
#include "zoo.h"

enum { SERIALISED_BYTES = 1 << 16, SERIALISED_ALIGNMENT = 256 };

static void deserialised(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  Buffer bytes =
      zoo_own_buffer(zoo, buffer_create(gpu, "serialised", SERIALISED_BYTES,
                                        BUILD_INPUT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, IN_DEVICE_MEMORY));
  VkDeviceAddress address = align_up(bytes.address, SERIALISED_ALIGNMENT);
  VkCopyAccelerationStructureToMemoryInfoKHR save = {
      STYPE(COPY_ACCELERATION_STRUCTURE_TO_MEMORY_INFO_KHR), .src = zoo->wall.handle,
      .dst.deviceAddress = address, .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_SERIALIZE_KHR};
  Geometry geometry = {zoo->wall.geometries[0], zoo->wall.ranges[0]};
  Structure loaded = structure_create(gpu, "loaded", ALLOW_COMPACTION, &geometry, 1);
  VkCopyMemoryToAccelerationStructureInfoKHR load = {
      STYPE(COPY_MEMORY_TO_ACCELERATION_STRUCTURE_INFO_KHR), .src.deviceAddress = address,
      .dst = loaded.handle, .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_DESERIALIZE_KHR};
  VkCommandBuffer commands = zoo_begin(zoo);
  EXT(gpu, vkCmdCopyAccelerationStructureToMemoryKHR)(commands, &save);
  full_barrier(commands);
  EXT(gpu, vkCmdCopyMemoryToAccelerationStructureKHR)(commands, &load);
  full_barrier(commands);
  zoo_trace(zoo, commands, B);
  commands_run(gpu, commands);
  structure_destroy(gpu, &loaded);
}

static void shader_object(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  VkShaderCreateInfoEXT info = {STYPE(SHADER_CREATE_INFO_EXT),
                                .stage = query_comp.stage,
                                .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT,
                                .codeSize = query_comp.size,
                                .pCode = query_comp.words,
                                .pName = "main",
                                .setLayoutCount = 1,
                                .pSetLayouts = &zoo->set_layout,
                                .pushConstantRangeCount = 1,
                                .pPushConstantRanges =
                                    &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, sizeof(Arguments)}};
  VkShaderEXT shader;
  CHECK(EXT(gpu, vkCreateShadersEXT)(gpu->device, 1, &info, NULL, &shader));
  OWN(zoo, EXT(gpu, vkDestroyShaderEXT), shader);
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, B);
  EXT(gpu, vkCmdBindShadersEXT)(commands, 1, &info.stage, &shader);
  zoo_trace(zoo, commands, A);
  commands_run(gpu, commands);
}

// Creates both in one call. The first traces scene "a", and the second "b".
static void trace_with_pair(Zoo *zoo, const VkComputePipelineCreateInfo infos[2]) {
  VkPipeline pipelines[2];
  CHECK(vkCreateComputePipelines(zoo->gpu.device, VK_NULL_HANDLE, 2, infos, NULL, pipelines));
  for (uint32_t slot = A; slot <= B; slot++) {
    zoo_use_pipeline(zoo, pipelines[slot]);
    zoo_trace_now(zoo, slot);
  }
}

static void refused_by_rewriter(Zoo *zoo) {
  trace_with_pair(zoo, (VkComputePipelineCreateInfo[]){zoo_compute_info(zoo, &deep_comp),
                                                       zoo_compute_info(zoo, &query_comp)});
}

// The mock refuses the instrumented shaders of the pipeline that is not to be optimised.
static void refused_by_driver(Zoo *zoo) {
  VkComputePipelineCreateInfo usual = zoo_compute_info(zoo, &query_comp), infos[] = {usual, usual};
  infos[0].flags |= VK_PIPELINE_CREATE_DISABLE_OPTIMIZATION_BIT | VK_PIPELINE_CREATE_ALLOW_DERIVATIVES_BIT;
  infos[1].flags |= VK_PIPELINE_CREATE_DERIVATIVE_BIT;
  infos[1].basePipelineIndex = 0;
  trace_with_pair(zoo, infos);
}

static void device_group(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, A);
  zoo_end(commands);
  VkDeviceGroupSubmitInfo group = {STYPE(DEVICE_GROUP_SUBMIT_INFO), .commandBufferCount = 1,
                                   .pCommandBufferDeviceMasks = &(uint32_t){1}};
  VkSubmitInfo info = {STYPE(SUBMIT_INFO), .pNext = &group, .commandBufferCount = 1,
                       .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(zoo->gpu.queues[0], 1, &info, VK_NULL_HANDLE));
  zoo_trace_now(zoo, B);
}

static void one_trace(Zoo *zoo) {
  zoo_trace_now(zoo, B);
}

// Trimming a pool is the mock's cue to lose the device.
static void device_lost(Zoo *zoo) {
  zoo_trace_now(zoo, B);
  zoo_report(zoo);
  vkTrimCommandPool(zoo->gpu.device, zoo->gpu.pool, 0);
  zoo_trace_now(zoo, A);
}

static VkPhysicalDeviceShaderObjectFeaturesEXT object_features = {
    STYPE(PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT), .shaderObject = VK_TRUE};

const Case fault_cases[] = {
    {"deserialised", .run = deserialised},
    {"shader-object", shader_object, BY_QUERY, .extensions = {VK_EXT_SHADER_OBJECT_EXTENSION_NAME},
     .features = &object_features},
    {"refused-by-rewriter", refused_by_rewriter, BY_QUERY, .own_pipeline = true},
    {"refused-by-driver", refused_by_driver, BY_QUERY, .own_pipeline = true},
    {"device-group", .run = device_group},
    {"generated-commands", one_trace,
     .extensions = {VK_EXT_DEVICE_GENERATED_COMMANDS_EXTENSION_NAME, VK_KHR_MAINTENANCE_5_EXTENSION_NAME}},
    {"device-lost", .run = device_lost},
    {0},
};
