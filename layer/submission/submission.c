// Decides what a submit captures, and records the layer's command buffers that go around the program's.

#include "submission/submission.h"

#include "host/trigger.h"

static bool allocate_timestamps(Submission *submission, size_t step_count) {
  Device *device = submission->queue->device;
  // Each step has a timestamp on either side.
  uint32_t timestamps = device->families[submission->queue->family].timestampValidBits ? step_count * 2 : 0;
  submission->timestamp_count = timestamps;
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
  return steps[index].starts_batch || !steps[index - 1].ends_in_pass;
}

static bool closes_span(const Step *steps, size_t count, size_t index) {
  return index + 1 == count || opens_span(steps, index + 1);
}

static Region own_timestamp(const Submission *submission, size_t number) {
  return (Region){sizeof(ReadbackHeader) + number * sizeof(uint64_t),
                  submission->timestamps ? sizeof(uint64_t) : 0};
}

// Whether it will record is not known until its commands have been read, so tables count from their own
// start.
static void place_steps(Submission *submission, Step *steps, size_t count) {
  for (Part part = 0; part < PART_COUNT; part++) {
    VkDeviceSize end =
        part == PART_OUTPUT ? own_timestamp(submission, submission->timestamp_count).offset : 0;
    for (size_t i = 0; i < count; i++) {
      steps[i].placement.parts[part] = (Region){end, part_bytes(steps[i].recording, part)};
      end += steps[i].placement.parts[part].size_bytes;
    }
    submission->part_bytes[part] = end;
  }
}

static bool allocate_readback(Submission *submission) {
  if (!submission->token_capacity) submission->part_bytes[PART_TABLES] = 0;
  if (!borrow_gpu_buffer(submission->queue->device, part_start(submission, PART_COUNT), MEMORY_READABLE,
                         &submission->readback))
    return false;
  memset(submission->readback.mapped, 0, own_timestamp(submission, submission->timestamp_count).offset);
  stage_inputs(submission);
  ((ReadbackHeader *)submission->readback.mapped)->has_inputs = !submission->staged_inputs.buffer;
  return true;
}

// Returns whether there are any.
static bool put_debuts(Submission *submission, const Recording *recording) {
  size_t before = submission->commands.count;
  for (size_t i = 0; i < recording->debuts.count; i++) {
    Debut debut = recording->debuts.items[i];
    if (!take_debut(recording->device, debut.pipeline, debut.is_use)) continue;
    if (debut.is_use) PUT(&submission->commands, FirstUseCommand, KEY(debut.pipeline));
    else PUT(&submission->commands, FirstBindCommand, KEY(debut.pipeline));
  }
  return submission->commands.count > before;
}

static void join_commands(Submission *submission, const Step *steps, size_t count) {
  Bytes *out = &submission->commands;
  put_open_labels(out, submission->queue);
  submission->summary = (Summary){0};
  submission->is_reported = false;
  for (size_t i = 0; i < count; i++) {
    add_summary(&submission->summary, &steps[i].recording->state.summary);
    submission->is_reported |= put_debuts(submission, steps[i].recording);
  }
  for (size_t i = 0; i < count; i++) {
    // Semaphores may order one batch after another.
    if (steps[i].starts_batch) PUT(out, BarrierCommand, ALL_STAGES, ALL_STAGES);
    if (opens_span(steps, i)) PUT(out, BufferBeginCommand, own_timestamp(submission, i * 2));
    put_execution(out, &submission->changes, steps[i].recording, steps[i].placement);
    if (closes_span(steps, count, i)) PUT(out, BufferEndCommand, own_timestamp(submission, i * 2 + 1));
  }
}

// Numbers the submit, and gives it a ray buffer if the trigger wants its rays.
static void consult_trigger(Submission *submission) {
  Device *device = submission->queue->device;
  Link *link = &device->link;
  bool traces = submission->summary.traces;
  submission->frame = SHARED(link, FRAME_COUNT);
  submission->number = SHARED(link, SUBMIT_COUNT)++;
  submission->is_whole = trigger_takes_submit(link, submission->frame, submission->number, traces);
  submission->is_captured = follow_labels(submission) || submission->is_whole;
  if (submission->is_captured) SHARED(link, CAPTURED_FRAME) = submission->frame + 1;
  submission->is_reported |= submission->is_captured || submission->changes.count;
  if (!traces) return;
  SHARED(link, TRACING_SUBMIT_COUNT)++;
  submission->is_reported |= !atomic_exchange(&device->has_traced, true);
  if (submission->is_captured) {
    // Their ray buffer may then serve again.
    if (device->pending_recording_count) drain_all(device);
    allocate_rays(submission);
    // Work on other queues would write its rays into this buffer.
    drain_all(device);
    if (submission->token_capacity) SHARED(link, PROMISING_SUBMIT_COUNT)++;
  } else {
    yield_spare_rays(device);
  }
}

// Of a game's commands, nearly all matter only to times and rays.
static Bytes structure_commands(const Submission *submission) {
  const uint32_t debuts = 1u << COMMAND_FIRST_BIND | 1u << COMMAND_FIRST_USE;
  const uint32_t changes = 1u << COMMAND_BUILD | 1u << COMMAND_COPY_STRUCTURE | 1u << COMMAND_OVERWRITE;
  const uint32_t context = 1u << COMMAND_OPEN_LABEL | 1u << COMMAND_LABEL_BEGIN | 1u << COMMAND_LABEL_END |
                           1u << COMMAND_ENTER | 1u << COMMAND_LEAVE | 1u << COMMAND_BARRIER |
                           1u << COMMAND_TRANSFER;
  Bytes kept = {0};
  size_t needed_bytes = 0;
  WireMessage command;
  for (Blob rest = BLOB_OF(submission->commands); wire_next_message(&rest, &command);) {
    if ((debuts | changes | context) >> command.type & 1)
      wire_put(&kept, command.whole.data, command.whole.size);
    if ((debuts | changes) >> command.type & 1) needed_bytes = kept.count;
  }
  kept.count = needed_bytes;
  return kept;
}

static void report(const Submission *submission) {
  Bytes few = submission->token_capacity ? (Bytes){0} : structure_commands(submission);
  TELL(&submission->queue->device->link, SubmitMessage, .id = submission->id,
       .queue = KEY(submission->queue->handle), .frame = submission->frame, .number = submission->number,
       .captured = submission->is_captured, .whole = submission->is_whole,
       .traces = submission->summary.traces, .launch_count = submission->summary.launch_count,
       .slot_capacity = submission->slot_capacity, .tables_offset = part_start(submission, PART_TABLES),
       .commands = submission->token_capacity ? BLOB_OF(submission->commands) : BLOB_OF(few));
  free(few.items);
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
  VkDeviceSize at = own_timestamp(submission, number).offset;
  submission->queue->device->vk.CmdCopyQueryPoolResults(commands, submission->timestamps, (uint32_t)number, 1,
                                                        submission->readback.buffer, at, sizeof(uint64_t),
                                                        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

static Destination destination_of(const Submission *submission, const Step *step) {
  Destination destination = {0};
  for (Part part = 0; part < PART_COUNT; part++) {
    Region region = step->placement.parts[part];
    if (part == PART_INPUTS && submission->staged_inputs.buffer)
      destination.parts[part] =
          (BufferRange){submission->staged_inputs.buffer, region.offset, region.size_bytes};
    else if (submission->part_bytes[part])
      destination.parts[part] = (BufferRange){
          submission->readback.buffer, part_start(submission, part) + region.offset, region.size_bytes};
  }
  return destination;
}

// Records what goes around the steps from `first` to `last`, which make one span.
static bool wrap_span(Submission *submission, Step *steps, size_t count, size_t first, size_t last) {
  Device *device = submission->queue->device;
  VkCommandBuffer before = steps[first].before = begin_own_commands(submission);
  VkCommandBuffer after = steps[last].after = begin_own_commands(submission);
  if (!before || !after) return false;
  if (first == 0 && submission->token_capacity) switch_recording_on(submission, before);
  write_own_timestamp(submission, before, first * 2);

  write_own_timestamp(submission, after, last * 2 + 1);
  full_barrier(device, after);
  collect_own_timestamp(submission, after, first * 2);
  collect_own_timestamp(submission, after, last * 2 + 1);
  for (const Step *step = steps + first; step <= steps + last; step++)
    collect(step->recording, after, destination_of(submission, step));
  if (last + 1 == count) {
    if (submission->token_capacity) switch_recording_off(submission, after);
    device->vk.CmdFillBuffer(after, submission->readback.buffer, offsetof(ReadbackHeader, finished), 4, 1);
  }
  host_barrier(device, after);
  return device->vk.EndCommandBuffer(before) == VK_SUCCESS &&
         device->vk.EndCommandBuffer(after) == VK_SUCCESS;
}

static bool wrap_steps(Submission *submission, Step *steps, size_t count) {
  Queue *queue = submission->queue;
  if (!allocate_timestamps(submission, count)) return false;
  submission->id = ++queue->device->next_id;
  submission->previous_id = queue->latest_submit_id;
  queue->latest_submit_id = submission->id;
  submission->cpu_ns = os_now_ns();
  submission->label_depth = ABSENT;
  place_steps(submission, steps, count);
  join_commands(submission, steps, count);
  consult_trigger(submission);
  queue->device->follower_count += submission->summary.follower_count;
  if (!allocate_readback(submission)) return false;
  for (size_t first = 0, last = 0; last < count; last++) {
    if (!closes_span(steps, count, last)) continue;
    if (!wrap_span(submission, steps, count, first, last)) return false;
    first = last + 1;
  }
  if (submission->is_reported) report(submission);
  return true;
}

Submission *prepare_submission(Queue *queue, Step *steps, size_t count) {
  Submission *submission = acquire_submission(queue);
  if (submission && wrap_steps(submission, steps, count)) return submission;
  if (submission) retire_submission(submission);
  link_warn(&queue->device->link, LAYER_WARNING_OUT_OF_MEMORY);
  return NULL;
}

void launch_submission(Submission *submission, VkResult result) {
  Device *device = submission->queue->device;
  if (result != VK_SUCCESS) {
    if (submission->is_reported) TELL(&device->link, SubmitFailedMessage, submission->id);
    retire_submission(submission);
    return;
  }
  // If the program crashes before it has finished, the host can then say so.
  if (submission->is_captured) link_flush(&device->link);
  mutex_lock(&device->lock);
  APPEND(submission->queue->pending, submission);
  device->pending_count++;
  if (submission->token_capacity) device->pending_recording_count++;
  mutex_unlock(&device->lock);
}
