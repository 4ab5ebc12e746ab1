// Sends the results of finished submits to the host, in the order in which they ran. There is no thread:
// this happens inside the program's calls, so nothing touches the driver while the process exits.

#include "submission/submission.h"

enum {
  READBACK_PIECE_BYTES = 4 << 20,
  TOKENS_PER_PIECE = 1 << 16,
  TOKENS_PER_DOWNLOAD = 4 * TOKENS_PER_PIECE
};

enum { MAX_UNDRAINED = 32 };

// After this the program runs on, and the submit is drained by a later call.
static const uint64_t GPU_TIMEOUT_NS = 120000000000;

static const volatile ReadbackHeader *header_of(const Submission *submission) {
  return (const void *)submission->readback.mapped;
}

// When the last command buffer ended, by the GPU's clock; 0 on a queue without one.
static uint64_t end_ticks(const Submission *submission) {
  uint64_t ticks = 0;
  if (submission->timestamp_count) {
    memcpy(&ticks,
           submission->readback.mapped + sizeof(ReadbackHeader) +
               (submission->timestamp_count - 1) * sizeof ticks,
           sizeof ticks);
  }
  return ticks;
}

static bool wait_for(const Submission *submission) {
  Device *device = submission->queue->device;
  // Even where the commands have finished, a later batch of their submit may be the one that is stalled.
  uint64_t timeout_ns = is_stalled(device) ? 0 : GPU_TIMEOUT_NS;
  VkResult result = device->vk.WaitForFences(device->handle, 1, &submission->fence, VK_TRUE, timeout_ns);
  return note_result(device, result) == VK_SUCCESS;
}

// Only the holder of the drain lock removes submissions, so the one returned stays valid.
static Submission *pending_at(Device *device, size_t index) {
  pthread_mutex_lock(&device->lock);
  Submission *submission = index < device->pending.count ? device->pending.items[index] : NULL;
  pthread_mutex_unlock(&device->lock);
  return submission;
}

// Timeline semaphores can make a later submit run first, so the GPU's clock decides.
static Submission *first_finished(Device *device) {
  Submission *first = NULL, *candidate;
  for (size_t i = 0; (candidate = pending_at(device, i)); i++) {
    if (first && first->queue == candidate->queue) continue;
    if (!header_of(candidate)->finished) continue;
    if (!candidate->late_download.buffer && !wait_for(candidate)) continue;
    if (!first || end_ticks(candidate) < end_ticks(first)) first = candidate;
  }
  return first;
}

static void send_calibration(Device *device) {
  const VkCalibratedTimestampInfoEXT clocks[] = {
      {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT},
      {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_DEVICE_EXT},
  };
  uint64_t readings[COUNT_OF(clocks)], deviation;
  if (!device->has_calibration ||
      device->vk.GetCalibratedTimestampsEXT(device->handle, COUNT_OF(clocks), clocks, readings, &deviation) !=
          VK_SUCCESS)
    return;
  put_raw(link_begin(&device->link, MESSAGE_CALIBRATION), readings, sizeof readings);
  link_end(&device->link);
}

static void send_pieces(Device *device, uint32_t type, const uint8_t *data, VkDeviceSize size,
                        VkDeviceSize piece) {
  for (VkDeviceSize sent = 0; sent < size; sent += piece) {
    link_begin(&device->link, type);
    link_send_with(&device->link, data + sent, MIN(piece, size - sent));
  }
}

static uint32_t token_count_of(const Submission *submission) {
  return MIN(header_of(submission)->ray_count, submission->token_capacity);
}

// Since glibc 2.34 this function has a new version, which would keep the layer from loading on older systems.
#if defined(__GLIBC__) && defined(__x86_64__)
__asm__(".symver pthread_mutex_trylock,pthread_mutex_trylock@GLIBC_2.2.5");
#elif defined(__GLIBC__) && defined(__aarch64__)
__asm__(".symver pthread_mutex_trylock,pthread_mutex_trylock@GLIBC_2.17");
#endif

// Queues the download behind the stalled work, for a later call to find. A program that always submits ahead
// of its signals is never free of stalls.
static void start_late_download(Submission *submission) {
  Queue *queue = submission->queue;
  Device *device = queue->device;
  // Another thread may hold the queue while it waits for this thread's signal.
  if (pthread_mutex_trylock(&queue->lock) != 0) return;
  VkBufferCopy copy = {submission->tokens_offset, 0, (VkDeviceSize)token_count_of(submission) * TOKEN_BYTES};
  VkCommandBuffer commands = create_gpu_buffer(device, copy.size, MEMORY_READABLE, &submission->late_download)
                                 ? begin_own_commands(submission)
                                 : NULL;
  if (commands) {
    device->vk.CmdCopyBuffer(commands, submission->rays.buffer, submission->late_download.buffer, 1, &copy);
    note_result(device, submit_own_commands(submission, commands));
  } else {
    destroy_gpu_buffer(device, &submission->late_download);
  }
  pthread_mutex_unlock(&queue->lock);
}

// Whether a finished submit can be sent without waiting for stalled work.
static bool can_send(Submission *submission) {
  if (submission->late_download.buffer) return wait_for(submission);
  if (!token_count_of(submission) || !is_stalled(submission->queue->device)) return true;
  start_late_download(submission);
  return false;
}

// Shaders write tokens to the GPU's own memory, which is many times faster, and they are fetched from there.
static bool send_tokens(Submission *submission, uint32_t count) {
  Device *device = submission->queue->device;
  const GpuBuffer *late = &submission->late_download;
  if (late->buffer) {
    send_pieces(device, MESSAGE_TOKENS, late->mapped, late->size, TOKENS_PER_PIECE * TOKEN_BYTES);
    return true;
  }
  if (count && !device->download.buffer &&
      !create_gpu_buffer(device, TOKENS_PER_DOWNLOAD * TOKEN_BYTES, MEMORY_READABLE, &device->download))
    return false;
  for (VkDeviceSize first = 0; first < count && device->link.alive; first += TOKENS_PER_DOWNLOAD) {
    VkBufferCopy copy = {submission->tokens_offset + first * TOKEN_BYTES, 0,
                         MIN(TOKENS_PER_DOWNLOAD, count - first) * TOKEN_BYTES};
    VkCommandBuffer commands = begin_own_commands(submission);
    if (!commands) return false;
    device->vk.CmdCopyBuffer(commands, submission->rays.buffer, device->download.buffer, 1, &copy);
    if (!run_own_commands(submission, commands)) return false;
    send_pieces(device, MESSAGE_TOKENS, device->download.mapped, copy.size, TOKENS_PER_PIECE * TOKEN_BYTES);
  }
  return true;
}

static bool send_results(Submission *submission) {
  Device *device = submission->queue->device;
  uint32_t token_count = token_count_of(submission);
  if (submission->token_capacity) send_calibration(device);
  Bytes *out = link_begin(&device->link, MESSAGE_EXECUTED);
  put_u64(out, submission->id);
  put_u64(out, submission->readback_bytes);
  put_u32(out, submission->token_capacity != 0);
  put_u32(out, token_count);
  link_end(&device->link);
  send_pieces(device, MESSAGE_READBACK, submission->readback.mapped, submission->readback_bytes,
              READBACK_PIECE_BYTES);
  return send_tokens(submission, token_count);
}

static void remove_pending(Device *device, const Submission *submission) {
  pthread_mutex_lock(&device->lock);
  Submission **items = device->pending.items;
  size_t at = 0;
  while (items[at] != submission) at++;
  memmove(items + at, items + at + 1, (--device->pending.count - at) * sizeof *items);
  pthread_mutex_unlock(&device->lock);
}

static void drain(Device *device, bool waits) {
  // The holder's download may be queued behind a wait that only this thread can end.
  if (!is_stalled(device)) pthread_mutex_lock(&device->drain_lock);
  else if (pthread_mutex_trylock(&device->drain_lock) != 0) return;
  Submission *submission;
  for (size_t i = 0; waits && (submission = pending_at(device, i)); i++) waits = wait_for(submission);
  while (!device->drain_failed && (submission = first_finished(device)) && can_send(submission)) {
    // After a failure its commands may still be running, so it stays pending until the device goes.
    device->drain_failed = !send_results(submission);
    if (device->drain_failed) {
      link_warn(&device->link, TROUBLE_DOWNLOAD_FAILED);
      link_close(&device->link);
    } else {
      remove_pending(device, submission);
      retire_submission(submission);
    }
  }
  pthread_mutex_unlock(&device->drain_lock);
}

void drain_finished(Device *device) {
  if (pending_at(device, 0)) drain(device, false);
}

// In a running frame loop, results wait until the next trace has been submitted, and go out while the GPU
// works on it. Sent while the GPU idles, they would slow the loop, and its clock would drop and skew every
// time.
void drain_if_due(Device *device) {
  if (!device->is_dormant || !device->has_presented || pending_at(device, MAX_UNDRAINED))
    drain_finished(device);
}

void drain_all(Device *device) {
  drain(device, true);
}

VkResult note_result(Device *device, VkResult result) {
  if (result == VK_ERROR_DEVICE_LOST) link_warn(&device->link, TROUBLE_DEVICE_LOST);
  return result;
}
