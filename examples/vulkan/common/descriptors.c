#include "common.h"

Descriptors descriptors_create(const Gpu *gpu, const VkDescriptorType *types, uint32_t count,
                               uint32_t push_bytes) {
  if (count > MAX_BINDINGS) fail("A set can hold %d bindings.", MAX_BINDINGS);
  Descriptors descriptors;
  VkDescriptorSetLayoutBinding bindings[MAX_BINDINGS];
  VkDescriptorPoolSize sizes[MAX_BINDINGS];
  for (uint32_t i = 0; i < count; i++) {
    bindings[i] = (VkDescriptorSetLayoutBinding){i, types[i], 1, VK_SHADER_STAGE_ALL, NULL};
    sizes[i] = (VkDescriptorPoolSize){types[i], 1};
  }
  VkDescriptorSetLayoutCreateInfo set_layout = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = count,
      .pBindings = bindings,
  };
  CHECK(vkCreateDescriptorSetLayout(gpu->device, &set_layout, NULL, &descriptors.set_layout));

  VkPipelineLayoutCreateInfo layout = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .setLayoutCount = 1,
      .pSetLayouts = &descriptors.set_layout,
      .pushConstantRangeCount = push_bytes > 0,
      .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_ALL, 0, push_bytes},
  };
  CHECK(vkCreatePipelineLayout(gpu->device, &layout, NULL, &descriptors.layout));

  VkDescriptorPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = 1,
      .poolSizeCount = count,
      .pPoolSizes = sizes,
  };
  CHECK(vkCreateDescriptorPool(gpu->device, &pool, NULL, &descriptors.pool));

  VkDescriptorSetAllocateInfo set = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = descriptors.pool,
      .descriptorSetCount = 1,
      .pSetLayouts = &descriptors.set_layout,
  };
  CHECK(vkAllocateDescriptorSets(gpu->device, &set, &descriptors.set));
  return descriptors;
}

static void write_descriptor(const Gpu *gpu, VkDescriptorSet set, uint32_t binding,
                             VkWriteDescriptorSet write) {
  write.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
  write.dstSet = set;
  write.dstBinding = binding;
  write.descriptorCount = 1;
  vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
}

void descriptors_set_structure(const Gpu *gpu, VkDescriptorSet set, uint32_t binding, const Structure *tlas) {
  VkWriteDescriptorSetAccelerationStructureKHR structures = {
      .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR,
      .accelerationStructureCount = 1,
      .pAccelerationStructures = &tlas->handle,
  };
  VkWriteDescriptorSet write = {.pNext = &structures,
                                .descriptorType = VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR};
  write_descriptor(gpu, set, binding, write);
}

void descriptors_set_buffer(const Gpu *gpu, VkDescriptorSet set, uint32_t binding, const Buffer *storage) {
  VkDescriptorBufferInfo buffer = {storage->handle, 0, VK_WHOLE_SIZE};
  VkWriteDescriptorSet write = {.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &buffer};
  write_descriptor(gpu, set, binding, write);
}

void descriptors_bind(VkCommandBuffer commands, VkPipelineBindPoint point, const Descriptors *descriptors) {
  vkCmdBindDescriptorSets(commands, point, descriptors->layout, 0, 1, &descriptors->set, 0, NULL);
}

void descriptors_destroy(const Gpu *gpu, Descriptors *descriptors) {
  vkDestroyDescriptorPool(gpu->device, descriptors->pool, NULL);
  vkDestroyPipelineLayout(gpu->device, descriptors->layout, NULL);
  vkDestroyDescriptorSetLayout(gpu->device, descriptors->set_layout, NULL);
}
