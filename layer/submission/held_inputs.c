// Most of what a running game builds is built again a frame later, and no capture ever needs it. So inputs
// stay where the GPU left them, for a few frames. Those that are still current by then go to the host, as do
// all when a trigger fires.
//
// A capture needs what each structure held as its frame began, and the full build beneath that. This follows
// the host's reckoning of it (src/recorder/structure-tracker.ts), and in any doubt it sends.

#include "submission/submission.h"

enum { MAX_HELD_FRAMES = 8, MAX_HELD_BYTES = 256 << 20, MAX_UNSETTLED_BYTES = 512 << 20 };
// A readback goes early if no more than one part in so many of it is still needed.
enum { SPARSE_RATIO = 16 };

// One build of one submit. No submit has the id 0.
typedef struct {
  uint64_t submit;
  uint32_t build;
} InputsId;

// What lies at an address.
typedef struct {
  uint32_t handle_count;
  InputsId latest;
  // The same as `latest`, unless that is an update.
  InputsId base;
} Content;

typedef struct {
  Region region;
  uint32_t reference_count;
} Inputs;

// The builds of one submit.
typedef struct {
  uint64_t submit;
  uint32_t frame;
  GpuBuffer readback;
  // While the inputs may still be on their way to the readback.
  Submission *copy;
  VkDeviceSize needed_bytes;
  ARRAY(Inputs) builds;
} Batch;

struct HeldInputs {
  Mutex lock;
  Map contents, batch_by_submit;
  // Oldest first.
  ARRAY(Batch *) batches;
  VkDeviceSize bytes;
  // The references that this frame has ended. They count until it is over, as it may yet be captured.
  ARRAY(InputsId) overwritten;
  uint32_t frame;
  // The latest frame of which a captured submit has finished, plus 1.
  uint32_t captured_frame;
  bool has_built;
};

HeldInputs *create_held_inputs(void) {
  return allocate(sizeof(HeldInputs));
}

// Inputs that have been sent need no counting.
static void count_reference(HeldInputs *held, InputsId id, bool adds) {
  Batch *batch = map_get(&held->batch_by_submit, id.submit);
  if (!batch) return;
  Inputs *inputs = &batch->builds.items[id.build];
  if (adds && inputs->reference_count++ == 0) batch->needed_bytes += inputs->region.size_bytes;
  if (!adds && --inputs->reference_count == 0) batch->needed_bytes -= inputs->region.size_bytes;
}

static void set_content(HeldInputs *held, Content *content, InputsId latest, InputsId base) {
  count_reference(held, latest, true);
  count_reference(held, base, true);
  // A structure that the layer cannot follow keeps its references.
  if (!content) return;
  if (map_get(&held->batch_by_submit, content->latest.submit)) APPEND(held->overwritten, content->latest);
  if (map_get(&held->batch_by_submit, content->base.submit)) APPEND(held->overwritten, content->base);
  content->latest = latest;
  content->base = base;
}

void open_structure(Device *device, VkDeviceAddress address) {
  HeldInputs *held = device->held_inputs;
  mutex_lock(&held->lock);
  Content *content = map_get(&held->contents, address);
  if (!content) map_put(&held->contents, address, content = allocate(sizeof *content));
  content->handle_count++;
  mutex_unlock(&held->lock);
}

void close_structure(Device *device, VkDeviceAddress address) {
  HeldInputs *held = device->held_inputs;
  mutex_lock(&held->lock);
  Content *content = map_get(&held->contents, address);
  if (--content->handle_count == 0) {
    set_content(held, content, (InputsId){0}, (InputsId){0});
    free(map_remove(&held->contents, address));
  }
  mutex_unlock(&held->lock);
}

static void apply_change(HeldInputs *held, Batch *batch, const StructureChange *change, VkDeviceSize start) {
  const Content *known = map_get(&held->contents, change->source);
  Content source = known ? *known : (Content){0}, *target = map_get(&held->contents, change->target);
  if (change->kind == CHANGE_COPY) {
    // The host keeps the target as it was if it knows nothing of the source.
    if (source.latest.submit) set_content(held, target, source.latest, source.base);
    return;
  }
  InputsId id = {batch->submit, (uint32_t)batch->builds.count};
  APPEND(batch->builds, (Inputs){.region = {start + change->inputs.offset, change->inputs.size_bytes}});
  // An update of an unknown source may rest on anything, the target's own base included.
  if (change->kind == CHANGE_UPDATE && !known && target) source = *target;
  set_content(held, target, id, change->kind == CHANGE_UPDATE ? source.base : id);
}

static void finish_copy(Batch *batch) {
  if (batch->copy) finish_inputs_copy(batch->copy);
  batch->copy = NULL;
}

static void send_batch(Device *device, Batch *batch, const uint8_t *readback) {
  Link *link = &device->link;
  finish_copy(batch);
  bool has_arrived = ((const volatile ReadbackHeader *)readback)->has_inputs;
  for (uint32_t build = 0; has_arrived && build < batch->builds.count; build++) {
    const Inputs *inputs = &batch->builds.items[build];
    Blob bytes = {readback + inputs->region.offset, inputs->region.size_bytes};
    if (inputs->reference_count) TELL(link, InputsMessage, batch->submit, build, link_store(link, bytes));
  }
  if (batch->builds.count) TELL(link, InputsEndMessage, batch->submit);
  HeldInputs *held = device->held_inputs;
  map_remove(&held->batch_by_submit, batch->submit);
  held->bytes -= batch->readback.size;
  return_gpu_buffer(device, &batch->readback);
  free(batch->builds.items);
  free(batch);
}

// What the frame before built is overwritten in this one, and only counts as gone in the next.
static bool has_settled(const HeldInputs *held, const Batch *batch) {
  return batch->frame + 2 <= held->frame;
}

static bool is_due(const HeldInputs *held, const Batch *batch) {
  if (!has_settled(held, batch)) return held->bytes > MAX_UNSETTLED_BYTES;
  return held->bytes > MAX_HELD_BYTES || batch->frame + MAX_HELD_FRAMES <= held->frame ||
         batch->needed_bytes <= batch->readback.size / SPARSE_RATIO;
}

// The lock is held.
static void send_batches(Device *device, bool all) {
  HeldInputs *held = device->held_inputs;
  size_t kept = 0;
  for (size_t i = 0; i < held->batches.count; i++) {
    Batch *batch = held->batches.items[i];
    // This gives back the GPU's memory.
    if (has_settled(held, batch) || (held->bytes > MAX_HELD_BYTES && i + 1 < held->batches.count))
      finish_copy(batch);
    if (all || is_due(held, batch)) send_batch(device, batch, batch->readback.mapped);
    else held->batches.items[kept++] = batch;
  }
  held->batches.count = kept;
}

void send_held_inputs(Device *device) {
  mutex_lock(&device->held_inputs->lock);
  send_batches(device, true);
  mutex_unlock(&device->held_inputs->lock);
}

// Until a program is under way, its structures may have to explain a crash. And a trigger that fires on
// another device cannot fetch what this one holds.
static bool can_hold(Device *device, const Submission *submission) {
  Link *link = &device->link;
  return device->has_presented && device->has_traced && SHARED(link, BUILDING_DEVICE_COUNT) <= 1 &&
         submission->frame >= device->held_inputs->captured_frame;
}

void hold_inputs(Submission *submission) {
  Device *device = submission->queue->device;
  HeldInputs *held = device->held_inputs;
  mutex_lock(&held->lock);
  bool is_new_frame = submission->frame > held->frame;
  if (is_new_frame) {
    held->frame = submission->frame;
    while (held->overwritten.count)
      count_reference(held, held->overwritten.items[--held->overwritten.count], false);
  }
  if (submission->is_captured) held->captured_frame = MAX(held->captured_frame, submission->frame + 1);
  if (submission->changes.count && !held->has_built) SHARED(&device->link, BUILDING_DEVICE_COUNT)++;
  held->has_built |= submission->changes.count > 0;
  bool holds = can_hold(device, submission);

  if (submission->changes.count) {
    Batch *batch = allocate(sizeof *batch);
    *batch = (Batch){submission->id, .frame = submission->frame};
    if (submission->staged_inputs.buffer) batch->copy = start_inputs_copy(submission);
    map_put(&held->batch_by_submit, batch->submit, batch);
    for (size_t i = 0; i < submission->changes.count; i++)
      apply_change(held, batch, &submission->changes.items[i], part_start(submission, PART_INPUTS));
    // A submit that queries sizes has yet to send them from its readback.
    if (holds && batch->builds.count && !submission->summary.queries_sizes) {
      batch->readback = submission->readback;
      submission->readback = (GpuBuffer){0};
      held->bytes += batch->readback.size;
      APPEND(held->batches, batch);
    } else {
      send_batch(device, batch, submission->readback.mapped);
    }
  }
  if (!holds || is_new_frame || held->bytes > MAX_HELD_BYTES) send_batches(device, !holds);
  mutex_unlock(&held->lock);
}

void release_held_inputs(Device *device) {
  HeldInputs *held = device->held_inputs;
  send_held_inputs(device);
  if (held->has_built) SHARED(&device->link, BUILDING_DEVICE_COUNT)--;
  map_free(&held->contents, free);
  map_free(&held->batch_by_submit, NULL);
  free(held->batches.items);
  free(held->overwritten.items);
  free(held);
}
