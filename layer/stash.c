// A recording's timestamps and copies, and their way out after each execution.

#include "recording.h"

enum {
  QUERIES_PER_POOL = 256,
  SMALLEST_BLOCK_BYTES = 1 << 16,
  KEPT_BLOCK_BYTES = 4 << 20,
  LARGEST_SPARE_BYTES = 64 << 20
};

// Enough for the gather shader's vectors and for query results.
enum { STASH_ALIGNMENT = 16 };

uint32_t write_timestamp(Recording *recording) {
  Device *device = recording->device;
  RecordingState *state = &recording->state;
  if (!state->active || state->in_pass || !device->families[recording->pool->family].timestampValidBits)
    return ABSENT;
  if (state->timestamp_count == recording->query_pools.count * QUERIES_PER_POOL) {
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = QUERIES_PER_POOL};
    VkQueryPool created;
    if (device->vk.CreateQueryPool(device->handle, &info, NULL, &created) != VK_SUCCESS) return ABSENT;
    APPEND(recording->query_pools, created);
  }
  uint32_t number = state->timestamp_count++;
  VkQueryPool pool = recording->query_pools.items[number / QUERIES_PER_POOL];
  // One reset per pool: it is a real command on some GPUs, and would otherwise fall inside every span.
  if (number % QUERIES_PER_POOL == 0)
    device->vk.CmdResetQueryPool(recording->handle, pool, 0, QUERIES_PER_POOL);
  device->vk.CmdWriteTimestamp(recording->handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                               number % QUERIES_PER_POOL);
  return number;
}

StashSpace reserve_stash(Recording *recording, VkDeviceSize size) {
  if (!recording->state.active || !size) return (StashSpace){0};
  VkDeviceSize padded = ALIGN_UP(size, STASH_ALIGNMENT);
  StashBlock *block = recording->stash.count ? &recording->stash.items[recording->stash.count - 1] : NULL;
  if (!block || block->used + padded > block->memory.size) {
    StashBlock added = {.start = recording->state.stash_bytes};
    VkDeviceSize spare = MIN(MAX(added.start, SMALLEST_BLOCK_BYTES), LARGEST_SPARE_BYTES);
    if (!create_gpu_buffer(recording->device, MAX(padded, spare), MEMORY_FAST, &added.memory)) {
      link_warn(&recording->device->link, TROUBLE_OUT_OF_MEMORY);
      return (StashSpace){0};
    }
    APPEND(recording->stash, added);
    block = &recording->stash.items[recording->stash.count - 1];
  }
  StashSpace space = {{block->start + block->used, size},
                      block->memory.buffer,
                      block->used,
                      block->memory.address + block->used};
  block->used += padded;
  recording->state.stash_bytes += padded;
  return space;
}

Region stash_range(Recording *recording, BufferRange range) {
  StashSpace space = reserve_stash(recording, range.size);
  VkBufferCopy copy = {range.offset, space.offset, range.size};
  if (!space.region.size) return space.region;
  if (recording->state.in_pass)
    APPEND(recording->late_copies, (LateCopy){space.region.offset, .range = range});
  else recording->device->vk.CmdCopyBuffer(recording->handle, range.buffer, space.buffer, 1, &copy);
  return space.region;
}

Region stash_secondary(Recording *recording, const Recording *secondary) {
  StashSpace space = reserve_stash(recording, output_bytes(secondary));
  if (!space.region.size) return space.region;
  if (recording->state.in_pass) {
    APPEND(recording->late_copies, (LateCopy){space.region.offset, .secondary = secondary});
  } else {
    full_barrier(recording->device, recording->handle);
    collect(secondary, recording->handle, space.buffer, space.offset);
    full_barrier(recording->device, recording->handle);
  }
  return space.region;
}

Region stash_address(Recording *recording, VkDeviceAddress address, VkDeviceSize size) {
  return address && size ? stash_range(recording, find_buffer_range(recording->device, address, size))
                         : (Region){0};
}

void put_region(Bytes *out, Region region) {
  put_u64(out, region.offset);
  put_u64(out, region.size);
}

VkDeviceSize output_bytes(const Recording *recording) {
  return recording->state.stash_bytes +
         ALIGN_UP(recording->state.timestamp_count * sizeof(uint64_t), STASH_ALIGNMENT);
}

void collect(const Recording *recording, VkCommandBuffer commands, VkBuffer target, VkDeviceSize offset) {
  const DeviceFunctions *vk = &recording->device->vk;
  for (size_t i = 0; i < recording->stash.count; i++) {
    const StashBlock *block = &recording->stash.items[i];
    VkBufferCopy copy = {0, offset + block->start, block->used};
    if (block->used) vk->CmdCopyBuffer(commands, block->memory.buffer, target, 1, &copy);
  }
  for (uint32_t first = 0; first < recording->state.timestamp_count; first += QUERIES_PER_POOL) {
    uint32_t count = MIN(QUERIES_PER_POOL, recording->state.timestamp_count - first);
    VkDeviceSize at = offset + recording->state.stash_bytes + first * sizeof(uint64_t);
    vk->CmdCopyQueryPoolResults(commands, recording->query_pools.items[first / QUERIES_PER_POOL], 0, count,
                                target, at, sizeof(uint64_t),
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

void put_execution(Bytes *out, const Recording *recording, Region output) {
  put_u32(out, COMMAND_EXECUTE);
  put_region(out, output);
  put_u64(out, recording->state.stash_bytes);
  put_blob(out, recording->commands.items, recording->state.active ? recording->commands.count : 0);
}

void release_stash(Recording *recording, bool everything) {
  Device *device = recording->device;
  for (size_t i = 0; i < recording->own_pipelines.count; i++) {
    device->vk.DestroyPipeline(device->handle, recording->own_pipelines.items[i], NULL);
  }
  recording->own_pipelines.count = recording->late_copies.count = 0;

  // The last block is the one most likely to hold a whole frame next time.
  size_t count = recording->stash.count;
  bool keeps = !everything && count && recording->stash.items[count - 1].memory.size <= KEPT_BLOCK_BYTES;
  for (size_t i = 0; i < count - keeps; i++) destroy_gpu_buffer(device, &recording->stash.items[i].memory);
  if (keeps) recording->stash.items[0] = (StashBlock){.memory = recording->stash.items[count - 1].memory};
  recording->stash.count = keeps;
  if (!everything) return;

  for (size_t i = 0; i < recording->query_pools.count; i++) {
    device->vk.DestroyQueryPool(device->handle, recording->query_pools.items[i], NULL);
  }
  free(recording->query_pools.items);
  free(recording->own_pipelines.items);
  free(recording->late_copies.items);
  free(recording->stash.items);
}
