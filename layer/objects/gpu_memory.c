// Buffers of the layer's own, and the barrier that fences its commands off from the program's.

#include "layer.h"

VkResult allocate_gpu_memory(Device *device, VkMemoryRequirements needs, MemoryUse use, const void *next,
                             VkDeviceMemory *memory) {
  const VkMemoryPropertyFlags readable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // Best first. Reading uncached memory is slow, and so is tracing into the host's, but both work.
  const VkMemoryPropertyFlags choices[][2] = {
      [MEMORY_FAST] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, readable},
      [MEMORY_READABLE] = {readable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, readable},
  };
  const VkMemoryPropertyFlags special =
      VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  for (size_t choice = 0; choice < COUNT_OF(choices[use]); choice++) {
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++) {
      VkMemoryType offer = device->memory.memoryTypes[type];
      VkMemoryPropertyFlags wanted = choices[use][choice];
      if (!(needs.memoryTypeBits >> type & 1) || (offer.propertyFlags & (wanted | special)) != wanted)
        continue;
      if (device->memory.memoryHeaps[offer.heapIndex].size < needs.size) continue;
      VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, needs.size, type};
      if (device->vk.AllocateMemory(device->handle, &info, NULL, memory) == VK_SUCCESS) return VK_SUCCESS;
    }
  }
  *memory = VK_NULL_HANDLE;
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static bool back_with_memory(Device *device, MemoryUse use, GpuBuffer *buffer) {
  VkMemoryRequirements needs;
  device->vk.GetBufferMemoryRequirements(device->handle, buffer->buffer, &needs);
  VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  if (allocate_gpu_memory(device, needs, use, &flags, &buffer->memory) != VK_SUCCESS) return false;
  if (device->vk.BindBufferMemory(device->handle, buffer->buffer, buffer->memory, 0) != VK_SUCCESS)
    return false;
  VkBufferDeviceAddressInfo which = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer->buffer};
  buffer->address = device->vk.GetBufferDeviceAddress(device->handle, &which);
  if (use != MEMORY_READABLE) return true;
  void *mapped = NULL;
  VkResult result = device->vk.MapMemory(device->handle, buffer->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
  buffer->mapped = mapped;
  return result == VK_SUCCESS;
}

bool create_gpu_buffer(Device *device, VkDeviceSize size, MemoryUse use, GpuBuffer *buffer) {
  *buffer = (GpuBuffer){0};
  // The control block is made before the limit is known.
  if (device->max_allocation_bytes && size > device->max_allocation_bytes) return false;
  buffer->size = size;
  VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
      .sharingMode = device->used_family_count > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
      .queueFamilyIndexCount = device->used_family_count,
      .pQueueFamilyIndices = device->used_families,
  };
  if (device->vk.CreateBuffer(device->handle, &info, NULL, &buffer->buffer) != VK_SUCCESS)
    buffer->buffer = VK_NULL_HANDLE;
  else if (back_with_memory(device, use, buffer)) return true;
  destroy_gpu_buffer(device, buffer);
  return false;
}

void destroy_gpu_buffer(Device *device, GpuBuffer *buffer) {
  if (buffer->buffer) device->vk.DestroyBuffer(device->handle, buffer->buffer, NULL);
  if (buffer->memory) device->vk.FreeMemory(device->handle, buffer->memory, NULL);
  *buffer = (GpuBuffer){0};
}

enum { MIN_SPARE_BYTES = 1 << 16, MAX_SPARE_BYTES = MIN_SPARE_BYTES << (SPARE_SIZE_COUNT - 1) };
enum { MIN_ROOM_BYTES = 256 << 20, MAX_IDLE_FRAMES = 16 };

// Spares come in powers of two.
static uint32_t size_class(VkDeviceSize size) {
  uint32_t doublings = 0;
  while ((VkDeviceSize)MIN_SPARE_BYTES << doublings < size) doublings++;
  return doublings;
}

bool borrow_gpu_buffer(Device *device, VkDeviceSize size, MemoryUse use, GpuBuffer *buffer) {
  if (size > MAX_SPARE_BYTES) return create_gpu_buffer(device, size, use, buffer);
  SpareBuffers *spares = &device->spare_buffers[use][size_class(size)];
  mutex_lock(&device->lock);
  *buffer = spares->count ? spares->items[--spares->count].buffer : (GpuBuffer){0};
  device->spare_bytes -= buffer->size;
  mutex_unlock(&device->lock);
  return buffer->buffer || create_gpu_buffer(device, MIN_SPARE_BYTES << size_class(size), use, buffer);
}

void return_gpu_buffer(Device *device, GpuBuffer *buffer) {
  if (!buffer->buffer) return;
  VkDeviceSize room_bytes = MAX(MIN_ROOM_BYTES, device->memory_bytes / 16);
  mutex_lock(&device->lock);
  if (device->link.alive && buffer->size <= MAX_SPARE_BYTES &&
      device->spare_bytes + buffer->size <= room_bytes) {
    MemoryUse use = buffer->mapped ? MEMORY_READABLE : MEMORY_FAST;
    SpareBuffers *spares = &device->spare_buffers[use][size_class(buffer->size)];
    APPEND(*spares, (SpareBuffer){.buffer = *buffer});
    device->spare_bytes += buffer->size;
    *buffer = (GpuBuffer){0};
  }
  mutex_unlock(&device->lock);
  destroy_gpu_buffer(device, buffer);
}

static void free_idle_spares(Device *device, uint32_t max_idle_frames) {
  mutex_lock(&device->lock);
  for (size_t list = 0; list < MEMORY_USE_COUNT * SPARE_SIZE_COUNT; list++) {
    SpareBuffers *spares = &device->spare_buffers[list / SPARE_SIZE_COUNT][list % SPARE_SIZE_COUNT];
    size_t kept = 0;
    for (size_t i = 0; i < spares->count; i++) {
      SpareBuffer *spare = &spares->items[i];
      if (++spare->idle_frames <= max_idle_frames) {
        spares->items[kept++] = *spare;
      } else {
        device->spare_bytes -= spare->buffer.size;
        destroy_gpu_buffer(device, &spare->buffer);
      }
    }
    spares->count = kept;
    if (kept) continue;
    free(spares->items);
    *spares = (SpareBuffers){0};
  }
  mutex_unlock(&device->lock);
}

void age_spare_buffers(Device *device) {
  free_idle_spares(device, MAX_IDLE_FRAMES);
}

void release_spare_buffers(Device *device) {
  free_idle_spares(device, 0);
}

static void barrier(Device *device, VkCommandBuffer commands, VkPipelineStageFlags more_stages,
                    VkAccessFlags more_access) {
  VkMemoryBarrier memory = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | more_access,
  };
  const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  device->vk.CmdPipelineBarrier(commands, all, all | more_stages, 0, 1, &memory, 0, NULL, 0, NULL);
}

void full_barrier(Device *device, VkCommandBuffer commands) {
  barrier(device, commands, 0, 0);
}

void host_barrier(Device *device, VkCommandBuffer commands) {
  barrier(device, commands, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}
