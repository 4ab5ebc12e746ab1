// Finds the buffer behind a device address, since copy commands take buffers and builds take addresses.

#include "layer.h"

typedef struct {
  VkBuffer handle;
  VkDeviceSize size;
  // Both are 0 for a sparse buffer.
  VkDeviceMemory memory;
  uint64_t allocation_id;
  // 0 until the program asks for it.
  VkDeviceAddress address;
  // Made for what the layer copies. Such a buffer outlives the commands, which a mere alias may not.
  bool is_input;
} TrackedBuffer;

// The buffers that reach into one stretch of the address space.
typedef ARRAY(TrackedBuffer *) Page;

enum { PAGE_BITS = 20 };

// Maps have no key 0.
static uint64_t page_key(VkDeviceAddress address) {
  return (address >> PAGE_BITS) + 1;
}

static const VkBufferUsageFlags2 INPUT_USAGE =
    VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |
    VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR |
    VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT;

// Lets the layer copy from a buffer that commands may read by address or as arguments. Returns its usage.
static VkBufferUsageFlags2 allow_copies(Device *device, Arena *arena, VkBufferCreateInfo *info) {
  const VkStructureType type = VK_STRUCTURE_TYPE_BUFFER_USAGE_FLAGS_2_CREATE_INFO;
  const VkBufferUsageFlags2CreateInfo *wide = chain_find(info->pNext, type);
  VkBufferUsageFlags2 usage = wide ? wide->usage : info->usage;
  if (!device->link.alive) return 0;
  if (!(usage & (VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT)))
    return usage;
  info->usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  VkBufferUsageFlags2CreateInfo *copy = chain_edit(arena, &info->pNext, type);
  if (copy) copy->usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  else if (wide) link_warn(&device->link, LAYER_WARNING_UNKNOWN_STRUCTURE);
  return usage;
}

static VKAPI_ATTR VkResult VKAPI_CALL CreateBuffer(VkDevice handle, const VkBufferCreateInfo *original,
                                                   const VkAllocationCallbacks *allocator, VkBuffer *buffer) {
  Device *device = device_of(handle);
  Arena arena = {0};
  VkBufferCreateInfo info = *original;
  VkBufferUsageFlags2 usage = allow_copies(device, &arena, &info);
  VkResult result = device->vk.CreateBuffer(handle, &info, allocator, buffer);
  arena_free(&arena);
  if (result == VK_SUCCESS && usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) {
    TrackedBuffer *tracked = allocate(sizeof *tracked);
    *tracked = (TrackedBuffer){.handle = *buffer, .size = info.size, .is_input = (usage & INPUT_USAGE) != 0};
    remember(device, &device->buffers, KEY(*buffer), tracked);
  }
  return result;
}

static VKAPI_ATTR void VKAPI_CALL GetDeviceBufferMemoryRequirements(
    VkDevice handle, const VkDeviceBufferMemoryRequirements *original, VkMemoryRequirements2 *needs) {
  Device *device = device_of(handle);
  Arena arena = {0};
  VkBufferCreateInfo buffer = *original->pCreateInfo;
  allow_copies(device, &arena, &buffer);
  VkDeviceBufferMemoryRequirements info = {original->sType, original->pNext, &buffer};
  device->vk.GetDeviceBufferMemoryRequirements(handle, &info, needs);
  arena_free(&arena);
}

static void free_page(void *item) {
  free(((Page *)item)->items);
  free(item);
}

void release_buffers(Device *device) {
  map_free(&device->pages, free_page);
  map_free(&device->buffers, free);
  map_free(&device->allocations, free);
}

#define FOR_EACH_PAGE(key, tracked)                                                                          \
  for (uint64_t key = page_key(tracked->address); key <= page_key(tracked->address + tracked->size - 1);     \
       key++)

static void add_to_pages(Device *device, TrackedBuffer *tracked) {
  FOR_EACH_PAGE (key, tracked) {
    Page *page = map_get(&device->pages, key);
    if (!page) map_put(&device->pages, key, page = allocate(sizeof *page));
    APPEND(*page, tracked);
  }
}

static void remove_from_pages(Device *device, const TrackedBuffer *tracked) {
  FOR_EACH_PAGE (key, tracked) {
    Page *page = map_get(&device->pages, key);
    size_t at = 0;
    while (page->items[at] != tracked) at++;
    page->items[at] = page->items[--page->count];
    if (!page->count) free_page(map_remove(&device->pages, key));
  }
}

static VKAPI_ATTR VkDeviceAddress VKAPI_CALL GetBufferDeviceAddress(VkDevice handle,
                                                                    const VkBufferDeviceAddressInfo *info) {
  Device *device = device_of(handle);
  VkDeviceAddress address = device->vk.GetBufferDeviceAddress(handle, info);
  mutex_lock(&device->lock);
  TrackedBuffer *tracked = map_get(&device->buffers, KEY(info->buffer));
  if (tracked && !tracked->address && address) {
    tracked->address = address;
    add_to_pages(device, tracked);
  }
  mutex_unlock(&device->lock);
  return address;
}

static VKAPI_ATTR void VKAPI_CALL DestroyBuffer(VkDevice handle, VkBuffer buffer,
                                                const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  mutex_lock(&device->lock);
  TrackedBuffer *tracked = map_remove(&device->buffers, KEY(buffer));
  if (tracked && tracked->address) remove_from_pages(device, tracked);
  mutex_unlock(&device->lock);
  free(tracked);
  device->vk.DestroyBuffer(handle, buffer, allocator);
}

static void note_memory(Device *device, VkBuffer buffer, VkDeviceMemory memory) {
  mutex_lock(&device->lock);
  TrackedBuffer *tracked = map_get(&device->buffers, KEY(buffer));
  const Allocation *allocation = map_get(&device->allocations, KEY(memory));
  if (tracked && allocation) {
    tracked->memory = memory;
    tracked->allocation_id = allocation->id;
  }
  mutex_unlock(&device->lock);
}

static VKAPI_ATTR VkResult VKAPI_CALL BindBufferMemory(VkDevice handle, VkBuffer buffer,
                                                       VkDeviceMemory memory, VkDeviceSize offset) {
  Device *device = device_of(handle);
  note_memory(device, buffer, memory);
  return device->vk.BindBufferMemory(handle, buffer, memory, offset);
}

static VKAPI_ATTR VkResult VKAPI_CALL BindBufferMemory2(VkDevice handle, uint32_t count,
                                                        const VkBindBufferMemoryInfo *infos) {
  Device *device = device_of(handle);
  for (uint32_t i = 0; i < count; i++) note_memory(device, infos[i].buffer, infos[i].memory);
  return device->vk.BindBufferMemory2(handle, count, infos);
}

static VKAPI_ATTR VkResult VKAPI_CALL AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo *info,
                                                     const VkAllocationCallbacks *allocator,
                                                     VkDeviceMemory *memory) {
  Device *device = device_of(handle);
  VkResult result = device->vk.AllocateMemory(handle, info, allocator, memory);
  if (result != VK_SUCCESS) return result;
  Allocation *allocation = allocate(sizeof *allocation);
  *allocation = (Allocation){++device->next_id, info->allocationSize};
  remember(device, &device->allocations, KEY(*memory), allocation);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL FreeMemory(VkDevice handle, VkDeviceMemory memory,
                                             const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  free(forget(device, &device->allocations, KEY(memory)));
  device->vk.FreeMemory(handle, memory, allocator);
}

// A buffer may outlive its memory, whose addresses and handle then go to others.
static bool has_lost_memory(const Device *device, const TrackedBuffer *tracked) {
  const Allocation *allocation = map_get(&device->allocations, KEY(tracked->memory));
  return tracked->memory && (!allocation || allocation->id != tracked->allocation_id);
}

BufferRange find_buffer_range(Device *device, VkDeviceAddress address, VkDeviceSize size) {
  BufferRange best = {0};
  const TrackedBuffer *chosen = NULL;
  mutex_lock(&device->lock);
  const Page *page = map_get(&device->pages, page_key(address));
  for (size_t i = 0; page && i < page->count; i++) {
    const TrackedBuffer *tracked = page->items[i];
    // For a buffer that starts above the address, this wraps to more than its size.
    VkDeviceSize offset = address - tracked->address;
    if (offset >= tracked->size || has_lost_memory(device, tracked)) continue;
    VkDeviceSize reach = MIN(size, tracked->size - offset);
    if (!chosen || tracked->is_input > chosen->is_input ||
        (tracked->is_input == chosen->is_input && reach > best.size)) {
      best = (BufferRange){tracked->handle, offset, reach};
      chosen = tracked;
    }
  }
  mutex_unlock(&device->lock);
  return best;
}

bool has_device_address(Device *device, VkBuffer buffer) {
  return lookup(device, &device->buffers, KEY(buffer)) != NULL;
}

Allocation allocation_of(Device *device, VkBuffer buffer) {
  mutex_lock(&device->lock);
  const TrackedBuffer *tracked = map_get(&device->buffers, KEY(buffer));
  const Allocation *known = tracked ? map_get(&device->allocations, KEY(tracked->memory)) : NULL;
  Allocation allocation = known ? *known : (Allocation){0};
  mutex_unlock(&device->lock);
  return allocation;
}

const Hook buffer_hooks[] = {
    HOOK(CreateBuffer),           HOOK(DestroyBuffer),    HOOK(GetDeviceBufferMemoryRequirements),
    HOOK(GetBufferDeviceAddress), HOOK(BindBufferMemory), HOOK(BindBufferMemory2),
    HOOK(AllocateMemory),         HOOK(FreeMemory),       {0}};
