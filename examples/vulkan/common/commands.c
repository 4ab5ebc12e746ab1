#include "common.h"

VkCommandBuffer commands_begin(const Gpu *gpu) {
  VkCommandBufferAllocateInfo allocation = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = gpu->pool,
      .commandBufferCount = 1,
  };
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands;
  CHECK(vkAllocateCommandBuffers(gpu->device, &allocation, &commands));
  CHECK(vkBeginCommandBuffer(commands, &begin));
  return commands;
}

void commands_run(const Gpu *gpu, VkCommandBuffer commands) {
  VkSubmitInfo submit = {
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
      .commandBufferCount = 1,
      .pCommandBuffers = &commands,
  };
  full_barrier(commands);
  CHECK(vkEndCommandBuffer(commands));
  CHECK(vkQueueSubmit(gpu->queues[0], 1, &submit, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(gpu->queues[0]));
  vkFreeCommandBuffers(gpu->device, gpu->pool, 1, &commands);
}

void full_barrier(VkCommandBuffer commands) {
  VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
  };
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                       NULL, 0, NULL);
}

void label_begin(const Gpu *gpu, VkCommandBuffer commands, const char *name) {
  VkDebugUtilsLabelEXT label = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, .pLabelName = name};
  EXT(gpu, vkCmdBeginDebugUtilsLabelEXT)(commands, &label);
}

void label_end(const Gpu *gpu, VkCommandBuffer commands) {
  EXT(gpu, vkCmdEndDebugUtilsLabelEXT)(commands);
}
