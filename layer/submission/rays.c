// A recorded submit's ray buffer, and the way of its log and tokens to the spool. Shaders write them to the
// GPU's own memory, which is many times faster than the host's, and they are fetched from there.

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

// A ray's share of the log, and what it may need among foliage. A shader reaches the log by offsets of 31
// bits.
enum { ENTRIES_PER_RAY = 3, MOST_ENTRIES_PER_RAY = 12, MAX_ENTRIES = (1 << 27) - 2 };

static uint32_t entries_per_ray(const Device *device) {
  return device->has_shader_clock && !device->link.settings.rays_only ? ENTRIES_PER_RAY : 0;
}

// Tokens lie in whole blocks.
static VkDeviceSize token_bytes(uint32_t count) {
  return ALIGN_UP((VkDeviceSize)count, BLOCK_TOKENS) * TOKEN_BYTES;
}

static VkDeviceSize log_offset(const Submission *submission) {
  return ALIGN_UP((VkDeviceSize)submission->slot_capacity * SLOT_WORD_COUNT * 4, 256);
}

// The last entry may have a detail.
static VkDeviceSize tokens_offset(const Submission *submission) {
  return log_offset(submission) + ALIGN_UP(((VkDeviceSize)submission->log_capacity + 1) * ENTRY_BYTES, 256);
}

static VkDeviceSize room_in(VkDeviceSize limit_bytes, VkDeviceSize used_bytes) {
  return limit_bytes - MIN(limit_bytes, used_bytes);
}

// What one allocation has left after the slots, the log's padding and so many tokens.
static VkDeviceSize room_beside(const Submission *submission, uint32_t token_count) {
  return room_in(submission->queue->device->max_allocation_bytes,
                 log_offset(submission) + 256 + token_bytes(token_count));
}

static uint32_t plan_token_capacity(const Submission *submission) {
  const Device *device = submission->queue->device;
  uint64_t launches = MIN(submission->summary.launch_count, UINT32_MAX);
  uint64_t likely_rays = MAX(launches * RAYS_PER_LAUNCH, MIN(launches * RAYS_PER_SMALL_LAUNCH, USUAL_RAYS));
  VkDeviceSize ray_bytes = TOKEN_BYTES + entries_per_ray(device) * ENTRY_BYTES;
  VkDeviceSize bytes = device->link.settings.buffer_bytes;
  if (!bytes)
    bytes = MIN(MAX(likely_rays, MIN_RAYS) * ray_bytes, MIN(device->memory_bytes / 3, MAX_DEFAULT_BYTES));
  bytes = MIN(bytes, room_beside(submission, 1));
  uint32_t capacity = (uint32_t)MAX(1, MIN(bytes / ray_bytes, MAX_NUMBER - 1));
  // Stalled submits cannot share a ray buffer. Each gets half of what the one before got, which bounds their
  // sum.
  for (uint32_t others = device->pending_recording_count; others && capacity > MIN_SHRUNK_CAPACITY; others--)
    capacity /= 2;
  return capacity;
}

static uint32_t least_log_capacity(const Device *device, uint32_t token_capacity) {
  return MIN(token_capacity * entries_per_ray(device), MAX_ENTRIES);
}

// Unless the user has set a size, the log may also take a quarter of the memory that the program leaves.
static uint32_t plan_log_capacity(const Submission *submission, uint32_t token_capacity) {
  const Device *device = submission->queue->device;
  uint32_t least = least_log_capacity(device, token_capacity);
  if (!least || device->link.settings.buffer_bytes) return least;
  VkDeviceSize spare_bytes =
      MIN(room_in(device->memory_bytes, device->program_bytes) / 4, room_beside(submission, token_capacity));
  uint64_t most = MIN(spare_bytes / ENTRY_BYTES, (uint64_t)token_capacity * MOST_ENTRIES_PER_RAY);
  return (uint32_t)MIN(MAX(least, most), MAX_ENTRIES);
}

// Exchanges a ray buffer, or none, for the one that the device has put by.
static void swap_spare_rays(Device *device, GpuBuffer *rays) {
  mutex_lock(&device->lock);
  GpuBuffer spare = device->spare_rays;
  device->spare_rays = *rays;
  mutex_unlock(&device->lock);
  *rays = spare;
}

// Settles for less than the plan where memory is short. The log's spare room goes first, and then tokens, as
// a ray without one is still counted.
void allocate_rays(Submission *submission) {
  Device *device = submission->queue->device;
  uint64_t fitting_slots = MIN(device->max_allocation_bytes / 2 / (SLOT_WORD_COUNT * 4), MAX_SLOTS);
  submission->slot_capacity = (uint32_t)MAX(1, MIN(submission->summary.max_trace_launches, fitting_slots));
  swap_spare_rays(device, &submission->rays);
  uint32_t capacity = plan_token_capacity(submission);
  for (submission->log_capacity = plan_log_capacity(submission, capacity);;
       submission->log_capacity = least_log_capacity(device, capacity)) {
    VkDeviceSize size = tokens_offset(submission) + token_bytes(capacity);
    if (submission->rays.size < size) destroy_gpu_buffer(device, &submission->rays);
    if (submission->rays.buffer || create_gpu_buffer(device, size, MEMORY_FAST, &submission->rays)) {
      submission->token_capacity = capacity;
      return;
    }
    if (submission->log_capacity > least_log_capacity(device, capacity)) continue;
    if (capacity > MIN_SHRUNK_CAPACITY) capacity /= 2;
    else if (submission->slot_capacity > MIN_SHRUNK_CAPACITY) submission->slot_capacity /= 2;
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
      [CONTROL_WORD_LOG_CAPACITY] = submission->log_capacity,
      [CONTROL_WORD_RESOLUTION_SCALE] = device->link.settings.resolution_scale,
      [CONTROL_WORD_UNMUTED_SLOT_CAPACITY] = submission->slot_capacity,
  };
  VkDeviceAddress slots = submission->rays.address;
  VkDeviceAddress log = slots + log_offset(submission), tokens = slots + tokens_offset(submission);
  memcpy(control + CONTROL_WORD_SLOTS_ADDRESS, &slots, sizeof slots);
  memcpy(control + CONTROL_WORD_LOG_ADDRESS, &log, sizeof log);
  memcpy(control + CONTROL_WORD_TOKENS_ADDRESS, &tokens, sizeof tokens);

  full_barrier(device, commands);
  device->vk.CmdFillBuffer(commands, submission->rays.buffer, 0, log_offset(submission), 0);
  full_barrier(device, commands);
  device->vk.CmdUpdateBuffer(commands, device->control.buffer, 0, sizeof control, control);
  full_barrier(device, commands);
}

void switch_recording_off(const Submission *submission, VkCommandBuffer commands) {
  Device *device = submission->queue->device;
  const VkBufferCopy counters[] = {{CONTROL_WORD_RAY_COUNTER * 4, offsetof(ReadbackHeader, ray_count), 4},
                                   {CONTROL_WORD_LOG_COUNTER * 4, offsetof(ReadbackHeader, entry_count), 4}};
  device->vk.CmdCopyBuffer(commands, device->control.buffer, submission->readback.buffer, COUNT_OF(counters),
                           counters);
  full_barrier(device, commands);
  device->vk.CmdFillBuffer(commands, device->control.buffer, 0, CONTROL_WORD_COUNT * 4, 0);
}

uint32_t token_count_of(const Submission *submission) {
  const volatile ReadbackHeader *header = (const void *)submission->readback.mapped;
  return MIN(header->ray_count, submission->token_capacity);
}

uint32_t entry_count_of(const Submission *submission) {
  const volatile ReadbackHeader *header = (const void *)submission->readback.mapped;
  return MIN(header->entry_count, submission->log_capacity);
}

// What the shaders have filled, in the order in which it is sent, and where it lies in a late download.
enum { FILLED_LOG, FILLED_TOKENS, FILLED_COUNT };

static VkBufferCopy filled_part(const Submission *submission, int part) {
  VkDeviceSize log_bytes = (VkDeviceSize)entry_count_of(submission) * ENTRY_BYTES;
  return part == FILLED_LOG
             ? (VkBufferCopy){log_offset(submission), 0, log_bytes}
             : (VkBufferCopy){tokens_offset(submission), log_bytes, token_bytes(token_count_of(submission))};
}

static VkDeviceSize filled_bytes(const Submission *submission) {
  return filled_part(submission, FILLED_LOG).size + filled_part(submission, FILLED_TOKENS).size;
}

static VkCommandBuffer record_download(Submission *submission, const VkBufferCopy *copies, uint32_t count,
                                       const GpuBuffer *target) {
  const DeviceFunctions *vk = &submission->queue->device->vk;
  VkCommandBuffer commands = begin_own_commands(submission);
  for (uint32_t i = 0; commands && i < count; i++) {
    if (copies[i].size) vk->CmdCopyBuffer(commands, submission->rays.buffer, target->buffer, 1, &copies[i]);
  }
  return commands;
}

// A program that always submits ahead of its signals is never free of stalls.
void start_late_download(Submission *submission) {
  Queue *queue = submission->queue;
  Device *device = queue->device;
  // Another thread may hold the queue while it waits for this thread's signal.
  if (!mutex_try_lock(&queue->lock)) return;
  GpuBuffer *download = &submission->late_download;
  const VkBufferCopy copies[] = {filled_part(submission, FILLED_LOG), filled_part(submission, FILLED_TOKENS)};
  VkCommandBuffer commands = create_gpu_buffer(device, filled_bytes(submission), MEMORY_READABLE, download)
                                 ? record_download(submission, copies, COUNT_OF(copies), download)
                                 : NULL;
  if (commands) expect_fence(device, submit_own_commands(submission, commands));
  else destroy_gpu_buffer(device, download);
  mutex_unlock(&queue->lock);
}

static void tell_part(Link *link, int part, Payload payload) {
  if (part == FILLED_LOG) TELL(link, LogMessage, payload);
  else TELL(link, TokensMessage, payload);
}

static void spool_part(Link *link, int part, const uint8_t *bytes, size_t size) {
  Payload payload;
  if (link_try_store(link, (Blob){bytes, size}, &payload)) {
    tell_part(link, part, payload);
    return;
  }
  // A folder with little room may still take one file at a time.
  for (size_t start = 0; start < size; start += PAYLOAD_FILE_BYTES)
    tell_part(link, part, link_store(link, (Blob){bytes + start, MIN(PAYLOAD_FILE_BYTES, size - start)}));
}

static bool send_part(Submission *submission, int part, const GpuBuffer *download) {
  Link *link = &submission->queue->device->link;
  const uint8_t *late = submission->late_download.mapped;
  VkBufferCopy whole = filled_part(submission, part);
  for (VkDeviceSize start = 0; start < whole.size && link->alive; start += DOWNLOAD_BYTES) {
    VkBufferCopy round = {whole.srcOffset + start, 0, MIN(DOWNLOAD_BYTES, whole.size - start)};
    VkCommandBuffer commands = late ? NULL : record_download(submission, &round, 1, download);
    if (!late && !(commands && run_own_commands(submission, commands))) return false;
    spool_part(link, part, late ? late + whole.dstOffset + start : download->mapped, round.size);
  }
  return true;
}

bool send_rays(Submission *submission) {
  Device *device = submission->queue->device;
  VkDeviceSize size = submission->late_download.buffer ? 0 : MIN(filled_bytes(submission), DOWNLOAD_BYTES);
  GpuBuffer download = {0};
  if (size && !borrow_gpu_buffer(device, size, MEMORY_READABLE, &download)) return false;
  for (int part = 0; part < FILLED_COUNT; part++) {
    if (send_part(submission, part, &download)) continue;
    // The copy may still be running, so the buffer stays with the submission.
    submission->late_download = download;
    return false;
  }
  return_gpu_buffer(device, &download);
  return true;
}
