// A recording's timestamps and copies, and their way out after each execution.

#include "commands/gather.h"

enum { QUERIES_PER_POOL = 256, LARGEST_GROWTH_BYTES = 64 << 20 };

// Enough for query results.
enum { STASH_ALIGNMENT = 16 };

// The pool of a recording's query, ready for use. NULL without memory.
static VkQueryPool pool_for(Recording *recording, QueryPools *pools, VkQueryType type, uint32_t number) {
  Device *device = recording->device;
  if (number == pools->count * QUERIES_PER_POOL) {
    VkQueryPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = type, .queryCount = QUERIES_PER_POOL};
    VkQueryPool created;
    if (device->vk.CreateQueryPool(device->handle, &info, NULL, &created) != VK_SUCCESS)
      return VK_NULL_HANDLE;
    APPEND(*pools, created);
  }
  VkQueryPool pool = pools->items[number / QUERIES_PER_POOL];
  // One reset per pool: it is a real command on some GPUs, and would otherwise fall inside every span.
  if (number % QUERIES_PER_POOL == 0)
    device->vk.CmdResetQueryPool(recording->handle, pool, 0, QUERIES_PER_POOL);
  return pool;
}

uint32_t write_timestamp(Recording *recording) {
  Device *device = recording->device;
  RecordingState *state = &recording->state;
  end_dispatch_run(recording);
  if (!state->active || state->in_pass || !device->families[recording->pool->family].timestampValidBits)
    return ABSENT;
  VkQueryPool pool =
      pool_for(recording, &recording->timestamp_pools, VK_QUERY_TYPE_TIMESTAMP, state->timestamp_count);
  if (!pool) return ABSENT;
  device->vk.CmdWriteTimestamp(recording->handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                               state->timestamp_count % QUERIES_PER_POOL);
  return state->timestamp_count++;
}

StashSpace reserve_stash(Recording *recording, Part part, VkDeviceSize size) {
  Stash *stash = &recording->stashes[part];
  if (!recording->state.active || !size) return (StashSpace){0};
  VkDeviceSize padded = ALIGN_UP(size, STASH_ALIGNMENT);
  StashBlock *block = stash->blocks.count ? &stash->blocks.items[stash->blocks.count - 1] : NULL;
  if (!block || block->used + padded > block->memory.size) {
    StashBlock added = {.start = stash->bytes};
    VkDeviceSize growth = MIN(stash->bytes, LARGEST_GROWTH_BYTES);
    if (!borrow_gpu_buffer(recording->device, MAX(padded, growth), MEMORY_FAST, &added.memory)) {
      link_warn(&recording->device->link, LAYER_WARNING_OUT_OF_MEMORY);
      return (StashSpace){0};
    }
    APPEND(stash->blocks, added);
    block = &stash->blocks.items[stash->blocks.count - 1];
  }
  StashSpace space = {{block->start + block->used, size},
                      block->memory.buffer,
                      block->used,
                      block->memory.address + block->used};
  block->used += padded;
  stash->bytes += padded;
  return space;
}

Region stash_range(Recording *recording, Part part, BufferRange range) {
  StashSpace space = reserve_stash(recording, part, range.size);
  VkBufferCopy copy = {range.offset, space.offset, range.size};
  if (space.buffer)
    recording->device->vk.CmdCopyBuffer(recording->handle, range.buffer, space.buffer, 1, &copy);
  return space.region;
}

Region stash_address(Recording *recording, Part part, VkDeviceAddress address, VkDeviceSize size) {
  FoundRange found = find_buffer_range(recording->device, address, size);
  if (!found.is_aliased && !recording->state.in_pass) return stash_range(recording, part, found.range);
  StashSpace space = reserve_stash(recording, part, found.range.size);
  if (!space.buffer) return space.region;
  if (recording->state.in_pass) {
    LateCopy late = {.range = {address, found.range.size}};
    late.placement.parts[part] = space.region;
    APPEND(recording->late_copies, late);
    return space.region;
  }
  // If the gather is skipped, the arguments read as those of an empty launch.
  if (recording->state.may_inherit_predicate && part == PART_OUTPUT)
    recording->device->vk.CmdFillBuffer(recording->handle, space.buffer, space.offset,
                                        ALIGN_UP(found.range.size, 4), 0);
  Gathers gathers = {0};
  plan_range(&gathers, address, found.range.size, space.address);
  return record_gathers(recording, part, gathers) ? space.region : (Region){0};
}

Placement stash_secondary(Recording *recording, const Recording *secondary) {
  Placement placement;
  Destination destination;
  bool has_any = false;
  for (Part part = 0; part < PART_COUNT; part++) {
    StashSpace space = reserve_stash(recording, part, part_bytes(secondary, part));
    placement.parts[part] = space.region;
    destination.parts[part] = (BufferRange){space.buffer, space.offset, space.region.size_bytes};
    has_any |= space.buffer != VK_NULL_HANDLE;
  }
  if (has_any && recording->state.in_pass) {
    APPEND(recording->late_copies, (LateCopy){placement, .secondary = secondary});
  } else if (has_any) {
    full_barrier(recording->device, recording->handle);
    collect(secondary, recording->handle, destination);
    full_barrier(recording->device, recording->handle);
  }
  return placement;
}

Region stash_compacted_size(Recording *recording, VkAccelerationStructureKHR structure) {
  const VkQueryType type = VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
  Device *device = recording->device;
  StashSpace space = reserve_stash(recording, PART_OUTPUT, sizeof(VkDeviceSize));
  uint32_t *count = &recording->state.size_query_count;
  VkQueryPool pool =
      space.buffer ? pool_for(recording, &recording->size_pools, type, *count) : VK_NULL_HANDLE;
  if (!pool) return (Region){0};
  uint32_t query = (*count)++ % QUERIES_PER_POOL;
  full_barrier(device, recording->handle);
  device->vk.CmdWriteAccelerationStructuresPropertiesKHR(recording->handle, 1, &structure, type, pool, query);
  full_barrier(device, recording->handle);
  device->vk.CmdCopyQueryPoolResults(recording->handle, pool, query, 1, space.buffer, space.offset,
                                     sizeof(VkDeviceSize), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  return space.region;
}

VkDeviceSize part_bytes(const Recording *recording, Part part) {
  VkDeviceSize timestamp_bytes =
      part == PART_OUTPUT ? recording->state.timestamp_count * sizeof(uint64_t) : 0;
  return recording->stashes[part].bytes + ALIGN_UP(timestamp_bytes, STASH_ALIGNMENT);
}

static void collect_stash(const DeviceFunctions *vk, const Stash *stash, VkCommandBuffer commands,
                          BufferRange target) {
  for (size_t i = 0; target.buffer && i < stash->blocks.count; i++) {
    const StashBlock *block = &stash->blocks.items[i];
    VkBufferCopy copy = {0, target.offset + block->start, block->used};
    vk->CmdCopyBuffer(commands, block->memory.buffer, target.buffer, 1, &copy);
  }
}

static void collect_timestamps(const Recording *recording, VkCommandBuffer commands, BufferRange output) {
  uint32_t total = output.buffer ? recording->state.timestamp_count : 0;
  for (uint32_t first = 0; first < total; first += QUERIES_PER_POOL) {
    VkDeviceSize at = output.offset + recording->stashes[PART_OUTPUT].bytes + first * sizeof(uint64_t);
    recording->device->vk.CmdCopyQueryPoolResults(
        commands, recording->timestamp_pools.items[first / QUERIES_PER_POOL], 0,
        MIN(QUERIES_PER_POOL, total - first), output.buffer, at, sizeof(uint64_t),
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  }
}

static void make_late_copy(Device *device, const LateCopy *late, VkCommandBuffer commands,
                           Destination destination) {
  BufferRange source = find_buffer_range(device, late->range.address, late->range.size_bytes).range;
  for (Part part = 0; part < PART_COUNT; part++) {
    BufferRange *target = &destination.parts[part];
    target->offset += late->placement.parts[part].offset;
    if (!late->placement.parts[part].size_bytes) target->buffer = VK_NULL_HANDLE;
    VkBufferCopy copy = {source.offset, target->offset, source.size};
    if (target->buffer && copy.size)
      device->vk.CmdCopyBuffer(commands, source.buffer, target->buffer, 1, &copy);
  }
  if (late->secondary) collect(late->secondary, commands, destination);
}

void collect(const Recording *recording, VkCommandBuffer commands, Destination destination) {
  const DeviceFunctions *vk = &recording->device->vk;
  for (Part part = 0; part < PART_COUNT; part++)
    collect_stash(vk, &recording->stashes[part], commands, destination.parts[part]);
  collect_timestamps(recording, commands, destination.parts[PART_OUTPUT]);
  if (recording->late_copies.count) full_barrier(recording->device, commands);
  for (size_t i = 0; i < recording->late_copies.count; i++)
    make_late_copy(recording->device, &recording->late_copies.items[i], commands, destination);
}

static void empty_stash(Device *device, Stash *stash) {
  for (size_t i = 0; i < stash->blocks.count; i++) return_gpu_buffer(device, &stash->blocks.items[i].memory);
  free(stash->blocks.items);
  *stash = (Stash){0};
}

static void destroy_pools(Device *device, QueryPools *pools) {
  for (size_t i = 0; i < pools->count; i++)
    device->vk.DestroyQueryPool(device->handle, pools->items[i], NULL);
  free(pools->items);
}

void release_stash(Recording *recording, bool everything) {
  Device *device = recording->device;
  recording->late_copies.count = 0;
  for (Part part = 0; part < PART_COUNT; part++) empty_stash(device, &recording->stashes[part]);
  if (!everything) return;

  destroy_pools(device, &recording->timestamp_pools);
  destroy_pools(device, &recording->size_pools);
  free(recording->late_copies.items);
}
