// Timeline semaphores let a program submit work before the signal that it waits for. Until that signal is
// on its way, the layer must not wait for the GPU: the program would never get to send it. A signal
// counts as on its way only when nothing ahead of it in its queue still waits.

#include "layer.h"

static VKAPI_ATTR VkResult VKAPI_CALL CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkSemaphore *semaphore) {
  Device *device = device_of(handle);
  VkResult result = device->vk.CreateSemaphore(handle, info, allocator, semaphore);
  const VkSemaphoreTypeCreateInfo *type =
      chain_find(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
  if (result == VK_SUCCESS && type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE) {
    uint64_t *promised = allocate(sizeof *promised);
    *promised = type->initialValue;
    remember(device, &device->timelines, KEY(*semaphore), promised);
  }
  return result;
}

// Takes out the steps that their queues can now get past. The device's lock is held.
static void advance(Device *device) {
  for (bool raised = true; raised;) {
    raised = false;
    for (uint32_t i = 0; i < device->queue_count; i++) device->queues[i].is_blocked = false;
    size_t kept = 0;
    for (size_t i = 0; i < device->blocked_steps.count; i++) {
      TimelineStep step = device->blocked_steps.items[i];
      uint64_t *promised = map_get(&device->timelines, KEY(step.semaphore));
      if (!promised || step.value <= *promised) continue;
      step.queue->is_blocked |= !step.signals;
      if (step.queue->is_blocked) {
        device->blocked_steps.items[kept++] = step;
      } else {
        *promised = step.value;
        raised = true;
      }
    }
    device->blocked_steps.count = kept;
  }
}

static void note_step(TimelineStep step) {
  Device *device = step.queue->device;
  mutex_lock(&device->lock);
  if (device->link.alive) APPEND(device->blocked_steps, step);
  advance(device);
  mutex_unlock(&device->lock);
}

void note_wait(Queue *queue, VkSemaphore semaphore, uint64_t value) {
  // This forgets the waits that the host has met since, which would otherwise pile up.
  is_stalled(queue->device);
  note_step((TimelineStep){queue, semaphore, value, .signals = false});
}

void note_signal(Queue *queue, VkSemaphore semaphore, uint64_t value) {
  note_step((TimelineStep){queue, semaphore, value, .signals = true});
}

static VKAPI_ATTR void VKAPI_CALL DestroySemaphore(VkDevice handle, VkSemaphore semaphore,
                                                   const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  mutex_lock(&device->lock);
  free(map_remove(&device->timelines, KEY(semaphore)));
  advance(device);
  mutex_unlock(&device->lock);
  device->vk.DestroySemaphore(handle, semaphore, allocator);
}

bool is_stalled(Device *device) {
  mutex_lock(&device->lock);
  // The signal may have come from the host, or from another process or API.
  for (size_t i = 0; i < device->blocked_steps.count; i++) {
    VkSemaphore semaphore = device->blocked_steps.items[i].semaphore;
    uint64_t reached = 0, *promised = map_get(&device->timelines, KEY(semaphore));
    device->vk.GetSemaphoreCounterValue(device->handle, semaphore, &reached);
    *promised = MAX(*promised, reached);
  }
  advance(device);
  bool stalled = device->blocked_steps.count > 0;
  mutex_unlock(&device->lock);
  return stalled;
}

const Hook semaphore_hooks[] = {HOOK(CreateSemaphore), HOOK(DestroySemaphore), {0}};
