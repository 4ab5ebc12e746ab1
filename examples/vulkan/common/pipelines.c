#include "common.h"

VkPipelineShaderStageCreateInfo shader_stage(const Gpu *gpu, const Shader *shader) {
  VkShaderModuleCreateInfo module = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = shader->size,
      .pCode = shader->words,
  };
  VkPipelineShaderStageCreateInfo stage = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
      .stage = shader->stage,
      .pName = "main",
  };
  CHECK(vkCreateShaderModule(gpu->device, &module, NULL, &stage.module));
  name_object(gpu, VK_OBJECT_TYPE_SHADER_MODULE, (uint64_t)stage.module, shader->name);
  return stage;
}

static uint32_t stage_index(const Gpu *gpu, PipelineParts *parts, const Shader *shader) {
  if (!shader) return VK_SHADER_UNUSED_KHR;
  for (uint32_t i = 0; i < parts->stage_count; i++)
    if (parts->shaders[i] == shader) return i;
  parts->shaders[parts->stage_count] = shader;
  parts->stages[parts->stage_count] = shader_stage(gpu, shader);
  return parts->stage_count++;
}

PipelineParts pipeline_parts_create(const Gpu *gpu, const ShaderGroup *groups, uint32_t count) {
  if (count > MAX_GROUPS) fail("A pipeline can hold %d groups.", MAX_GROUPS);
  PipelineParts parts = {.group_count = count};
  for (uint32_t i = 0; i < count; i++) {
    VkRayTracingShaderGroupCreateInfoKHR *group = &parts.groups[i];
    group->sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR;
    group->type = groups[i].general        ? VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR
                  : groups[i].intersection ? VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR
                                           : VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR;
    group->generalShader = stage_index(gpu, &parts, groups[i].general);
    group->closestHitShader = stage_index(gpu, &parts, groups[i].closest_hit);
    group->anyHitShader = stage_index(gpu, &parts, groups[i].any_hit);
    group->intersectionShader = stage_index(gpu, &parts, groups[i].intersection);
  }
  return parts;
}

VkRayTracingPipelineCreateInfoKHR pipeline_info(const PipelineParts *parts, VkPipelineLayout layout,
                                                uint32_t depth) {
  return (VkRayTracingPipelineCreateInfoKHR){
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
      .stageCount = parts->stage_count,
      .pStages = parts->stages,
      .groupCount = parts->group_count,
      .pGroups = parts->groups,
      .maxPipelineRayRecursionDepth = depth,
      .layout = layout,
  };
}

void pipeline_parts_destroy(const Gpu *gpu, PipelineParts *parts) {
  for (uint32_t i = 0; i < parts->stage_count; i++)
    vkDestroyShaderModule(gpu->device, parts->stages[i].module, NULL);
}

VkPipeline ray_tracing_pipeline_from(const Gpu *gpu, const VkRayTracingPipelineCreateInfoKHR *info) {
  VkPipeline pipeline;
  CHECK(EXT(gpu, vkCreateRayTracingPipelinesKHR)(gpu->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, info, NULL,
                                                 &pipeline));
  return pipeline;
}

VkPipeline ray_tracing_pipeline(const Gpu *gpu, const char *name, VkPipelineLayout layout,
                                const ShaderGroup *groups, uint32_t count, uint32_t depth) {
  PipelineParts parts = pipeline_parts_create(gpu, groups, count);
  VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, layout, depth);
  VkPipeline pipeline = ray_tracing_pipeline_from(gpu, &info);
  name_object(gpu, VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, name);
  pipeline_parts_destroy(gpu, &parts);
  return pipeline;
}

VkPipeline compute_pipeline(const Gpu *gpu, const char *name, VkPipelineLayout layout, const Shader *shader) {
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = shader_stage(gpu, shader),
      .layout = layout,
  };
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
  name_object(gpu, VK_OBJECT_TYPE_PIPELINE, (uint64_t)pipeline, name);
  vkDestroyShaderModule(gpu->device, info.stage.module, NULL);
  return pipeline;
}
