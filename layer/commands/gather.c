// Instances given as an array of pointers, which only a shader can follow.

#include "commands/recording.h"

#include "generated/gather.h"

enum { GATHER_GROUPS = 256 };

static VkPipeline create_gather_pipeline(Device *device, const uint32_t arguments[5]) {
  VkSpecializationMapEntry entries[5];
  for (uint32_t i = 0; i < COUNT_OF(entries); i++) entries[i] = (VkSpecializationMapEntry){i, i * 4, 4};
  VkSpecializationInfo constants = {COUNT_OF(entries), entries, COUNT_OF(entries) * 4, arguments};
  VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = sizeof gather_code,
                                   .pCode = gather_code};
  VkPipelineLayoutCreateInfo no_bindings = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main",
                .pSpecializationInfo = &constants},
  };
  // The layout must outlive the recording on drivers without maintenance4, so the device keeps it.
  pthread_mutex_lock(&device->lock);
  if (!device->empty_layout)
    device->vk.CreatePipelineLayout(device->handle, &no_bindings, NULL, &device->empty_layout);
  info.layout = device->empty_layout;
  pthread_mutex_unlock(&device->lock);

  VkPipeline pipeline = VK_NULL_HANDLE;
  if (info.layout &&
      device->vk.CreateShaderModule(device->handle, &code, NULL, &info.stage.module) == VK_SUCCESS) {
    device->vk.CreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, &pipeline);
    device->vk.DestroyShaderModule(device->handle, info.stage.module, NULL);
  }
  return pipeline;
}

Region stash_pointed_instances(Recording *recording, VkDeviceAddress pointers, uint32_t count) {
  Device *device = recording->device;
  StashSpace space = reserve_stash(recording, count * sizeof(VkAccelerationStructureInstanceKHR));
  if (!space.region.size) return space.region;
  const uint32_t arguments[] = {(uint32_t)pointers, pointers >> 32, (uint32_t)space.address,
                                space.address >> 32, count};
  VkPipeline pipeline = create_gather_pipeline(device, arguments);
  if (!pipeline) return (Region){0};
  APPEND(recording->own_pipelines, pipeline);
  device->vk.CmdBindPipeline(recording->handle, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  device->vk.CmdDispatch(recording->handle, GATHER_GROUPS, 1, 1);

  const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  VkPipeline bound = recording->state.points[PIPELINE_TYPE_COMPUTE].pipeline;
  if (bound) device->vk.CmdBindPipeline(recording->handle, VK_PIPELINE_BIND_POINT_COMPUTE, bound);
  else if (recording->state.compute_shader)
    device->vk.CmdBindShadersEXT(recording->handle, 1, &stage, &recording->state.compute_shader);
  return space.region;
}
