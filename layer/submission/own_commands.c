// The objects with which the layer runs commands of its own. They are used again from submit to submit.

#include "submission/submission.h"

static const uint64_t OWN_COMMANDS_TIMEOUT_NS = 30000000000;

static void destroy_submission(Submission *submission) {
  Device *device = submission->queue->device;
  device->vk.DestroyFence(device->handle, submission->fence, NULL);
  device->vk.DestroyCommandPool(device->handle, submission->pool, NULL);
  device->vk.DestroyQueryPool(device->handle, submission->timestamps, NULL);
  destroy_gpu_buffer(device, &submission->readback);
  destroy_gpu_buffer(device, &submission->staged_inputs);
  destroy_gpu_buffer(device, &submission->rays);
  destroy_gpu_buffer(device, &submission->late_download);
  free(submission->buffers.items);
  free(submission->commands.items);
  free(submission->changes.items);
  free(submission);
}

Submission *acquire_submission(Queue *queue) {
  Device *device = queue->device;
  mutex_lock(&device->lock);
  Submission *submission = queue->idle.count ? queue->idle.items[--queue->idle.count] : NULL;
  mutex_unlock(&device->lock);
  if (submission) return submission;

  submission = allocate(sizeof *submission);
  submission->queue = queue;
  VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .queueFamilyIndex = queue->family};
  if (device->vk.CreateFence(device->handle, &fence, NULL, &submission->fence) == VK_SUCCESS &&
      device->vk.CreateCommandPool(device->handle, &pool, NULL, &submission->pool) == VK_SUCCESS) {
    return submission;
  }
  destroy_submission(submission);
  return NULL;
}

void retire_submission(Submission *submission) {
  Device *device = submission->queue->device;
  device->vk.ResetFences(device->handle, 1, &submission->fence);
  device->vk.ResetCommandPool(device->handle, submission->pool, 0);
  submission->buffers_used = submission->commands.count = submission->changes.count = 0;
  return_gpu_buffer(device, &submission->readback);
  return_gpu_buffer(device, &submission->staged_inputs);
  release_rays(submission);
  mutex_lock(&device->lock);
  APPEND(submission->queue->idle, submission);
  mutex_unlock(&device->lock);
}

static void release_queue(Queue *queue) {
  for (size_t i = 0; i < queue->pending.count; i++) destroy_submission(queue->pending.items[i]);
  for (size_t i = 0; i < queue->idle.count; i++) destroy_submission(queue->idle.items[i]);
  free(queue->pending.items);
  free(queue->idle.items);
}

void release_submissions(Device *device) {
  if (device->pending_count) device->vk.DeviceWaitIdle(device->handle);
  for (uint32_t i = 0; i < device->queue_count; i++) release_queue(&device->queues[i]);
  release_queue(&device->copy_queue);
  release_spare_rays(device);
}

VkCommandBuffer begin_own_commands(Submission *submission) {
  Device *device = submission->queue->device;
  if (submission->buffers_used == submission->buffers.count) {
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                        submission->pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer added;
    if (device->vk.AllocateCommandBuffers(device->handle, &info, &added) != VK_SUCCESS) return NULL;
    device->set_loader_data(device->handle, added);
    APPEND(submission->buffers, added);
  }
  VkCommandBuffer commands = submission->buffers.items[submission->buffers_used++];
  VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                   .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  return device->vk.BeginCommandBuffer(commands, &info) == VK_SUCCESS ? commands : NULL;
}

VkResult submit_own_commands(Submission *submission, VkCommandBuffer commands) {
  Device *device = submission->queue->device;
  host_barrier(device, commands);
  VkResult result = device->vk.EndCommandBuffer(commands);
  if (result != VK_SUCCESS) return result;
  VkSubmitInfo info = {
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  device->vk.ResetFences(device->handle, 1, &submission->fence);
  return device->vk.QueueSubmit(submission->queue->handle, 1, &info, submission->fence);
}

bool run_own_commands(Submission *submission, VkCommandBuffer commands) {
  Queue *queue = submission->queue;
  Device *device = queue->device;
  mutex_lock(&queue->lock);
  VkResult result = submit_own_commands(submission, commands);
  mutex_unlock(&queue->lock);
  if (result == VK_SUCCESS)
    result =
        device->vk.WaitForFences(device->handle, 1, &submission->fence, VK_TRUE, OWN_COMMANDS_TIMEOUT_NS);
  return note_result(device, result) == VK_SUCCESS;
}

bool clear_control_block(Queue *queue) {
  Device *device = queue->device;
  Submission *submission = acquire_submission(queue);
  if (!submission) return false;
  VkCommandBuffer commands = begin_own_commands(submission);
  if (commands) device->vk.CmdFillBuffer(commands, device->control.buffer, 0, VK_WHOLE_SIZE, 0);
  bool cleared = commands && run_own_commands(submission, commands);
  retire_submission(submission);
  return cleared;
}
