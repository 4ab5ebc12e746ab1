// The program's own barriers. The layer's copies order far more than the program does, so a missing barrier
// cannot show under capture. The host finds it from these stage masks instead.

#include "commands/recording.h"

static Recording *before_barrier(VkCommandBuffer commands) {
  Recording *recording = recording_of(commands);
  end_dispatch_run(recording);
  return recording;
}

// Joining the masks of its parts can only make a dependency look stronger than it is.
static void put_dependency(Bytes *out, const VkDependencyInfo *info) {
  // Extensions chain further kinds of barrier.
  VkPipelineStageFlags2 source = info->pNext ? ALL_STAGES : 0, target = source;
#define JOIN(barriers, count)                                                                                \
  for (uint32_t i = 0; i < count; i++) {                                                                     \
    source |= barriers[i].srcStageMask;                                                                      \
    target |= barriers[i].dstStageMask;                                                                      \
  }
  JOIN(info->pMemoryBarriers, info->memoryBarrierCount)
  JOIN(info->pBufferMemoryBarriers, info->bufferMemoryBarrierCount)
  JOIN(info->pImageMemoryBarriers, info->imageMemoryBarrierCount)
#undef JOIN
  PUT(out, BarrierCommand, source, target);
}

static VKAPI_ATTR void VKAPI_CALL CmdPipelineBarrier(
    VkCommandBuffer commands, VkPipelineStageFlags source, VkPipelineStageFlags target,
    VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier *memory, uint32_t buffer_count,
    const VkBufferMemoryBarrier *buffers, uint32_t image_count, const VkImageMemoryBarrier *images) {
  Recording *recording = before_barrier(commands);
  NOTE(recording, BarrierCommand, source, target);
  recording->device->vk.CmdPipelineBarrier(commands, source, target, flags, memory_count, memory,
                                           buffer_count, buffers, image_count, images);
}

static VKAPI_ATTR void VKAPI_CALL CmdPipelineBarrier2(VkCommandBuffer commands,
                                                      const VkDependencyInfo *info) {
  Recording *recording = before_barrier(commands);
  put_dependency(&recording->commands, info);
  recording->device->vk.CmdPipelineBarrier2(commands, info);
}

// A wait counts as a barrier in its place, whenever its event was set.
static VKAPI_ATTR void VKAPI_CALL CmdWaitEvents(VkCommandBuffer commands, uint32_t count,
                                                const VkEvent *events, VkPipelineStageFlags source,
                                                VkPipelineStageFlags target, uint32_t memory_count,
                                                const VkMemoryBarrier *memory, uint32_t buffer_count,
                                                const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                                const VkImageMemoryBarrier *images) {
  Recording *recording = before_barrier(commands);
  NOTE(recording, BarrierCommand, source, target);
  recording->device->vk.CmdWaitEvents(commands, count, events, source, target, memory_count, memory,
                                      buffer_count, buffers, image_count, images);
}

static VKAPI_ATTR void VKAPI_CALL CmdWaitEvents2(VkCommandBuffer commands, uint32_t count,
                                                 const VkEvent *events, const VkDependencyInfo *infos) {
  Recording *recording = before_barrier(commands);
  for (uint32_t i = 0; i < count; i++) put_dependency(&recording->commands, &infos[i]);
  recording->device->vk.CmdWaitEvents2(commands, count, events, infos);
}

const Hook barrier_hooks[] = {
    HOOK(CmdPipelineBarrier), HOOK(CmdPipelineBarrier2), HOOK(CmdWaitEvents), HOOK(CmdWaitEvents2), {0}};
