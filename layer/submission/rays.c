// A recorded submit's ray buffer, and the way of its tokens to the spool. Shaders write them to the GPU's own
// memory, which is many times faster than the host's, and they are fetched from there.

#include "submission/submission.h"

// Nothing says how many rays a launch will trace. Large launches get room for a deep path of several samples,
// and small ones for as many rays as a large one would make.
enum { RAYS_PER_LAUNCH = 64, RAYS_PER_SMALL_LAUNCH = 4096, USUAL_RAYS = 1 << 25, MIN_RAYS = 1 << 20 };
enum { MIN_SHRUNK_CAPACITY = 1 << 16 };
// Two views at 8K. A trace may have a billion launches, whose slots would leave no room for rays.
enum { MAX_SLOTS = 1 << 26 };
static const VkDeviceSize MAX_DEFAULT_BYTES = 16ull << 30;

// Memory that the CPU can read is slow to allocate, so a download goes round by round through this much.
enum { DOWNLOAD_BYTES = (64 << 20) / PAYLOAD_FILE_BYTES * PAYLOAD_FILE_BYTES };

static uint32_t plan_token_capacity(const Submission *submission) {
  const Device *device = submission->queue->device;
  uint64_t launches = MIN(submission->summary.launch_count, UINT32_MAX);
  uint64_t likely_rays = MAX(launches * RAYS_PER_LAUNCH, MIN(launches * RAYS_PER_SMALL_LAUNCH, USUAL_RAYS));
  VkDeviceSize bytes = device->link.settings.buffer_bytes;
  if (!bytes)
    bytes = MIN(MAX(likely_rays, MIN_RAYS) * TOKEN_BYTES, MIN(device->memory_bytes / 4, MAX_DEFAULT_BYTES));
  VkDeviceSize other_bytes = submission->tokens_offset + BLOCK_TOKENS * TOKEN_BYTES;
  bytes = MIN(bytes, device->max_allocation_bytes - MIN(device->max_allocation_bytes, other_bytes));
  uint32_t capacity = (uint32_t)MAX(1, MIN(bytes / TOKEN_BYTES, UINT32_MAX));
  // Stalled submits cannot share a ray buffer. Each gets half of what the one before got, which bounds their
  // sum.
  for (uint32_t others = device->pending_recording_count; others && capacity > MIN_SHRUNK_CAPACITY; others--)
    capacity /= 2;
  return capacity;
}

// Exchanges a ray buffer, or none, for the one that the device has put by.
static void swap_spare_rays(Device *device, GpuBuffer *rays) {
  mutex_lock(&device->lock);
  GpuBuffer spare = device->spare_rays;
  device->spare_rays = *rays;
  mutex_unlock(&device->lock);
  *rays = spare;
}

static void place_slots(Submission *submission, uint64_t count) {
  submission->slot_capacity = (uint32_t)MAX(1, count);
  VkDeviceSize slot_words = (VkDeviceSize)submission->slot_capacity * SLOT_WORD_COUNT;
  submission->tokens_offset = ALIGN_UP(slot_words * 4, 256);
}

// Tokens lie in whole blocks.
static VkDeviceSize token_bytes(uint32_t count) {
  return ALIGN_UP((VkDeviceSize)count, BLOCK_TOKENS) * TOKEN_BYTES;
}

// Settles for less than the plan where memory is short. Tokens go first, as a ray without one is still
// counted.
void allocate_rays(Submission *submission) {
  Device *device = submission->queue->device;
  uint64_t fitting_slots = device->max_allocation_bytes / 2 / (SLOT_WORD_COUNT * 4);
  place_slots(submission, MIN(submission->summary.max_trace_launches, MIN(fitting_slots, MAX_SLOTS)));
  swap_spare_rays(device, &submission->rays);
  for (uint32_t capacity = plan_token_capacity(submission);;) {
    VkDeviceSize size = submission->tokens_offset + token_bytes(capacity);
    if (submission->rays.size < size) destroy_gpu_buffer(device, &submission->rays);
    if (submission->rays.buffer || create_gpu_buffer(device, size, MEMORY_FAST, &submission->rays)) {
      submission->token_capacity = capacity;
      return;
    }
    if (capacity > MIN_SHRUNK_CAPACITY) capacity /= 2;
    else if (submission->slot_capacity > MIN_SHRUNK_CAPACITY)
      place_slots(submission, submission->slot_capacity / 2);
    else break;
  }
  link_warn(&device->link, LAYER_WARNING_OUT_OF_MEMORY);
}

void release_rays(Submission *submission) {
  Device *device = submission->queue->device;
  if (submission->rays.buffer) swap_spare_rays(device, &submission->rays);
  destroy_gpu_buffer(device, &submission->rays);
  destroy_gpu_buffer(device, &submission->late_download);
  submission->token_capacity = 0;
}

void release_spare_rays(Device *device) {
  GpuBuffer rays = {0};
  swap_spare_rays(device, &rays);
  destroy_gpu_buffer(device, &rays);
}

// Freeing gigabytes takes a driver as long as allocating them, and would be a second hitch.
void yield_spare_rays(Device *device) {
  mutex_lock(&device->lock);
  VkDeviceSize spare_bytes = device->spare_rays.size;
  mutex_unlock(&device->lock);
  if (spare_bytes && device->program_bytes + spare_bytes > device->memory_bytes / 2)
    release_spare_rays(device);
}

void switch_recording_on(const Submission *submission, VkCommandBuffer commands) {
  Device *device = submission->queue->device;
  uint32_t control[CONTROL_WORD_COUNT] = {
      [CONTROL_WORD_TOKEN_CAPACITY] = submission->token_capacity,
      [CONTROL_WORD_SLOT_CAPACITY] = submission->slot_capacity,
      [CONTROL_WORD_RESOLUTION_SCALE] = device->link.settings.resolution_scale,
      [CONTROL_WORD_UNMUTED_SLOT_CAPACITY] = submission->slot_capacity,
  };
  VkDeviceAddress tokens = submission->rays.address + submission->tokens_offset;
  memcpy(control + CONTROL_WORD_TOKENS_ADDRESS, &tokens, sizeof tokens);

  full_barrier(device, commands);
  device->vk.CmdFillBuffer(commands, submission->rays.buffer, 0, submission->tokens_offset, 0);
  full_barrier(device, commands);
  device->vk.CmdUpdateBuffer(commands, device->control.buffer, 0, sizeof control, control);
  full_barrier(device, commands);
}

void switch_recording_off(const Submission *submission, VkCommandBuffer commands) {
  Device *device = submission->queue->device;
  VkBufferCopy counter = {CONTROL_WORD_RAY_COUNTER * 4, offsetof(ReadbackHeader, ray_count), 4};
  device->vk.CmdCopyBuffer(commands, device->control.buffer, submission->readback.buffer, 1, &counter);
  full_barrier(device, commands);
  device->vk.CmdFillBuffer(commands, device->control.buffer, 0, CONTROL_WORD_COUNT * 4, 0);
}

uint32_t token_count_of(const Submission *submission) {
  const volatile ReadbackHeader *header = (const void *)submission->readback.mapped;
  return MIN(header->ray_count, submission->token_capacity);
}

static VkCommandBuffer record_download(Submission *submission, VkDeviceSize start, VkDeviceSize size,
                                       const GpuBuffer *target) {
  VkCommandBuffer commands = begin_own_commands(submission);
  VkBufferCopy copy = {submission->tokens_offset + start, 0, size};
  if (commands)
    submission->queue->device->vk.CmdCopyBuffer(commands, submission->rays.buffer, target->buffer, 1, &copy);
  return commands;
}

// A program that always submits ahead of its signals is never free of stalls.
void start_late_download(Submission *submission) {
  Queue *queue = submission->queue;
  Device *device = queue->device;
  // Another thread may hold the queue while it waits for this thread's signal.
  if (!mutex_try_lock(&queue->lock)) return;
  GpuBuffer *download = &submission->late_download;
  VkDeviceSize size = token_bytes(token_count_of(submission));
  VkCommandBuffer commands = create_gpu_buffer(device, size, MEMORY_READABLE, download)
                                 ? record_download(submission, 0, size, download)
                                 : NULL;
  if (commands) expect_fence(device, submit_own_commands(submission, commands));
  else destroy_gpu_buffer(device, download);
  mutex_unlock(&queue->lock);
}

static void spool_tokens(Link *link, const uint8_t *tokens, size_t size) {
  Payload payload;
  if (link_try_store(link, (Blob){tokens, size}, &payload)) {
    TELL(link, TokensMessage, payload);
    return;
  }
  // A folder with little room may still take one file at a time.
  for (size_t start = 0; start < size; start += PAYLOAD_FILE_BYTES)
    TELL(link, TokensMessage,
         link_store(link, (Blob){tokens + start, MIN(PAYLOAD_FILE_BYTES, size - start)}));
}

bool send_tokens(Submission *submission) {
  Device *device = submission->queue->device;
  VkDeviceSize total = token_bytes(token_count_of(submission));
  const uint8_t *late = submission->late_download.mapped;
  GpuBuffer download = {0};
  if (total && !late && !borrow_gpu_buffer(device, MIN(total, DOWNLOAD_BYTES), MEMORY_READABLE, &download))
    return false;
  for (VkDeviceSize start = 0; start < total && device->link.alive; start += DOWNLOAD_BYTES) {
    VkDeviceSize size = MIN(DOWNLOAD_BYTES, total - start);
    VkCommandBuffer commands = late ? NULL : record_download(submission, start, size, &download);
    if (!late && !(commands && run_own_commands(submission, commands))) {
      // The copy may still be running, so the buffer stays with the submission.
      submission->late_download = download;
      return false;
    }
    spool_tokens(&device->link, late ? late + start : download.mapped, size);
  }
  return_gpu_buffer(device, &download);
  return true;
}
