#include "base/chain.h"

#include <string.h>
#include <vulkan/vk_layer.h>

static size_t structure_bytes(VkStructureType type) {
  switch (type) {
  case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO: return sizeof(VkLayerDeviceCreateInfo);
#include "generated/structure_sizes.inc"
  default: return 0;
  }
}

const void *chain_find(const void *chain, VkStructureType type) {
  const VkBaseInStructure *item = chain;
  while (item && item->sType != type) item = item->pNext;
  return item;
}

void *chain_edit(Arena *arena, const void **chain, VkStructureType type) {
  if (!chain_find(*chain, type)) return NULL;
  for (VkBaseInStructure *previous = NULL;;) {
    const VkBaseInStructure *item = previous ? previous->pNext : *chain;
    size_t bytes = structure_bytes(item->sType);
    if (!bytes) return NULL;
    VkBaseInStructure *copy = arena_copy(arena, item, bytes);
    if (previous) previous->pNext = copy;
    else *chain = copy;
    if (copy->sType == type) return copy;
    previous = copy;
  }
}

void chain_clear(VkBaseOutStructure *item) {
  size_t bytes = structure_bytes(item->sType);
  if (bytes) memset(item + 1, 0, bytes - sizeof *item);
}
