#include <stdlib.h>

#include "game.h"
#include "shaders.h"

// The shaders hold this constant, and each variant has another in its place.
enum { VARIANT_MARK = 0x5a5a5a5a };

// The caller frees its words.
static Shader variant_of(const Shader *shader, uint32_t number) {
  uint32_t *words = allocate_zeroed(shader->size, 1);
  for (size_t i = 0; i < shader->size / sizeof *words; i++)
    words[i] = shader->words[i] == VARIANT_MARK ? VARIANT_MARK + number : shader->words[i];
  return (Shader){shader->name, shader->stage, words, shader->size};
}

static VkPipeline compute_variant(const Gpu *gpu, VkPipelineLayout layout, uint32_t number) {
  Shader shader = variant_of(&work_comp, number);
  VkPipeline pipeline = compute_pipeline(gpu, "work", layout, &shader);
  free((void *)shader.words);
  return pipeline;
}

static void create_material_library(const Gpu *gpu, VkPipelineLayout layout, uint32_t count) {
  VkPipelineShaderStageCreateInfo *stages = allocate_zeroed(count, sizeof *stages);
  VkRayTracingShaderGroupCreateInfoKHR *groups = allocate_zeroed(count, sizeof *groups);
  for (uint32_t i = 0; i < count; i++) {
    Shader shader = variant_of(&material_rchit_LARGE, i);
    stages[i] = shader_stage(gpu, &shader);
    free((void *)shader.words);
    groups[i] = (VkRayTracingShaderGroupCreateInfoKHR){
        .sType = VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
        .type = VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR,
        .generalShader = VK_SHADER_UNUSED_KHR,
        .closestHitShader = i,
        .anyHitShader = VK_SHADER_UNUSED_KHR,
        .intersectionShader = VK_SHADER_UNUSED_KHR,
    };
  }
  VkRayTracingPipelineInterfaceCreateInfoKHR interface = {
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_INTERFACE_CREATE_INFO_KHR,
      .maxPipelineRayPayloadSize = sizeof(float),
      .maxPipelineRayHitAttributeSize = 2 * sizeof(float),
  };
  VkRayTracingPipelineCreateInfoKHR info = {
      .sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
      .flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR | VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT,
      .stageCount = count,
      .pStages = stages,
      .groupCount = count,
      .pGroups = groups,
      .maxPipelineRayRecursionDepth = 1,
      .pLibraryInterface = &interface,
      .layout = layout,
  };
  // A layer has done all its work by the time that the driver refuses. Compiling would take minutes.
  VkPipeline library;
  VkResult result = EXT(gpu, vkCreateRayTracingPipelinesKHR)(gpu->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1,
                                                             &info, NULL, &library);
  if (result != VK_PIPELINE_COMPILE_REQUIRED) CHECK(result);
  vkDestroyPipeline(gpu->device, library, NULL);
  for (uint32_t i = 0; i < count; i++) vkDestroyShaderModule(gpu->device, stages[i].module, NULL);
  free(stages);
  free(groups);
}

Programs programs_create(const Gpu *gpu, const Switches *switches, VkPipelineLayout layout) {
  Programs programs;
  for (uint32_t i = 0; i < COUNT(programs.compute) + switches->pipelines; i++)
    programs.compute[i % COUNT(programs.compute)] = compute_variant(gpu, layout, i);
  if (switches->materials) create_material_library(gpu, layout, switches->materials);
  const ShaderGroup groups[] = {
      {.general = &camera_rgen}, {.general = &sky_rmiss}, {.closest_hit = &material_rchit}};
  programs.tracing = ray_tracing_pipeline(gpu, "camera", layout, groups, COUNT(groups), 1);
  BindingTableLayout records = {.miss = {&(Record){.group = 1}, 1}, .hit = {&(Record){.group = 2}, 1}};
  programs.table = binding_table_create(gpu, programs.tracing, &records);
  return programs;
}
