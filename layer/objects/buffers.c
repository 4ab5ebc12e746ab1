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
  VkBufferUsageFlags2 usage;
  bool holds_structures;
  char *name;
} TrackedBuffer;

typedef struct {
  Allocation allocation;
  bool holds_structures;
} TrackedMemory;

// The buffers that reach into one stretch of the address space.
typedef ARRAY(TrackedBuffer *) Page;

enum { PAGE_BITS = 20 };

// Maps have no key 0.
static uint64_t page_key(VkDeviceAddress address) {
  return (address >> PAGE_BITS) + 1;
}

#define STORAGE_USAGE VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR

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
  if (result == VK_SUCCESS && usage & (VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | STORAGE_USAGE |
                                       VK_BUFFER_USAGE_MICROMAP_STORAGE_BIT_EXT)) {
    TrackedBuffer *tracked = allocate(sizeof *tracked);
    *tracked = (TrackedBuffer){.handle = *buffer, .size = info.size, .usage = usage};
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

static void free_buffer(void *item) {
  if (item) free(((TrackedBuffer *)item)->name);
  free(item);
}

void release_buffers(Device *device) {
  map_free(&device->pages, free_page);
  map_free(&device->buffers, free_buffer);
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
  bool is_new = tracked && !tracked->address && address;
  if (is_new) {
    tracked->address = address;
    add_to_pages(device, tracked);
  }
  bool is_bare = is_new && tracked->usage & STORAGE_USAGE && !tracked->holds_structures;
  mutex_unlock(&device->lock);
  if (is_bare) TELL(&device->link, BareStorageMessage, KEY(info->buffer), {address, tracked->size});
  return address;
}

static VKAPI_ATTR void VKAPI_CALL DestroyBuffer(VkDevice handle, VkBuffer buffer,
                                                const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  mutex_lock(&device->lock);
  TrackedBuffer *tracked = map_remove(&device->buffers, KEY(buffer));
  if (tracked && tracked->address) remove_from_pages(device, tracked);
  mutex_unlock(&device->lock);
  // The host must hear of the work that used them first.
  if (tracked && tracked->holds_structures) drain_finished(device);
  if (tracked && (tracked->holds_structures || tracked->usage & STORAGE_USAGE))
    TELL(&device->link, StorageDestroyedMessage, KEY(buffer));
  free_buffer(tracked);
  device->vk.DestroyBuffer(handle, buffer, allocator);
}

static void note_memory(Device *device, VkBuffer buffer, VkDeviceMemory memory) {
  mutex_lock(&device->lock);
  TrackedBuffer *tracked = map_get(&device->buffers, KEY(buffer));
  const TrackedMemory *known = map_get(&device->allocations, KEY(memory));
  if (tracked && known) {
    tracked->memory = memory;
    tracked->allocation_id = known->allocation.id;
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
  device->program_bytes += info->allocationSize;
  yield_spare_rays(device);
  VkResult result = device->vk.AllocateMemory(handle, info, allocator, memory);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
      result == VK_ERROR_TOO_MANY_OBJECTS) {
    // The program comes before what the layer only keeps for later.
    release_spare_rays(device);
    release_spare_buffers(device);
    result = device->vk.AllocateMemory(handle, info, allocator, memory);
  }
  if (result != VK_SUCCESS) {
    device->program_bytes -= info->allocationSize;
    return result;
  }
  TrackedMemory *tracked = allocate(sizeof *tracked);
  tracked->allocation = (Allocation){++device->next_id, info->allocationSize};
  remember(device, &device->allocations, KEY(*memory), tracked);
  return result;
}

static VKAPI_ATTR void VKAPI_CALL FreeMemory(VkDevice handle, VkDeviceMemory memory,
                                             const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  TrackedMemory *tracked = forget(device, &device->allocations, KEY(memory));
  if (tracked && tracked->holds_structures) {
    drain_finished(device);
    TELL(&device->link, StorageFreedMessage, tracked->allocation.id);
  }
  if (tracked) device->program_bytes -= tracked->allocation.size;
  free(tracked);
  device->vk.FreeMemory(handle, memory, allocator);
}

// A buffer may outlive its memory, whose addresses and handle then go to others.
static bool has_lost_memory(const Device *device, const TrackedBuffer *tracked) {
  const TrackedMemory *known = map_get(&device->allocations, KEY(tracked->memory));
  return tracked->memory && (!known || known->allocation.id != tracked->allocation_id);
}

static bool holds_address(const Device *device, const TrackedBuffer *tracked, VkDeviceAddress address) {
  // For a buffer that starts above the address, this wraps to more than its size.
  return address - tracked->address < tracked->size && !has_lost_memory(device, tracked);
}

FoundRange find_buffer_range(Device *device, VkDeviceAddress address, VkDeviceSize size) {
  FoundRange found = {0};
  mutex_lock(&device->lock);
  const Page *page = map_get(&device->pages, page_key(address));
  for (size_t i = 0; page && i < page->count; i++) {
    const TrackedBuffer *tracked = page->items[i];
    if (!holds_address(device, tracked, address)) continue;
    VkDeviceSize offset = address - tracked->address, reach = MIN(size, tracked->size - offset);
    found.is_aliased = found.range.buffer != VK_NULL_HANDLE;
    if (reach >= found.range.size) found.range = (BufferRange){tracked->handle, offset, reach};
  }
  mutex_unlock(&device->lock);
  return found;
}

AddressRange build_input_range(Device *device, VkBuffer buffer) {
  const TrackedBuffer *tracked = lookup(device, &device->buffers, KEY(buffer));
  bool is_input =
      tracked && tracked->usage & VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR;
  return is_input && tracked->address ? (AddressRange){tracked->address, tracked->size} : (AddressRange){0};
}

void name_buffer(Device *device, VkBuffer buffer, const char *name) {
  mutex_lock(&device->lock);
  TrackedBuffer *tracked = map_get(&device->buffers, KEY(buffer));
  if (tracked) {
    free(tracked->name);
    tracked->name = name && *name ? strcpy(allocate(strlen(name) + 1), name) : NULL;
    device->names_buffers = true;
  }
  mutex_unlock(&device->lock);
}

// Of several, the smallest says most: the others are heaps that it was placed in.
const char *buffer_name_at(Device *device, Arena *arena, VkDeviceAddress address) {
  if (!device->names_buffers) return NULL;
  const TrackedBuffer *best = NULL;
  mutex_lock(&device->lock);
  const Page *page = map_get(&device->pages, page_key(address));
  for (size_t i = 0; page && i < page->count; i++) {
    const TrackedBuffer *tracked = page->items[i];
    if (tracked->name && holds_address(device, tracked, address) && (!best || tracked->size < best->size))
      best = tracked;
  }
  const char *name = best ? arena_copy(arena, best->name, strlen(best->name) + 1) : NULL;
  mutex_unlock(&device->lock);
  return name;
}

bool has_device_address(Device *device, VkBuffer buffer) {
  const TrackedBuffer *tracked = lookup(device, &device->buffers, KEY(buffer));
  return tracked && tracked->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
}

Allocation note_storage(Device *device, VkBuffer buffer) {
  mutex_lock(&device->lock);
  TrackedBuffer *tracked = map_get(&device->buffers, KEY(buffer));
  TrackedMemory *memory = tracked ? map_get(&device->allocations, KEY(tracked->memory)) : NULL;
  if (tracked) tracked->holds_structures = true;
  if (memory) memory->holds_structures = true;
  Allocation allocation = memory ? memory->allocation : (Allocation){0};
  mutex_unlock(&device->lock);
  return allocation;
}

const Hook buffer_hooks[] = {
    HOOK(CreateBuffer),           HOOK(DestroyBuffer),    HOOK(GetDeviceBufferMemoryRequirements),
    HOOK(GetBufferDeviceAddress), HOOK(BindBufferMemory), HOOK(BindBufferMemory2),
    HOOK(AllocateMemory),         HOOK(FreeMemory),       {0}};
