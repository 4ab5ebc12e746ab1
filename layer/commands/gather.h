// Copies that only a shader can make: those that follow indices or pointers, and those from an address that
// names no one buffer.
#pragma once

#include "commands/recording.h"

// gather.comp has the same numbers.
typedef enum {
  // Item `n` of the target is the one that index `n` names.
  GATHER_ITEMS,
  // The same, for pointers whose low bits hold the type of a motion instance.
  GATHER_MOTION_INSTANCES,
  // The `item_bytes` at `source`.
  GATHER_RANGE,
  // Up to `item_bytes` of a binding table, unless the launch is empty or recording is dormant. `indices` is a
  // VkTraceRaysIndirectCommand2KHR with the table's address at word `index_limit`; `source` is the control
  // block's pointer to the ray buffer.
  GATHER_TABLE,
} GatherKind;

// gather.comp has the same layout.
typedef struct {
  // 0 where the indices are pointers.
  VkDeviceAddress source;
  VkDeviceAddress indices;
  VkDeviceAddress target;
  // Unless 0, the address of a word. Nothing is read if that is 0.
  VkDeviceAddress condition;
  uint32_t count;
  // 2 or 4, or 8 for pointers.
  uint32_t index_bytes;
  // Items from this one on are not read.
  uint32_t index_limit;
  uint32_t source_stride;
  // In the target, each is padded to whole words.
  uint32_t item_bytes;
  uint32_t kind;
} Gather;

typedef ARRAY(Gather) Gathers;

// Appends the gathers that copy a range.
void plan_range(Gathers *gathers, VkDeviceAddress source, VkDeviceSize size, VkDeviceAddress target);
// Frees the gathers. It waits for earlier work, and the caller puts a barrier after it. Returns false without
// memory.
bool record_gathers(Recording *recording, Part part, Gathers gathers);
