// Submits, semaphores, queues, threads and devices.
#include "zoo.h"

#include <pthread.h>
#include <stdlib.h>

enum { THREAD_COUNT = 3, SUBMITS_PER_THREAD = 2 };

static VkCommandBuffer rebuild(Zoo *zoo, float depth) {
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  scene_move(&zoo->scenes[A], depth);
  zoo_build(zoo, commands, &zoo->scenes[A].tlas);
  return zoo_end(commands);
}

static VkCommandBuffer trace(Zoo *zoo, uint32_t slot) {
  VkCommandBuffer commands = zoo_begin(zoo);
  zoo_trace(zoo, commands, slot);
  return zoo_end(commands);
}

static VkSemaphore create_timeline(Zoo *zoo) {
  VkSemaphoreTypeCreateInfo type = {STYPE(SEMAPHORE_TYPE_CREATE_INFO),
                                    .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  VkSemaphore semaphore;
  CHECK(vkCreateSemaphore(zoo->gpu.device,
                          &(VkSemaphoreCreateInfo){STYPE(SEMAPHORE_CREATE_INFO), .pNext = &type}, NULL,
                          &semaphore));
  return OWN(zoo, vkDestroySemaphore, semaphore);
}

static void signal_from_host(Zoo *zoo, VkSemaphore timeline, uint64_t value) {
  VkSemaphoreSignalInfo info = {STYPE(SEMAPHORE_SIGNAL_INFO), .semaphore = timeline, .value = value};
  CHECK(vkSignalSemaphore(zoo->gpu.device, &info));
}

static void wait_on_host(Zoo *zoo, VkSemaphore timeline, uint64_t value) {
  VkSemaphoreWaitInfo info = {STYPE(SEMAPHORE_WAIT_INFO), .semaphoreCount = 1, .pSemaphores = &timeline,
                              .pValues = &value};
  CHECK(vkWaitSemaphores(zoo->gpu.device, &info, UINT64_MAX));
}

// Runs the commands once the timeline has reached `value`, then raises it by one.
static void submit_at(VkQueue queue, VkCommandBuffer commands, VkSemaphore timeline, uint64_t value) {
  VkTimelineSemaphoreSubmitInfo values = {
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &value, 1, &(uint64_t){value + 1}};
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkSubmitInfo info = {
      VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &timeline, &stages, 1, &commands, 1, &timeline};
  CHECK(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
}

static void two_submits(Zoo *zoo) {
  VkCommandBuffer commands[] = {rebuild(zoo, 5), trace(zoo, A)};
  for (uint32_t i = 0; i < COUNT(commands); i++) zoo_submit(zoo->gpu.queues[0], 1, &commands[i]);
}

static void submit2(Zoo *zoo) {
  VkCommandBufferSubmitInfo buffers[] = {
      {STYPE(COMMAND_BUFFER_SUBMIT_INFO), .commandBuffer = rebuild(zoo, 5)},
      {STYPE(COMMAND_BUFFER_SUBMIT_INFO), .commandBuffer = trace(zoo, A)},
      {STYPE(COMMAND_BUFFER_SUBMIT_INFO), .commandBuffer = trace(zoo, B)},
  };
  const VkSubmitInfo2 batches[] = {
      {STYPE(SUBMIT_INFO_2), .commandBufferInfoCount = 1, .pCommandBufferInfos = buffers},
      {STYPE(SUBMIT_INFO_2)},
      {STYPE(SUBMIT_INFO_2), .commandBufferInfoCount = 2, .pCommandBufferInfos = buffers + 1},
  };
  CHECK(vkQueueSubmit2(zoo->gpu.queues[0], COUNT(batches), batches, VK_NULL_HANDLE));
  CHECK(vkQueueSubmit2(zoo->gpu.queues[0], 0, NULL, VK_NULL_HANDLE));
}

static void wait_before_signal(Zoo *zoo) {
  VkSemaphore timeline = create_timeline(zoo);
  submit_at(zoo->gpu.queues[0], rebuild(zoo, 5), timeline, 1);
  submit_at(zoo->gpu.queues[0], trace(zoo, A), timeline, 2);
  submit_at(zoo->gpu.queues[0], trace(zoo, B), timeline, 3);
  scene_move(&zoo->scenes[A], 6);
  signal_from_host(zoo, timeline, 1);
  wait_on_host(zoo, timeline, 4);
}

// Some submit waits for the host at every moment, up to the program's sudden end.
static void always_stalled(Zoo *zoo) {
  VkSemaphore timeline = create_timeline(zoo);
  submit_at(zoo->gpu.queues[0], trace(zoo, B), timeline, 1);
  for (uint64_t gate = 1; gate < 10; gate += 2) {
    submit_at(zoo->gpu.queues[0], trace(zoo, C), timeline, gate + 2);
    signal_from_host(zoo, timeline, gate);
    wait_on_host(zoo, timeline, gate + 1);
  }
  _Exit(0);
}

// The commands finish, but their submit does not until the host signals.
static void trailing_wait(Zoo *zoo) {
  VkSemaphoreSubmitInfo steps[2];
  for (uint32_t i = 0; i < COUNT(steps); i++) {
    steps[i] = (VkSemaphoreSubmitInfo){STYPE(SEMAPHORE_SUBMIT_INFO), .semaphore = create_timeline(zoo),
                                       .value = 1, .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
  }
  VkCommandBufferSubmitInfo buffer = {STYPE(COMMAND_BUFFER_SUBMIT_INFO), .commandBuffer = trace(zoo, B)};
  const VkSubmitInfo2 batches[] = {
      {STYPE(SUBMIT_INFO_2), .commandBufferInfoCount = 1, .pCommandBufferInfos = &buffer,
       .signalSemaphoreInfoCount = 1, .pSignalSemaphoreInfos = &steps[0]},
      {STYPE(SUBMIT_INFO_2), .waitSemaphoreInfoCount = 1, .pWaitSemaphoreInfos = &steps[1]},
  };
  CHECK(vkQueueSubmit2(zoo->gpu.queues[0], COUNT(batches), batches, VK_NULL_HANDLE));
  wait_on_host(zoo, steps[0].semaphore, 1);
  signal_from_host(zoo, steps[1].semaphore, 1);
}

// The trace is submitted before the build that it waits for.
static void two_queues(Zoo *zoo) {
  VkSemaphore timeline = create_timeline(zoo);
  submit_at(zoo->gpu.queues[0], trace(zoo, A), timeline, 1);
  submit_at(zoo->gpu.queues[1], rebuild(zoo, 5), timeline, 0);
  submit_at(zoo->gpu.queues[1], trace(zoo, B), timeline, 2);
  wait_on_host(zoo, timeline, 3);
}

// The mock's clock wraps during the second trace, which is submitted first.
static void wrapping_clock(Zoo *zoo) {
  VkSemaphore timeline = create_timeline(zoo);
  VkCommandBuffer first = trace(zoo, A), second = trace(zoo, B), third = trace(zoo, C);
  submit_at(zoo->gpu.queues[0], second, timeline, 1);
  submit_at(zoo->gpu.queues[1], first, timeline, 0);
  submit_at(zoo->gpu.queues[1], third, timeline, 2);
  wait_on_host(zoo, timeline, 3);
}

typedef struct {
  Zoo *zoo;
  uint32_t slot;
  pthread_t thread;
} Worker;

static void *work(void *argument) {
  static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
  const Worker *worker = argument;
  Zoo *zoo = worker->zoo;
  VkCommandPoolCreateInfo info = {STYPE(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = zoo->gpu.queue_family};
  VkCommandPool pool;
  VkFence fence;
  CHECK(vkCreateCommandPool(zoo->gpu.device, &info, NULL, &pool));
  CHECK(vkCreateFence(zoo->gpu.device, &(VkFenceCreateInfo){STYPE(FENCE_CREATE_INFO)}, NULL, &fence));
  for (uint32_t round = 0; round < SUBMITS_PER_THREAD; round++) {
    scene_move(&zoo->scenes[worker->slot], (float)(10 * (worker->slot + 1) + round));
    VkCommandBuffer commands = zoo_begin_with(zoo, pool, 0, NULL);
    zoo_build(zoo, commands, &zoo->scenes[worker->slot].tlas);
    // By address, as the set names the structures that the other threads are building.
    zoo_trace_address(zoo, commands, &zoo->scenes[worker->slot].tlas);
    zoo_end(commands);
    VkSubmitInfo submit = {STYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
    pthread_mutex_lock(&queue_lock);
    CHECK(vkQueueSubmit(zoo->gpu.queues[0], 1, &submit, fence));
    pthread_mutex_unlock(&queue_lock);
    CHECK(vkWaitForFences(zoo->gpu.device, 1, &fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(zoo->gpu.device, 1, &fence));
  }
  vkDestroyFence(zoo->gpu.device, fence, NULL);
  vkDestroyCommandPool(zoo->gpu.device, pool, NULL);
  return NULL;
}

static void threads(Zoo *zoo) {
  Worker workers[THREAD_COUNT];
  for (uint32_t i = 0; i < THREAD_COUNT; i++) {
    workers[i] = (Worker){.zoo = zoo, .slot = i};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) fail("Cannot start a thread.");
  }
  for (uint32_t i = 0; i < THREAD_COUNT; i++) pthread_join(workers[i].thread, NULL);
}

// Long, so that it is still being read when another thread ends its label.
static char long_name[1 << 17];
static _Atomic bool has_submitted;

static void *open_and_close_labels(void *argument) {
  const Gpu *gpu = argument;
  VkDebugUtilsLabelEXT label = {STYPE(DEBUG_UTILS_LABEL_EXT), .pLabelName = long_name};
  PFN_vkQueueBeginDebugUtilsLabelEXT begin = EXT(gpu, vkQueueBeginDebugUtilsLabelEXT);
  PFN_vkQueueEndDebugUtilsLabelEXT end = EXT(gpu, vkQueueEndDebugUtilsLabelEXT);
  while (!has_submitted) {
    begin(gpu->queues[0], &label);
    end(gpu->queues[0]);
  }
  return NULL;
}

// Threads need not take turns on a queue of VK_KHR_internally_synchronized_queues. The mock's are like that.
static void shared_queue(Zoo *zoo) {
  enum { SUBMIT_COUNT = 64 };
  memset(long_name, 'x', sizeof long_name - 1);
  pthread_t threads[THREAD_COUNT];
  for (uint32_t i = 0; i < THREAD_COUNT; i++)
    if (pthread_create(&threads[i], NULL, open_and_close_labels, &zoo->gpu)) fail("Cannot start a thread.");
  for (uint32_t i = 0; i < SUBMIT_COUNT; i++) commands_run(&zoo->gpu, commands_begin(&zoo->gpu));
  has_submitted = true;
  for (uint32_t i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
  zoo_trace_now(zoo, B);
}

static void two_devices(Zoo *zoo) {
  Zoo *other = zoo_create(zoo->test, zoo->tracer);
  zoo_submit(other->gpu.queues[0], 2, (VkCommandBuffer[]){rebuild(other, 5), trace(other, A)});
  zoo_report(other);
  zoo_trace_now(zoo, A);
  zoo_trace_now(other, B);
  zoo_destroy(other);
  zoo_trace_now(zoo, C);
}

const Case queue_cases[] = {
    {"two-submits", .run = two_submits},
    {"submit2", .run = submit2},
    {"wait-before-signal", .run = wait_before_signal},
    {"always-stalled", .run = always_stalled},
    {"trailing-wait", .run = trailing_wait},
    {"two-queues", two_queues, .queue_count = 2},
    {"wrapping-clock", wrapping_clock, BY_PIPELINE, .queue_count = 2},
    {"threads", .run = threads},
    {"shared-queue", .run = shared_queue},
    {"two-devices", .run = two_devices},
    {0},
};
