// Reading and changing the pNext chains of the program's structures.
#pragma once

#include <vulkan/vulkan_core.h>

#include "base/containers.h"

const void *chain_find(const void *chain, VkStructureType type);

// The program's structures are constant, so this copies the chain as far as the one asked for and returns
// that copy. Returns NULL if it is absent, or lies behind a structure newer than the layer.
void *chain_edit(Arena *arena, const void **chain, VkStructureType type);

// Zeroes the fields of an output structure, unless it is newer than the layer.
void chain_clear(VkBaseOutStructure *item);
