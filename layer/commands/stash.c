// A recording's timestamps and copies, and their way out after each execution.

#include "commands/recording.h"

enum { QUERIES_PER_POOL = 256, LARGEST_GROWTH_BYTES = 64 << 20 };

// Enough for the gather shader's vectors and for query results.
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
  if (!state->active || state->in_pass || !device->families[recording->pool->family].timestampValidBits)
    return ABSENT;
  VkQueryPool pool =
      pool_for(recording, &recording->timestamp_pools, VK_QUERY_TYPE_TIMESTAMP, state->timestamp_count);
  if (!pool) return ABSENT;
  device->vk.CmdWriteTimestamp(recording->handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                               state->timestamp_count % QUERIES_PER_POOL);
  return state->timestamp_count++;
}

static StashSpace reserve_in(Recording *recording, Stash *stash, VkDeviceSize size) {
  if (!recording->state.active || !size) return (StashSpace){0};
  VkDeviceSize padded = ALIGN_UP(size, STASH_ALIGNMENT);
  StashBlock *block = stash->blocks.count ? &stash->blocks.items[stash->blocks.count - 1] : NULL;
  if (!block || block->used + padded > block->memory.size) {
    StashBlock added = {.start = stash->bytes};
    VkDeviceSize growth = MIN(stash->bytes, LARGEST_GROWTH_BYTES);
    if (!borrow_gpu_buffer(recording->device, MAX(padded, growth), MEMORY_FAST, &added.memory)) {
      link_warn(&recording->device->link, TROUBLE_OUT_OF_MEMORY);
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

StashSpace reserve_stash(Recording *recording, VkDeviceSize size) {
  return reserve_in(recording, &recording->stash, size);
}

static Region copy_into(Recording *recording, Stash *stash, BufferRange range) {
  StashSpace space = reserve_in(recording, stash, range.size);
  VkBufferCopy copy = {range.offset, space.offset, range.size};
  if (!space.region.size) return space.region;
  if (recording->state.in_pass)
    APPEND(recording->late_copies, (LateCopy){space.region.offset, .range = range});
  else recording->device->vk.CmdCopyBuffer(recording->handle, range.buffer, space.buffer, 1, &copy);
  return space.region;
}

Region stash_range(Recording *recording, BufferRange range) {
  return copy_into(recording, &recording->stash, range);
}

Region stash_address(Recording *recording, VkDeviceAddress address, VkDeviceSize size) {
  return stash_range(recording, find_buffer_range(recording->device, address, size));
}

Region stash_table(Recording *recording, VkDeviceAddress address, VkDeviceSize size) {
  return copy_into(recording, &recording->tables, find_buffer_range(recording->device, address, size));
}

Placement stash_secondary(Recording *recording, const Recording *secondary) {
  Device *device = recording->device;
  StashSpace space = reserve_stash(recording, output_bytes(secondary));
  if (!space.region.size) return (Placement){0};
  if (recording->state.in_pass) {
    APPEND(recording->late_copies, (LateCopy){space.region.offset, .secondary = secondary});
    return (Placement){.output = space.region};
  }
  StashSpace tables = reserve_in(recording, &recording->tables, secondary->tables.bytes);
  full_barrier(device, recording->handle);
  collect(secondary, recording->handle, space.buffer, space.offset);
  if (tables.region.size)
    collect_stash(device, &secondary->tables, recording->handle, tables.buffer, tables.offset);
  full_barrier(device, recording->handle);
  return (Placement){space.region, tables.region};
}

Region stash_compacted_size(Recording *recording, VkAccelerationStructureKHR structure) {
  const VkQueryType type = VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
  Device *device = recording->device;
  StashSpace space = reserve_stash(recording, sizeof(VkDeviceSize));
  uint32_t *count = &recording->state.size_query_count;
  VkQueryPool pool =
      space.region.size ? pool_for(recording, &recording->size_pools, type, *count) : VK_NULL_HANDLE;
  if (!pool) return (Region){0};
  uint32_t query = (*count)++ % QUERIES_PER_POOL;
  full_barrier(device, recording->handle);
  device->vk.CmdWriteAccelerationStructuresPropertiesKHR(recording->handle, 1, &structure, type, pool, query);
  full_barrier(device, recording->handle);
  device->vk.CmdCopyQueryPoolResults(recording->handle, pool, query, 1, space.buffer, space.offset,
                                     sizeof(VkDeviceSize), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  return space.region;
}

void put_region(Bytes *out, Region region) {
  put_u64(out, region.offset);
  put_u64(out, region.size);
}

VkDeviceSize output_bytes(const Recording *recording) {
  return recording->stash.bytes +
         ALIGN_UP(recording->state.timestamp_count * sizeof(uint64_t), STASH_ALIGNMENT);
}

void collect_stash(const Device *device, const Stash *stash, VkCommandBuffer commands, VkBuffer target,
                   VkDeviceSize offset) {
  for (size_t i = 0; i < stash->blocks.count; i++) {
    const StashBlock *block = &stash->blocks.items[i];
    VkBufferCopy copy = {0, offset + block->start, block->used};
    device->vk.CmdCopyBuffer(commands, block->memory.buffer, target, 1, &copy);
  }
}

void collect(const Recording *recording, VkCommandBuffer commands, VkBuffer target, VkDeviceSize offset) {
  const DeviceFunctions *vk = &recording->device->vk;
  collect_stash(recording->device, &recording->stash, commands, target, offset);
  for (uint32_t first = 0; first < recording->state.timestamp_count; first += QUERIES_PER_POOL) {
    uint32_t count = MIN(QUERIES_PER_POOL, recording->state.timestamp_count - first);
    VkDeviceSize at = offset + recording->stash.bytes + first * sizeof(uint64_t);
    vk->CmdCopyQueryPoolResults(commands, recording->timestamp_pools.items[first / QUERIES_PER_POOL], 0,
                                count, target, at, sizeof(uint64_t),
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  }
  if (recording->late_copies.count) full_barrier(recording->device, commands);
  for (size_t i = 0; i < recording->late_copies.count; i++) {
    const LateCopy *late = &recording->late_copies.items[i];
    VkBufferCopy copy = {late->range.offset, offset + late->offset, late->range.size};
    if (late->secondary) collect(late->secondary, commands, target, copy.dstOffset);
    else vk->CmdCopyBuffer(commands, late->range.buffer, target, 1, &copy);
  }
}

void put_execution(Bytes *out, const Recording *recording, Placement placement) {
  put_u32(out, COMMAND_EXECUTE);
  put_region(out, placement.tables);
  put_region(out, placement.output);
  put_u64(out, recording->stash.bytes);
  put_blob(out, recording->commands.items, recording->state.active ? recording->commands.count : 0);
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
  for (size_t i = 0; i < recording->own_pipelines.count; i++) {
    device->vk.DestroyPipeline(device->handle, recording->own_pipelines.items[i], NULL);
  }
  recording->own_pipelines.count = recording->late_copies.count = 0;
  empty_stash(device, &recording->stash);
  empty_stash(device, &recording->tables);
  if (!everything) return;

  destroy_pools(device, &recording->timestamp_pools);
  destroy_pools(device, &recording->size_pools);
  free(recording->own_pipelines.items);
  free(recording->late_copies.items);
}
