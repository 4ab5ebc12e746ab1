// Arguments that are rare but legal: null handles, and structures that are newer than the layer.
#include "zoo.h"

// No extension has this number.
static const VkStructureType UNKNOWN_STRUCTURE_TYPE = 1099999000;

static VkBaseInStructure unknown_before(const void *next) {
  return (VkBaseInStructure){UNKNOWN_STRUCTURE_TYPE, next};
}

static void null_arguments(Zoo *zoo) {
  const Gpu *gpu = &zoo->gpu;
  VkDevice device = gpu->device;
  const PFN_vkVoidFunction destructors[] = {
      (PFN_vkVoidFunction)vkDestroyBuffer,
      (PFN_vkVoidFunction)vkFreeMemory,
      (PFN_vkVoidFunction)vkDestroyCommandPool,
      (PFN_vkVoidFunction)vkDestroyDescriptorPool,
      (PFN_vkVoidFunction)vkDestroyDescriptorSetLayout,
      (PFN_vkVoidFunction)vkDestroyDescriptorUpdateTemplate,
      (PFN_vkVoidFunction)vkDestroyPipeline,
      (PFN_vkVoidFunction)vkDestroyPipelineLayout,
      (PFN_vkVoidFunction)vkDestroyRenderPass,
      (PFN_vkVoidFunction)vkDestroySemaphore,
      (PFN_vkVoidFunction)vkDestroyShaderModule,
      device_function(gpu, "vkDestroyAccelerationStructureKHR"),
  };
  for (uint32_t i = 0; i < COUNT(destructors); i++) ((Destructor)destructors[i])(device, NULL, NULL);
  vkDestroyDevice(VK_NULL_HANDLE, NULL);
  vkFreeCommandBuffers(device, gpu->pool, 2, (VkCommandBuffer[]){NULL, commands_begin(gpu)});
  vkUpdateDescriptorSets(device, 0, NULL, 0, NULL);
  CHECK(vkQueueSubmit(gpu->queues[0], 0, NULL, VK_NULL_HANDLE));
  // A null name removes the one before.
  const VkDebugUtilsObjectNameInfoEXT names[] = {
      {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, VK_OBJECT_TYPE_BUFFER,
       (uint64_t)zoo->results.handle, NULL},
      {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, NULL, VK_OBJECT_TYPE_PIPELINE,
       (uint64_t)zoo->pipeline, NULL},
  };
  for (uint32_t i = 0; i < COUNT(names); i++)
    CHECK(EXT(gpu, vkSetDebugUtilsObjectNameEXT)(device, &names[i]));
  zoo_trace_now(zoo, B);
}

static void null_tlas(Zoo *zoo) {
  zoo_write_slot(zoo, zoo->set, A, &(Structure){0});
  zoo_trace_now(zoo, A);
  zoo_trace_now(zoo, B);
}

static void null_tlas_in_buffer(Zoo *zoo) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo->scenes[D].tlas.address = 0;
  bind_descriptor_buffer(zoo, commands);
  zoo_trace(zoo, commands, 0);
  zoo_trace(zoo, commands, 1);
  commands_run(&zoo->gpu, commands);
}

// The layer edits chained code and feedback where it can reach them, but cannot copy what it does not know.
static void use_pipeline_behind_unknown(Zoo *zoo, const ShaderGroup groups[GROUP_COUNT]) {
  PipelineParts parts = pipeline_parts_create(&zoo->gpu, groups, GROUP_COUNT);
  const Shader *raygen = parts.shaders[0];
  VkShaderModuleCreateInfo code = {STYPE(SHADER_MODULE_CREATE_INFO), .codeSize = raygen->size,
                                   .pCode = raygen->words};
  VkBaseInStructure before_code = unknown_before(&code);
  vkDestroyShaderModule(zoo->gpu.device, parts.stages[0].module, NULL);
  parts.stages[0].module = VK_NULL_HANDLE;
  parts.stages[0].pNext = &before_code;

  VkPipelineCreationFeedback whole, stages[GROUP_COUNT];
  VkPipelineCreationFeedbackCreateInfo feedback = {VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO,
                                                   NULL, &whole, parts.stage_count, stages};
  VkBaseInStructure before_feedback = unknown_before(&feedback);
  VkRayTracingPipelineCreateInfoKHR info = pipeline_info(&parts, zoo->layout, 1);
  info.pNext = &before_feedback;
  zoo_use_pipeline(zoo, ray_tracing_pipeline_from(&zoo->gpu, &info));
  pipeline_parts_destroy(&zoo->gpu, &parts);
}

static void unknown_structures(Zoo *zoo) {
  use_pipeline_behind_unknown(zoo, USUAL_GROUPS);
  VkWriteDescriptorSetAccelerationStructureKHR chained;
  VkWriteDescriptorSet write = structures_write(zoo->set, A, 1, &zoo->scenes[C].tlas.handle, &chained);
  VkBaseInStructure before_write = unknown_before(&chained), alone = unknown_before(NULL);
  write.pNext = &before_write;
  vkUpdateDescriptorSets(zoo->gpu.device, 1, &write, 0, NULL);
  VkCommandBuffer commands = zoo_begin(zoo);
  vkCmdPipelineBarrier2(commands, &(VkDependencyInfo){STYPE(DEPENDENCY_INFO), .pNext = &alone});
  zoo_trace(zoo, commands, A);
  zoo_end(commands);
  VkSubmitInfo info = {STYPE(SUBMIT_INFO), .pNext = &alone, .commandBufferCount = 1,
                       .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(zoo->gpu.queues[0], 1, &info, VK_NULL_HANDLE));
}

// A hit group without a closest-hit shader would get a stage for which the feedback has no room.
static void hidden_feedback(Zoo *zoo) {
  use_pipeline_behind_unknown(zoo, (ShaderGroup[]){{.general = &shadow_rgen}, USUAL_GROUPS[1], {0}});
  zoo_trace_now(zoo, A);
  zoo_use_usual_pipeline(zoo);
  zoo_trace_now(zoo, B);
}

static VkPhysicalDeviceMaintenance5Features code_features = {STYPE(PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES),
                                                             .maintenance5 = VK_TRUE};

static VkPhysicalDeviceRobustness2FeaturesEXT null_features = {
    STYPE(PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT), .nullDescriptor = VK_TRUE};
static VkPhysicalDeviceDescriptorBufferFeaturesEXT null_and_buffer_features = {
    STYPE(PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT), .pNext = &null_features,
    .descriptorBuffer = VK_TRUE};

#define CHAINS_CODE                                                                                          \
  BY_PIPELINE, .own_pipeline = true, .extensions = {VK_KHR_MAINTENANCE_5_EXTENSION_NAME},                    \
               .features = &code_features

const Case argument_cases[] = {
    {"null-arguments", .run = null_arguments},
    {"null-tlas", null_tlas, .extensions = {VK_EXT_ROBUSTNESS_2_EXTENSION_NAME}, .features = &null_features},
    {"null-tlas-in-buffer", null_tlas_in_buffer,
     .extensions = {VK_EXT_ROBUSTNESS_2_EXTENSION_NAME, VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME},
     .features = &null_and_buffer_features,
     .set_flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT},
    {"null-tlas-unasked", .run = null_tlas},
    {"unknown-structures", unknown_structures, CHAINS_CODE},
    {"hidden-feedback", hidden_feedback, CHAINS_CODE},
    {0},
};
