// A game's builds read megabytes in each frame, and their way to the host's memory would hold up its queue.
// So where the device has a queue to spare, they stop in the GPU's memory and go on from there beside the
// program's work.

#include "submission/submission.h"

// Fewer go directly, in less time than another submit takes.
enum { MIN_STAGED_BYTES = 1 << 18 };

// Lower is better, and 0 is unfit. A family that can only copy has engines of its own.
static uint32_t rank_of(VkQueueFlags flags) {
  const VkQueueFlags copies = VK_QUEUE_TRANSFER_BIT | VK_QUEUE_SPARSE_BINDING_BIT | VK_QUEUE_PROTECTED_BIT;
  if (flags & VK_QUEUE_GRAPHICS_BIT) return 3;
  if (flags & VK_QUEUE_COMPUTE_BIT) return 2;
  return flags & VK_QUEUE_TRANSFER_BIT && !(flags & ~copies);
}

static uint32_t find_spare_family(const Device *device, const VkDeviceCreateInfo *info) {
  uint32_t best = ABSENT, best_rank = UINT32_MAX;
  for (uint32_t family = 0; family < device->family_count; family++) {
    uint32_t taken = 0, rank = rank_of(device->families[family].queueFlags);
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++)
      if (info->pQueueCreateInfos[i].queueFamilyIndex == family)
        taken += info->pQueueCreateInfos[i].queueCount;
    if (!rank || rank >= best_rank || taken >= device->families[family].queueCount) continue;
    best = family;
    best_rank = rank;
  }
  return best;
}

uint32_t request_copy_queue(Device *device, Arena *arena, VkDeviceCreateInfo *info) {
  uint32_t family = find_spare_family(device, info), count = info->queueCreateInfoCount;
  if (family == ABSENT) return ABSENT;
  VkDeviceQueueCreateInfo *groups = arena_allocate(arena, (count + 1) * sizeof *groups), *group = groups;
  memcpy(groups, info->pQueueCreateInfos, count * sizeof *groups);
  groups[count] = (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueFamilyIndex = family};
  while (group->queueFamilyIndex != family || group->flags) group++;
  float *priorities = arena_allocate(arena, (group->queueCount + 1) * sizeof *priorities);
  for (uint32_t i = 0; i < group->queueCount; i++) priorities[i] = group->pQueuePriorities[i];
  group->pQueuePriorities = priorities;
  info->pQueueCreateInfos = groups;
  info->queueCreateInfoCount += group == groups + count;
  device->copy_queue = (Queue){.device = device, .family = family};
  return group->queueCount++;
}

void stage_inputs(Submission *submission) {
  Device *device = submission->queue->device;
  VkDeviceSize size = submission->part_bytes[PART_INPUTS];
  // The inputs of other submits are sent as soon as they are there.
  bool can_wait = device->has_presented && !submission->is_captured;
  if (device->copy_queue.handle && !device->copy_queue_failed && can_wait && size >= MIN_STAGED_BYTES)
    borrow_gpu_buffer(device, size, MEMORY_FAST, &submission->staged_inputs);
}

static VkResult submit_copy(Submission *submission, Queue *queue, Submission **started) {
  Device *device = queue->device;
  Submission *copy = acquire_submission(queue);
  VkCommandBuffer commands = copy ? begin_own_commands(copy) : NULL;
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  if (commands) {
    VkBuffer readback = submission->readback.buffer;
    VkBufferCopy region = {0, part_start(submission, PART_INPUTS), submission->part_bytes[PART_INPUTS]};
    device->vk.CmdCopyBuffer(commands, submission->staged_inputs.buffer, readback, 1, &region);
    host_barrier(device, commands);
    device->vk.CmdFillBuffer(commands, readback, offsetof(ReadbackHeader, has_inputs), 4, 1);
    result = submit_own_commands(copy, commands);
  }
  if (result == VK_SUCCESS) {
    copy->staged_inputs = submission->staged_inputs;
    submission->staged_inputs = (GpuBuffer){0};
    *started = copy;
  } else if (copy) {
    retire_submission(copy);
  }
  return result;
}

Submission *start_inputs_copy(Submission *submission) {
  Queue *queue = submission->queue;
  Device *device = queue->device;
  Submission *copy = NULL;
  VkResult result = submit_copy(submission, &device->copy_queue, &copy);
  if (result == VK_SUCCESS) return copy;
  device->copy_queue_failed = true;
  // The program's queue serves instead, unless the copy would have to wait there for the program.
  if (result != VK_ERROR_DEVICE_LOST && mutex_try_lock(&queue->lock)) {
    if (!is_stalled(device)) result = submit_copy(submission, queue, &copy);
    mutex_unlock(&queue->lock);
  }
  // Not `note_result`, which would ask for the held inputs. The host warns of those that never come.
  if (result == VK_ERROR_DEVICE_LOST) link_warn(&device->link, LAYER_WARNING_DEVICE_LOST);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY)
    link_warn(&device->link, LAYER_WARNING_OUT_OF_MEMORY);
  return copy;
}

void finish_inputs_copy(Submission *copy) {
  Device *device = copy->queue->device;
  // It waits for nothing else, and a lost device ends the wait too.
  device->vk.WaitForFences(device->handle, 1, &copy->fence, VK_TRUE, UINT64_MAX);
  retire_submission(copy);
}
