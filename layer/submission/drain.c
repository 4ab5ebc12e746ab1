// Sends the results of finished submits to the host, in the order in which they ran. This happens inside
// the program's calls, so nothing touches the driver while the process exits.

#include "submission/submission.h"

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

static uint32_t clock_bits(const Submission *submission) {
  return submission->queue->device->families[submission->queue->family].timestampValidBits;
}

// A clock of few bits may have wrapped between the two. A submit without a time comes first.
static bool ended_before(const Submission *one, const Submission *other) {
  uint32_t bits = MIN(clock_bits(one), clock_bits(other));
  if (!bits) return clock_bits(other) != 0;
  return (end_ticks(one) - end_ticks(other)) >> (bits - 1) & 1;
}

static bool wait_for(const Submission *submission) {
  Device *device = submission->queue->device;
  // Even where the commands have finished, a later batch of their submit may be the one that is stalled.
  uint64_t timeout_ns = is_stalled(device) ? 0 : GPU_TIMEOUT_NS;
  VkResult result = device->vk.WaitForFences(device->handle, 1, &submission->fence, VK_TRUE, timeout_ns);
  return note_result(device, result) == VK_SUCCESS;
}

// Only the holder of the drain lock removes submissions, so the one returned stays valid.
static Submission *pending_on(Queue *queue, bool is_latest) {
  mutex_lock(&queue->device->lock);
  size_t count = queue->pending.count;
  Submission *submission = count ? queue->pending.items[is_latest ? count - 1 : 0] : NULL;
  mutex_unlock(&queue->device->lock);
  return submission;
}

// Timeline semaphores can make a later submit run first, so the GPU's clock decides.
static Submission *first_finished(Device *device) {
  Submission *first = NULL;
  for (uint32_t i = 0; i < device->queue_count; i++) {
    Submission *candidate = pending_on(&device->queues[i], false);
    if (!candidate || !header_of(candidate)->finished) continue;
    if (!candidate->late_download.buffer && !wait_for(candidate)) continue;
    if (!first || ended_before(candidate, first)) first = candidate;
  }
  return first;
}

static void send_calibration(Device *device) {
  const VkCalibratedTimestampInfoEXT clocks[] = {
      {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, os_time_domain()},
      {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT, NULL, VK_TIME_DOMAIN_DEVICE_EXT},
  };
  uint64_t readings[COUNT_OF(clocks)], deviation;
  if (!device->has_calibration ||
      device->vk.GetCalibratedTimestampsEXT(device->handle, COUNT_OF(clocks), clocks, readings, &deviation) !=
          VK_SUCCESS)
    return;
  TELL(&device->link, CalibrationMessage, os_time_domain_to_ns(readings[0]), readings[1]);
}

// Whether a finished submit can be sent without waiting for stalled work.
static bool can_send(Submission *submission) {
  if (submission->late_download.buffer) return wait_for(submission);
  bool is_empty = !token_count_of(submission) && !entry_count_of(submission);
  if (is_empty || !is_stalled(submission->queue->device)) return true;
  start_late_download(submission);
  return false;
}

static bool send_results(Submission *submission) {
  Device *device = submission->queue->device;
  Link *link = &device->link;
  if (!link->alive) return true;
  bool recorded = submission->token_capacity != 0;
  const uint8_t *readback = submission->readback.mapped;
  TimesMessage times = {.id = submission->id,
                        .queue = KEY(submission->queue->handle),
                        .frame = submission->frame,
                        .number = submission->number,
                        .previous_id = submission->previous_id,
                        .cpu_ns = submission->cpu_ns,
                        .first_batch =
                            atomic_fetch_add(&SHARED(link, BATCH_COUNT), submission->summary.batch_count),
                        .recorded = recorded,
                        .commands = BLOB_OF(submission->commands),
                        .readback = {readback, submission->part_bytes[PART_OUTPUT]}};
  // A recorded submit's spans name its dispatches, which the host knows only once it has had the tokens.
  if (recorded) send_history(device);
  else record_times(device, &times);
  hold_inputs(submission);
  if (!submission->is_reported) return true;
  bool is_needed = recorded || submission->summary.queries_sizes;
  Blob needed = {readback, is_needed ? part_start(submission, PART_INPUTS) : 0};
  uint32_t token_count = recorded ? token_count_of(submission) : 0;
  if (recorded) send_calibration(device);
  TELL(link, ExecutedMessage, submission->id, times.first_batch, recorded, token_count,
       recorded ? entry_count_of(submission) : 0, link_store(link, needed));
  if (!recorded) return true;
  if (!token_count) SHARED(link, PROMISING_SUBMIT_COUNT)--;
  if (!send_rays(submission)) return false;
  record_times(device, &times);
  return true;
}

static void finish_pending(Submission *submission) {
  Queue *queue = submission->queue;
  Device *device = queue->device;
  mutex_lock(&device->lock);
  memmove(queue->pending.items, queue->pending.items + 1, --queue->pending.count * sizeof(Submission *));
  device->pending_count--;
  if (submission->token_capacity) device->pending_recording_count--;
  mutex_unlock(&device->lock);
  if (submission->label_depth != ABSENT)
    record_labels_end(
        device, &(QueueLabelsEndMessage){KEY(queue->handle), submission->frame, submission->label_depth});
  retire_submission(submission);
}

// What is pending may still be running, or may never signal its fence. It stays until the device goes.
static void stop_draining(Device *device) {
  device->drain_failed = true;
  link_warn(&device->link, LAYER_WARNING_DOWNLOAD_FAILED);
  device->link.alive = false;
}

void expect_fence(Device *device, VkResult result) {
  // On a lost device, every wait ends at once.
  if (result != VK_SUCCESS && note_result(device, result) != VK_ERROR_DEVICE_LOST) stop_draining(device);
}

static void drain(Device *device, bool waits) {
  // The holder's download may be queued behind a wait that only this thread can end.
  if (!is_stalled(device)) mutex_lock(&device->drain_lock);
  else if (!mutex_try_lock(&device->drain_lock)) return;
  Submission *submission;
  // A running frame loop writes its messages once a frame, while the GPU works on its trace.
  bool flushes = waits || !device->is_dormant || !device->has_presented;
  for (uint32_t i = 0; waits && !device->drain_failed && i < device->queue_count; i++) {
    if ((submission = pending_on(&device->queues[i], true))) waits = wait_for(submission);
  }
  while (!device->drain_failed && (submission = first_finished(device)) && can_send(submission)) {
    flushes |= submission->is_captured;
    if (send_results(submission)) finish_pending(submission);
    else stop_draining(device);
  }
  if (flushes) link_flush(&device->link);
  mutex_unlock(&device->drain_lock);
}

void drain_finished(Device *device) {
  if (device->pending_count) drain(device, false);
}

// In a running frame loop, results wait until the next trace has been submitted, and go out while the GPU
// works on it. Sent while the GPU idles, they would slow the loop, and its clock would drop and skew every
// time.
void drain_if_due(Device *device) {
  if (!device->is_dormant || !device->has_presented || device->pending_count > MAX_UNDRAINED)
    drain_finished(device);
}

void drain_all(Device *device) {
  drain(device, true);
}

VkResult note_result(Device *device, VkResult result) {
  if (result != VK_ERROR_DEVICE_LOST) return result;
  // The structures may show the cause.
  send_held_inputs(device);
  link_warn(&device->link, LAYER_WARNING_DEVICE_LOST);
  return result;
}
