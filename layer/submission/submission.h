// The layer's part of one call to submit: command buffers of its own between the program's, which switch
// recording on and off and collect each recording's output into memory that the CPU can read.
#pragma once

#include "commands/recording.h"

// A readback starts with this and the submission's own timestamps. The recordings' outputs follow, then their
// tables if it records rays, and last their builds' inputs.
typedef struct {
  // Set by the submission's last command.
  uint32_t finished;
  uint32_t ray_count;
  uint32_t entry_count;
  // Whether the builds' inputs are here, which may be later than the rest.
  uint32_t has_inputs;
} ReadbackHeader;

struct Submission {
  Queue *queue;
  uint64_t id;
  uint64_t previous_id;
  uint32_t frame;
  uint32_t number;
  uint64_t cpu_ns;
  // Whether a trigger wants any of it, and all of it, and whether the host has been told of it.
  bool is_captured;
  bool is_whole;
  bool is_reported;
  Summary summary;
  Bytes commands;
  StructureChanges changes;
  // The depth to which the queue's own labels have fallen since, or ABSENT.
  uint32_t label_depth;

  VkFence fence;
  VkCommandPool pool;
  ARRAY(VkCommandBuffer) buffers;
  size_t buffers_used;
  VkQueryPool timestamps;
  uint32_t timestamp_capacity;
  uint32_t timestamp_count;
  GpuBuffer readback;
  VkDeviceSize part_bytes[PART_COUNT];
  // Where its builds' inputs go first, if the copy queue takes them on.
  GpuBuffer staged_inputs;
  // Only while it records rays: the slots, then the log, then the tokens.
  GpuBuffer rays;
  uint32_t slot_capacity;
  uint32_t log_capacity;
  uint32_t token_capacity;
  // Holds its log and all its tokens once the fence is signalled. Only where the layer could not wait for a
  // download.
  GpuBuffer late_download;
};

// Where a part starts in the readback.
static inline VkDeviceSize part_start(const Submission *submission, Part part) {
  VkDeviceSize start = 0;
  while (part > 0) start += submission->part_bytes[--part];
  return start;
}

// One of the program's command buffers, and those of the layer to put around it.
typedef struct {
  Recording *recording;
  bool starts_batch;
  bool ends_in_pass;
  VkCommandBuffer before;
  VkCommandBuffer after;
  Placement placement;
} Step;

// submission.c. Fills in the steps. Returns NULL where the program's commands must go out alone.
Submission *prepare_submission(Queue *queue, Step *steps, size_t count);
// Follows the driver's answer to the submit. The queue's lock is held.
void launch_submission(Submission *submission, VkResult result);

// own_commands.c
Submission *acquire_submission(Queue *queue);
void retire_submission(Submission *submission);
// Begins one more command buffer of the submission's, or returns NULL.
VkCommandBuffer begin_own_commands(Submission *submission);
// Ends such a command buffer and submits it with the submission's fence. The queue's lock is held.
VkResult submit_own_commands(Submission *submission, VkCommandBuffer commands);
// The same without the lock, and waits for it.
bool run_own_commands(Submission *submission, VkCommandBuffer commands);

// rays.c. A submission records if it gets a ray buffer.
void allocate_rays(Submission *submission);
void release_rays(Submission *submission);
void switch_recording_on(const Submission *submission, VkCommandBuffer commands);
void switch_recording_off(const Submission *submission, VkCommandBuffer commands);
uint32_t token_count_of(const Submission *submission);
uint32_t entry_count_of(const Submission *submission);
// Queues the download behind stalled work, for a later call to find.
void start_late_download(Submission *submission);
// Returns false if the GPU failed.
bool send_rays(Submission *submission);

// copy_queue.c. Gives the submission `staged_inputs` where that pays.
void stage_inputs(Submission *submission);
// Starts to copy those of a finished submission to its readback. Returns NULL on failure.
Submission *start_inputs_copy(Submission *submission);
void finish_inputs_copy(Submission *copy);

// labels.c
void put_open_labels(Bytes *commands, Queue *queue);
// Follows the labels of a submit. Returns whether the trigger takes a dispatch in them.
bool follow_labels(const Submission *submission);

// history.c. These send the message if its frame is timed, and else keep it in case one of the next is
// captured.
void record_times(Device *device, const TimesMessage *times);
void record_labels_end(Device *device, const QueueLabelsEndMessage *end);
// Sends what is kept of the frames before the latest captured one.
void send_history(Device *device);

// held_inputs.c. Takes what the builds of a finished submit read, with its readback if need be.
void hold_inputs(Submission *submission);
void send_held_inputs(Device *device);

// queues.c
Queue *lock_queue(VkQueue handle);
