// There are two queues. Both lead to the real one, and work that waits for a timeline value is held back
// until its signal has been submitted. Trimming a command pool is the cue for a case's failure.
#include "mock.h"

#include <pthread.h>

enum { QUEUE_COUNT = 2, MAX_HELD = 16, MAX_BUFFERS = 8 };

static VkQueue real_queue;
static bool is_cued, lost;

// At most one batch, which waits for and signals at most one value of one timeline.
typedef struct {
  uint32_t buffer_count;
  VkCommandBuffer buffers[MAX_BUFFERS];
  VkSemaphore timeline;
  uint64_t wait, signal;
  VkFence fence;
} Work;

typedef struct {
  void *loader_data;
  uint32_t count;
  Work held[MAX_HELD];
} Queue;

static Queue queues[QUEUE_COUNT];
static uint64_t signalled;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

static bool release_first(Queue *queue) {
  const Work *work = queue->held;
  if (!queue->count || work->wait > signalled) return false;
  uint32_t uses = work->timeline != VK_NULL_HANDLE;
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkTimelineSemaphoreSubmitInfo values = {
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, uses, &work->wait, uses, &work->signal};
  VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       &values,
                       uses,
                       &work->timeline,
                       &stages,
                       work->buffer_count,
                       work->buffers,
                       uses,
                       &work->timeline};
  if (DEVICE(QueueSubmit)(real_queue, 1, &info, work->fence) != VK_SUCCESS) abort();
  if (uses) signalled = work->signal;
  memmove(queue->held, queue->held + 1, --queue->count * sizeof *work);
  return true;
}

// Each is a kind of submit that only the capture layer makes in that case.
static VkResult refusal_of(const Queue *queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
  if (queue != queues && is_case("spare-queue-refuses")) return VK_ERROR_UNKNOWN;
  if (queue != queues && is_case("spare-queue-lost")) return VK_ERROR_DEVICE_LOST;
  bool is_download = fence && count && info->commandBufferCount == 1;
  bool refuses = is_case("refused-fence") ? !count : is_download && is_case("refused-download");
  return is_cued && refuses ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_SUCCESS;
}

static VkResult QueueSubmit(VkQueue handle, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
  Queue *queue = (Queue *)handle;
  VkResult refusal = refusal_of(queue, count, info, fence);
  if (lost || refusal) return refusal;
  if (count > 1 || (count && info->commandBufferCount > MAX_BUFFERS) || queue->count == MAX_HELD) abort();
  Work work = {.buffer_count = count ? info->commandBufferCount : 0, .fence = fence};
  for (uint32_t i = 0; i < work.buffer_count; i++) work.buffers[i] = info->pCommandBuffers[i];
  const VkTimelineSemaphoreSubmitInfo *values =
      count ? find(info->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO) : NULL;
  if (values) {
    work.timeline = info->pWaitSemaphores[0];
    work.wait = values->pWaitSemaphoreValues[0];
    work.signal = values->pSignalSemaphoreValues[0];
  }
  pthread_mutex_lock(&queue_lock);
  queue->held[queue->count++] = work;
  while (release_first(&queues[0]) || release_first(&queues[1])) continue;
  pthread_mutex_unlock(&queue_lock);
  return VK_SUCCESS;
}

static void GetDeviceQueue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue) {
  DEVICE(GetDeviceQueue)(device, family, 0, &real_queue);
  queues[index].loader_data = *(void **)device;
  *queue = (VkQueue)&queues[index];
}

static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice gpu, uint32_t *count,
                                                   VkQueueFamilyProperties *families) {
  INSTANCE(GetPhysicalDeviceQueueFamilyProperties)(gpu, count, families);
  if (families) families->queueCount = QUEUE_COUNT;
  describe_clock(NULL, families);
}

static void TrimCommandPool(void) {
  is_cued = true;
  lost = is_case("device-lost");
}

static VkResult DeviceWaitIdle(void) {
  return lost ? VK_ERROR_DEVICE_LOST : DEVICE(DeviceWaitIdle)(the_device);
}

static VkResult WaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout_ns) {
  return lost ? VK_ERROR_DEVICE_LOST : DEVICE(WaitForFences)(device, count, fences, all, timeout_ns);
}

static void ignore_label(void) {
}

const Hook queue_hooks[] = {HOOK(GetPhysicalDeviceQueueFamilyProperties),
                            HOOK(GetDeviceQueue),
                            HOOK(QueueSubmit),
                            HOOK(TrimCommandPool),
                            HOOK(DeviceWaitIdle),
                            {"vkQueueWaitIdle", (PFN_vkVoidFunction)DeviceWaitIdle},
                            {"vkQueueBeginDebugUtilsLabelEXT", ignore_label},
                            {"vkQueueEndDebugUtilsLabelEXT", ignore_label},
                            HOOK(WaitForFences),
                            {0}};
