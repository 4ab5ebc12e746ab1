// For the program that asks for it, a device that has less memory than it claims.
#include "mock.h"

enum { ROOM_BYTES = 100 << 20, MAX_ALLOCATIONS = 256 };

static struct {
  VkDeviceMemory memory;
  VkDeviceSize size;
} allocations[MAX_ALLOCATIONS];
static VkDeviceSize used_bytes;

static uint32_t place_of(VkDeviceMemory memory) {
  for (uint32_t i = 0; i < MAX_ALLOCATIONS; i++)
    if (allocations[i].memory == memory) return i;
  abort();
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
  if (used_bytes + info->allocationSize > ROOM_BYTES) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  if (DEVICE(AllocateMemory)(device, info, allocator, memory) != VK_SUCCESS) abort();
  uint32_t place = place_of(VK_NULL_HANDLE);
  allocations[place].memory = *memory;
  used_bytes += allocations[place].size = info->allocationSize;
  return VK_SUCCESS;
}

static void FreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *allocator) {
  if (!memory) return;
  uint32_t place = place_of(memory);
  allocations[place].memory = VK_NULL_HANDLE;
  used_bytes -= allocations[place].size;
  DEVICE(FreeMemory)(device, memory, allocator);
}

const Hook memory_hooks[] = {HOOK(AllocateMemory), HOOK(FreeMemory), {0}};
