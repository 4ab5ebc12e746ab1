#include "common.h"

#include <string.h>

static uint32_t memory_type(const Gpu *gpu, uint32_t allowed_types, Placement where) {
  VkMemoryPropertyFlags wanted =
      where == IN_DEVICE_MEMORY ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
                                : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
  for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
    if ((allowed_types >> i & 1) && (memory.memoryTypes[i].propertyFlags & wanted) == wanted) return i;
  fail("The device has no suitable type of memory.");
}

Buffer buffer_create(const Gpu *gpu, const char *name, VkDeviceSize size, VkBufferUsageFlags usage,
                     Placement where) {
  Buffer buffer = {.size = size};
  VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size,
      .usage = usage | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
  };
  CHECK(vkCreateBuffer(gpu->device, &info, NULL, &buffer.handle));
  name_object(gpu, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer.handle, name);

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu->device, buffer.handle, &needs);
  VkMemoryAllocateFlagsInfo flags = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
  };
  VkMemoryAllocateInfo allocation = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .pNext = &flags,
      .allocationSize = needs.size,
      .memoryTypeIndex = memory_type(gpu, needs.memoryTypeBits, where),
  };
  CHECK(vkAllocateMemory(gpu->device, &allocation, NULL, &buffer.memory));
  CHECK(vkBindBufferMemory(gpu->device, buffer.handle, buffer.memory, 0));
  if (where == IN_HOST_MEMORY)
    CHECK(vkMapMemory(gpu->device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));

  VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = buffer.handle};
  buffer.address = vkGetBufferDeviceAddress(gpu->device, &address);
  return buffer;
}

Buffer buffer_from(const Gpu *gpu, const char *name, const void *data, VkDeviceSize size,
                   VkBufferUsageFlags usage) {
  Buffer buffer = buffer_create(gpu, name, size, usage, IN_HOST_MEMORY);
  memcpy(buffer.mapped, data, size);
  return buffer;
}

Buffer buffer_upload(const Gpu *gpu, const char *name, const void *data, VkDeviceSize size,
                     VkBufferUsageFlags usage) {
  Buffer staging = buffer_from(gpu, "staging", data, size, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
  Buffer buffer = buffer_create(gpu, name, size, usage | VK_BUFFER_USAGE_TRANSFER_DST_BIT, IN_DEVICE_MEMORY);
  VkCommandBuffer commands = commands_begin(gpu);
  vkCmdCopyBuffer(commands, staging.handle, buffer.handle, 1, &(VkBufferCopy){.size = size});
  commands_run(gpu, commands);
  buffer_destroy(gpu, &staging);
  return buffer;
}

void buffer_destroy(const Gpu *gpu, Buffer *buffer) {
  vkDestroyBuffer(gpu->device, buffer->handle, NULL);
  vkFreeMemory(gpu->device, buffer->memory, NULL);
  *buffer = (Buffer){0};
}
