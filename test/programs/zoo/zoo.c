// What every case starts with: a device, four scenes, their descriptors and a pipeline.
#include "zoo.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_SETS = 4, SLOTS_PER_BINDING = 2 };

void *zoo_own(Zoo *zoo, PFN_vkVoidFunction destroy, void *handle) {
  uint32_t index = zoo->owned_count++;
  if (index >= COUNT(zoo->owned)) fail("The case owns too many objects.");
  zoo->owned[index].destroy = (Destructor)destroy;
  return zoo->owned[index].handle = handle;
}

Buffer zoo_own_buffer(Zoo *zoo, Buffer buffer) {
  OWN(zoo, vkFreeMemory, buffer.memory);
  OWN(zoo, vkDestroyBuffer, buffer.handle);
  return buffer;
}

Buffer zoo_buffer(Zoo *zoo, const void *data, VkDeviceSize size, VkBufferUsageFlags usage) {
  return zoo_own_buffer(zoo, buffer_from(&zoo->gpu, NULL, data, size, usage));
}

static Gpu create_gpu(const Case *test, bool queries) {
  VkPhysicalDeviceRayQueryFeaturesKHR query = {STYPE(PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR),
                                               .pNext = test->features, .rayQuery = VK_TRUE};
  GpuOptions options = {
      .name = test->name,
      .vulkan12.timelineSemaphore = VK_TRUE,
      .vulkan13 = {.dynamicRendering = VK_TRUE, .pipelineCreationCacheControl = VK_TRUE,
                   .privateData = VK_TRUE},
      .features.shaderInt64 = VK_TRUE,
      .structures = test->structures,
      .ray_tracing = {.rayTracingPipelineTraceRaysIndirect = VK_TRUE,
                      .rayTraversalPrimitiveCulling = VK_TRUE},
      .more_features = queries ? &query : test->features,
      .queue_count = test->queue_count,
      .presents = test->presents,
  };
  options.structures.descriptorBindingAccelerationStructureUpdateAfterBind = VK_TRUE;
  if (queries) options.extensions[0] = VK_KHR_RAY_QUERY_EXTENSION_NAME;
  memcpy(options.extensions + queries, test->extensions, sizeof test->extensions);
  Gpu gpu = gpu_create(&options);
  if (gpu.queue_count >= test->queue_count) return gpu;
  fputs("The device has too few queues.\n", stderr);
  exit(EXIT_UNSUPPORTED);
}

static void create_layouts(Zoo *zoo, bool updates_after_bind) {
  const VkDescriptorSetLayoutBinding bindings[] = {
      {0, STRUCTURES, SLOTS_PER_BINDING, VK_SHADER_STAGE_ALL, NULL},
      {1, STRUCTURES, SLOTS_PER_BINDING, VK_SHADER_STAGE_ALL, NULL},
  };
  const VkDescriptorBindingFlags late = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT;
  VkDescriptorSetLayoutBindingFlagsCreateInfo flags = {
      STYPE(DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO), .bindingCount = COUNT(bindings),
      .pBindingFlags = (VkDescriptorBindingFlags[]){late, late}};
  VkDescriptorSetLayoutCreateInfo set = {
      STYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .pNext = updates_after_bind ? &flags : NULL,
      .flags = zoo->test->set_flags, .bindingCount = COUNT(bindings), .pBindings = bindings};
  CHECK(vkCreateDescriptorSetLayout(zoo->gpu.device, &set, NULL, &zoo->set_layout));
  OWN(zoo, vkDestroyDescriptorSetLayout, zoo->set_layout);

  VkPushConstantRange constants = {VK_SHADER_STAGE_ALL, 0, sizeof(Arguments)};
  VkPipelineLayoutCreateInfo layout = {STYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                       .pSetLayouts = &zoo->set_layout, .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &constants};
  CHECK(vkCreatePipelineLayout(zoo->gpu.device, &layout, NULL, &zoo->layout));
  OWN(zoo, vkDestroyPipelineLayout, zoo->layout);
}

VkDescriptorSet zoo_allocate_set(Zoo *zoo) {
  VkDescriptorSetAllocateInfo info = {STYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = zoo->pool,
                                      .descriptorSetCount = 1, .pSetLayouts = &zoo->set_layout};
  VkDescriptorSet set;
  CHECK(vkAllocateDescriptorSets(zoo->gpu.device, &info, &set));
  return set;
}

VkWriteDescriptorSet structures_write(VkDescriptorSet set, uint32_t slot, uint32_t count,
                                      const VkAccelerationStructureKHR *handles,
                                      VkWriteDescriptorSetAccelerationStructureKHR *chained) {
  *chained = (VkWriteDescriptorSetAccelerationStructureKHR){
      VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR, NULL, count, handles};
  return (VkWriteDescriptorSet){STYPE(WRITE_DESCRIPTOR_SET),
                                .pNext = chained,
                                .dstSet = set,
                                .dstBinding = slot / SLOTS_PER_BINDING,
                                .dstArrayElement = slot % SLOTS_PER_BINDING,
                                .descriptorCount = count,
                                .descriptorType = STRUCTURES};
}

void zoo_write_slot(Zoo *zoo, VkDescriptorSet set, uint32_t slot, const Structure *tlas) {
  VkWriteDescriptorSetAccelerationStructureKHR chained;
  VkWriteDescriptorSet write = structures_write(set, slot, 1, &tlas->handle, &chained);
  vkUpdateDescriptorSets(zoo->gpu.device, 1, &write, 0, NULL);
}

static void create_set(Zoo *zoo, bool updates_after_bind) {
  VkDescriptorPoolSize size = {STRUCTURES, MAX_SETS * SLOT_COUNT};
  VkDescriptorPoolCreateInfo info = {
      STYPE(DESCRIPTOR_POOL_CREATE_INFO),
      .flags = updates_after_bind ? VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT : 0, .maxSets = MAX_SETS,
      .poolSizeCount = 1, .pPoolSizes = &size};
  CHECK(vkCreateDescriptorPool(zoo->gpu.device, &info, NULL, &zoo->pool));
  OWN(zoo, vkDestroyDescriptorPool, zoo->pool);
  zoo->set = zoo_allocate_set(zoo);
  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++)
    zoo_write_slot(zoo, zoo->set, slot, &zoo->scenes[slot].tlas);
}

Zoo *zoo_create(const Case *test, Tracer tracer) {
  Zoo *zoo = allocate_zeroed(1, sizeof *zoo);
  zoo->test = test;
  zoo->tracer = tracer;
  zoo->point = tracer == BY_QUERY ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR;
  zoo->gpu = create_gpu(test, tracer == BY_QUERY || test->queries);
  static const float nothing[MAX_RESULTS][RESULT_FLOATS];
  zoo->results = zoo_buffer(zoo, nothing, sizeof nothing,
                            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  scenes_create(zoo);

  bool updates_after_bind = test->set_flags == VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT;
  create_layouts(zoo, updates_after_bind);
  if (!test->set_flags || updates_after_bind) create_set(zoo, updates_after_bind);
  if (!test->own_pipeline) zoo_use_usual_pipeline(zoo);
  return zoo;
}

void zoo_destroy(Zoo *zoo) {
  zoo_report(zoo);
  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++) scene_destroy(zoo, &zoo->scenes[slot]);
  structure_destroy(&zoo->gpu, &zoo->wall);
  for (uint32_t i = zoo->owned_count; i-- > 0;)
    zoo->owned[i].destroy(zoo->gpu.device, zoo->owned[i].handle, NULL);
  gpu_destroy(&zoo->gpu);
  free(zoo);
}
