// Buffers in the device's own memory, and the way into and out of them.

#include "runner.h"

static GpuBuffer staging;
static void *staging_bytes;

// Vulkan lists the plainest type with some properties first.
static uint32_t memory_type(uint32_t allowed_types, VkMemoryPropertyFlags wanted) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu.physical, &memory);
  for (uint32_t type = 0; type < memory.memoryTypeCount; type++) {
    if (allowed_types >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
  }
  // Memory that the host reads need not be cached. It is only faster so.
  if (wanted & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
    return memory_type(allowed_types, wanted & ~VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "the choice of a memory type");
  return 0;
}

GpuBuffer create_buffer(VkDeviceSize size, VkBufferUsageFlags usage, VkMemoryPropertyFlags properties) {
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = size,
                             .usage = usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                      VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  VkBuffer buffer;
  CHECK(vkCreateBuffer, gpu.device, &info, NULL, &buffer);
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu.device, buffer, &needs);
  VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .pNext = &flags,
                                     .allocationSize = needs.size,
                                     .memoryTypeIndex = memory_type(needs.memoryTypeBits, properties)};
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory, gpu.device, &allocation, NULL, &memory);
  CHECK(vkBindBufferMemory, gpu.device, buffer, memory, 0);
  VkBufferDeviceAddressInfo address = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = buffer};
  return (GpuBuffer){KEY(buffer), KEY(memory), vkGetBufferDeviceAddress(gpu.device, &address)};
}

void destroy_buffer(const GpuBuffer *buffer) {
  if (!buffer->handle) return;
  vkDestroyBuffer(gpu.device, HANDLE(VkBuffer, buffer->handle), NULL);
  vkFreeMemory(gpu.device, HANDLE(VkDeviceMemory, buffer->memory), NULL);
}

static void *map_staging(void) {
  if (staging_bytes) return staging_bytes;
  staging = create_buffer(TRANSFER_BYTES, 0,
                          VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                              VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  CHECK(vkMapMemory, gpu.device, HANDLE(VkDeviceMemory, staging.memory), 0, VK_WHOLE_SIZE, 0, &staging_bytes);
  return staging_bytes;
}

void destroy_staging(void) {
  destroy_buffer(&staging);
}

static void copy(const GpuBuffer *source, const GpuBuffer *destination, VkBufferCopy region) {
  begin_work();
  vkCmdCopyBuffer(gpu.commands, HANDLE(VkBuffer, source->handle), HANDLE(VkBuffer, destination->handle), 1,
                  &region);
  finish_work();
}

void write_buffer(const GpuBuffer *buffer, VkDeviceSize offset, Blob bytes) {
  memcpy(map_staging(), bytes.data, bytes.size);
  copy(&staging, buffer, (VkBufferCopy){.dstOffset = offset, .size = bytes.size});
}

void on_allocate(const AllocateRequest *request) {
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                             VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                             VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR;
  PUT(reply, AllocateReply,
      .buffer = create_buffer(request->size_bytes, usage, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT));
}

void on_write(const WriteRequest *request) {
  write_buffer(&request->buffer, request->offset, request->bytes);
  PUT(reply, WriteReply, 0);
}

void on_read(const ReadRequest *request) {
  const void *bytes = map_staging();
  copy(&request->buffer, &staging, (VkBufferCopy){.srcOffset = request->offset, .size = request->size_bytes});
  PUT(reply, ReadReply, .bytes = {bytes, request->size_bytes});
}
