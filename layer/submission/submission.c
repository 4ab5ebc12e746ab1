#define _POSIX_C_SOURCE 200809L
#include "submission/submission.h"

#include <time.h>

enum { SMALLEST_TOKEN_CAPACITY = 1 << 16 };

static const uint64_t OWN_COMMANDS_TIMEOUT_NS = 30000000000;

static void destroy_submission(Submission *submission) {
  Device *device = submission->queue->device;
  device->vk.DestroyFence(device->handle, submission->fence, NULL);
  device->vk.DestroyCommandPool(device->handle, submission->pool, NULL);
  device->vk.DestroyQueryPool(device->handle, submission->timestamps, NULL);
  destroy_gpu_buffer(device, &submission->readback);
  destroy_gpu_buffer(device, &submission->rays);
  destroy_gpu_buffer(device, &submission->late_download);
  free(submission->buffers.items);
  free(submission);
}

static Submission *acquire_submission(Queue *queue) {
  Device *device = queue->device;
  pthread_mutex_lock(&device->lock);
  Submission *submission = queue->idle.count ? queue->idle.items[--queue->idle.count] : NULL;
  pthread_mutex_unlock(&device->lock);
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

// Exchanges a ray buffer, or none, for the one that the device has put by.
static void swap_spare_rays(Device *device, GpuBuffer *rays) {
  pthread_mutex_lock(&device->lock);
  GpuBuffer spare = device->spare_rays;
  device->spare_rays = *rays;
  pthread_mutex_unlock(&device->lock);
  *rays = spare;
}

void retire_submission(Submission *submission) {
  Device *device = submission->queue->device;
  device->vk.ResetFences(device->handle, 1, &submission->fence);
  device->vk.ResetCommandPool(device->handle, submission->pool, 0);
  submission->buffers_used = 0;
  return_gpu_buffer(device, &submission->readback);
  if (submission->rays.buffer) swap_spare_rays(device, &submission->rays);
  destroy_gpu_buffer(device, &submission->rays);
  destroy_gpu_buffer(device, &submission->late_download);
  submission->token_capacity = 0;
  pthread_mutex_lock(&device->lock);
  APPEND(submission->queue->idle, submission);
  pthread_mutex_unlock(&device->lock);
}

void release_submissions(Device *device) {
  if (device->pending.count) device->vk.DeviceWaitIdle(device->handle);
  for (size_t i = 0; i < device->pending.count; i++) destroy_submission(device->pending.items[i]);
  free(device->pending.items);
  for (Queue *queue = device->queues; queue < device->queues + device->queue_count; queue++) {
    for (size_t i = 0; i < queue->idle.count; i++) destroy_submission(queue->idle.items[i]);
    free(queue->idle.items);
  }
  destroy_gpu_buffer(device, &device->spare_rays);
  destroy_gpu_buffer(device, &device->download);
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
  full_barrier(device, commands);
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
  pthread_mutex_lock(&queue->lock);
  VkResult result = submit_own_commands(submission, commands);
  pthread_mutex_unlock(&queue->lock);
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

// Each step has a timestamp on either side.
static uint32_t timestamp_count(const Queue *queue, size_t step_count) {
  return queue->device->families[queue->family].timestampValidBits ? (uint32_t)step_count * 2 : 0;
}

static VkDeviceSize end_of(Region region) {
  return region.offset + region.size;
}

static void lay_out_readback(const Submission *submission, Step *steps, size_t count) {
  Region last = {0, sizeof(ReadbackHeader) + submission->timestamp_count * sizeof(uint64_t)};
  for (size_t i = 0; i < count; i++)
    last = steps[i].placement.output = (Region){end_of(last), output_bytes(steps[i].recording)};
  for (size_t i = 0; i < count; i++)
    last = steps[i].placement.tables = (Region){end_of(last), steps[i].recording->tables.bytes};
}

static bool allocate_readback(Submission *submission, const Step *steps, size_t count) {
  const Placement *last = &steps[count - 1].placement;
  submission->readback_bytes = end_of(submission->token_capacity ? last->tables : last->output);
  if (!borrow_gpu_buffer(submission->queue->device, submission->readback_bytes, MEMORY_READABLE,
                         &submission->readback))
    return false;
  memset(submission->readback.mapped, 0, steps[0].placement.output.offset);
  return true;
}

static bool allocate_timestamps(Submission *submission, size_t step_count) {
  Device *device = submission->queue->device;
  uint32_t timestamps = submission->timestamp_count = timestamp_count(submission->queue, step_count);
  if (timestamps <= submission->timestamp_capacity) return true;
  device->vk.DestroyQueryPool(device->handle, submission->timestamps, NULL);
  VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                .queryCount = timestamps};
  bool created =
      device->vk.CreateQueryPool(device->handle, &info, NULL, &submission->timestamps) == VK_SUCCESS;
  if (!created) submission->timestamps = VK_NULL_HANDLE;
  submission->timestamp_capacity = created ? timestamps : 0;
  return created;
}

// A command buffer that leaves a render pass suspended must be followed directly by the one that resumes it.
static bool opens_span(const Step *steps, size_t index) {
  return steps[index].starts_batch || !steps[index - 1].recording->state.in_pass;
}

static bool closes_span(const Step *steps, size_t count, size_t index) {
  return index + 1 == count || opens_span(steps, index + 1);
}

static void put_own_timestamp(Bytes *out, const Submission *submission, uint32_t command, size_t number) {
  put_u32(out, command);
  put_region(out, (Region){sizeof(ReadbackHeader) + number * sizeof(uint64_t),
                           submission->timestamps ? sizeof(uint64_t) : 0});
}

typedef struct {
  // 0 leaves recording dormant.
  uint32_t token_capacity;
  uint32_t slot_capacity;
  uint32_t resolution_scale;
} RayPlan;

static RayPlan tell_host(Submission *submission, const Step *steps, size_t count, bool traces) {
  Link *link = &submission->queue->device->link;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  Bytes *out = link_begin(link, MESSAGE_SUBMIT);
  put_u64(out, submission->id);
  put_u64(out, KEY(submission->queue->handle));
  put_u64(out, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
  put_u32(out, traces);
  for (size_t i = 0; i < count; i++) {
    // Semaphores may order one batch after another.
    if (steps[i].starts_batch) put_barrier(out, ALL_STAGES, ALL_STAGES);
    if (opens_span(steps, i)) put_own_timestamp(out, submission, COMMAND_BUFFER_BEGIN, i * 2);
    put_execution(out, steps[i].recording, steps[i].placement);
    if (closes_span(steps, count, i)) put_own_timestamp(out, submission, COMMAND_BUFFER_END, i * 2 + 1);
  }
  RayPlan plan = {0};
  if (!traces) {
    link_end(link);
    return plan;
  }
  Arena arena = {0};
  Cursor reply = link_ask(link, &arena);
  plan.token_capacity = take_u32(&reply);
  plan.slot_capacity = take_u32(&reply);
  plan.resolution_scale = take_u32(&reply);
  arena_free(&arena);
  return plan;
}

// Stalled submits cannot share a ray buffer. Each gets half of what the one before got, which bounds their
// sum.
static uint32_t share_of(Device *device, uint32_t token_capacity) {
  pthread_mutex_lock(&device->lock);
  for (size_t i = 0; i < device->pending.count; i++) {
    if (device->pending.items[i]->token_capacity && token_capacity > SMALLEST_TOKEN_CAPACITY)
      token_capacity /= 2;
  }
  pthread_mutex_unlock(&device->lock);
  return token_capacity;
}

// Settles for less than the plan where memory is short, as the rays that do not fit are still counted.
static void allocate_rays(Submission *submission, RayPlan plan) {
  Device *device = submission->queue->device;
  VkDeviceSize slot_words = (VkDeviceSize)plan.slot_capacity * SLOT_WORD_COUNT;
  submission->tokens_offset = ALIGN_UP((HEADER_WORD_SCRATCH + SCRATCH_WORDS + slot_words) * 4, 256);
  swap_spare_rays(device, &submission->rays);
  for (uint32_t capacity = share_of(device, plan.token_capacity); capacity;
       capacity = capacity > SMALLEST_TOKEN_CAPACITY ? capacity / 2 : 0) {
    VkDeviceSize size = submission->tokens_offset + (VkDeviceSize)capacity * TOKEN_BYTES;
    if (submission->rays.size < size) destroy_gpu_buffer(device, &submission->rays);
    if (submission->rays.buffer || create_gpu_buffer(device, size, MEMORY_FAST, &submission->rays)) {
      submission->token_capacity = capacity;
      return;
    }
  }
  link_warn(&device->link, TROUBLE_OUT_OF_MEMORY);
}

static void switch_recording_on(const Submission *submission, VkCommandBuffer commands, RayPlan plan) {
  Device *device = submission->queue->device;
  uint32_t header[HEADER_WORD_SCRATCH] = {
      [HEADER_WORD_TOKEN_CAPACITY] = submission->token_capacity,
      [HEADER_WORD_SLOT_CAPACITY] = plan.slot_capacity,
      [HEADER_WORD_RESOLUTION_SCALE] = plan.resolution_scale,
  };
  VkDeviceAddress tokens = submission->rays.address + submission->tokens_offset;
  memcpy(header + HEADER_WORD_TOKENS_ADDRESS, &tokens, sizeof tokens);
  uint32_t control[CONTROL_WORD_COUNT] = {0};
  memcpy(control + CONTROL_WORD_BUFFER_ADDRESS, &submission->rays.address, sizeof(VkDeviceAddress));

  full_barrier(device, commands);
  device->vk.CmdUpdateBuffer(commands, submission->rays.buffer, 0, sizeof header, header);
  device->vk.CmdFillBuffer(commands, submission->rays.buffer, sizeof header,
                           submission->tokens_offset - sizeof header, 0);
  full_barrier(device, commands);
  device->vk.CmdUpdateBuffer(commands, device->control.buffer, 0, sizeof control, control);
  full_barrier(device, commands);
}

static void finish_commands(const Submission *submission, VkCommandBuffer commands) {
  Device *device = submission->queue->device;
  VkBuffer readback = submission->readback.buffer;
  if (submission->token_capacity) {
    VkBufferCopy counter = {CONTROL_WORD_RAY_COUNTER * 4, offsetof(ReadbackHeader, ray_count), 4};
    device->vk.CmdCopyBuffer(commands, device->control.buffer, readback, 1, &counter);
    full_barrier(device, commands);
    device->vk.CmdFillBuffer(commands, device->control.buffer, 0, VK_WHOLE_SIZE, 0);
  }
  device->vk.CmdFillBuffer(commands, readback, offsetof(ReadbackHeader, finished), 4, 1);
}

static void write_own_timestamp(const Submission *submission, VkCommandBuffer commands, size_t number) {
  if (!submission->timestamps) return;
  const DeviceFunctions *vk = &submission->queue->device->vk;
  vk->CmdResetQueryPool(commands, submission->timestamps, (uint32_t)number, 1);
  vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, submission->timestamps,
                        (uint32_t)number);
}

static void collect_own_timestamp(const Submission *submission, VkCommandBuffer commands, size_t number) {
  if (!submission->timestamps) return;
  VkDeviceSize at = sizeof(ReadbackHeader) + number * sizeof(uint64_t);
  submission->queue->device->vk.CmdCopyQueryPoolResults(commands, submission->timestamps, (uint32_t)number, 1,
                                                        submission->readback.buffer, at, sizeof(uint64_t),
                                                        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

// Records what goes around the steps from `first` to `last`, which make one span.
static bool wrap_span(Submission *submission, Step *steps, size_t count, size_t first, size_t last,
                      RayPlan plan) {
  Device *device = submission->queue->device;
  VkCommandBuffer before = steps[first].before = begin_own_commands(submission);
  VkCommandBuffer after = steps[last].after = begin_own_commands(submission);
  if (!before || !after) return false;
  if (first == 0 && submission->token_capacity) switch_recording_on(submission, before, plan);
  write_own_timestamp(submission, before, first * 2);

  write_own_timestamp(submission, after, last * 2 + 1);
  full_barrier(device, after);
  collect_own_timestamp(submission, after, first * 2);
  collect_own_timestamp(submission, after, last * 2 + 1);
  VkBuffer readback = submission->readback.buffer;
  for (const Step *step = steps + first; step <= steps + last; step++) {
    collect(step->recording, after, readback, step->placement.output.offset);
    if (submission->token_capacity)
      collect_stash(device, &step->recording->tables, after, readback, step->placement.tables.offset);
  }
  if (last + 1 == count) finish_commands(submission, after);
  full_barrier(device, after);
  return device->vk.EndCommandBuffer(before) == VK_SUCCESS &&
         device->vk.EndCommandBuffer(after) == VK_SUCCESS;
}

static bool wrap_steps(Submission *submission, Step *steps, size_t count, bool traces) {
  Device *device = submission->queue->device;
  lay_out_readback(submission, steps, count);
  RayPlan plan = tell_host(submission, steps, count, traces);
  if (plan.token_capacity) {
    // Work on other queues would write its rays into this buffer.
    drain_all(device);
    allocate_rays(submission, plan);
  } else if (traces) {
    // The capture is over or has yet to come, and the program may need the memory.
    swap_spare_rays(device, &submission->rays);
    destroy_gpu_buffer(device, &submission->rays);
  }
  if (!allocate_readback(submission, steps, count)) return false;
  for (size_t first = 0, last = 0; last < count; last++) {
    if (!closes_span(steps, count, last)) continue;
    if (!wrap_span(submission, steps, count, first, last, plan)) return false;
    first = last + 1;
  }
  return true;
}

static void abandon(Submission *submission) {
  link_tell(&submission->queue->device->link, MESSAGE_SUBMIT_FAILED, submission->id);
  retire_submission(submission);
}

Submission *prepare_submission(Queue *queue, Step *steps, size_t count, bool traces) {
  Submission *submission = acquire_submission(queue);
  if (submission) {
    submission->id = ++queue->device->next_id;
    if (allocate_timestamps(submission, count) && wrap_steps(submission, steps, count, traces))
      return submission;
    abandon(submission);
  }
  link_warn(&queue->device->link, TROUBLE_OUT_OF_MEMORY);
  return NULL;
}

void launch_submission(Submission *submission, VkResult result) {
  Device *device = submission->queue->device;
  if (result != VK_SUCCESS) {
    abandon(submission);
    return;
  }
  // The program's own fence is not the layer's to wait on or to reset.
  device->vk.QueueSubmit(submission->queue->handle, 0, NULL, submission->fence);
  pthread_mutex_lock(&device->lock);
  APPEND(device->pending, submission);
  pthread_mutex_unlock(&device->lock);
}
