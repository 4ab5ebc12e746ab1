// Copies that follow indices or pointers, which only a shader can make.
#pragma once

#include "commands/recording.h"

// Item `n` of the target is the one that index `n` names. gather.comp has the same layout.
typedef struct {
  // 0 where the indices are pointers.
  VkDeviceAddress source;
  VkDeviceAddress indices;
  VkDeviceAddress target;
  uint32_t count;
  // 2 or 4, or 8 for pointers.
  uint32_t index_bytes;
  // Items from this one on are not read.
  uint32_t index_limit;
  uint32_t source_stride;
  // In the target, each is padded to whole words.
  uint32_t item_bytes;
  uint32_t padding;
} Gather;

typedef ARRAY(Gather) Gathers;

// The caller puts barriers around it. Returns false without memory.
bool record_gathers(Recording *recording, const Gathers *gathers);
