// Timeline semaphores let a program submit work before the signal that it waits for. Until that signal is
// on its way, the layer must not wait for the GPU: the program would never get to send it.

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

// Forgets the waits that a value of the semaphore meets. The device's lock is held.
static void meet_waits(Device *device, VkSemaphore semaphore, uint64_t value) {
  SemaphoreValue *waits = device->unmet_waits.items;
  for (size_t i = device->unmet_waits.count; i-- > 0;) {
    if (waits[i].semaphore == semaphore && waits[i].value <= value)
      waits[i] = waits[--device->unmet_waits.count];
  }
}

static VKAPI_ATTR void VKAPI_CALL DestroySemaphore(VkDevice handle, VkSemaphore semaphore,
                                                   const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  note_signal(device, semaphore, UINT64_MAX);
  free(forget(device, &device->timelines, KEY(semaphore)));
  device->vk.DestroySemaphore(handle, semaphore, allocator);
}

void note_wait(Device *device, VkSemaphore semaphore, uint64_t value) {
  pthread_mutex_lock(&device->lock);
  const uint64_t *promised = map_get(&device->timelines, KEY(semaphore));
  if (promised && value > *promised && device->link.alive)
    APPEND(device->unmet_waits, (SemaphoreValue){semaphore, value});
  pthread_mutex_unlock(&device->lock);
}

void note_signal(Device *device, VkSemaphore semaphore, uint64_t value) {
  pthread_mutex_lock(&device->lock);
  uint64_t *promised = map_get(&device->timelines, KEY(semaphore));
  if (promised) {
    *promised = MAX(*promised, value);
    meet_waits(device, semaphore, value);
  }
  pthread_mutex_unlock(&device->lock);
}

bool is_stalled(Device *device) {
  pthread_mutex_lock(&device->lock);
  // Another process or API may have sent the signal.
  while (device->unmet_waits.count) {
    SemaphoreValue wait = device->unmet_waits.items[0];
    uint64_t reached = 0;
    device->vk.GetSemaphoreCounterValue(device->handle, wait.semaphore, &reached);
    if (reached < wait.value) break;
    meet_waits(device, wait.semaphore, reached);
  }
  bool stalled = device->unmet_waits.count > 0;
  pthread_mutex_unlock(&device->lock);
  return stalled;
}

static VKAPI_ATTR VkResult VKAPI_CALL SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo *info) {
  Device *device = device_of(handle);
  VkResult result = device->vk.SignalSemaphore(handle, info);
  note_signal(device, info->semaphore, info->value);
  return result;
}

const Hook semaphore_hooks[] = {HOOK(CreateSemaphore), HOOK(DestroySemaphore), HOOK(SignalSemaphore), {0}};
