// Pipelines and drivers that fail. Each case also traces rays that must still be recorded.
#include "zoo.h"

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

// Shadow rays that hit leave their slots as they were, for the miss shader of the next trace to find.
static void refused_raygen(Zoo *zoo) {
  const Shader *const raygens[] = {&shadow_rgen, &deep_rgen, &trace_rgen};
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  for (uint32_t slot = A; slot <= C; slot++) {
    zoo_use_groups(zoo, (ShaderGroup[]){{.general = raygens[slot]}, USUAL_GROUPS[1], USUAL_GROUPS[2]});
    zoo_bind(zoo, commands);
    zoo_trace(zoo, commands, slot);
  }
  commands_run(&zoo->gpu, commands);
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

static void trace_once(Zoo *zoo) {
  zoo_trace_now(zoo, B);
}

// Trimming a pool is the mock's cue to fail.
static void trace_and_cue(Zoo *zoo) {
  zoo_trace_now(zoo, B);
  zoo_report(zoo);
  vkTrimCommandPool(zoo->gpu.device, zoo->gpu.pool, 0);
}

static void trace_after_cue(Zoo *zoo) {
  trace_and_cue(zoo);
  zoo_trace_now(zoo, A);
}

static void fence_after_cue(Zoo *zoo) {
  trace_and_cue(zoo);
  VkFence fence;
  CHECK(vkCreateFence(zoo->gpu.device, &(VkFenceCreateInfo){STYPE(FENCE_CREATE_INFO)}, NULL, &fence));
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, A);
  zoo_end(commands);
  VkSubmitInfo info = {STYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(zoo->gpu.queues[0], 1, &info, OWN(zoo, vkDestroyFence, fence)));
}

// The mock has room for this or for a ray buffer, and not for both.
static void tight_memory(Zoo *zoo) {
  zoo_trace_now(zoo, B);
  VkMemoryAllocateInfo info = {STYPE(MEMORY_ALLOCATE_INFO), .allocationSize = 64 << 20};
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(zoo->gpu.device, &info, NULL, &memory));
  OWN(zoo, vkFreeMemory, memory);
  zoo_trace_now(zoo, A);
}

const Case fault_cases[] = {
    {"refused-by-rewriter", refused_by_rewriter, BY_QUERY, .own_pipeline = true},
    {"refused-raygen", refused_raygen, BY_PIPELINE, .own_pipeline = true},
    {"refused-by-driver", refused_by_driver, BY_QUERY, .own_pipeline = true},
    {"device-group", .run = device_group},
    {"device-lost", .run = trace_after_cue},
    {"no-spare-queue", .run = trace_once},
    {"refused-download", .run = trace_after_cue},
    {"refused-fence", .run = fence_after_cue},
    {"tight-memory", .run = tight_memory},
    {0},
};
