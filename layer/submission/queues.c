// Submits, waits and presents. A submit that records rays returns only once they are in the spool, so
// that one ray buffer serves a whole frame and a crash right afterwards loses nothing.

#include "host/trigger.h"
#include "submission/submission.h"

// One call to either form of submit.
typedef struct {
  Queue *queue;
  VkFence fence;
  Arena arena;
  ARRAY(Step) steps;
  // It runs on further devices of a group, or in protected memory, where the layer's copies cannot follow.
  bool is_special;
  bool traces;
  Submission *submission;
} Submit;

static void add_step(Submit *submit, VkCommandBuffer commands, bool starts_batch) {
  Recording *recording = recording_of(commands);
  bool follows_pass = !starts_batch && submit->steps.items[submit->steps.count - 1].ends_in_pass;
  APPEND(submit->steps,
         (Step){recording, starts_batch, .ends_in_pass = is_in_pass_after(recording, follows_pass)});
  submit->traces |= recording->state.summary.traces;
}

// Leaves the queue locked. Returns whether there are command buffers of the layer's to insert.
static bool begin_submit(Submit *submit) {
  Queue *queue = submit->queue;
  Device *device = queue->device;
  if (submit->traces) mutex_lock(&device->trace_lock);
  if (submit->is_special) link_warn(&device->link, LAYER_WARNING_SPECIAL_SUBMIT);
  else if (submit->steps.count && device->link.alive && is_instrumentable(device, queue->family)) {
    mutex_lock(&queue->call_lock);
    submit->submission = prepare_submission(queue, submit->steps.items, submit->steps.count);
    mutex_unlock(&queue->call_lock);
  }
  mutex_lock(&queue->lock);
  return submit->submission != NULL;
}

static VkFence fence_for(const Submit *submit) {
  return submit->fence || !submit->submission ? submit->fence : submit->submission->fence;
}

static VkResult end_submit(Submit *submit, VkResult result) {
  Device *device = submit->queue->device;
  // The program's own fence is not the layer's to wait on or to reset.
  if (submit->submission && submit->fence && result == VK_SUCCESS)
    expect_fence(device, device->vk.QueueSubmit(submit->queue->handle, 0, NULL, submit->submission->fence));
  bool records = submit->submission && submit->submission->token_capacity;
  if (submit->submission) launch_submission(submit->submission, result);
  mutex_unlock(&submit->queue->lock);
  if (submit->traces) device->is_dormant = !records;
  if (records) drain_all(device);
  else if (submit->traces) drain_finished(device);
  else drain_if_due(device);
  if (submit->traces) link_flush(&device->link);
  if (submit->traces) mutex_unlock(&device->trace_lock);
  free(submit->steps.items);
  arena_free(&submit->arena);
  return note_result(device, result);
}

// Timeline values are chained to the older kinds of submit. `note` is `note_wait` or `note_signal`.
static void note_values(Queue *queue, void (*note)(Queue *, VkSemaphore, uint64_t),
                        const VkSemaphore *semaphores, uint32_t count, const uint64_t *values,
                        uint32_t value_count) {
  for (uint32_t i = 0; values && i < MIN(count, value_count); i++) note(queue, semaphores[i], values[i]);
}

#define NOTE_CHAINED_VALUES(queue, info)                                                                     \
  do {                                                                                                       \
    const VkTimelineSemaphoreSubmitInfo *values =                                                            \
        chain_find((info).pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);                          \
    if (!values) break;                                                                                      \
    note_values(queue, note_wait, (info).pWaitSemaphores, (info).waitSemaphoreCount,                         \
                values->pWaitSemaphoreValues, values->waitSemaphoreValueCount);                              \
    note_values(queue, note_signal, (info).pSignalSemaphores, (info).signalSemaphoreCount,                   \
                values->pSignalSemaphoreValues, values->signalSemaphoreValueCount);                          \
  } while (0)

// Each step becomes at most the program's command buffer and one on either side.
enum { BUFFERS_PER_STEP = 3 };

// Some engines give device masks even to a single device. Returns false if the layer cannot add to them.
static bool fit_device_masks(Arena *arena, VkSubmitInfo *info) {
  const VkStructureType type = VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO;
  if (!chain_find(info->pNext, type)) return true;
  VkDeviceGroupSubmitInfo *group = chain_edit(arena, &info->pNext, type);
  if (!group) return false;
  for (uint32_t i = 0; i < group->commandBufferCount; i++) {
    if (group->pCommandBufferDeviceMasks[i] != 1) return false;
  }
  uint32_t *masks = arena_allocate(arena, info->commandBufferCount * sizeof *masks);
  for (uint32_t i = 0; i < info->commandBufferCount; i++) masks[i] = 1;
  group->commandBufferCount = info->commandBufferCount;
  group->pCommandBufferDeviceMasks = masks;
  return true;
}

static VKAPI_ATTR VkResult VKAPI_CALL QueueSubmit(VkQueue handle, uint32_t count, const VkSubmitInfo *infos,
                                                  VkFence fence) {
  Submit submit = {.queue = queue_of(handle), .fence = fence};
  Device *device = submit.queue->device;
  for (uint32_t batch = 0; batch < count; batch++) {
    const VkProtectedSubmitInfo *protection =
        chain_find(infos[batch].pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
    VkSubmitInfo trial = infos[batch];
    submit.is_special |=
        (protection && protection->protectedSubmit) || !fit_device_masks(&submit.arena, &trial);
    for (uint32_t i = 0; i < infos[batch].commandBufferCount; i++)
      add_step(&submit, infos[batch].pCommandBuffers[i], i == 0);
  }
  if (begin_submit(&submit)) {
    VkSubmitInfo *wrapped = arena_copy(&submit.arena, infos, count * sizeof *infos);
    const Step *step = submit.steps.items;
    for (uint32_t batch = 0; batch < count; batch++) {
      VkCommandBuffer *list =
          arena_allocate(&submit.arena, infos[batch].commandBufferCount * BUFFERS_PER_STEP * sizeof *list);
      uint32_t length = 0;
      for (uint32_t i = 0; i < infos[batch].commandBufferCount; i++, step++) {
        if (step->before) list[length++] = step->before;
        list[length++] = infos[batch].pCommandBuffers[i];
        if (step->after) list[length++] = step->after;
      }
      wrapped[batch].commandBufferCount = length;
      wrapped[batch].pCommandBuffers = list;
      fit_device_masks(&submit.arena, &wrapped[batch]);
    }
    infos = wrapped;
  }
  for (uint32_t batch = 0; batch < count; batch++) NOTE_CHAINED_VALUES(submit.queue, infos[batch]);
  return end_submit(&submit, device->vk.QueueSubmit(handle, count, infos, fence_for(&submit)));
}

static VKAPI_ATTR VkResult VKAPI_CALL QueueSubmit2(VkQueue handle, uint32_t count, const VkSubmitInfo2 *infos,
                                                   VkFence fence) {
  Submit submit = {.queue = queue_of(handle), .fence = fence};
  Device *device = submit.queue->device;
  for (uint32_t batch = 0; batch < count; batch++) {
    submit.is_special |= infos[batch].flags & VK_SUBMIT_PROTECTED_BIT;
    for (uint32_t i = 0; i < infos[batch].commandBufferInfoCount; i++)
      add_step(&submit, infos[batch].pCommandBufferInfos[i].commandBuffer, i == 0);
  }
  if (begin_submit(&submit)) {
    VkSubmitInfo2 *wrapped = arena_copy(&submit.arena, infos, count * sizeof *infos);
    const Step *step = submit.steps.items;
    for (uint32_t batch = 0; batch < count; batch++) {
      VkCommandBufferSubmitInfo *list = arena_allocate(&submit.arena, infos[batch].commandBufferInfoCount *
                                                                          BUFFERS_PER_STEP * sizeof *list);
      uint32_t length = 0;
      for (uint32_t i = 0; i < infos[batch].commandBufferInfoCount; i++, step++) {
        VkCommandBufferSubmitInfo own = infos[batch].pCommandBufferInfos[i];
        if (step->before)
          list[length++] = (VkCommandBufferSubmitInfo){own.sType, NULL, step->before, own.deviceMask};
        list[length++] = own;
        if (step->after)
          list[length++] = (VkCommandBufferSubmitInfo){own.sType, NULL, step->after, own.deviceMask};
      }
      wrapped[batch].commandBufferInfoCount = length;
      wrapped[batch].pCommandBufferInfos = list;
    }
    infos = wrapped;
  }
  for (const VkSubmitInfo2 *info = infos; count && info < infos + count; info++) {
    for (uint32_t i = 0; i < info->waitSemaphoreInfoCount; i++)
      note_wait(submit.queue, info->pWaitSemaphoreInfos[i].semaphore, info->pWaitSemaphoreInfos[i].value);
    for (uint32_t i = 0; i < info->signalSemaphoreInfoCount; i++)
      note_signal(submit.queue, info->pSignalSemaphoreInfos[i].semaphore,
                  info->pSignalSemaphoreInfos[i].value);
  }
  return end_submit(&submit, device->vk.QueueSubmit2(handle, count, infos, fence_for(&submit)));
}

Queue *lock_queue(VkQueue handle) {
  Queue *queue = queue_of(handle);
  mutex_lock(&queue->lock);
  return queue;
}

static VKAPI_ATTR VkResult VKAPI_CALL QueueBindSparse(VkQueue handle, uint32_t count,
                                                      const VkBindSparseInfo *infos, VkFence fence) {
  Queue *queue = lock_queue(handle);
  for (uint32_t batch = 0; batch < count; batch++) NOTE_CHAINED_VALUES(queue, infos[batch]);
  VkResult result = queue->device->vk.QueueBindSparse(handle, count, infos, fence);
  mutex_unlock(&queue->lock);
  return result;
}

// The program has just learnt that work is done, and may exit at once.
static VkResult after_wait(Device *device, VkResult result) {
  if (note_result(device, result) == VK_SUCCESS) drain_if_due(device);
  return result;
}

static VkResult wait_idle(Queue *queue) {
  mutex_lock(&queue->lock);
  VkResult result = queue->device->vk.QueueWaitIdle(queue->handle);
  mutex_unlock(&queue->lock);
  return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL QueueWaitIdle(VkQueue handle) {
  return after_wait(device_of(handle), wait_idle(queue_of(handle)));
}

// Queue by queue, so that other threads can go on using the layer's own.
static VKAPI_ATTR VkResult VKAPI_CALL DeviceWaitIdle(VkDevice handle) {
  Device *device = device_of(handle);
  VkResult result = VK_SUCCESS;
  for (uint32_t i = 0; result == VK_SUCCESS && i < device->queue_count; i++)
    result = wait_idle(&device->queues[i]);
  drain_finished(device);
  link_flush(&device->link);
  return note_result(device, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL WaitForFences(VkDevice handle, uint32_t count, const VkFence *fences,
                                                    VkBool32 all, uint64_t timeout_ns) {
  Device *device = device_of(handle);
  return after_wait(device, device->vk.WaitForFences(handle, count, fences, all, timeout_ns));
}

static VKAPI_ATTR VkResult VKAPI_CALL GetFenceStatus(VkDevice handle, VkFence fence) {
  Device *device = device_of(handle);
  return after_wait(device, device->vk.GetFenceStatus(handle, fence));
}

static VKAPI_ATTR VkResult VKAPI_CALL WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo *info,
                                                     uint64_t timeout_ns) {
  Device *device = device_of(handle);
  return after_wait(device, device->vk.WaitSemaphores(handle, info, timeout_ns));
}

static void request_stop(Link *link) {
  Bytes request = {0};
  PUT(&request, StopRequest, os_process_id());
  link_ask_flag(link, request);
}

void end_frame(Device *device) {
  Link *link = &device->link;
  if (link->alive) {
    uint32_t frame = SHARED(link, FRAME_COUNT);
    bool is_captured = SHARED(link, CAPTURED_FRAME) == frame + 1,
         is_last = frame + 1 == link->settings.frame_limit;
    if (is_captured || is_last) drain_all(device);
    else drain_if_due(device);
    trigger_end_frame(link);
    if (is_captured) TELL(link, CapturedFrameEndMessage, frame);
    link_flush(link);
    if (is_last) request_stop(link);
  } else {
    drain_finished(device);
  }
  device->has_presented = true;
  plan_dispatch_runs(device);
  age_spare_buffers(device);
}

static VKAPI_ATTR VkResult VKAPI_CALL QueuePresentKHR(VkQueue handle, const VkPresentInfoKHR *info) {
  send_picture(queue_of(handle), info);
  Queue *queue = lock_queue(handle);
  VkResult result = queue->device->vk.QueuePresentKHR(handle, info);
  mutex_unlock(&queue->lock);
  end_frame(queue->device);
  return note_result(queue->device, result);
}

const Hook queue_hooks[] = {HOOK(QueueSubmit),     HOOK(QueueSubmit2),
                            HOOK(QueueBindSparse), HOOK(QueueWaitIdle),
                            HOOK(DeviceWaitIdle),  HOOK(WaitForFences),
                            HOOK(GetFenceStatus),  HOOK(WaitSemaphores),
                            HOOK(QueuePresentKHR), {0}};
